// The cuda-kernels backend: our own kernels, a family of them per folder.
#include <cuda_device/device_backend.hpp>

#include "drivers/drivers.hpp"
#include "general/general.hpp"
#include "orthogonal/orthogonal.hpp"
#include "products/products.hpp"
#include "route_plan.hpp"
#include "solvers/solvers.hpp"
#include "sparse/sparse.hpp"

namespace plinalg::kernels {
namespace {

class KernelBackend final : public backend::TypedBackend<KernelBackend, gpu::DeviceBackend> {
 public:
  explicit KernelBackend(const backend::StartOptions& options)
      : TypedBackend(options, "plinalg's own kernels") {}

  using DeviceBackend::amend;
  using DeviceBackend::execute;

  template <HasKernel Op>
  void amend(Op& op, const backend::Call& call, backend::Offer& offer) const {
    const Terms stated = terms(op, call.type, device().properties());
    if (!stated.covers_type) offer.answer = backend::Answer::unknown;
    if (stated.refusal != nullptr) offer.answer = backend::Answer::declined;
    offer.reason = stated.refusal;
    if (stated.any_layout) offer.repack = 0;
    offer.max_extent = stated.max_extent;
    offer.waits = !stated.runs_at_bounds && call.any(&backend::Operand::is_device_only);
    const gpu::Work work = detail::work_of(op, call);
    offer.seconds = vendor_is_faster(call, work, device().properties())
                        ? std::numeric_limits<double>::infinity()
                        : gpu::own_seconds(work, slowdown());
  }

  template <HasKernel Op, class T>
  void execute(const Op& op, Type<T> /*type*/, const backend::Call& call) {
    kernels::run(op, call, device());
  }
};

}  // namespace
}  // namespace plinalg::kernels

const plinalg::backend::Plugin* plinalg_plugin() noexcept {
  static const plinalg::backend::Plugin plugin{
      .name = "cuda-kernels",
      .domain = plinalg::gpu::domain,
      .priority = 20,
      .startup_seconds = 0.3,
      .transfer_bytes_per_second = plinalg::gpu::host_link_bytes_per_second(),
      .start = plinalg::backend::start<plinalg::kernels::KernelBackend>};
  return &plugin;
}
