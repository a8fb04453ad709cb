// QR in place, and least squares.
#include <cmath>
#include <plinalg/lapack.hpp>

#include "conformance/functions/factored.hpp"

namespace plinalg::conformance {
namespace {

void add_qr_problem(Problem& p, const Dense& a) {
  p.updated("A", p.with_non_finite(a));
  p.output("tau", std::min(a.rows(), a.cols()), 1);
}

void pose_geqrf(Problem& p) {
  const Dense a = with_zero_column(p, p.general(p.m, p.k), Failure::singular);
  p.status = {};
  add_qr_problem(p, a);
}

void require_reflectors_of(const Problem& p, const Dense& a) {
  const Dense& packed = p.found("A");
  const Dense& tau = p.found("tau");
  require_small(p, "R - Q^H A",
                triangle_of(packed, Triangle::upper) - times_q(Side::left, true, packed, tau, a),
                norm(a), a.rows());
  // I - tau v v^H is unitary if 2 re(tau) = |tau|^2 |v|^2, which spares forming Q.
  Dense defects(1, tau.rows());
  for (Index j = 0; j < tau.rows(); ++j) {
    double squared_length = 1;
    for (Index i = j + 1; i < a.rows(); ++i) squared_length += std::norm(packed(i, j));
    defects(0, j) = 2 * tau(j, 0).real() - std::norm(tau(j, 0)) * squared_length;
  }
  require_small(p, "each reflector's I - H^H H", defects, 1, a.rows());
}

void check_geqrf(const Problem& p) {
  if (!p.failed()) require_reflectors_of(p, p.given("A"));
}

/// A's columns in the order that was found, which must name each once.
Dense pivoted(const Problem& p) {
  const Dense& a = p.given("A");
  Dense result(a.rows(), a.cols());
  std::vector<bool> is_taken(a.cols());
  for (Index j = 0; j < a.cols(); ++j) {
    const auto column = static_cast<Index>(p.found("columns")(j, 0).real()) - 1;
    require(column >= 0 && column < a.cols() && !is_taken[column], "a column is missing");
    is_taken[column] = true;
    for (Index i = 0; i < a.rows(); ++i) result(i, j) = a(i, column);
  }
  return result;
}

/// LAPACK updates the lengths that it compares, and keeps only half of their digits.
void require_longest_first(const Problem& p, const Dense& r) {
  const double slack = 1 + linear_threshold * std::sqrt(p.eps());
  const double noise = linear_threshold * p.eps() * norm(r, NormKind::max);
  for (Index j = 1; j < r.cols(); ++j) {
    double length = 0;
    for (Index i = std::min({j, r.rows() - 1, r.cols() - 1}); i >= 0; --i) {
      length = std::hypot(length, magnitude(r(i, j)));
      require(length <= slack * magnitude(r(i, i)) + noise, "a longer column was passed over");
    }
  }
}

void pose_geqp3(Problem& p) {
  p.updated("A", p.with_non_finite(p.general(p.m, p.k)));
  p.output("columns", p.k, 1, DType::i32);
  p.output("tau", std::min(p.m, p.k), 1);
}

void check_geqp3(const Problem& p) {
  const Dense a = pivoted(p);
  if (p.failed()) return;
  require_reflectors_of(p, a);
  require_longest_first(p, p.found("A"));
}

void pose_pivoted_qr(Problem& p) {
  p.input("A", p.with_non_finite(p.general(p.m, p.k)));
  p.returns("Q", p.m, std::min(p.m, p.k));
  p.returns("R", std::min(p.m, p.k), p.k);
  p.returns("columns", p.k, 1, DType::i32);
}

void call_pivoted_qr(Invocation& c) {
  const detail::Decomposition result = detail::pivoted_qr(c.context, c[0]);
  for (const detail::Array* part : {&result.left, &result.right, &result.values}) c.give(*part);
  c.reported = result.status.read();
}

void check_pivoted_qr(const Problem& p) {
  const Dense a = pivoted(p);
  if (p.failed()) {
    require_nan(p, "Q");
    return require_nan(p, "R");
  }
  const Dense& r = p.found("R");
  require(r == triangle_of(r, Triangle::upper), "R is not upper triangular");
  require_orthonormal(p, "I - Q^H Q", p.found("Q"), linear_threshold);
  require_factors(p, "A P - Q R", a, p.found("Q"), r, p.m);
  require_longest_first(p, r);
}

void pose_orgqr(Problem& p) {
  constexpr Index largest_square = 1024;
  const Index most_cols = p.m <= largest_square ? p.m : p.k + 5;
  const Index cols = p.trial.flag() ? most_cols : std::min(p.m, p.k);
  const auto [v, tau] = p.reflectors(p.m, std::min(p.m, p.k));
  Dense a(p.m, cols, 0x1p20);
  std::copy(elements(v).begin(), elements(v).end(), a.data());
  p.updated("A", a);
  p.input("tau", tau);
}

void check_orgqr(const Problem& p) {
  const Dense& q = p.found("A");
  const Dense expected =
      times_q(Side::left, false, p.given("A"), p.given("tau"), identity(q.rows(), q.cols()));
  require_small(p, "the error of Q", q - expected, 1, p.m);
}

/// A complex Q cannot be applied transposed.
Apply q_apply(const Trial& trial, DType type) {
  return is_complex(type) && trial.apply() == Apply::transpose ? Apply::adjoint : trial.apply();
}

Dense beside_q(Problem& p) {
  return p.trial.side() == Side::left ? p.uniform(p.m, p.n) : p.uniform(p.n, p.m);
}

void pose_ormqr(Problem& p) {
  const auto [v, tau] = p.reflectors(p.m, p.k);
  p.input("factor", v);
  p.input("tau", tau);
  p.end_of_shared();
  p.updated("C", beside_q(p));
}

void require_times_q(const Problem& p, const Dense& expected) {
  require_small(p, "the error of C", p.found("C") - expected, norm(p.given("C")), p.m);
}

void check_ormqr(const Problem& p) {
  require_times_q(p, times_q(p.trial.side(), p.trial.apply() != Apply::plain, p.given("factor"),
                             p.given("tau"), p.given("C")));
}

void pose_gels(Problem& p) {
  const Index rows = std::max(p.m, p.k);
  const Dense a = with_zero_column(p, p.general(rows, std::min(p.m, p.k)), Failure::singular);
  if (p.failed()) p.status = {p.n > 0 ? Failure::not_finite : Failure::none};
  add_qr_problem(p, a);
  p.updated("B", p.uniform(rows, p.n));
}

void check_gels(const Problem& p) {
  if (p.failed()) return require_nan(p, "B");
  check_geqrf(p);
  const Dense& a = p.given("A");
  require_least_squares(p, a, resized(p.found("B"), a.cols(), p.n), p.given("B"));
}

void pose_qr(Problem& p) {
  p.input("A", p.with_non_finite(p.general(p.m, p.k)));
  p.updated("C", beside_q(p));
  const Index k = std::min(p.m, p.k);
  p.returns("Q", p.m, p.m);
  p.returns("the thin Q", p.m, k);
  p.returns("R", k, p.k);
}

void call_qr(Invocation& c) {
  const detail::Factors factors(c.context, detail::Method::qr, c[0], "qr");
  factors.check();
  c.give(factors.q(true));
  c.give(factors.q(false));
  c.give(factors.upper());
  factors.apply_q(c.trial.side(), q_apply(c.trial, c.type), c[1]);
  c.reported = factors.status().read();
}

void check_qr(const Problem& p) {
  if (p.failed()) {
    for (const char* name : {"Q", "the thin Q", "R", "C"}) require_nan(p, name);
    return;
  }
  const Dense& a = p.given("A");
  const Dense& q = p.found("Q");
  const Dense& r = p.found("R");
  require(r == triangle_of(r, Triangle::upper), "R is not upper triangular");
  require_orthonormal(p, "I - Q^H Q", q, linear_threshold);
  require_small(p, "R - Q^H A", resized(r, p.m, p.k) - adjoint(q) * a, norm(a), p.m);
  require_small(p, "the thin Q's error", p.found("the thin Q") - resized(q, p.m, r.rows()), 1, p.m);
  const Dense factor = p.trial.apply() == Apply::plain ? q : adjoint(q);
  require_times_q(p, p.trial.side() == Side::left ? factor * p.given("C") : p.given("C") * factor);
}

/// Where the default would leave the rank to rounding errors, a cutoff in the middle of the gap.
std::optional<double> cutoff(const Trial& trial, DType type) {
  if (trial.content == Content::rank_deficient) return std::sqrt(unit_roundoff(type));
  if (trial.content == Content::ill_conditioned) return 0;
  return std::nullopt;
}

/// The pseudo-inverse, rank and 2-norm condition of the matrix that the problem was made from.
struct Truth {
  explicit Truth(const Spectrum& s) {
    const Dense reciprocals =
        each(s.values, [](Number x) { return Number(x == 0.0 ? 0 : 1 / x.real()); });
    inverse = entrywise(s.right, transpose(reciprocals)) * adjoint(s.left);
    for (const Number value : elements(s.values)) rank += value != 0.0 ? 1 : 0;
    condition = norm(s.values, NormKind::max) * norm(reciprocals, NormKind::max);
  }

