// The residuals and bounds by which the conformance suite, the shadow mode, the command and the
// benchmark judge results. Each brings its own products, in double precision.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <plinalg/host_matrix.hpp>
#include <span>

namespace plinalg::residuals {

/// LAPACK's thresholds for linear systems, and for eigenvalues and singular values. The latter is
/// 50 in units of 2 eps.
inline constexpr double linear_threshold = 30;
inline constexpr double spectral_threshold = 100;

/// LAPACK's eps: half the distance from 1 to the next number.
constexpr double unit_roundoff(DType type) { return is_single(type) ? 0x1p-24 : 0x1p-53; }

/// A sum that is rounded r times errs by at most r u / (1 - r u) of its weight, and a complex one
/// by 2 sqrt(2) times that. The truth has a like error in double precision.
inline double sum_tolerance(DType type, Index roundings) {
  const double error =
      static_cast<double>(roundings) * (unit_roundoff(type) + unit_roundoff(DType::f64));
  return (is_complex(type) ? 2 * std::sqrt(2.0) : 1) * error / (1 - error);
}

/// Its range holds the square of any double, so norms and their products need no scaling.
using Size = long double;

/// No error is no error on any scale, even 0.
inline double relative(Size error, Size scale) {
  return error == 0 ? 0 : static_cast<double>(error / scale);
}

/// The larger, or NaN if either is.
inline double worse(double first, double second) {
  return std::isnan(first) || first > second ? first : second;
}

template <class W>
HostMatrix<W> operator-(HostMatrix<W> a, const HostMatrix<W>& b) {
  std::transform(a.data(), a.data() + a.rows() * a.cols(), b.data(), a.data(), std::minus());
  return a;
}

template <class W>
HostMatrix<W> copy_of(const MatrixView<const W>& a) {
  HostMatrix<W> result(a.rows(), a.cols());
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) {
      result(i, j) = a.data()[i * a.row_stride() + j * a.col_stride()];
      if constexpr (ComplexElement<W>) {
        if (a.conjugated()) result(i, j) = std::conj(result(i, j));
      }
    }
  }
  return result;
}

/// A diag(d), for the column d.
template <class W>
HostMatrix<W> with_scaled_columns(HostMatrix<W> a, const HostMatrix<W>& d) {
  for (Index j = 0; j < d.rows(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) a(i, j) *= d(j, 0);
  }
  return a;
}

/// The norm of one column. Here and below, the norm is `Norm::one` or `Norm::frobenius`.
template <class W>
Size column_norm(const HostMatrix<W>& a, Index col, Norm norm) {
  Size sum = 0;
  for (const W x : std::span(a.data() + col * a.rows(), a.rows())) {
    const Size re = std::real(x), im = std::imag(x);
    sum += norm == Norm::frobenius ? re * re + im * im : im == 0 ? std::abs(re) : std::abs(x);
  }
  return norm == Norm::frobenius ? std::sqrt(sum) : sum;
}

template <class W>
Size matrix_norm(const HostMatrix<W>& a, Norm norm) {
  Size total = 0;
  for (Index j = 0; j < a.cols(); ++j) {
    const Size column = column_norm(a, j, norm);
    if (std::isnan(column)) return column;
    total = norm == Norm::frobenius ? total + column * column : std::max(total, column);
  }
  return norm == Norm::frobenius ? std::sqrt(total) : total;
}

template <class W>
struct Residual {
  HostMatrix<W> matrix;
  /// Its norm over that of the data, which a stable method keeps near eps.
  double error = 0;
  /// Set if the error is that of the worst column alone.
  std::optional<Index> column;
};

/// W is double or its complex counterpart. `a_norm` is the norm of A.
template <class W>
struct Judge {
  using Dense = HostMatrix<W>;
  using View = MatrixView<const W>;

  Norm norm = Norm::one;
  std::function<Dense(const View& a, const View& b)> product;
  /// A few vectors of the given length, on which alone two matrices are then compared, so that a
  /// residual costs O(n^2). Without them all columns are.
  std::function<std::optional<Dense>(Index length)> probes;

  [[nodiscard]] Size norm_of(const Dense& a) const { return matrix_norm(a, norm); }
  [[nodiscard]] Size norm_of(const Dense& a, Index col) const { return column_norm(a, col, norm); }

  /// A times the probes.
  [[nodiscard]] Dense sample(const View& a) const {
    const std::optional<Dense> vectors = probes ? probes(a.cols()) : std::nullopt;
    return vectors ? product(a, *vectors) : copy_of(a);
  }

  [[nodiscard]] Dense sampled_identity(Index side) const {
    if (std::optional<Dense> vectors = probes ? probes(side) : std::nullopt) return *vectors;
    Dense identity(side, side);
    for (Index i = 0; i < side; ++i) identity(i, i) = 1;
    return identity;
  }

  /// |expected - found| / scale.
  [[nodiscard]] Residual<W> difference(Dense expected, const Dense& found, Size scale) const {
    Residual<W> residual{std::move(expected) - found};
    residual.error = relative(norm_of(residual.matrix), scale);
    return residual;
  }

  /// |A - L R| / |A|.
  [[nodiscard]] Residual<W> factors(const View& a, Size a_norm, const View& left,
                                    const View& right) const {
    return difference(sample(a), product(left, sample(right)), a_norm);
  }

  /// |I - L R| / scale.
  [[nodiscard]] Residual<W> inverses(const View& left, const View& right, Size scale) const {
    return difference(sampled_identity(right.cols()), product(left, sample(right)), scale);
  }

  /// |I - Q^H Q| / |I|.
  [[nodiscard]] Residual<W> orthogonality(const View& q) const {
    return inverses(q.h(), q, norm == Norm::frobenius ? std::sqrt(Size(q.cols())) : 1);
  }

  /// The worst column of |b - A x| / (|A| |x|), given A X. With `counts_b` it is the backward
  /// error, |b - A x| / (|A| |x| + |b|).
  [[nodiscard]] Residual<W> solution(const Dense& b, const Dense& ax, Size a_norm, const Dense& x,
                                     bool counts_b = false) const {
    Residual<W> residual{b - ax};
    for (Index j = 0; j < b.cols() && !std::isnan(residual.error); ++j) {
      const double error = relative(norm_of(residual.matrix, j),
                                    a_norm * norm_of(x, j) + (counts_b ? norm_of(b, j) : 0));
      if (error <= residual.error) continue;
      residual.error = error;
      residual.column = j;
    }
    return residual;
  }
};

}  // namespace plinalg::residuals
