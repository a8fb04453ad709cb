// Cholesky and LU in place. A function that takes factors is given made-up ones, so that it is
// judged apart from the factorization.
#include <cmath>
#include <plinalg/lapack.hpp>

#include "conformance/functions/factored.hpp"

namespace plinalg::conformance {

Dense cholesky_input(Problem& p) {
  Dense a = p.positive_definite();
  if (const auto column = p.fail_at_column(Failure::not_positive_definite, p.m)) {
    // Either a negative pivot, or one that is exactly zero.
    const bool zero = p.random.one_in(2);
    for (Index i = 0; i < p.m && zero; ++i) a(i, *column) = a(*column, i) = 0;
    a(*column, *column) = -a(*column, *column);
  }
  return p.with_non_finite(p.stored_half(a), part_of(p.trial.triangle()));
}

Dense with_zero_column(Problem& p, Dense a, Failure failure) {
  if (const auto column = p.fail_at_column(failure, std::min(a.rows(), a.cols()))) {
    for (Index i = 0; i < a.rows(); ++i) a(i, *column) = 0;
  }
  return a;
}

Dense lu_input(Problem& p, Index rows, Index cols) {
  return p.with_non_finite(with_zero_column(p, p.general(rows, cols), Failure::singular));
}

Dense whole(const Problem& p, const char* name) {
  return mirrored(p.given(name), p.trial.triangle(), true);
}

void require_cholesky(const Problem& p, const Dense& l, const Dense& a) {
  for (Index i = 0; i < l.rows(); ++i) {
    require(l(i, i).real() > 0 && l(i, i).imag() == 0, "the factor's diagonal is not positive");
  }
  require_factors(p, "A - L L^H", a, l, adjoint(l), a.rows());
}

void require_lu(const Problem& p, const Dense& l, const Dense& u, const Dense& pivots,
                const Dense& a) {
  require_factors(p, "P A - L U", swap_rows(a, pivots), l, u, a.cols());
  // Pivoting on |re| + |im| lets a complex multiplier reach sqrt(2).
  const double most = (is_complex(p.type) ? std::sqrt(2.0) : 1) * (1 + linear_threshold * p.eps());
  require(norm(l, NormKind::max) <= most, "a pivot was not the largest of its column");
}

namespace {

/// L, whichever triangle holds the factor.
Dense lower_factor(const Problem& p, const Dense& stored) {
  const Dense half = triangle_of(stored, p.trial.triangle());
  return p.trial.triangle() == Triangle::lower ? half : adjoint(half);
}

Dense unit_lower(const Dense& packed) {
  const Index k = std::min(packed.rows(), packed.cols());
  return triangle_of(resized(packed, packed.rows(), k), Triangle::lower, Diagonal::unit);
}

Dense upper(const Dense& packed) {
  const Index k = std::min(packed.rows(), packed.cols());
  return triangle_of(resized(packed, k, packed.cols()), Triangle::upper);
}

/// The sum of log |d| over a diagonal. A logarithm near zero errs as much as its argument does.
Sum log_of_diagonal(const Dense& factor, double times) {
  const Dense logs = each(diagonal(factor), [](Number x) { return Number(std::log(std::abs(x))); });
  const Number weight = total(magnitudes(logs)) + static_cast<double>(logs.rows());
  return {scalar(times * total(logs)), scalar(times * weight)};
}

void expect_unless_failed(Problem& p, const char* name, Sum sum) {
  p.expect(name, p.failed() ? term(1, scalar(not_a_number)) : std::move(sum), p.m + 2);
}

/// Gives a function that reads a status the failure that the item's flaw stands for.
void set_failure(Problem& p, Failure failure) {
  p.fail_at_column(failure, p.m);
  if (p.m > 0 && p.flaw != Flaw::none && p.flaw != Flaw::singular) p.status = {Failure::not_finite};
}

void pose_potrf(Problem& p) { p.updated("A", cholesky_input(p)); }

void check_potrf(const Problem& p) {
  require_other_triangle_kept(p, "A");
  if (!p.failed()) require_cholesky(p, lower_factor(p, p.found("A")), whole(p, "A"));
}

void add_cholesky_factor(Problem& p) {
  const Dense factor = 1 / std::sqrt(p.scale()) * p.triangular(p.m);
  p.input("factor", p.with_garbage(with_diagonal(factor, magnitudes(diagonal(factor))),
                                   part_of(p.trial.triangle())));
  set_failure(p, Failure::not_positive_definite);
  p.end_of_shared();
}

void require_cholesky_solution(const Problem& p, const char* name, const Dense& b) {
  if (p.failed()) return require_nan(p, name);
  const Dense l = lower_factor(p, p.given("factor"));
  const Dense& x = p.found(name);
  require_residual(p, b, l * (adjoint(l) * x), norm(l * adjoint(l)), x);
}

void pose_potrs(Problem& p) {
  add_cholesky_factor(p);
  p.updated("B", p.uniform(p.m, p.n));
}

void pose_potri(Problem& p) {
  add_cholesky_factor(p);
  p.output("inverse", p.m, p.m);
}

void pose_logdet(Problem& p) {
  add_cholesky_factor(p);
  p.result("result", p.real_type());
  expect_unless_failed(p, "result", log_of_diagonal(p.given("factor"), 2));
}

void pose_posv(Problem& p) {
  pose_potrf(p);
  p.updated("B", p.uniform(p.m, p.n));
  if (!p.trial.flag()) p.result("logdet", p.real_type());
}

void check_posv(const Problem& p) {
  check_potrf(p);
  p.failed() ? require_nan(p, "B") : require_solution(p, whole(p, "A"), p.found("B"), p.given("B"));
  if (p.trial.flag()) return;
  if (p.failed()) return require_nan(p, "logdet");
  require_near("logdet", p.found("logdet"), log_of_diagonal(p.found("A"), 2), p.tolerance(p.m + 2));
}

void pose_refined_posv(Problem& p) {
  p.input("A", cholesky_input(p));
  p.end_of_shared();
  p.input("B", p.uniform(p.m, p.n));
  p.output("X", p.m, p.n);
  p.result("error", p.real_type());
  if (p.trial.flag()) return;
  p.result("steps", DType::i32);
  p.output("factor", p.m, p.m);
}

void invoke_refined_posv(Invocation& c) {
  constexpr Invoke in_place = typed([](auto t) {
    refined_posv(t.context, t[0], t[1], t[2], t.real(3), t.status, t.trial.triangle());
  });
  if (c.trial.flag()) return in_place(c);
  // As `solve_spd` submits it.
  const detail::Operand& codes = c.status.prepare(c.context, c[2], Failure::not_positive_definite);
  detail::run(c.context, backend::ops::RefinedPosv{c[0], c[1], c[2], codes, c[3], c[4], c[5],
                                                   c.trial.triangle()});
}

void check_refined_posv(const Problem& p) {
  if (p.failed()) {
    for (const char* name : {"X", "error"}) require_nan(p, name);
    return;
  }
  const Dense a = whole(p, "A");
  const Dense& b = p.given("B");
  const Dense& x = p.found("X");
  require_solution(p, a, x, b);
  const double error = judge().solution(b, a * x, norm(a), x, true).error;
  require_near("error", p.found("error"), {scalar(error), scalar(1)}, p.tolerance(p.m + 2));
  if (p.trial.flag() || p.found("steps")(0, 0) != 0.0) return;
  require_cholesky(p, triangle_of(p.found("factor"), Triangle::lower), a);
}

void add_lu_problem(Problem& p, Index cols) {
  p.updated("A", lu_input(p, p.m, cols));
  p.output("pivots", std::min(p.m, cols), 1, DType::i32);
}

void check_getrf(const Problem& p) {
  const Dense& pivots = p.found("pivots");
  for (Index i = 0; i < pivots.rows(); ++i) {
    const auto row = static_cast<Index>(pivots(i, 0).real());
    require(row > (p.failed() ? 0 : i) && row <= p.m, "a pivot is out of range");
  }
  const Dense& packed = p.found("A");
  // A zero pivot does not stop the elimination.
  if (std::isfinite(norm(p.given("A"), NormKind::max))) {
    require_lu(p, unit_lower(packed), upper(packed), pivots, p.given("A"));
  }
}

void pose_gesv(Problem& p) {
  add_lu_problem(p, p.m);
  p.updated("B", p.uniform(p.m, p.n));
}

void check_gesv(const Problem& p) {
  check_getrf(p);
  p.failed() ? require_nan(p, "B") : require_solution(p, p.given("A"), p.found("B"), p.given("B"));
}

void add_lu_factors(Problem& p) {
  const Dense both = p.triangular(p.m);
  p.input("factor", merged(Part::upper, both, 1 / p.scale() * both));
  p.input("pivots", p.row_swaps(p.m, p.m), DType::i32);
  set_failure(p, Failure::singular);
  p.end_of_shared();
}

void require_lu_solution(const Problem& p, const char* name, const Dense& b, Apply apply) {
  if (p.failed()) return require_nan(p, name);
  const Dense& packed = p.given("factor");
  const Dense a = swap_rows(unit_lower(packed) * upper(packed), p.given("pivots"), true);
  require_solution(p, applied(apply, a), p.found(name), b);
}

void pose_getrs(Problem& p) {
  add_lu_factors(p);
  p.updated("B", p.uniform(p.m, p.n));
}

void pose_getri(Problem& p) {
  add_lu_factors(p);
  p.output("inverse", p.m, p.m);
}

void pose_slogdet(Problem& p) {
  add_lu_factors(p);
  const Dense& packed = p.given("factor");
  Number sign = 1;
  for (Index i = 0; i < p.m; ++i) {
    const bool swapped = p.given("pivots")(i, 0) != static_cast<double>(i + 1);
    sign *= (swapped ? -1.0 : 1.0) * packed(i, i) / magnitude(packed(i, i));
  }
  p.result("sign");
  p.result("log_abs", p.real_type());
  expect_unless_failed(p, "sign", {scalar(sign), scalar(is_complex(p.type) ? 2 : 0)});
  expect_unless_failed(p, "log_abs", log_of_diagonal(packed, 1));
}

Dense determinant_weight(const detail::Evidence& call, std::size_t operand) {
  constexpr std::size_t log_abs = 3, sign = 4;
  if (operand == sign) return scalar(2);
  double logs = 0;
  for (Index j = 0; j < call.lead.rows; ++j)
    logs += 1 + std::abs(std::log(std::abs(detail::element_of(call.lead, j, j))));
  return scalar(2 * logs * (operand == log_abs ? 1 : norm(dense(call.reference, operand))));
}

constexpr unsigned factors = writes_status | flawed | scaled | conditioned | bucketed;
constexpr unsigned uses_factors = reads_status | flawed | scaled;

constexpr Function functions[] = {
    {"potrf", Family::solver, factors, pose_potrf,
     typed([](auto c) { potrf(c.context, c[0], c.status, c.trial.triangle()); }), check_potrf},
    {"potrs", Family::solver, uses_factors | shares | bucketed, pose_potrs,
     typed([](auto c) { potrs(c.context, c[0], c[1], c.status, c.trial.triangle()); }),
     [](const Problem& p) { require_cholesky_solution(p, "B", p.given("B")); }},
    {"potri", Family::solver, uses_factors, pose_potri,
     typed([](auto c) { potri(c.context, c[0], c[1], c.status, c.trial.triangle()); }),
     [](const Problem& p) { require_cholesky_solution(p, "inverse", identity(p.m, p.m)); }},
    {"logdet", Family::solver, uses_factors, pose_logdet,
     typed([](auto c) { logdet(c.context, c[0], c.real(1), c.status); })},
    {"posv", Family::solver, factors | numerous, pose_posv, typed([](auto c) {
       c.trial.flag() ? posv(c.context, c[0], c[1], c.status, c.trial.triangle())
                      : posv(c.context, c[0], c[1], c.real(2), c.status, c.trial.triangle());
     }),
     check_posv},
    {"refined_posv", Family::solver,
     writes_status | flawed | scaled | conditioned | shares | may_wait, pose_refined_posv,
     invoke_refined_posv, check_refined_posv},
    {"getrf", Family::solver, factors, [](Problem& p) { add_lu_problem(p, p.k); },
     typed([](auto c) { getrf(c.context, c[0], c.pivots(1), c.status); }), check_getrf},
    {"getrs", Family::solver, uses_factors | shares | bucketed, pose_getrs,
     typed([](auto c) { getrs(c.context, c[0], c.pivots(1), c[2], c.status, c.trial.apply()); }),
     [](const Problem& p) { require_lu_solution(p, "B", p.given("B"), p.trial.apply()); }},
    {"getri", Family::solver, uses_factors, pose_getri,
     typed([](auto c) { getri(c.context, c[0], c.pivots(1), c[2], c.status); }),
     [](const Problem& p) { require_lu_solution(p, "inverse", identity(p.m, p.m), Apply::plain); }},
    {"slogdet",
     Family::solver,
     uses_factors,
     pose_slogdet,
     typed([](auto c) { slogdet(c.context, c[0], c.pivots(1), c[2], c.real(3), c.status); }),
     nullptr,
     {backend::ops::Determinant::id, roundings_per_column, determinant_weight}},
    {"gesv", Family::solver, factors | numerous, pose_gesv,
     typed([](auto c) { gesv(c.context, c[0], c.pivots(1), c[2], c.status); }), check_gesv},
};

}  // namespace

std::span<const Function> solver_functions() { return functions; }

}  // namespace plinalg::conformance
