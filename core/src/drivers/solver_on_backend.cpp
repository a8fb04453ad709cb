// Kept LU and QR factors of square items, where the backend settles the doubtful ones and the host
// never waits. Those items are copied aside, and each later solve redoes them with care.
#include "drivers/screening.hpp"
#include "drivers/solver.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {

void Solver::factor_on_backend(const Driver& work, const Operand& given) {
  const AllowNonFinite doubtful_items_are_redone(work.context());
  const Array a = work.placed(given);
  const DType type = given.type;
  const bool is_lu = method() == Method::lu;
  packed_ = work.make(type, same_shape, a);
  pivots_or_tau_ = work.make(is_lu ? DType::i32 : type, shapes::diagonal, a);
  const Operand& codes = status_.prepare(work.context(), packed_, pivot_failure());
  const Operand& screen = screen_.prepare(work.context(), packed_);
  if (is_lu) {
    norms_ = work.scalars(real_of(type), a);
    units_ = work.scalars(type, a);
    factor_and_screen(work, {a, packed_, pivots_or_tau_, screen, codes, norms_});
  } else {
    const Array scales = work.make(real_of(type), shapes::diagonal, a);
    work.run(ops::ScreenRows{a, packed_, scales, screen});
    work.run(ops::Geqrf{packed_, pivots_or_tau_, codes});
  }
  kept_ = work.make(type, same_shape, a);
  work.run(ops::KeepUndecided{a, packed_, screen, kept_, codes,
                              not_finite_.prepare(work.context(), packed_), units_, norms_});
}

Status Solver::judge_qr(const Driver& work, const Status& earlier,
                        NearSingular near_singular) const {
  const AllowNonFinite failed_items_hold_anything(work.context());
  Status judged;
  work.run(ops::JudgeQr{packed_, earlier.operand(), judged.prepare(work.context(), packed_),
                        near_singular == NearSingular::allow});
  return judged;
}

const Status& Solver::screen(const Driver& work, NearSingular near_singular) const {
  if (method() == Method::lu) return screen_;
  forget_stale_verdicts(work);
  Status& judged = judged_screens_.at(static_cast<std::size_t>(near_singular));
  if (judged.size() == 0) judged = judge_qr(work, screen_, near_singular);
  return judged;
}

Status Solver::verdicts_on_backend(const Driver& work, NearSingular near_singular) const {
  const AllowNonFinite failed_items_hold_anything(work.context());
  Status verdicts;
  work.inherit_status(verdicts, packed_, screen(work, near_singular).operand(), pivot_failure());
  const Array no_columns = work.part(packed_, parts::first_cols, {});
  work.run(ops::Solve{kept_, no_columns, no_columns, verdicts.operand(),
                      near_singular == NearSingular::allow, true});
  return verdicts;
}

void Solver::solve_on_backend(const Driver& work, const Operand& b, Array& x, Apply apply,
                              NearSingular near_singular, Status& status) const {
  const AllowNonFinite doubtful_items_are_redone(work.context());
  work.inherit_status(status, x, screen(work, near_singular).operand(), pivot_failure());
  x = substitute(work, x, apply);
  work.fail_unless_finite(status, x);
  const Operand& a = kept_;
  work.run(ops::Solve{apply == Apply::plain       ? a
                      : apply == Apply::transpose ? a.t()
                                                  : a.h(),
                      b, x, status.operand(), near_singular == NearSingular::allow, true});
}

}  // namespace plinalg::detail
