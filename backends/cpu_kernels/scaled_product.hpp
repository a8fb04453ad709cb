#pragma once

#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>

namespace plinalg::simd {

/// A product of real or complex doubles that cannot overflow on the way. Each factor's larger part
/// must be a normal number, and so must its reciprocal.
template <class W>
struct ScaledProduct {
  void multiply(W factor) {
    mantissa *= factor;
    const double size = std::max(std::abs(std::real(mantissa)), std::abs(std::imag(mantissa)));
    const auto biased = static_cast<int>(std::bit_cast<std::uint64_t>(size) >> 52U);
    mantissa *= std::bit_cast<double>(static_cast<std::uint64_t>(2046 - biased) << 52U);
    exponent += biased - 1023;
  }
  [[nodiscard]] double log_abs() const {
    return std::log(std::abs(mantissa)) + exponent * std::numbers::ln2;
  }

  W mantissa = 1;
  int exponent = 0;
};

}  // namespace plinalg::simd
