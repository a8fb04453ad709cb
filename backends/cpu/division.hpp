// OpenBLAS multiplies by a pivot's reciprocal, where LAPACK divides if that would overflow.
#pragma once

#include "elements.hpp"

namespace plinalg::cpu {

/// False if the reciprocal, or a step on the way to a complex one, would overflow or lose digits.
/// Zero, an infinity and NaN give the same either way.
template <class T>
bool has_safe_reciprocal(T pivot) {
  constexpr Real<T> least = std::numeric_limits<Real<T>>::min();
  const Real<T> size = std::max(std::abs(std::real(pivot)), std::abs(std::imag(pivot)));
  return (size >= least && size <= 1 / (4 * least)) || size == 0 || !is_finite(pivot);
}

/// Overflows only if the quotient does.
template <class T>
T quotient(T x, T y) {
  if constexpr (ComplexElement<T>) {
    return static_cast<T>(std::complex<long double>(x) / std::complex<long double>(y));
  } else {
    return x / y;
  }
}

}  // namespace plinalg::cpu
