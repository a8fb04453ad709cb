// Errors of results, on the host, each as a share of what is allowed: above 1, or NaN, is wrong.
#pragma once

#include <cmath>
#include <limits>
#include <plinalg/context.hpp>
#include <plinalg/detail/residuals.hpp>

#include "catalog.hpp"

namespace plinalg::bench {

using residuals::worse;

/// Up to `wanted` positions below `count`, evenly spread, with the first and the last.
std::vector<Index> spread(Index count, Index wanted);

/// Of C = A B, element by element, against the bound of the reference BLAS's tests.
template <Element T>
double product_error(MatrixView<const T> a, MatrixView<const T> b, MatrixView<const T> c) {
  using Wide = std::conditional_t<ComplexElement<T>, std::complex<double>, double>;
  const auto at = [](MatrixView<const T> matrix, Index i, Index j) {
    return Wide(matrix.data()[i * matrix.row_stride() + j * matrix.col_stride()]);
  };
  constexpr double allowed = 16.0 * std::numeric_limits<Real<T>>::epsilon();
  double worst = 0;
  for (Index j = 0; j < c.cols(); ++j) {
    for (Index i = 0; i < c.rows(); ++i) {
      Wide sum = 0;
      double magnitude = std::numeric_limits<double>::min();
      for (Index k = 0; k < a.cols(); ++k) {
        const Wide term = at(a, i, k) * at(b, k, j);
        sum += term;
        magnitude += std::abs(term);
      }
      worst = worse(worst, std::abs(at(c, i, j) - sum) / (allowed * magnitude));
    }
  }
  return worst;
}

/// |C - A B| / |A B| in the Frobenius norm, against sums in extended precision.
template <Element T>
double relative_error(const HostMatrix<T>& a, const HostMatrix<T>& b, const HostMatrix<T>& c) {
  using Wide = std::conditional_t<ComplexElement<T>, std::complex<long double>, long double>;
  long double errors = 0;
  long double sizes = 0;
  for (Index j = 0; j < c.cols(); ++j) {
    for (Index i = 0; i < c.rows(); ++i) {
      Wide sum = 0;
      for (Index k = 0; k < a.cols(); ++k) sum += Wide(a(i, k)) * Wide(b(k, j));
      errors += std::norm(Wide(c(i, j)) - sum);
      sizes += std::norm(sum);
    }
  }
  return static_cast<double>(std::sqrt(errors / sizes));
}

/// One item's inputs, and the outputs that its routine has, in LAPACK's storage.
struct Factored {
  HostMatrix<double> a, b;
  /// What became of A and of B.
  HostMatrix<double> factor, x;
  HostMatrix<std::int32_t> pivots;
  /// Eigenvalues, singular values or QR's tau.
  HostMatrix<double> values;
  HostMatrix<double> u, v;
  /// Whether `v` holds V's transpose.
  bool v_transposed = true;
  HostMatrix<double> logdet;
};

/// LAPACK's residual ratios over their thresholds, on up to 128 columns, computed by `cpu`.
double factorization_error(Context& cpu, Routine routine, const Factored& item);

}  // namespace plinalg::bench
