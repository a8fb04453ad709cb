// The scalar arithmetic of Householder reflectors and plane rotations. Callers first scale their
// data, so squares cannot overflow, and whatever underflows is far below rounding.
#pragma once

#include <cuda_device/kernel_support.cuh>

namespace plinalg::kernels::orthogonal {

/// Calls `function(Type<T>{})` with float or double.
template <class Function>
decltype(auto) with_real(DType type, Function&& function) {
  return type == DType::f32 ? function(Type<float>{}) : function(Type<double>{});
}

/// Two neighbours, moved by one instruction.
template <class T>
struct alignas(2 * sizeof(T)) Pair {
  T first, second;
};

/// The block's dynamic shared memory.
template <class T>
__device__ T* shared_memory() {
  extern __shared__ Pair<double> dynamic_shared[];
  return reinterpret_cast<T*>(dynamic_shared);
}

/// The first 32 bits of a magnitude. They are ordered as magnitudes are, with NaN after infinity.
__device__ inline int leading_word(double x) { return __double2hiint(x) & 0x7fffffff; }
__device__ inline int leading_word(float x) { return __float_as_int(x) & 0x7fffffff; }

template <class T>
__device__ T from_leading_word(int word) {
  return std::is_same_v<T, double> ? static_cast<T>(__hiloint2double(word, 0))
                                   : __int_as_float(word);
}

/// The exponent's bits of a number, in place in its leading word.
template <class T>
__device__ int exponent_bits(T x) {
  return leading_word(x) & (std::is_same_v<T, double> ? 0x7ff00000 : 0x7f800000);
}

/// The power of two by which QR divides a column whose largest element has these `exponent_bits`,
/// and its inverse, both normal numbers. It makes the column as large as the squares of 512 rows
/// allow, so that the squares of far lighter rows stay above `least_square`.
template <class T>
__device__ Pair<T> column_scale_and_inverse(int bits) {
  bits -= exponent_bits(static_cast<T>(std::is_same_v<T, double> ? 0x1p500 : 0x1p55)) -
          exponent_bits(T{1});
  const int least = exponent_bits(std::numeric_limits<T>::min());
  const int twice_one = 2 * exponent_bits(T{1});
  bits = min(max(bits, least), twice_one - least);
  return {from_leading_word<T>(bits), from_leading_word<T>(twice_one - bits)};
}

template <class T>
__device__ bool is_finite_exponent(int bits) {
  return bits != exponent_bits(std::numeric_limits<T>::infinity());
}

/// A smaller sum of squares may have lost digits to underflow, and counts as zero.
template <class T>
inline constexpr T least_square = 16 *
                                  std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();

// These four take normal numbers only. They lie on every kernel's critical path, where the
// library's branches for other arguments would cost as much as the arithmetic.
__device__ inline double reciprocal_root(double x) {
  double y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x, y * y, 1.0);
  return fma(y * error, fma(error, 0.375, 0.5), y);
}

__device__ inline float reciprocal_root(float x) {
  float y;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return fmaf(0.5F * y, fmaf(-x * y, y, 1.0F), y);
}

__device__ inline double reciprocal(double x) {
  double y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x, y, 1.0);
  return fma(y, fma(error, error, error), y);
}

__device__ inline float reciprocal(float x) {
  float y;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return fmaf(y, fmaf(-x, y, 1.0F), y);
}

/// LAPACK's I - tau v v^T, which turns (alpha, x) into (beta, 0), with v = (1, scale x).
template <class T>
struct Reflector {
  T beta, tau, scale;
};

/// `tail` is the sum of the squares of x.
template <class T>
__device__ Reflector<T> reflector_for(T alpha, T tail) {
  if (tail < least_square<T>) return {alpha, 0, 0};
  const T square = fma(alpha, alpha, tail);
  const T inverse_norm = reciprocal_root(square);
  const T rough_norm = square * inverse_norm;
  const T norm = fma(fma(-rough_norm, rough_norm, square), inverse_norm / 2, rough_norm);
  const T beta = -copysign(norm, alpha);
  return {beta, fma(fabs(alpha), inverse_norm, T{1}), reciprocal(alpha - beta)};
}

/// The same reflector in the form that is quickest to apply, with the vector (`head`, x).
template <class T>
struct Reflection {
  __device__ Reflection(T alpha, T tail) : is_identity(tail < least_square<T>) {
    const T square = fma(alpha, alpha, std::numeric_limits<T>::min()) + tail;
    const T norm = square * reciprocal_root(square);
    head = alpha + copysign(norm, alpha);
    factor = reciprocal(fma(fabs(alpha), norm, square));
  }

  /// The multiple of the vector that is added to (`entry`, y), where `dot` is x^T y.
  [[nodiscard]] __device__ T weight(T entry, T dot, bool wanted = true) const {
    return factor * (wanted && !is_identity ? -fma(head, entry, dot) : 0);
  }

  bool is_identity;
  T head, factor;
};

/// Turns (x, y) into (c x + s y, c y - s x).
template <class T>
struct alignas(2 * sizeof(T)) Rotation {
  __device__ __forceinline__ void apply(T& x, T& y) const {
    const T mixed = s * y;
    y = fma(-s, x, c * y);
    x = fma(c, x, mixed);
  }

  T c, s;
};

/// The rotation that turns (x, y) into (`length`, 0).
template <class T>
__device__ Rotation<T> rotation_for(T x, T y, T& length) {
  const T square = fma(x, x, y * y);
  const T inverse = reciprocal_root(square);
  const bool negligible = square < least_square<T>;
  length = negligible ? x : square * inverse;
  return {negligible ? 1 : x * inverse, negligible ? 0 : y * inverse};
}

}  // namespace plinalg::kernels::orthogonal
