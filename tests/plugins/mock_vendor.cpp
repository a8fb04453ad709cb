// Stands in for cuda: it has every operation, but declines a general eigenproblem of size 7, and
// adding to a deep product of 7 rows.
#include "mock_gpu.hpp"

namespace {

using namespace plinalg::backend;

struct MockVendor final : plinalg::test::MockGpu {
  using MockGpu::MockGpu;

  Code offer(const Call* call, Offer* offer) noexcept override {
    const Code code = MockGpu::offer(call, offer);
    const bool adds_seven = call->operation == ops::Gemm::id && call->operands[4].rows == 7 &&
                            call->operands[3].is_number(1) && call->extent > 1000;
    if (adds_seven || (call->operation == ops::Geev::id && call->extent == 7)) {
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
