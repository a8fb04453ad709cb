#include "drivers/exact_singularity.hpp"

#include <algorithm>
#include <cmath>

namespace plinalg::detail {
namespace {

using Residue = std::uint64_t;

/// The prime is 5 modulo 8, so 2^((prime - 1) / 4) is a square root of -1.
constexpr Residue prime_gap = 259;
constexpr unsigned prime_bits = 61;
constexpr Residue prime = (Residue{1} << prime_bits) - prime_gap;

/// a b + c. The bits from 2^61 on count as multiples of the gap.
Residue multiply_add(Residue a, Residue b, Residue c = 0) {
  constexpr Residue low_bits = (Residue{1} << prime_bits) - 1;
  __uint128_t sum = __uint128_t{a} * b + c;
  for (int fold = 0; fold < 2; ++fold) sum = (sum >> prime_bits) * prime_gap + (sum & low_bits);
  const auto folded = static_cast<Residue>(sum);
  return folded >= prime ? folded - prime : folded;
}

Residue power(Residue base, Residue exponent) {
  Residue result = 1;
  for (; exponent > 0; exponent /= 2, base = multiply_add(base, base)) {
    if (exponent % 2 != 0) result = multiply_add(result, base);
  }
  return result;
}

/// Of x times a fixed power of two, which makes every double an integer.
Residue residue_of(double x) {
  using Limits = std::numeric_limits<double>;
  int exponent = 0;
  const auto digits =
      static_cast<Residue>(std::ldexp(std::frexp(std::abs(x), &exponent), Limits::digits));
  const Residue size =
      multiply_add(digits, power(2, exponent - Limits::min_exponent + Limits::digits));
  return x < 0 ? prime - size : size;
}

}  // namespace

bool is_exactly_singular(const Numbers& elements, Index side) {
  const Residue imaginary_unit = power(2, (prime - 1) / 4);
  std::vector<Residue> residues(elements.size());
  std::ranges::transform(elements, residues.begin(), [&](std::complex<double> x) {
    return multiply_add(residue_of(x.imag()), imaginary_unit, residue_of(x.real()));
  });
  const auto column = [&](Index j) { return residues.data() + j * side; };
  for (Index k = 0; k < side; ++k) {
    Index pivot = k;
    while (pivot < side && column(pivot)[k] == 0) ++pivot;
    if (pivot == side) return true;
    if (pivot != k) std::swap_ranges(column(k), column(k + 1), column(pivot));
    const Residue minus_reciprocal = prime - power(column(k)[k], prime - 2);
    for (Index j = k + 1; j < side; ++j) {
      const Residue factor = multiply_add(column(j)[k], minus_reciprocal);
      for (Index i = k + 1; i < side && factor != 0; ++i) {
        column(j)[i] = multiply_add(factor, column(k)[i], column(j)[i]);
      }
    }
  }
  return false;
}

}  // namespace plinalg::detail
