#include "drivers/pencil.hpp"

#include <limits>

#include "drivers/scaling.hpp"

namespace plinalg::detail {
namespace {

constexpr double most_backward_error = 1e-3;

}  // namespace

Pencil::Pencil(const Driver& work, const Operand& a, const Operand& b, Triangle triangle,
               const Operand& like)
    : work_(work),
      failed_items_hold_anything_(work.context()),
      a_(work.hermitian_of(a, triangle, like)),
      b_(work.hermitian_of(b, triangle, like)),
      a_norms_(work.norms(a_, ops::NormKind::frobenius)),
      b_norms_(work.norms(b_, ops::NormKind::frobenius)) {}

bool Pencil::may_lose_digits(const Operand& values) const {
  const Array errors = work_.norms(values, ops::NormKind::max);
  const Operand zero = number_like(values, 0);
  work_.run(ops::Multiply{number_like(values, 1), errors, b_norms_, errors});
  work_.run(ops::Add{number_like(values, epsilon_of(values.type) / most_backward_error), errors,
                     number_like(values, -1), a_norms_, errors});
  work_.run(ops::Select{errors, zero, number_like(values, 1), zero, errors});
  return work_.read(work_.norms(errors, ops::NormKind::max)).front() != 0.0;
}

void Pencil::fail_inaccurate(Decomposition& result) const {
  const Array z = work_.copy_of(result.right);
  equilibrate_columns(work_, z);
  const Array residuals = work_.make(z.operand.type, same_shape, z);
  const auto add_product = [&](const Operand& factor, double beta) {
    work_.run(ops::Gemm{number_like(z, 1), factor, z, number_like(z, beta), residuals});
  };
  add_product(b_, 0);
  multiply_rows(work_, residuals.operand.t(), result.values);
  add_product(a_, -1);

  // Each residual over |A| + |lambda| |B|. A column of zeros has the least normal scale.
  const Array errors = column_scales(work_, residuals);
  const double least = is_single(z.operand.type) ? std::numeric_limits<float>::min()
                                                 : std::numeric_limits<double>::min();
  work_.run(
      ops::Select{errors, number_like(errors, least), errors, number_like(errors, 0), errors});
  const Array scales = column_scales(work_, result.values.operand.t());
  work_.run(ops::Add{b_norms_, scales, a_norms_, number_like(scales, 1), scales});
  divide_rows(work_, errors, scales);
  work_.run(ops::CheckRange{errors, Operand::from_number(most_backward_error, DType::f64),
                            result.status.operand(), backend::status::near_singular, true});
}

}  // namespace plinalg::detail
