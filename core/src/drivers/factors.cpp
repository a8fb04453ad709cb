// The factorizations that programs keep, and what is read off them.
#include "drivers/solve.hpp"

namespace plinalg::detail {
namespace {

std::shared_ptr<const Solver> factored(Context& context, Method method, const Operand& a,
                                       const char* name, std::optional<Triangle> triangle) {
  const auto steps = [&](const Driver& work) {
    if (method == Method::cholesky) work.expect(rules::square, a);
    return std::make_shared<Solver>(
        work, triangle == Triangle::upper ? a.h() : a,
        Solver::Plan{.method = method, .checks_symmetry = !triangle, .screens = true});
  };
  if (method == Method::cholesky) return drive(context, name, ops::Potrf{a}, steps);
  if (method == Method::lu) return drive(context, name, ops::Getrf{a}, steps);
  return drive(context, name, ops::Geqrf{a}, steps);
}

}  // namespace

Factors::Factors(Context& context, Method method, const Operand& a, const char* name,
                 std::optional<Triangle> triangle)
    : context_(context), name_(name), solver_(factored(context, method, a, name, triangle)) {
  status_.adopt(solver_->status());
}

const Solver& Factors::solver(const char* name) const {
  if (solver_) return *solver_;
  throw ArgumentError(std::string(name) + ": the factorization has been moved from");
}

Driver Factors::driver(const char* name) const {
  return {context_, name, solver(name).packed().operand.location, Lifetime::result};
}

const Array& Factors::packed() const { return solver("packed").packed(); }
const Array& Factors::pivots() const { return solver("pivots").pivots_or_tau(); }

void Factors::check() const {
  const Driver work = driver(name_);
  work.settle(solver_->failures(), packed());
}

Array Factors::poisoned(Array result) const {
  driver(name_).run(ops::Poison{solver_->failures().operand(), result});
  return result;
}

Array Factors::lower() const {
  const Driver work = driver(name_);
  if (solver_->has_zeros_above()) return poisoned(work.copy_of(packed()));
  Array l = work.triangle_of(packed(), ops::Part::lower, shapes::thin_left);
  if (solver_->method() == Method::lu) {
    const Operand one = number_like(l, 1);
    work.run(ops::Fill{one, one, diagonal_of(context_, l)});
  }
  return poisoned(l);
}

Array Factors::into_lower() && { return solver_->has_zeros_above() ? poisoned(packed()) : lower(); }

Array Factors::upper() const {
  const Driver work = driver(name_);
  if (!work.fuses_on_host(ops::UpperFactor{packed()}))
    return poisoned(work.triangle_of(packed(), ops::Part::upper, shapes::thin_right));
  Array upper = work.make(packed().operand.type, shapes::thin_right, packed());
  work.run(ops::UpperFactor{packed(), solver_->failures().operand(), upper});
  return upper;
}

Array Factors::permutation() const {
  const Driver work = driver(name_);
  const Array p = work.filled(1, packed().operand.type, shapes::square_left, packed());
  work.run(ops::Laswp{p, pivots()});
  return poisoned(p);
}

Array Factors::q(bool full) const {
  const Driver work = driver(name_);
  const Operand& tau = solver_->pivots_or_tau();
  Array q = work.make(tau.type, full ? shapes::square_left : shapes::thin_left, packed());
  if (work.fuses_on_host(ops::FormQ{q, packed(), tau})) {
    work.run(ops::FormQ{q, packed(), tau, solver_->failures().operand()});
    return q;
  }
  work.run(ops::Fill{number_like(q, 0), number_like(q, 0), q});
  work.run(
      ops::Copy{work.part(packed(), parts::first_cols, tau), work.part(q, parts::first_cols, tau)});
  work.run(ops::Orgqr{q, tau});
  return poisoned(q);
}

void Factors::apply_q(Side side, Apply apply, const Operand& c) const {
  const Solver& qr = solver("apply_q");
  if (apply == Apply::transpose && is_complex(c.type)) {
    throw ArgumentError("apply_q: a complex Q cannot be applied transposed; use Apply::adjoint");
  }
  run(context_, ops::Ormqr{qr.packed(), qr.pivots_or_tau(), c, side, apply != Apply::plain},
      {"apply_q"});
  run(context_, ops::Poison{qr.status().operand(), c}, {"apply_q"});
}

Array Factors::solution(const Driver& work, const Operand& b, Apply apply,
                        NearSingular near_singular, Status* outcome) const {
  const Operand& factor = packed();
  if (solver_->has_lasting_verdicts(work)) status_.adopt(solver_->verdicts(work, near_singular));
  Status own;
  Status& status = outcome != nullptr ? *outcome : own;
  if (solver_->method() == Method::cholesky && b.present())
    return solver_->solve_definite(work, b, near_singular, status);
  const bool reads_b_twice = solver_->is_settled_by_backend() && b.present();
  const Array given = reads_b_twice ? work.placed(b) : Array{.operand = b};
  Array x =
      b.present() ? work.copy_of(given, factor) : work.filled(1, factor.type, same_shape, factor);
  if (!solver_->is_settled_by_backend()) {
    return checked_solution(work, *solver_, x, apply, near_singular, outcome);
  }
  solver_->solve_on_backend(work, given, x, apply, near_singular, status);
  return x;
}

Array Factors::solve(const Operand& b, Apply apply, NearSingular near_singular,
                     Status* outcome) const {
  const Driver work = driver("solve");
  const bool is_qr = solver_->method() == Method::qr;
  if (is_qr) work.expect(rules::tall, packed());
  work.expect(is_qr ? rules::same_rows : rules::square_system, packed(), b);
  return solution(work, b, apply, near_singular, outcome);
}

Array Factors::inverse(NearSingular near_singular, Status* outcome) const {
  const Driver work = driver("inverse");
  work.expect(rules::square, packed());
  return solution(work, {}, Apply::plain, near_singular, outcome);
}

Array Factors::determinant(DeterminantPart part, Status* outcome) const {
  const Driver work = driver(part == DeterminantPart::value ? "det" : "slogdet");
  work.expect(rules::square, packed());
  if (solver_->has_resident_determinants()) {
    Status own;
    Status& status = outcome != nullptr ? *outcome : own;
    Array result = solver_->resident_determinants(work, part, status);
    if (part == DeterminantPart::value) work.settle(status, packed());
    return result;
  }
  return work.column(checked_determinants(work, *solver_, part, outcome),
                     type_of(part, packed().operand.type));
}

Array Factors::rcond() const {
  const Driver work = driver("rcond");
  work.expect(solver_->method() == Method::qr ? rules::tall : rules::square, packed());
  Array rconds = solver_->rconds(work);
  work.run(ops::Poison{solver_->failures().operand(), Driver::rows_as_items(rconds, packed())});
  return rconds;
}

}  // namespace plinalg::detail
