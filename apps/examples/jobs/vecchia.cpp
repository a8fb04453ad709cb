#include "vecchia.hpp"

#include <cmath>
#include <numbers>
#include <queue>
#include <random>

namespace jobs::vecchia {

double log_likelihood(pl::Context& ctx, const Field& field, const pl::CovarianceKernel& kernel) {
  const pl::Index count = field.points.rows();
  const auto lists = field.neighbours.split_rows(field.counts);
  const auto near = pl::gather(ctx, field.points, lists);
  const auto own = field.points.split_rows(pl::Sizes(count, 1));

  const auto among = pl::kernel_matrix(ctx, near, kernel);
  const auto between = pl::kernel_matrix(ctx, near, own, kernel);

  // Kriging gives each point's mean and variance, as columns with a row per point.
  const auto weights = pl::cholesky(ctx, among).solve(between);
  const auto mean = pl::dot(ctx, weights, pl::gather(ctx, field.values, lists), pl::resident);
  const auto variance = pl::subtract(ctx, kernel.variance + kernel.nugget,
                                     pl::dot(ctx, weights, between, pl::resident));

  const auto squares = pl::pow(ctx, pl::subtract(ctx, field.values, mean), 2);
  const auto terms = pl::add(ctx, pl::log(ctx, variance), pl::divide(ctx, squares, variance));
  return -(pl::sum(ctx, terms) + static_cast<double>(count) * std::log(2 * std::numbers::pi)) / 2;
}

Field::Field(pl::Context& ctx, const Survey& survey)
    : points(ctx.upload(survey.points)),
      values(ctx.upload(survey.values)),
      neighbours(
          ctx.upload(pl::col_major(survey.neighbours.data(), std::ssize(survey.neighbours), 1))),
      counts(ctx.sizes(survey.counts)) {}

namespace {

/// The points are in the order of their first coordinate, so the search can stop early.
void list_neighbours(Survey& survey, std::int32_t point, pl::Index most) {
  std::priority_queue<std::pair<double, std::int32_t>> nearest;
  for (std::int32_t other = point - 1; other >= 0 && most > 0; --other) {
    const double across = survey.points(point, 0) - survey.points(other, 0);
    const double along = survey.points(point, 1) - survey.points(other, 1);
    const double square = across * across + along * along;
    if (std::ssize(nearest) == most) {
      if (across * across >= nearest.top().first) break;
      if (square >= nearest.top().first) continue;
      nearest.pop();
    }
    nearest.emplace(square, other);
  }
  survey.counts.push_back(static_cast<std::int32_t>(nearest.size()));
  for (; !nearest.empty(); nearest.pop()) survey.neighbours.push_back(nearest.top().second);
}

}  // namespace

Survey simulate(pl::Index count, pl::Index most_neighbours, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Survey survey{pl::HostMatrix<double>(count, 2), pl::HostMatrix<double>(count, 1)};
  double* coordinates = survey.points.data();
  std::generate_n(coordinates, 2 * count, [&] { return std::uniform_real_distribution()(random); });
  std::sort(coordinates, coordinates + count);
  for (std::int32_t i = 0; i < count; ++i) {
    survey.values(i, 0) = std::sin(40 * survey.points(i, 0)) + std::cos(30 * survey.points(i, 1)) +
                          std::normal_distribution(0.0, 0.1)(random);
    list_neighbours(survey, i, most_neighbours);
  }
  return survey;
}

}  // namespace jobs::vecchia
