// Double-precision arithmetic for judging results, with the products left to the CPU plugin.
#pragma once

#include <cmath>
#include <plinalg/values.hpp>

#include "matrices.hpp"

namespace plinalg::cli {

/// Its range holds the square of any double, so norms and their products need no scaling.
using Size = long double;

template <class W>
Size length_of(const W* values, Index count) {
  const auto* parts = reinterpret_cast<const double*>(values);
  Size sum = 0;
  for (Index i = 0; i < count * (ComplexElement<W> ? 2 : 1); ++i) sum += Size{parts[i]} * parts[i];
  return std::sqrt(sum);
}

/// The Frobenius norm, and the 2-norm of one column.
template <class W>
Size size_of(const HostMatrix<W>& a) {
  return length_of(a.data(), a.rows() * a.cols());
}
template <class W>
Size size_of(const HostMatrix<W>& a, Index col) {
  return length_of(a.data() + col * a.rows(), a.rows());
}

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
  for (Index i = 0; i < a.rows() * a.cols(); ++i) a.data()[i] -= b.data()[i];
  return a;
}

/// A diag(d), for the column d.
template <class W>
HostMatrix<W> with_scaled_columns(HostMatrix<W> a, const HostMatrix<W>& d) {
  for (Index j = 0; j < d.rows(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) a(i, j) *= d(j, 0);
  }
  return a;
}

/// A with each column that is not zero scaled to length 1.
template <class W>
HostMatrix<W> with_unit_columns(HostMatrix<W> a) {
  for (Index j = 0; j < a.cols(); ++j) {
    const Size length = size_of(a, j);
    const int half = length > 0 ? std::ilogb(length) / 2 : 0;
    // In two steps, since the length may be beyond a double's range.
    const double first = std::ldexp(1.0, half);
    const auto second = static_cast<double>(length / first);
    for (Index i = 0; i < a.rows() && length > 0; ++i) a(i, j) = a(i, j) / first / second;
  }
  return a;
}

template <class W>
HostMatrix<double> magnitudes(const HostMatrix<W>& a) {
  HostMatrix<double> result(a.rows(), a.cols());
  for (Index i = 0; i < a.rows() * a.cols(); ++i) result.data()[i] = std::abs(a.data()[i]);
  return result;
}

/// Multiplies on the CPU. Unless it is thorough, it samples the columns of what it compares by
/// multiplying them with a few random vectors, which makes a residual cost O(n^2).
template <class W>
class Sampler {
 public:
  using Dense = HostMatrix<W>;
  using View = MatrixView<const W>;

  Sampler(Context& cpu, bool thorough) : cpu_(cpu), thorough_(thorough) {}

  [[nodiscard]] Dense product(const View& a, const View& b) const {
    return matmul(cpu_, a, b).to_host();
  }

  [[nodiscard]] Dense sample(const View& a) const {
    return takes_all(a.cols()) ? cpu_.download(a) : product(a, vectors(a.cols()));
  }

  /// The sample of the identity.
  [[nodiscard]] Dense vectors(Index size) const {
    if (takes_all(size)) {
      Dense identity(size, size);
      for (Index i = 0; i < size; ++i) identity(i, i) = 1;
      return identity;
    }
    // Scaled so that a sample has the Frobenius norm of its matrix, on average.
    const double scale = std::sqrt(3.0 / (ComplexElement<W> ? 2 : 1) / samples);
    return with_scaled_columns(std::get<Dense>(random_matrix({size, samples}, dtype_of<W>, 0)),
                               Dense(samples, 1, scale));
  }

  /// |A - B C|, in the Frobenius norm.
  [[nodiscard]] Size distance(const View& a, const View& b, const View& c) const {
    return size_of(sample(a) - product(b, sample(c)));
  }

  /// |I - B C|.
  [[nodiscard]] Size distance_to_identity(const View& b, const View& c) const {
    return size_of(vectors(c.cols()) - product(b, sample(c)));
  }

 private:
  static constexpr Index samples = 4;

  /// Up to this size, making the random vectors costs more than they save.
  [[nodiscard]] bool takes_all(Index size) const { return thorough_ || size <= 32; }

  Context& cpu_;
  bool thorough_;
};

}  // namespace plinalg::cli
