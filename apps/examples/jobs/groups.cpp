#include "groups.hpp"

#include <cmath>
#include <numeric>
#include <random>

namespace jobs::groups {

Fits fit(pl::Context& ctx, const Table& table, const pl::Sizes& rows, pl::Covariance covariance) {
  return pl::lstsq(ctx, table.x.split_rows(rows), table.y.split_rows(rows), pl::resident, {},
                   covariance);
}

pl::Matrix<double> pool(pl::Context& ctx, const Fits& fits) {
  const auto weights = pl::divide(ctx, 1, pl::diagonal(ctx, fits.covariance));
  const auto total = pl::sum_items(ctx, weights);

  auto summary = ctx.zeros<double>(total.rows(), 3);
  const auto mean = summary.col(0);
  pl::divide(ctx, pl::sum_items(ctx, pl::multiply(ctx, weights, fits.x)), total, mean);
  pl::pow(ctx, total, -0.5, summary.col(1));
  const auto squares = pl::pow(ctx, pl::subtract(ctx, fits.x, mean), 2);
  pl::sum_items(ctx, pl::multiply(ctx, weights, squares), summary.col(2));
  return summary;
}

std::vector<std::int32_t> draw_rows(pl::Index count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<std::int32_t> rows(count);
  std::ranges::generate(rows, [&] {
    const double pareto = 10 * std::exp(std::exponential_distribution(1.3)(random));
    return static_cast<std::int32_t>(std::min(pareto, 2000.0));
  });
  return rows;
}

Table simulate(pl::Context& ctx, pl::Index rows, pl::Index cols, std::uint64_t seed) {
  pl::HostMatrix<double> coefficients(cols, 1);
  std::iota(coefficients.data(), coefficients.data() + cols, 1);
  Table table{pl::normal<double>(ctx, rows, cols, 2 * seed),
              pl::normal<double>(ctx, rows, 1, 2 * seed + 1)};
  pl::gemm(ctx, 1, table.x, coefficients, 1, table.y);
  return table;
}

}  // namespace jobs::groups
