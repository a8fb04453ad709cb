// A GPU backend that never starts, and gives the GPU that it was asked for as its reason.
#include <plinalg/backend/abi.hpp>
#include <string>

using namespace plinalg::backend;

const Plugin* plinalg_plugin() noexcept {
  static constexpr Plugin plugin{
      .name = "names_its_gpu",
      .domain = "absent",
      .start = [](const StartOptions* options, LinAlgBackend**, const char** reason) noexcept {
        static std::string text;
        text =
            "GPU " + std::to_string(options->ordinal) + (options->wrap_ordinal ? ", wrapped" : "");
        *reason = text.c_str();
        return Code::unavailable;
      }};
  return &plugin;
}
