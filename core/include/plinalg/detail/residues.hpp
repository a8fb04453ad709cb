// Floating-point numbers as integers modulo a prime, in which elimination has no rounding.
#pragma once

#include <cmath>
#include <limits>
#include <plinalg/types.hpp>

namespace plinalg::detail::residues {

using Residue = std::uint64_t;

/// The prime is 5 modulo 8, so 2^((prime - 1) / 4) is a square root of -1.
inline constexpr Residue prime_gap = 259;
inline constexpr unsigned prime_bits = 61;
inline constexpr Residue prime = (Residue{1} << prime_bits) - prime_gap;

/// a b + c. The bits from 2^61 on count as multiples of the gap.
PLINALG_HOST_DEVICE inline Residue multiply_add(Residue a, Residue b, Residue c = 0) {
  constexpr Residue low_bits = (Residue{1} << prime_bits) - 1;
  __uint128_t sum = __uint128_t{a} * b + c;
  for (int fold = 0; fold < 2; ++fold) sum = (sum >> prime_bits) * prime_gap + (sum & low_bits);
  const auto folded = static_cast<Residue>(sum);
  return folded >= prime ? folded - prime : folded;
}

PLINALG_HOST_DEVICE inline Residue power(Residue base, Residue exponent) {
  Residue result = 1;
  for (; exponent > 0; exponent /= 2, base = multiply_add(base, base)) {
    if (exponent % 2 != 0) result = multiply_add(result, base);
  }
  return result;
}

/// Of x times a fixed power of two, which makes every double an integer.
PLINALG_HOST_DEVICE inline Residue residue_of(double x) {
  using Limits = std::numeric_limits<double>;
  int exponent = 0;
  const auto digits =
      static_cast<Residue>(std::ldexp(std::frexp(std::abs(x), &exponent), Limits::digits));
  const Residue size =
      multiply_add(digits, power(2, exponent - Limits::min_exponent + Limits::digits));
  return x < 0 ? prime - size : size;
}

PLINALG_HOST_DEVICE inline Residue imaginary_unit() { return power(2, (prime - 1) / 4); }

}  // namespace plinalg::detail::residues
