// The sparse cases' matrices, and a plain product to check results by.
#pragma once

#include <span>

#include "catalog.hpp"

namespace plinalg::bench {

/// A square matrix.
struct HostCsr {
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;

  [[nodiscard]] Index rows() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] Index entries() const { return std::ssize(columns); }
};

/// The side of the dense blocks of `Sparsity::blocks`.
inline constexpr int sparse_block = 3;

HostCsr generate(const SparseProduct& work);
HostCsr generate(const ConjugateGradients& work);
std::vector<double> random_vector(Index length);

/// Of y = A x, as a share of the bound that any order of summation keeps.
double product_error(const HostCsr& a, std::span<const double> x, std::span<const double> y);
/// |b - A x| / |b|.
double relative_residual(const HostCsr& a, std::span<const double> x, std::span<const double> b);

}  // namespace plinalg::bench