  Dense inverse;
  double rank = 0;
  double condition = 0;
};

void pose_lstsq(Problem& p) {
  p.input("A", p.with_non_finite(p.with_singular_values(p.m, p.k)));
  p.end_of_shared();
  p.input("B", p.uniform(p.m, p.n));
  p.returns("X", p.k, p.n);
  p.returns("rank", 1, 1);
}

void call_lstsq(Invocation& c) {
  detail::Decomposition result = detail::lstsq(c.context, c[0], c[1], cutoff(c.trial, c.type));
  c.give(result.values);
  c.give(result.ranks);
  c.reported = result.status.read();
}

void check_lstsq(const Problem& p) {
  if (p.failed()) return require_nan(p, "X");
  const Truth truth(p.spectrum);
  require_near("rank", p.found("rank"), term(1, scalar(truth.rank)), 0);
  const Dense& b = p.given("B");
  require_least_squares(p, p.given("A"), p.found("X"), b);
  // Only the solution of least norm is this near to pinv(A) B (Wedin's bound).
  require_small(p, "X - pinv(A) B", p.found("X") - truth.inverse * b,
                truth.condition * norm(truth.inverse) * norm(b), std::max(p.m, p.k));
}

void pose_regression(Problem& p) {
  p.input("A", p.with_non_finite(p.with_singular_values(p.m, p.k)));
  p.input("B", p.uniform(p.m, 1));
  p.returns("X", p.k, 1);
  p.returns("rss", 1, 1);
  p.returns("covariance", p.k, p.k);
}

void call_regression(Invocation& c) {
  const detail::Decomposition result =
      detail::lstsq(c.context, c[0], c[1], {}, Covariance::compute);
  for (const detail::Array* part : {&result.values, &result.left, &result.right}) c.give(*part);
  c.reported = result.status.read();
}

void check_regression(const Problem& p) {
  if (p.failed() || p.m <= p.k) require_nan(p, "covariance");
  if (p.failed()) return require_nan(p, "rss");
  const Dense& a = p.given("A");
  const auto length = [](const Dense& x) { return norm(x, NormKind::frobenius); };
  const double residual = length(p.given("B") - a * p.found("X"));
  const double terms = length(a) * length(p.found("X")) + length(p.given("B"));
  require_near("rss", p.found("rss"), {scalar(residual * residual), scalar(terms * terms)},
               p.tolerance(p.m + 2 * p.k + 4));
  if (p.m <= p.k) return;
  const Truth truth(p.spectrum);
  const Dense expected = p.found("rss")(0, 0) / static_cast<double>(p.m - p.k) *
                         (truth.inverse * adjoint(truth.inverse));
  require_small(p, "the covariance's error", p.found("covariance") - expected,
                truth.condition * norm(expected), p.m);
}

void pose_pinv(Problem& p) {
  p.input("A", p.with_non_finite(p.with_singular_values(p.m, p.k)));
  p.returns("X", p.k, p.m);
}

void call_pinv(Invocation& c) {
  const detail::Decomposition result = detail::pinv(c.context, c[0], cutoff(c.trial, c.type));
  c.give(result.values);
  c.reported = result.status.read();
}

void check_pinv(const Problem& p) {
  if (p.failed()) return require_nan(p, "X");
  const Truth truth(p.spectrum);
  require_small(p, "X - pinv(A)", p.found("X") - truth.inverse,
                truth.condition * norm(truth.inverse), std::max(p.m, p.k), spectral_threshold);
}

constexpr unsigned any_matrix = flawed | scaled | conditioned | any_rank;

constexpr Function functions[] = {
    {"geqrf", Family::solver, any_matrix | writes_status | bucketed | may_wait | numerous,
     pose_geqrf, typed([](auto c) { geqrf(c.context, c[0], c[1], c.status); }), check_geqrf},
    {"geqp3", Family::solver, any_matrix | writes_status | numerous, pose_geqp3,
     typed([](auto c) { geqp3(c.context, c[0], c.pivots(1), c[2], c.status); }), check_geqp3},
    {"orgqr", Family::solver, bucketed | may_wait, pose_orgqr,
     typed([](auto c) { orgqr(c.context, c[0], c[1]); }), check_orgqr},
    {"ormqr", Family::solver, shares | scaled | bucketed | may_wait, pose_ormqr, typed([](auto c) {
       ormqr(c.context, c.trial.side(), q_apply(c.trial, c.operands[0].type), c[0], c[1], c[2]);
     }),
     check_ormqr},
    {"gels", Family::solver, flawed | scaled | conditioned | writes_status | may_wait, pose_gels,
     typed([](auto c) { gels(c.context, c[0], c[1], c[2], c.status); }), check_gels},
    {"qr", Family::driver, any_matrix | returns_values, pose_qr, call_qr, check_qr},
    {"pivoted_qr", Family::driver, any_matrix | returns_values, pose_pivoted_qr, call_pivoted_qr,
     check_pivoted_qr},
    {"lstsq", Family::driver, any_matrix | shares | returns_values, pose_lstsq, call_lstsq,
     check_lstsq},
    {"lstsq.covariance", Family::driver, flawed | conditioned | returns_values, pose_regression,
     call_regression, check_regression},
    {"pinv", Family::driver, any_matrix | returns_values, pose_pinv, call_pinv, check_pinv},
};

}  // namespace

std::span<const Function> qr_functions() { return functions; }

}  // namespace plinalg::conformance
