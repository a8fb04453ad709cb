// A mock GPU that fails at step FAIL_AT of all its allocations, copies and calls, after doing what
// damage it can. With GPU_IS_LOST it never works again.
#include <atomic>

#include "plugins/mock_gpu.hpp"

namespace {

using namespace plinalg::backend;

std::atomic<long> steps = 0;

bool fails(long step) {
  const char* text = std::getenv("FAIL_AT");
  const long first = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
  return first > 0 && (std::getenv("GPU_IS_LOST") != nullptr ? step >= first : step == first);
}

struct FailingGpu final : plinalg::test::MockGpu {
  explicit FailingGpu(const StartOptions& options) : MockGpu(options) {
    if (std::getenv("GPU_IS_LOST") != nullptr && fails(steps))
      throw Fault(Code::unavailable, "the GPU is lost");
  }

  Code allocate(MemoryKind kind, plinalg::Index bytes, void** memory) noexcept override {
    is_full = is_full || fails(++steps);  // The core would get past one failure by trying again.
    return is_full ? refuse(Code::out_of_memory) : MockGpu::allocate(kind, bytes, memory);
  }
  Code transfer(const Transfer* copy) noexcept override {
    MockGpu::transfer(copy);
    return fails(++steps) ? refuse(Code::failed) : Code::ok;
  }
  Code run(const Call* call) noexcept override {
    MockGpu::run(call);
    return fails(++steps) ? refuse(Code::failed) : Code::ok;
  }

  Code refuse(Code code) {
    return attempt([code] { throw Fault(code, "a planted fault"); });
  }

  bool is_full = false;
};

}  // namespace

const Plugin* plinalg_plugin() noexcept {
  static constexpr Plugin plugin = plinalg::test::mock_plugin<FailingGpu>("failing_gpu", 100);
  return &plugin;
}
