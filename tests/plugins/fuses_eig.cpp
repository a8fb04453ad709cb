// A mock GPU whose `eig` never waits. It takes a second beyond side 8, and otherwise half a
// millisecond. It leaves the values in LAPACK's order.
#include "mock_gpu.hpp"

namespace {

using namespace plinalg::backend;

Call unfused(Call call) {
  if (call.operation == ops::Eig::id) call.operation = ops::Geev::id;
  return call;
}

struct FusesEig final : plinalg::test::MockGpu {
  using MockGpu::MockGpu;

  Code offer(const Call* given, Offer* offer) noexcept override {
    const Call call = unfused(*given);
    const Code code = MockGpu::offer(&call, offer);
    if (call.operation == ops::Geev::id) {
      offer->waits = false;
      offer->seconds = call.extent > 8 ? 1 : 5e-4;
    }
    return code;
  }

  Code compute(const Call& call) override { return MockGpu::compute(unfused(call)); }
};

}  // namespace

const Plugin* plinalg_plugin() noexcept {
  static constexpr Plugin plugin = plinalg::test::mock_plugin<FusesEig>("fuses_eig", 100);
  return &plugin;
}
