// A backend that computes its products with the system's BLAS, whose names the drop-in hides.
#include <cblas.h>

#include <plinalg/backend/typed_backend.hpp>

namespace {

using namespace plinalg::backend;

struct BlasPlugin final : TypedBackend<BlasPlugin> {
  explicit BlasPlugin(const StartOptions& /*options*/) {}

  static void amend(const ops::Gemm& op, const Call& /*call*/, Offer& offer) {
    if (!op.a.is_plain()) offer.repack |= 1U << 1U;
    if (!op.b.is_plain()) offer.repack |= 1U << 2U;
  }

  static void execute(const ops::Gemm& op, plinalg::Type<double> /*type*/) {
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, op.c.rows, op.c.cols, op.a.cols,
                op.alpha.number[0], op.a.as<double>().data, op.a.ld(), op.b.as<double>().data,
                op.b.ld(), op.beta.number[0], op.c.as<double>().data, op.c.ld());
  }
};

}  // namespace

const Plugin* plinalg_plugin() noexcept {
  static constexpr Plugin plugin{.name = "blas", .start = start<BlasPlugin>};
  return &plugin;
}
