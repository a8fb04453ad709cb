// The factorization objects, and the solvers that are made of them.
#include <cmath>

#include "conformance/functions/factored.hpp"

namespace plinalg::conformance {
namespace {

using detail::DeterminantPart;
using detail::Factors;
using detail::Method;

/// QR has no pivot to fail at.
template <Method Kind>
void add_matrix(Problem& p, Index rows, Index cols) {
  p.input("A", Kind == Method::cholesky ? cholesky_input(p)
               : Kind == Method::lu     ? lu_input(p, rows, cols)
                                        : p.with_non_finite(p.general(rows, cols)));
  p.end_of_shared();
}

template <Method Kind>
Dense matrix_of(const Problem& p) {
  return Kind == Method::cholesky ? whole(p, "A") : p.given("A");
}

template <Method Kind>
Factors factor(Invocation& c) {
  Factors factors(c.context, Kind, c[0], "factor",
                  Kind == Method::cholesky ? c.trial.triangle() : Triangle::lower);
  factors.check();
  c.reported = factors.status().read();
  return factors;
}

/// For what a singular matrix has too: LU factors, a determinant and a condition number.
template <Method Kind>
Factors factor_even_if_singular(Invocation& c) {
  Factors factors = factor<Kind>(c);
  if (!c.trial.count) c.reported.clear();
  return factors;
}

bool is_singular(const Problem& p) { return p.status.failure == Failure::singular; }

void pose_cholesky(Problem& p) {
  add_matrix<Method::cholesky>(p, p.m, p.m);
  p.returns("L", p.m, p.m);
}

void check_cholesky(const Problem& p) {
  if (p.failed()) return require_nan(p, "L");
  const Dense& l = p.found("L");
  require(l == triangle_of(l, Triangle::lower), "L is not lower triangular");
  require_cholesky(p, l, whole(p, "A"));
}

void pose_lu(Problem& p) {
  add_matrix<Method::lu>(p, p.m, p.k);
  const Index k = std::min(p.m, p.k);
  p.returns("P", p.m, p.m);
  p.returns("L", p.m, k);
  p.returns("U", k, p.k);
  p.returns("pivots", k, 1);
}

void call_lu(Invocation& c) {
  const Factors factors = factor_even_if_singular<Method::lu>(c);
  for (const auto& part :
       {factors.permutation(), factors.lower(), factors.upper(), factors.pivots()}) {
    c.give(part);
  }
}

void check_lu(const Problem& p) {
  if (p.failed() && !is_singular(p)) {
    for (const char* name : {"P", "L", "U"}) require_nan(p, name);
    return;
  }
  const Dense& l = p.found("L");
  const Dense& u = p.found("U");
  require(l == triangle_of(l, Triangle::lower, Diagonal::unit), "L is not unit lower triangular");
  require(u == triangle_of(u, Triangle::upper), "U is not upper triangular");
  require(p.found("P") == swap_rows(identity(p.m, p.m), p.found("pivots")),
          "P does not make the pivots' swaps");
  require_lu(p, l, u, p.found("pivots"), p.given("A"));
}

template <Method Kind>
Apply apply_for(const Trial& trial) {
  return Kind == Method::lu ? trial.apply() : Apply::plain;
}

template <Method Kind>
void pose_solve(Problem& p) {
  const Index rows = Kind == Method::qr ? std::max(p.m, p.k) : p.m;
  add_matrix<Kind>(p, rows, p.m);
  p.input("B", p.uniform(rows, p.n));
  p.returns("X", p.m, p.n);
}

template <Method Kind>
void call_solve(Invocation& c) {
  c.give(factor<Kind>(c).solve(c[1], apply_for<Kind>(c.trial)));
}

template <Method Kind>
void require_solved(const Problem& p, const Dense& b, Apply apply) {
  if (p.failed()) return require_nan(p, "X");
  const auto require_solves = Kind == Method::qr ? require_least_squares : require_solution;
  require_solves(p, applied(apply, matrix_of<Kind>(p)), p.found("X"), b);
}

template <Method Kind>
void check_solve(const Problem& p) {
  require_solved<Kind>(p, p.given("B"), apply_for<Kind>(p.trial));
}

template <Method Kind>
void pose_inverse(Problem& p) {
  add_matrix<Kind>(p, p.m, p.m);
  p.returns("X", p.m, p.m);
}

template <Method Kind>
void call_inverse(Invocation& c) {
  c.give(factor<Kind>(c).inverse());
}

template <Method Kind>
void check_inverse(const Problem& p) {
  require_solved<Kind>(p, identity(p.m, p.m), Apply::plain);
}

template <Method Kind>
void pose_det(Problem& p) {
  add_matrix<Kind>(p, p.m, p.m);
  for (const char* name : {"det", "sign", "log_abs"}) p.returns(name, 1, 1);
}

/// `part_of(which)` gives a column.
void give_determinant(Invocation& c, const std::function<detail::Array(DeterminantPart)>& part_of) {
  try {
    c.give_each(part_of(DeterminantPart::value));
  } catch (const NumericalError& error) {
    if (c.trial.count || error.status().failure != Failure::out_of_range) throw;
    c.give(detail::Numbers{not_a_number});
  }
  c.give_each(part_of(DeterminantPart::sign));
  c.give_each(part_of(DeterminantPart::log_abs));
}

template <Method Kind>
void call_det(Invocation& c) {
  const Factors factors = factor_even_if_singular<Kind>(c);
  give_determinant(c, [&](DeterminantPart part) { return factors.determinant(part); });
}

void call_plain_det(Invocation& c) {
  give_determinant(c, [&](DeterminantPart part) {
    return detail::determinant(c.context, c[0], {part}, nullptr).front();
  });
}

template <Method Kind>
void check_det(const Problem& p) {
  if (is_singular(p)) {
    return require(p.found("det") == scalar(0) && p.found("sign") == scalar(0) &&
                       p.found("log_abs") == scalar(-HUGE_VAL),
                   "a singular matrix's determinant is not 0");
  }
  if (p.failed()) {
    for (const char* name : {"det", "sign", "log_abs"}) require_nan(p, name);
    return;
  }
  const Elimination truth(matrix_of<Kind>(p));
  // A backward error E changes log det A by trace(inv(A) E), and the logarithms are rounded too.
  const double change = truth.condition + std::abs(truth.log_abs);
  const Index n = std::max<Index>(p.m, 1);
  require_small(p, "the error of log_abs", p.found("log_abs") - scalar(truth.log_abs), change, n);
  require_small(p, "the error of the sign", p.found("sign") - scalar(truth.sign), truth.condition,
                n);
  const double in_range = is_single(p.type) ? 80 : 700;
  const double out_of_range = is_single(p.type) ? 110 : 750;
  if (std::abs(truth.log_abs) > out_of_range) require_nan(p, "det");
  if (std::abs(truth.log_abs) > in_range) return;
  const Number value = truth.sign * std::exp(truth.log_abs);
  require_small(p, "the error of det", p.found("det") - scalar(value), change * std::abs(value), n);
}

template <Method Kind>
void pose_rcond(Problem& p) {
  add_matrix<Kind>(p, p.m, p.m);
  p.returns("rcond", 1, 1);
  if (Kind == Method::qr) p.returns("R", p.m, p.m);
}

template <Method Kind>
void call_rcond(Invocation& c) {
  const Factors factors = factor_even_if_singular<Kind>(c);
  c.give_each(factors.rcond());
  if (Kind == Method::qr) c.give(factors.upper());
}

// LAPACK's test: the estimate is within a factor of the threshold.
template <Method Kind>
void check_rcond(const Problem& p) {
  if (is_singular(p)) return require(p.found("rcond") == scalar(0), "a singular rcond is not 0");
  if (p.failed()) return require_nan(p, "rcond");
  const double truth =
      1 / Elimination(Kind == Method::qr ? p.found("R") : matrix_of<Kind>(p)).condition;
  const double least = truth / linear_threshold;
  const double most = truth * linear_threshold;
  require_near("rcond", p.found("rcond"), {scalar((least + most) / 2), scalar((most - least) / 2)},
               1);
}

constexpr unsigned object = flawed | scaled | conditioned | returns_values;

template <Method Kind>
constexpr Function solve_by(const char* name) {
  return {
      name, Family::driver, object | shares, pose_solve<Kind>, call_solve<Kind>, check_solve<Kind>};
}
template <Method Kind>
constexpr Function inverse_by(const char* name) {
  return {
      name, Family::driver, object, pose_inverse<Kind>, call_inverse<Kind>, check_inverse<Kind>};
}
template <Method Kind>
constexpr Function det_by(const char* name) {
  return {name, Family::driver, object, pose_det<Kind>, call_det<Kind>, check_det<Kind>};
}
template <Method Kind>
constexpr Function rcond_by(const char* name) {
  return {name, Family::driver, object, pose_rcond<Kind>, call_rcond<Kind>, check_rcond<Kind>};
}

constexpr Function functions[] = {
    {"cholesky", Family::driver, object, pose_cholesky,
     [](Invocation& c) { c.give(factor<Method::cholesky>(c).lower()); }, check_cholesky},
    solve_by<Method::cholesky>("cholesky.solve"),
    inverse_by<Method::cholesky>("cholesky.inverse"),
    det_by<Method::cholesky>("cholesky.det"),
    rcond_by<Method::cholesky>("cholesky.rcond"),
    {"lu", Family::driver, object, pose_lu, call_lu, check_lu},
    solve_by<Method::lu>("lu.solve"),
    inverse_by<Method::lu>("lu.inverse"),
    det_by<Method::lu>("lu.det"),
    rcond_by<Method::lu>("lu.rcond"),
    solve_by<Method::qr>("qr.solve"),
    inverse_by<Method::qr>("qr.inverse"),
    det_by<Method::qr>("qr.det"),
    rcond_by<Method::qr>("qr.rcond"),
    {"solve", Family::driver, object | shares, pose_solve<Method::lu>,
     [](Invocation& c) {
       c.give(detail::solve(c.context, c[0], c[1], NearSingular::fail, &c.status));
       c.reported = c.status.read();
     },
     [](const Problem& p) { require_solved<Method::lu>(p, p.given("B"), Apply::plain); }},
    {"inverse", Family::driver, object, pose_inverse<Method::lu>,
     [](Invocation& c) {
       c.give(detail::inverse(c.context, c[0], NearSingular::fail, &c.status));
       c.reported = c.status.read();
     },
     check_inverse<Method::lu>},
    {"det", Family::driver, object, pose_det<Method::lu>, call_plain_det, check_det<Method::lu>},
};

}  // namespace

std::span<const Function> factorization_functions() { return functions; }

}  // namespace plinalg::conformance
