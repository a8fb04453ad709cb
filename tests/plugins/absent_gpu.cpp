// A GPU backend on a machine that lacks the GPU.
#include <plinalg/backend/abi.hpp>

using namespace plinalg::backend;

const Plugin* plinalg_plugin() noexcept {
  static constexpr Plugin plugin{
      .name = "absent_gpu",
      .domain = "absent",
      .start = [](const StartOptions*, LinAlgBackend**, const char** reason) noexcept {
        *reason = "the card is unplugged";
        return Code::unavailable;
      }};
  return &plugin;
}
