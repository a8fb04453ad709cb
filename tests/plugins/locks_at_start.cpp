// A GPU backend that looks for its GPU under a lock, as a driver does, and finds none.
#include <mutex>
#include <plinalg/backend/abi.hpp>
#include <thread>

using namespace plinalg::backend;

const Plugin* plinalg_plugin() noexcept {
  static constexpr Plugin plugin{
      .name = "locks_at_start",
      .domain = "absent",
      .start = [](const StartOptions*, LinAlgBackend**, const char** reason) noexcept {
        static constinit std::mutex mutex;
        const std::lock_guard lock(mutex);
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
        *reason = "no card answers";
        return Code::unavailable;
      }};
  return &plugin;
}
