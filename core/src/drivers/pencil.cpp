#include "drivers/pencil.hpp"

#include "drivers/scaling.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {
namespace {

constexpr double most_backward_error = 1e-3;

Array stored_part(const Driver& work, const Operand& x, Triangle triangle, const Operand& like) {
  Array result = work.filled(0, x.type, same_shape, like);
  work.run(ops::Copy{x, result, ops::part_of(triangle)});
  return result;
}

}  // namespace

Pencil::Pencil(const Driver& work, const Operand& a, const Operand& b, Triangle triangle,
               const Operand& like)
    : work_(work),
      a_(stored_part(work, a, triangle, like)),
      b_(stored_part(work, b, triangle, like)),
      triangle_(triangle),
      a_norms_(work.read(work.norms(a_, ops::NormKind::frobenius))),
      b_norms_(work.read(work.norms(b_, ops::NormKind::frobenius))) {}

bool Pencil::may_lose_digits(const Operand& values) const {
  const Numbers largest = work_.read(work_.norms(values, ops::NormKind::max));
  for (std::size_t i = 0; i < largest.size(); ++i) {
    const double error = epsilon_of(values.type) * largest[i].real() * b_norms_[i].real();
    if (error > most_backward_error * a_norms_[i].real()) return true;
  }
  return false;
}

void Pencil::fail_inaccurate(Decomposition& result) const {
  const AllowNonFinite failed_items_hold_anything(work_.context());
  const Array z = work_.copy_of(result.right);
  equilibrate_columns(work_, z);
  const Array residuals = work_.make(z.operand.type, same_shape, z);
  const auto add_product = [&](const Operand& factor, double beta) {
    work_.run(ops::Symm{number_like(z, 1), factor, z, number_like(z, beta), residuals, Side::left,
                        triangle_, is_complex(factor.type)});
  };
  add_product(b_, 0);
  multiply_rows(work_, residuals.operand.t(), result.values);
  add_product(a_, -1);

  const std::vector<Numbers> sizes = work_.read_items(column_scales(work_, residuals));
  const std::vector<Numbers> values = work_.read_items(result.values);
  Codes codes = work_.read_codes(result.status);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    for (std::size_t j = 0; j < values[i].size() && codes[i] == backend::status::ok; ++j) {
      const double scale = a_norms_[i].real() + std::abs(values[i][j]) * b_norms_[i].real();
      if (scale > 0 && sizes[i][j].real() > most_backward_error * scale) {
        codes[i] = backend::status::near_singular;
      }
    }
  }
  work_.write_codes(result.status, result.values, codes, Failure::not_positive_definite);
}

}  // namespace plinalg::detail
