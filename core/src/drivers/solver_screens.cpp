// LU factors that the program keeps. Quick tests pass most items, and only the others get
// the solver's full care.
#include <numeric>

#include "drivers/screening.hpp"
#include "drivers/solver.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {

void Solver::factor_screened_lu(const Driver& work, const Operand& a) {
  const AllowNonFinite doubtful_items_are_redone(work.context());
  const Array rows = column_scales(work, packed_.operand.t());
  norms_ = work.norms(packed_, ops::NormKind::one);
  factor(work);
  redo_doubtful(work, a, doubtful_lu(work, packed_, pivots_or_tau_, status_.operand(), rows));
}

void Solver::factor_fused_lu(const Driver& work, const Operand& a) {
  const AllowNonFinite doubtful_items_are_redone(work.context());
  packed_ = work.make(a.type, same_shape, a);
  pivots_or_tau_ = work.make(DType::i32, shapes::diagonal, a);
  norms_ = work.scalars(real_of(a.type), a);
  const Operand& screen = status_.prepare(work.context(), packed_, pivot_failure());
  work.run(ops::ScreenedGetrf{a, packed_, pivots_or_tau_, screen, {}, norms_});
  redo_doubtful(work, a, Driver::undecided(status_));
  if (retries_.empty()) return not_finite_.adopt(status_);
  const Items& doubtful = retries_.front().items;
  const Solver& careful = *retries_.front().solver;
  work.run(ops::Copy{careful.packed_, work.select(packed_, doubtful)});
  work.run(ops::Copy{careful.pivots_or_tau_, work.select(pivots_or_tau_, doubtful)});
  work.merge_codes(status_, packed_, doubtful, careful.status_, pivot_failure());
  work.merge_codes(not_finite_, packed_, doubtful, careful.not_finite_, Failure::none);
}

void Solver::redo_doubtful(const Driver& work, const Operand& a, Items doubtful) {
  is_screened_ = true;
  retry(work, a, std::move(doubtful), {Method::lu}, true);
}

Items Solver::doubtful_items() const {
  if (is_screened_) return retries_.empty() ? Items() : retries_.front().items;
  Items all(count_of(packed_));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace plinalg::detail
