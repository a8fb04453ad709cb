// Factoring a batch that the program keeps. Quick tests pass most items, and only the others get
// the solver's full care.
#include "drivers/screening.hpp"
#include "drivers/solver.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {

Array Solver::measure(const Driver& work, const Operand& a) {
  Array rows = column_scales(work, a.t());
  const Array largest = work.norms(rows, ops::NormKind::max);
  units_ = work.make(rows.operand.type, same_shape, rows);
  work.run(ops::Fill{largest, largest, units_});
  const Array in_units = work.make(a.type, same_shape, a);
  work.run(ops::Multiply{number_like(a, 1), a, units_, in_units, true});
  norms_ = work.norms(in_units, ops::NormKind::one);
  return rows;
}

void Solver::factor_screened_lu(const Driver& work, const Operand& a) {
  const AllowNonFinite doubtful_items_are_redone(work.context());
  const Array rows = measure(work, packed_);
  factor(work);
  is_screened_ = true;
  retry(work, a, doubtful_lu(work, packed_, pivots_or_tau_, status_.operand(), rows), {Method::lu},
        true);
}

}  // namespace plinalg::detail
