// A mock GPU that fails, or computes wrongly, wherever a test tells it to.
#include "faulty_gpu.hpp"

#include "mock_gpu.hpp"

namespace plinalg::test {
namespace {

FaultyPlugin& plugin();

class FaultyGpu final : public MockGpu {
 public:
  explicit FaultyGpu(const backend::StartOptions& options) : MockGpu(options) {
    if (controls_.at) controls_.at(Site::start);
    ++controls_.backends;
  }
  ~FaultyGpu() override { --controls_.backends; }

  Code allocate(backend::MemoryKind kind, Index bytes, void** memory) noexcept override {
    Code code = pass(Site::allocate);
    if (code == Code::ok) code = MockGpu::allocate(kind, bytes, memory);
    if (code == Code::ok) controls_.blocks[*memory] = bytes;
    return code;
  }
  void release(backend::MemoryKind kind, void* memory) noexcept override {
    controls_.blocks.erase(memory);
    MockGpu::release(kind, memory);
  }

  Code transfer(const backend::Transfer* copy) noexcept override {
    const Code code = pass(Site::transfer);
    return code == Code::ok ? MockGpu::transfer(copy) : code;
  }
  Code offer(const backend::Call* call, backend::Offer* offer) noexcept override {
    const Code code = pass(Site::offer);
    return code == Code::ok ? MockGpu::offer(call, offer) : code;
  }
  Code wait() noexcept override { return pass(Site::wait); }

  Code locate(const void* address, Index* bytes) noexcept override {
    *bytes = 0;
    for (const auto& [first, size] : controls_.blocks) {
      const Index offset = reinterpret_cast<Index>(address) - reinterpret_cast<Index>(first);
      if (offset >= 0 && offset < size) *bytes = size - offset;
    }
    return Code::ok;
  }
  void mark(const char* name) noexcept override {
    controls_.marks.emplace_back(name != nullptr ? name : "");
  }

 private:
  Code pass(Site site) {
    return attempt([&] {
      if (controls_.at) controls_.at(site);
    });
  }

  Code compute(const backend::Call& call) override {
    Code code = pass(Site::run);
    if (code == Code::ok && !controls_.idle) code = MockGpu::compute(call);
    if (code == Code::ok && controls_.tamper) controls_.tamper(call);
    return code == Code::ok ? pass(Site::ran) : code;
  }

  Controls& controls_ = plugin().controls;
};

FaultyPlugin& plugin() {
  static FaultyPlugin& description = *new FaultyPlugin{mock_plugin<FaultyGpu>("faulty", 90)};
  return description;
}

}  // namespace
}  // namespace plinalg::test

const plinalg::backend::Plugin* plinalg_plugin() noexcept { return &plinalg::test::plugin(); }
