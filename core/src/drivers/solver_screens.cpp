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

void Solver::factor_fused_lu(const Driver& work, const Operand& given) {
  const AllowNonFinite doubtful_items_are_redone(work.context());
  const Array a = work.placed(given);
  const DType type = given.type;
  packed_ = work.make(type, same_shape, a);
  pivots_or_tau_ = work.make(DType::i32, shapes::diagonal, a);
  norms_ = work.scalars(real_of(type), a);
  const Array scales = work.make(real_of(type), shapes::diagonal, a);
  const Array probes = work.make(type, shapes::solution, a, {.rows = 1, .cols = probe_count});
  const Operand& codes = status_.prepare(work.context(), packed_, pivot_failure());
  // If no item is undecided, this says that all are finite.
  const Operand& screen = not_finite_.prepare(work.context(), packed_);
  work.run(ops::ScreenRows{a, packed_, scales, screen, norms_, probes});
  work.run(ops::Gesv{packed_, pivots_or_tau_, probes, codes});
  if (is_single(type)) work.run(ops::Getrs{packed_, pivots_or_tau_, probes, codes, Apply::adjoint});
  work.run(ops::ScreenLu{packed_, scales, probes, screen});
  is_screened_ = true;
  Items doubtful = work.undecided(not_finite_);
  if (doubtful.empty()) return;
  measure(work, a);
  work.run(ops::CheckFinite{a, screen});
  work.run(ops::CheckFinite{packed_, screen, true});
  work.run(ops::CheckFinite{packed_, codes, true});
  retry(work, a, std::move(doubtful), {Method::lu}, true);
}

void Solver::factor_fused_qr(const Driver& work, const Operand& given) {
  const Array a = work.placed(given);
  packed_ = work.make(given.type, same_shape, a);
  pivots_or_tau_ = work.make(given.type, shapes::diagonal, a);
  const Array scales = work.make(real_of(given.type), shapes::diagonal, a);
  Status screen;
  work.run(ops::ScreenRows{a, packed_, scales, screen.prepare(work.context(), packed_)});
  const Operand& codes = status_.prepare(work.context(), packed_, pivot_failure());
  work.run(ops::Geqrf{packed_, pivots_or_tau_, codes});
  const Items suspects = work.undecided(screen);
  if (suspects.empty()) return;
  work.run(ops::CheckFinite{packed_, codes, true});
  retry_graded(work, a, suspects, column_scales(work, a.operand.t()));
}

}  // namespace plinalg::detail
