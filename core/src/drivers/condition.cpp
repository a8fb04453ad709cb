#include "drivers/condition.hpp"

#include "drivers/scaling.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {
namespace {

/// Infinite or NaN after an overflow.
Array estimate_norm(const Driver& work, const Operand& like, const Operator& apply, Effort effort) {
  const AllowNonFinite may_overflow(work.context());
  const Index count = count_of(like);
  const int ascents = static_cast<int>(effort);
  const Array x = work.make(like.type, shapes::per_column, like);
  // The uniform vector alone is blind to the null vector of two equal columns.
  constexpr std::array starts{ops::ProbeStep::uniform, ops::ProbeStep::alternating};
  const Array trials = work.scalars(real_of(like.type), like, std::ssize(starts) * (ascents + 1));
  Index trial = 0;
  const auto attempt = [&](ops::ProbeStep start) {
    work.run(ops::Probe{x, start});
    apply(x, false);
    work.run(ops::Nrm{x, trials.operand.block(0, trial++, count, 1), ops::NormKind::one});
  };
  for (const ops::ProbeStep start : starts) {
    attempt(start);
    for (int ascent = 0; ascent < ascents; ++ascent) {
      work.run(ops::Probe{x, ops::ProbeStep::signs});
      apply(x, true);
      attempt(ops::ProbeStep::peak);
    }
  }
  return work.norms(Driver::rows_as_items(trials, like), ops::NormKind::max);
}

}  // namespace

Array estimate_rcond(const Driver& work, const Operand& like, const Operand& norms,
                     const Operator& inverse, Effort effort) {
  const AllowNonFinite may_overflow(work.context());
  const Array conditions = estimate_norm(work, like, inverse, effort);
  const Operand zero = number_like(norms, 0);
  const Operand one = number_like(norms, 1);
  work.run(ops::Multiply{one, conditions, norms, conditions});
  Array rconds = work.scalars(norms.type, like);
  work.run(ops::Fill{one, one, rconds});
  work.run(ops::Multiply{one, rconds, conditions, rconds, true});
  // A NaN becomes 0, and the infinity of an empty item 1.
  work.run(ops::Select{rconds, zero, rconds, zero, rconds});
  work.run(ops::Select{rconds, one, one, rconds, rconds});
  return rconds;
}

Array triangular_rcond(const Driver& work, const Operand& r, Effort effort, bool of_adjoint) {
  const auto solve = [&](const Operand& x, bool adjoint) {
    const bool is_lower = adjoint != of_adjoint;
    work.run(ops::Trsm{{number_like(r, 1), is_lower ? r.h() : r, x, Side::left,
                        is_lower ? Triangle::lower : Triangle::upper}});
  };
  return estimate_rcond(work, r, work.norms(of_adjoint ? r.t() : r, ops::NormKind::one), solve,
                        effort);
}

Array cholesky_rcond(const Driver& work, const Operand& factor, const Operand& status, bool scaled,
                     Effort effort) {
  const AllowNonFinite failed_items_hold_anything(work.context());
  const Array l = work.triangle_of(factor, ops::Part::lower, same_shape);
  // A common scale changes no condition number, and keeps the norms in range.
  divide_rows(work, l, scaled ? column_scales(work, l.operand.t()) : common_scale(work, l));
  // Estimated from L L^H, which spares every factorization a pass over both triangles.
  const Array half = work.make(factor.type, shapes::per_column, l);
  const auto multiply = [&](const Operand& x, bool /*adjoint*/) {
    work.run(ops::Gemm{number_like(l, 1), l.operand.h(), x, number_like(l, 0), half});
    work.run(ops::Gemm{number_like(l, 1), l, half, number_like(l, 0), x});
  };
  const auto solve = [&](const Operand& x, bool /*adjoint*/) {
    work.run(ops::Potrs{l, x, status});
  };
  return estimate_rcond(work, l, estimate_norm(work, l, multiply, effort), solve, effort);
}

}  // namespace plinalg::detail
