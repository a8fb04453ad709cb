// Vecchia's approximation of a Gaussian process's likelihood: each point is conditioned on its
// nearest neighbours among the points before it, and not on all of them.
#pragma once

#include <plinalg/plinalg.hpp>

namespace jobs::vecchia {

namespace pl = plinalg;

inline pl::CovarianceKernel exponential(double range) { return {.range = range, .nugget = 0.01}; }

/// Measured values at points in the plane, a row each.
struct Survey {
  pl::HostMatrix<double> points, values;
  /// Each point's neighbours, one list after another, and how many they are.
  std::vector<std::int32_t> neighbours, counts;
};

/// A noisy, smooth field at random points of the unit square.
Survey simulate(pl::Index count, pl::Index most_neighbours, std::uint64_t seed);

/// A survey where the context computes.
struct Field {
  Field(pl::Context& ctx, const Survey& survey);

  pl::Matrix<double> points, values;
  pl::Matrix<std::int32_t> neighbours;
  pl::Sizes counts;
};

double log_likelihood(pl::Context& ctx, const Field& field, const pl::CovarianceKernel& kernel);

}  // namespace jobs::vecchia
