#include "conformance/checks.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

namespace plinalg::conformance {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

std::string text(Number x) {
  return x.imag() == 0 ? fmt::format("{}", x.real()) : fmt::format("{}{:+}i", x.real(), x.imag());
}

/// How many times its bound an element is off.
double excess(Number found, Number expected, double bound) {
  if (found == expected) return 0;
  if (is_nan(found) || is_nan(expected)) return is_nan(found) == is_nan(expected) ? 0 : infinity;
  const Number error = found - expected;
  if (!std::isfinite(taxicab(error))) return infinity;
  return taxicab(error) <= bound ? 0 : magnitude(error) / bound;
}

/// The error is below `threshold` times n eps. A failure names the first NaN, or else the largest
/// element.
void require_ratio(const Problem& p, const char* name, const residuals::Residual<Number>& residual,
                   double n, double threshold) {
  const double ratio = residual.error / (n * p.eps());
  if (residual.error == 0 || ratio < threshold) return;
  const Index rows = residual.matrix.rows();
  auto all = elements(residual.matrix);
  if (residual.column) all = all.subspan(*residual.column * rows, rows);
  auto worst = std::ranges::find_if(all, is_nan);
  if (worst == all.end()) worst = std::ranges::max_element(all, {}, taxicab);
  const Index at = &*worst - residual.matrix.data();
  throw Wrong(fmt::format("{} has the ratio {:.3g}, above {}; its worst element, ({}, {}), is {}",
                          name, ratio, threshold, at % rows, at / rows, text(*worst)));
}

}  // namespace

const residuals::Judge<Number>& judge() {
  static const residuals::Judge<Number> own{Norm::one, [](const auto& a, const auto& b) {
                                              return residuals::copy_of(a) * residuals::copy_of(b);
                                            }};
  return own;
}

void require(bool holds, const char* otherwise) {
  if (!holds) throw Wrong(otherwise);
}

void require_near(const char* name, const Dense& found, const Sum& expected, double tolerance) {
  const auto bound = [&](Index i) { return tolerance * expected.weight.data()[i].real(); };
  Index wrong = 0;
  Index worst = 0;
  double most = 1;
  for (Index i = 0; i < std::ssize(elements(found)); ++i) {
    const double times = excess(found.data()[i], expected.value.data()[i], bound(i));
    if (times <= 1) continue;
    ++wrong;
    if (times <= most) continue;
    most = times;
    worst = i;
  }
  if (wrong == 0) return;
  throw Wrong(fmt::format("{}({}, {}) is {} but should be {} within {:.3g}; {} of {} are wrong",
                          name, worst % found.rows(), worst / found.rows(),
                          text(found.data()[worst]), text(expected.value.data()[worst]),
                          bound(worst), wrong, elements(found).size()));
}

void require_nan(const Problem& p, const char* name) {
  const Dense& found = p.found(name);
  const Dense zeros(found.rows(), found.cols());
  require_near(name, found, {Dense(found.rows(), found.cols(), not_a_number), zeros}, 0);
}

void require_other_triangle_kept(const Problem& p, const char* name) {
  const Dense& found = p.found(name);
  const Dense kept = merged(part_of(p.trial.triangle()), found, p.given(name));
  require_near(name, found, {kept, Dense(found.rows(), found.cols())}, 0);
}

void require_small(const Problem& p, const char* name, const Dense& residual, double size, Index n,
                   double threshold) {
  // A size that has overflowed would excuse any error.
  const double error = residuals::relative(judge().norm_of(residual), std::isinf(size) ? 0 : size);
  require_ratio(p, name, {residual, error}, static_cast<double>(n), threshold);
}

void require_factors(const Problem& p, const char* name, const Dense& a, const Dense& left,
                     const Dense& right, Index n, double threshold) {
  require_ratio(p, name, judge().factors(a, judge().norm_of(a), left, right),
                static_cast<double>(n), threshold);
}

void require_orthonormal(const Problem& p, const char* name, const Dense& q, double threshold) {
  require_ratio(p, name, judge().orthogonality(q), static_cast<double>(q.rows()), threshold);
}

void require_eigenvectors(const Problem& p, const Dense& a, const Dense& values, const Dense& z) {
  require_small(p, "A Z - Z D", a * z - with_scaled_columns(z, values), norm(a) * norm(z), p.m,
                spectral_threshold);
  require_small(p, "each vector's |z|^2 - 1",
                transpose(diagonal(adjoint(z) * z) - Dense(p.m, 1, 1)), 1, p.m, spectral_threshold);
}

void require_residual(const Problem& p, const Dense& b, const Dense& ax, double size,
                      const Dense& x) {
  // LAPACK's ratio has no n in it, but is meant for n up to 50.
  const double growth = std::max(1.0, static_cast<double>(b.rows()) / 50);
  require_ratio(p, "B - A X", judge().solution(b, ax, size, x), growth, linear_threshold);
}

void require_solution(const Problem& p, const Dense& a, const Dense& x, const Dense& b) {
  require_residual(p, b, a * x, norm(a), x);
}

void require_least_squares(const Problem& p, const Dense& a, const Dense& x, const Dense& b) {
  const Dense direction = 1 / p.scale() * adjoint(a);
  require_small(p, "A^H (B - A X)", direction * (b - a * x),
                norm(direction) * (norm(a) * norm(x) + norm(b)), std::max(a.rows(), a.cols()));
}

}  // namespace plinalg::conformance
