// The suite's own arithmetic, which shares no code with any backend. Matrices of every element type
// are held as complex<double>, so that each check is compiled once.
#pragma once

#include <plinalg/backend/ops/elementwise.hpp>
#include <plinalg/backend/ops/reductions.hpp>
#include <plinalg/detail/residuals.hpp>
#include <span>

namespace plinalg::conformance {

using Number = std::complex<double>;
using Dense = HostMatrix<Number>;
using backend::ops::NormKind;
using backend::ops::Part;
using backend::ops::part_of;
using residuals::linear_threshold;
using residuals::spectral_threshold;
using residuals::sum_tolerance;
using residuals::unit_roundoff;
using residuals::with_scaled_columns;
using residuals::operator-;

inline constexpr double not_a_number = __builtin_nan("");

inline std::span<Number> elements(Dense& a) { return {a.data(), a.data() + a.rows() * a.cols()}; }
inline std::span<const Number> elements(const Dense& a) {
  return {a.data(), a.data() + a.rows() * a.cols()};
}

inline bool is_nan(Number x) { return std::isnan(x.real()) || std::isnan(x.imag()); }
inline double magnitude(Number x) { return x.imag() == 0 ? std::abs(x.real()) : std::abs(x); }
/// BLAS's |re| + |im|.
inline double taxicab(Number x) { return std::abs(x.real()) + std::abs(x.imag()); }

constexpr bool is_integer(DType type) { return type == DType::i32 || type == DType::i64; }
/// The nearest values that `type` can hold.
Dense rounded(Dense a, DType type);

Dense scalar(Number value);
Dense identity(Index rows, Index cols);
Dense transpose(const Dense& a);
Dense conjugate(Dense a);
Dense adjoint(const Dense& a);
Dense applied(Apply apply, const Dense& a);
/// The leading block of A, with zeros where it reaches beyond A.
Dense resized(const Dense& a, Index rows, Index cols);
/// A single row or column repeated to fill `shape`.
Dense broadcast(const Dense& a, Shape shape);
Dense as_column(const Dense& vector);
Dense diagonal(const Dense& a);
Dense with_diagonal(Dense a, const Dense& entries);
/// `inside` within `part`, and `outside` elsewhere.
Dense merged(Part part, const Dense& inside, Dense outside);
Dense triangle_of(const Dense& a, Triangle triangle, Diagonal kind = Diagonal::stored);
/// The symmetric or Hermitian matrix that one triangle stands for.
Dense mirrored(Dense a, Triangle triangle, bool hermitian);
Dense swap_rows(Dense a, const Dense& pivots, bool reverse = false);
Dense each(Dense a, Number (*function)(Number));
Dense magnitudes(Dense a);

Dense operator+(Dense a, const Dense& b);
Dense operator*(Number factor, Dense a);
Dense operator*(const Dense& a, const Dense& b);
/// The product element by element. B may be one row or one column.
Dense entrywise(Dense a, const Dense& b);
Number total(const Dense& a);
/// NaN if any element is.
double norm(const Dense& a, NormKind kind = NormKind::one);

/// Q C or C Q, or the same with Q^H, for the Q whose reflectors `geqrf` stores.
Dense times_q(Side side, bool adjoined, const Dense& reflectors, const Dense& tau, const Dense& c);

/// A square matrix's inverse and determinant, by Gauss-Jordan elimination with row swaps.
struct Elimination {
  explicit Elimination(Dense a);

  Dense inverse;
  Number sign = 1;
  double log_abs = 0;
  /// In the 1-norm.
  double condition = 1;
};

}  // namespace plinalg::conformance
