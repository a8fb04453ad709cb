// When a singular value or a column counts as rounding noise. The core and the fused drivers share
// these rules. `epsilon` is that of the matrix's type.
#pragma once

#include <cmath>
#include <plinalg/backend/ops/declaration.hpp>

namespace plinalg::backend::ops {

PLINALG_HOST_DEVICE constexpr bool is_single_epsilon(double epsilon) { return epsilon > 0x1p-52; }

/// The fraction of the largest singular value up to which a matrix may owe the others to rounding.
PLINALG_HOST_DEVICE inline double rank_cutoff(Index rows, Index cols, double epsilon) {
  // NumPy's default is the side alone, which in single precision reaches 1 at 8 million rows.
  const auto side = static_cast<double>(rows > cols ? rows : cols);
  constexpr double rounding_errors = 16;
  return std::fmin(side, rounding_errors * std::sqrt(side)) * epsilon;
}

/// The least reciprocal condition number of a QR's R, with its columns scaled, that leaves a digit.
/// Reflections round more than elimination does, and more the longer the columns are.
PLINALG_HOST_DEVICE inline double least_rcond_of_r(Index rows, Index cols, double epsilon) {
  return std::fmax(2 * epsilon, rank_cutoff(rows, cols, epsilon) / static_cast<double>(cols));
}

/// Whether a column of this scale, beside the largest of its matrix, may be rounding errors alone.
/// It is as likely to be data in tiny units, which only the user knows.
PLINALG_HOST_DEVICE inline bool is_negligible(double scale, double largest, double epsilon) {
  // Centring a constant leaves tens of rounding errors. Single precision has no room for as many.
  const double rounding = epsilon * (is_single_epsilon(epsilon) ? 4 : 256);
  return scale < rounding && scale < rounding * largest;
}

/// Whether it is small enough to be what centring leaves of a larger constant.
PLINALG_HOST_DEVICE inline bool may_be_centred_constant(double scale, double largest,
                                                        double epsilon) {
  return scale < std::sqrt(epsilon) * std::fmin(1.0, largest);
}

/// Whether a number has as few digits as a difference of close numbers has.
PLINALG_HOST_DEVICE inline bool has_few_digits(double x, double epsilon) {
  int exponent = 0;
  const double digits = std::ldexp(std::frexp(x, &exponent), is_single_epsilon(epsilon) ? 12 : 20);
  return digits == std::trunc(digits);
}

/// The exponent of the least weight, beside 1, that a solution of least norm gives a column. A QR
/// may take a row for zero if its squares underflow, and any weights give a least-squares solution.
PLINALG_HOST_DEVICE constexpr int least_weight_exponent(double epsilon) {
  return is_single_epsilon(epsilon) ? -42 : -450;
}

/// How large an entry of a null vector can be from rounding alone, given the condition number of
/// the singular values that are kept.
PLINALG_HOST_DEVICE inline double null_space_noise(double condition, double epsilon) {
  constexpr double rounding_errors = 16;
  return std::fmin(rounding_errors * epsilon * condition, std::sqrt(epsilon));
}

}  // namespace plinalg::backend::ops
