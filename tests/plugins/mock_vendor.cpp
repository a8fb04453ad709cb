// Stands in for cuda: it has every operation, but declines a general eigenproblem of size 7.
#include "mock_gpu.hpp"

namespace {

using namespace plinalg::backend;

struct MockVendor final : plinalg::test::MockGpu {
  using MockGpu::MockGpu;

  Code offer(const Call* call, Offer* offer) noexcept override {
    const Code code = MockGpu::offer(call, offer);
    if (call->operation == ops::Geev::id && call->extent == 7) {
      offer->answer = Answer::declined;
      offer->reason = "seven is too many";
    }
    return code;
  }
};

}  // namespace

const Plugin* plinalg_plugin() noexcept {
  static constexpr Plugin plugin = plinalg::test::mock_plugin<MockVendor>("mock_vendor", 100);
  return &plugin;
}
