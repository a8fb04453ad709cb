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

/// The place of the first NaN, or else of the largest element.
Index worst_of(const Dense& a) {
  const auto all = elements(a);
  auto worst = std::find_if(all.begin(), all.end(), is_nan);
  if (worst == all.end()) {
    worst = std::max_element(all.begin(), all.end(),
                             [](Number x, Number y) { return taxicab(x) < taxicab(y); });
  }
  return worst - all.begin();
}

Dense column(const Dense& a, Index j) {
  Dense result(a.rows(), 1);
  std::copy_n(a.data() + j * a.rows(), a.rows(), result.data());
  return result;
}

[[noreturn]] void reject(const char* name, double ratio, double threshold, Index row, Index col,
                         Number worst) {
  throw Wrong(fmt::format("{} has the ratio {:.3g}, above {}; its worst element, ({}, {}), is {}",
                          name, ratio, threshold, row, col, text(worst)));
}

}  // namespace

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
  const double error = norm(residual);
  if (error == 0) return;
  const double ratio = error / size / (static_cast<double>(n) * p.eps());
  if (ratio < threshold && std::isfinite(size)) return;
  const Index worst = worst_of(residual);
  reject(name, ratio, threshold, worst % residual.rows(), worst / residual.rows(),
         residual.data()[worst]);
}

void require_orthonormal(const Problem& p, const char* name, const Dense& q, double threshold) {
  require_small(p, name, identity(q.cols(), q.cols()) - adjoint(q) * q, 1, q.rows(), threshold);
}

void require_eigenvectors(const Problem& p, const Dense& a, const Dense& values, const Dense& z) {
  require_small(p, "A Z - Z D", a * z - entrywise(z, transpose(values)), norm(a) * norm(z), p.m,
                spectral_threshold);
  require_small(p, "each vector's |z|^2 - 1",
                transpose(diagonal(adjoint(z) * z) - Dense(p.m, 1, 1)), 1, p.m, spectral_threshold);
}

void require_residual(const Problem& p, const Dense& b, const Dense& ax, double size,
                      const Dense& x) {
  // LAPACK's ratio has no n in it, but is meant for n up to 50.
  const double growth = std::max(1.0, static_cast<double>(b.rows()) / 50);
  const Dense residuals = b - ax;
  for (Index j = 0; j < b.cols(); ++j) {
    const Dense residual = column(residuals, j);
    const double error = norm(residual);
    const double ratio = error / size / norm(column(x, j)) / (growth * p.eps());
    if (error == 0 || ratio < linear_threshold) continue;
    const Index worst = worst_of(residual);
    reject("B - A X", ratio, linear_threshold, worst, j, residual(worst, 0));
  }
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
