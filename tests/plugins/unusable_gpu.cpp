// A backend that finds the mocks' GPU, but cannot use it.
#include <plinalg/backend/abi.hpp>

using namespace plinalg::backend;

const Plugin* plinalg_plugin() noexcept {
  static constexpr Plugin plugin{
      .name = "unusable_gpu",
      .domain = "mock",
      .start = [](const StartOptions*, LinAlgBackend**, const char** reason) noexcept {
        *reason = "the card is too old; buy another";
        return Code::unsupported;
      }};
  return &plugin;
}
