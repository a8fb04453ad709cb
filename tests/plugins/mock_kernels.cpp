// Stands in for cuda-kernels: it has no spectral operation, and factors up to size 8.
#include "mock_gpu.hpp"

namespace {

using namespace plinalg::backend;

struct MockKernels final : plinalg::test::MockGpu {
  using MockGpu::MockGpu;

  Code offer(const Call* call, Offer* offer) noexcept override {
    const ops::Family family = ops::family_of(call->operation);
    if (family == ops::Family::spectral) return Code::ok;
    if (is_factorization(family)) offer->max_extent = 8;
    return MockGpu::offer(call, offer);
  }
};

}  // namespace

const Plugin* plinalg_plugin() noexcept {
  static constexpr Plugin plugin = plinalg::test::mock_plugin<MockKernels>("mock_kernels", 110);
  return &plugin;
}
