#include "plain.hpp"

#include <cmath>
#include <numbers>

namespace jobs::plain {
namespace {

using plinalg::Index;

/// Gaussian elimination of the first `count` variables of a symmetric matrix. With `sweeps`, their
/// block becomes minus its inverse, and the columns beside it the regression coefficients.
void eliminate(Reals& a, Index count, bool sweeps) {
  for (Index k = 0; k < count; ++k) {
    const double pivot = a(k, k);
    const Index first = sweeps ? 0 : k;
    for (Index j = first; j < a.rows(); ++j) {
      for (Index i = first; i < a.rows(); ++i) {
        if (i != k && j != k) a(i, j) -= a(i, k) * a(k, j) / pivot;
      }
    }
    for (Index i = first; i < a.rows(); ++i) a(k, i) = a(i, k) /= pivot;
    a(k, k) = -1 / pivot;
  }
}

}  // namespace

Reals predict_and_update(const kalman::Model& model, const Reals& x, const Reals& p, const Reals& h,
                         const Reals& z) {
  constexpr Index n = kalman::states;
  const Reals f = model.motion.to_host();
  Reals next(n, n + 1);
  for (Index i = 0; i < n; ++i) {
    next(i, i + 1) = model.drift_variance;
    for (Index k = 0; k < n; ++k) {
      next(i, 0) += f(i, k) * x(k, 0);
      for (Index at = 0; at < n * n; ++at)
        next(i, at / n + 1) += f(i, k) * p(k, at % n) * f(at / n, at % n);
    }
  }
  for (Index row = 0; row < h.rows(); ++row) {
    std::array<double, n> ph{};
    double variance = model.noise_variance;
    double innovation = z(row, 0);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) ph.at(i) += next(i, j + 1) * h(row, j);
      variance += h(row, i) * ph.at(i);
      innovation -= h(row, i) * next(i, 0);
    }
    for (Index i = 0; i < n; ++i) {
      next(i, 0) += ph.at(i) * innovation / variance;
      for (Index j = 0; j < n; ++j) next(i, j + 1) -= ph.at(i) * ph.at(j) / variance;
    }
  }
  return next;
}

double log_likelihood(const vecchia::Survey& survey, double range) {
  const plinalg::CovarianceKernel kernel = vecchia::exponential(range);
  const Reals& points = survey.points;
  double sum = 0;
  auto next = survey.neighbours.begin();
  for (std::int32_t point = 0; point < points.rows(); ++point) {
    const Index m = survey.counts[point];
    std::vector<std::int32_t> list(next, next + m);
    next += m;
    list.push_back(point);
    // The covariances, bordered by the values.
    Reals a(m + 2, m + 2);
    for (Index i = 0; i <= m; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const double distance = std::hypot(points(list[i], 0) - points(list[j], 0),
                                           points(list[i], 1) - points(list[j], 1));
        a(i, j) = a(j, i) = std::exp(-distance / kernel.range) + (i == j ? kernel.nugget : 0);
      }
      a(i, m + 1) = a(m + 1, i) = survey.values(list[i], 0);
    }
    eliminate(a, m, false);
    sum -= (std::log(2 * std::numbers::pi * a(m, m)) + a(m, m + 1) * a(m, m + 1) / a(m, m)) / 2;
  }
  return sum;
}

Regression fit(const Reals& x, const Reals& y) {
  const Index n = x.cols();
  const auto joined = [&](Index row, Index col) { return col < n ? x(row, col) : y(row, 0); };
  Reals a(n + 1, n + 1);
  for (Index row = 0; row < x.rows(); ++row) {
    for (Index j = 0; j <= n; ++j) {
      for (Index i = 0; i <= n; ++i) a(i, j) += joined(row, i) * joined(row, j);
    }
  }
  eliminate(a, n, true);
  Regression found{Reals(n, 1), Reals(n, 1), a(n, n)};
  for (Index i = 0; i < n; ++i) {
    found.coefficients(i, 0) = a(i, n);
    found.variances(i, 0) = -a(i, i) * found.rss / static_cast<double>(x.rows() - n);
  }
  return found;
}

}  // namespace jobs::plain
