// A linear regression for each group of rows of one table, and their pooled coefficients.
#pragma once

#include <plinalg/plinalg.hpp>

namespace jobs::groups {

namespace pl = plinalg;

/// The rows of a group are consecutive.
struct Table {
  pl::Matrix<double> x, y;
};

using Fits = pl::LeastSquares<pl::Batch<double>, pl::Sizes, pl::Batch<double>>;

Fits fit(pl::Context& ctx, const Table& table, const pl::Sizes& rows, pl::Covariance covariance);

/// A row for each coefficient: its mean over the groups, weighted by the inverse of its variance;
/// that mean's standard error; and Cochran's Q, which is near the number of groups if they agree.
pl::Matrix<double> pool(pl::Context& ctx, const Fits& fits);

/// From 10 to 2000, by a Pareto distribution of index 1.3.
std::vector<std::int32_t> draw_rows(pl::Index count, std::uint64_t seed);
/// Normal X and noise, with the coefficients 1, 2, 3, ... in every group.
Table simulate(pl::Context& ctx, pl::Index rows, pl::Index cols, std::uint64_t seed);

}  // namespace jobs::groups
