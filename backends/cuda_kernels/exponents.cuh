// Sizes and powers of two straight from a number's bits. The maximum of two doubles, `ilogb` and
// `scalbn` each take many instructions, and these take one or two.
#pragma once

#include <cuda_device/kernel_support.cuh>

namespace plinalg::kernels {

template <class T>
inline constexpr gpu::RealOf<T> epsilon = std::numeric_limits<gpu::RealOf<T>>::epsilon();

/// The leading bits of max(|re|, |im|). They sort as the sizes do, with NaN on top.
template <class T>
__device__ unsigned size_bits(T x) {
  constexpr unsigned without_sign = 0x7fffffff;
  if constexpr (gpu::is_cx<T>) {
    return max(size_bits(x.re), size_bits(x.im));
  } else if constexpr (sizeof(T) == sizeof(float)) {
    return __float_as_uint(x) & without_sign;
  } else {
    return __double2hiint(x) & without_sign;
  }
}

/// For the real type R.
template <class R>
struct Exponents {
  /// That of the largest finite number.
  static constexpr int most = std::numeric_limits<R>::max_exponent - 1;
  static constexpr int fraction_bits = sizeof(R) == sizeof(float) ? 23 : 20;

  /// It is `-most` for zero and subnormal numbers, and above `most` unless the number is finite.
  __device__ static int of(unsigned bits) { return static_cast<int>(bits >> fraction_bits) - most; }
  __device__ static bool is_finite(unsigned bits) { return of(bits) <= most; }
  /// Whether 2^exponent and its reciprocal are both normal numbers.
  __device__ static bool is_safe(int exponent) { return abs(exponent) < most; }
  __device__ static int safe_of(unsigned bits) { return min(max(of(bits), 1 - most), most - 1); }

  /// The exponent must be safe.
  __device__ static R power(int exponent) {
    const int bits = (exponent + most) << fraction_bits;
    if constexpr (sizeof(R) == sizeof(float)) {
      return __int_as_float(bits);
    } else {
      return __hiloint2double(bits, 0);
    }
  }
};

template <class T>
using ExponentsOf = Exponents<gpu::RealOf<T>>;

template <class T>
__device__ gpu::RealOf<T> largest_part(T x) {
  return fmax(fabs(gpu::real_part(x)), fabs(gpu::imaginary_part(x)));
}

template <class T>
__device__ gpu::RealOf<T> squared_size(T x) {
  if constexpr (gpu::is_cx<T>) {
    return fma(x.re, x.re, x.im * x.im);
  } else {
    return x * x;
  }
}

}  // namespace plinalg::kernels
