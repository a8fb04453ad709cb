// Kept Cholesky factors. They need no second try, since scaling changes none of their digits.
#include "calls/staging.hpp"
#include "drivers/condition.hpp"
#include "drivers/screening.hpp"
#include "drivers/solver.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {

Solver::Solver(const Driver& work, const Operand& a, Array lower, const Operand& codes)
    : plan_{Method::cholesky}, packed_(std::move(lower)) {
  diagonal_ = work.copy_of(diagonal_of(work.context(), a), packed_);
  work.inherit_status(status_, packed_, codes, pivot_failure());
}

void Solver::factor_definite(const Driver& work, const Operand& given) {
  const bool is_fused = work.fuses(ops::Cholesky{given});
  const Array a = plan_.checks_symmetry ? work.placed(given) : Array{.operand = given};
  packed_ = is_fused ? work.make(given.type, same_shape, a) : work.copy_of(a);
  diagonal_ = work.make(given.type, shapes::diagonal, packed_);
  const Operand& codes = status_.prepare(work.context(), packed_, pivot_failure());
  if (is_fused) {
    scaled_determinants_ = work.scalars(real_of(given.type), packed_);
    return work.run(
        ops::Cholesky{a, packed_, diagonal_, scaled_determinants_, codes, plan_.checks_symmetry});
  }
  transfer(work.context().engine(), work.name(), diagonal_of(work.context(), packed_), diagonal_);
  work.run(ops::Potrf{packed_, codes});
  if (plan_.checks_symmetry) work.fail_unless_hermitian(status_, a, true);
}

Codes Solver::definite_codes(const Driver& work, const Operand& factor,
                             const Status& status) const {
  const std::vector<double> rconds =
      work.read_reals(cholesky_rcond(work, factor, status.operand(), true, Effort::rough));
  Codes codes = work.read_codes(status);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] == backend::status::ok && rconds[i] < least_rcond())
      codes[i] = backend::status::near_singular;
  }
  return codes;
}

Status Solver::quick_definite_verdicts(const Driver& work, NearSingular near_singular) const {
  Status verdicts;
  if (near_singular == NearSingular::allow || !work.fuses(ops::JudgeCholesky{packed_})) {
    if (near_singular == NearSingular::allow ||
        is_plainly_definite(work, packed_, diagonal_, status_.operand())) {
      verdicts.adopt(status_);
    }
    return verdicts;
  }
  const AllowNonFinite failed_items_hold_anything(work.context());
  work.run(ops::JudgeCholesky{packed_, diagonal_, scaled_determinants_, status_.operand(),
                              verdicts.prepare(work.context(), packed_, pivot_failure())});
  const Items left = Driver::undecided(verdicts);
  if (left.empty()) return verdicts;
  const Array factors = work.select(packed_, left);
  Status factored;
  work.clear_status(factored, factors);
  Driver::decide(
      verdicts, left,
      is_plainly_definite(work, factors, work.select(diagonal_, left), factored.operand())
          ? Codes(left.size())
          : definite_codes(work, factors, factored));
  return verdicts;
}

Array Solver::solve_definite(const Driver& work, const Operand& b, NearSingular near_singular,
                             Status& status) const {
  const Operand& judged = verdicts(work, near_singular).operand();
  Array x;
  if (work.fuses(ops::SolveCholesky{packed_, b})) {
    x = work.make(b.type, same_shape, b, packed_);
    work.run(ops::SolveCholesky{packed_, b, diagonal_, judged, x,
                                status.prepare(work.context(), x, pivot_failure())});
  } else {
    x = work.copy_of(b, packed_);
    work.inherit_status(status, x, judged, pivot_failure());
    const Array factors = scale_above_underflow(work, x, diagonal_);
    work.run(ops::Potrs{packed_, x, status_.operand()});
    divide_rows(work, x.operand.t(), factors);
    work.fail_unless_finite(status, x);
  }
  work.settle(status, x);
  return x;
}

}  // namespace plinalg::detail
