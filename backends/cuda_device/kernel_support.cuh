// Element types and operand descriptors for device code.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <limits>
#include <plinalg/backend/operations.hpp>

#include "device.hpp"
#include "rounding.hpp"

namespace plinalg::gpu {

using backend::Operand;

inline constexpr int warp_size = 32;
inline constexpr unsigned all_lanes = 0xffffffffU;

/// std::complex's bytes, aligned for one load, and with the textbook product: libcu++'s recovers
/// infinities at several times the cost.
template <class R>
struct alignas(2 * sizeof(R)) Cx {
  R re, im;

  Cx() = default;
  __host__ __device__ constexpr Cx(R real, R imaginary = 0) : re(real), im(imaginary) {}

  __host__ __device__ friend Cx operator-(Cx a) { return {-a.re, -a.im}; }
  __host__ __device__ friend Cx operator+(Cx a, Cx b) { return {a.re + b.re, a.im + b.im}; }
  __host__ __device__ friend Cx operator-(Cx a, Cx b) { return {a.re - b.re, a.im - b.im}; }
  __host__ __device__ friend Cx operator*(Cx a, Cx b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  __host__ __device__ friend Cx operator*(Cx a, R b) { return {a.re * b, a.im * b}; }
  __host__ __device__ friend Cx operator*(R a, Cx b) { return b * a; }
  __host__ __device__ friend Cx operator/(Cx a, R b) { return {a.re / b, a.im / b}; }
  /// Smith's division, which does not square b.
  __host__ __device__ friend Cx operator/(Cx a, Cx b) {
    if (fabs(b.re) < fabs(b.im)) {
      a = {a.im, -a.re};
      b = {b.im, -b.re};
    }
    const R ratio = b.im / b.re;
    return Cx{a.re + a.im * ratio, a.im - a.re * ratio} / (b.re + b.im * ratio);
  }
  __host__ __device__ Cx& operator+=(Cx b) { return *this = *this + b; }
  __host__ __device__ Cx& operator-=(Cx b) { return *this = *this - b; }
  __host__ __device__ Cx& operator*=(Cx b) { return *this = *this * b; }
  __host__ __device__ friend bool operator==(Cx a, Cx b) { return a.re == b.re && a.im == b.im; }
};

template <class T>
struct Traits {
  using Real = T;
  static constexpr bool complex = false;
};
template <class R>
struct Traits<Cx<R>> {
  using Real = R;
  static constexpr bool complex = true;
};
template <class T>
using RealOf = typename Traits<T>::Real;
template <class T>
inline constexpr bool is_cx = Traits<T>::complex;
template <class T>
using Doubled = std::conditional_t<is_cx<T>, Cx<double>, double>;
template <class T>
inline constexpr DType device_dtype = is_cx<T> ? complex_of(dtype_of<RealOf<T>>)
                                               : dtype_of<RealOf<T>>;

/// Calls `function(Type<T>{})` with float, double, Cx<float> or Cx<double>.
template <class Function>
decltype(auto) with_device_element(DType type, Function&& function) {
  if (type == DType::f32) return function(Type<float>{});
  if (type == DType::f64) return function(Type<double>{});
  if (type == DType::c64) return function(Type<Cx<float>>{});
  return function(Type<Cx<double>>{});
}

/// The same, or with one of the two integer types.
template <class Function>
void with_storable(DType type, Function function) {
  if (type == DType::i32) return function(Type<std::int32_t>{});
  if (type == DType::i64) return function(Type<std::int64_t>{});
  with_device_element(type, function);
}

template <class T>
__host__ __device__ RealOf<T> real_part(T x) {
  if constexpr (is_cx<T>) {
    return x.re;
  } else {
    return x;
  }
}
template <class T>
__host__ __device__ RealOf<T> imaginary_part(T x) {
  if constexpr (is_cx<T>) {
    return x.im;
  } else {
    return 0;
  }
}
/// Drops `imaginary` for a real type.
template <class T>
__host__ __device__ T from_parts(RealOf<T> real, RealOf<T> imaginary) {
  if constexpr (is_cx<T>) {
    return {real, imaginary};
  } else {
    return real;
  }
}

/// x times 2^`exponent`.
template <class T>
__device__ T shifted(T x, int exponent) {
  return from_parts<T>(scalbn(real_part(x), exponent), scalbn(imaginary_part(x), exponent));
}
template <class To, class From>
__host__ __device__ To convert(From x) {
  return from_parts<To>(static_cast<RealOf<To>>(real_part(x)),
                        static_cast<RealOf<To>>(imaginary_part(x)));
}
template <class T>
__host__ __device__ T conjugate(T x, bool wanted = true) {
  return from_parts<T>(real_part(x), wanted ? -imaginary_part(x) : imaginary_part(x));
}
/// |re| + |im|, by which BLAS and LAPACK choose pivots.
template <class T>
__device__ RealOf<T> abs1(T x) {
  return is_cx<T> ? fabs(real_part(x)) + fabs(imaginary_part(x)) : fabs(real_part(x));
}
template <class T>
__device__ RealOf<T> magnitude(T x) {
  return is_cx<T> ? hypot(real_part(x), imaginary_part(x)) : fabs(real_part(x));
}
template <class T>
__device__ bool is_finite(T x) {
  return isfinite(real_part(x)) && isfinite(imaginary_part(x));
}
template <class T>
__host__ __device__ T not_a_number() {
  constexpr RealOf<T> nan = std::numeric_limits<RealOf<T>>::quiet_NaN();
  return from_parts<T>(nan, nan);
}

/// One value per item: a number from the host, or resident memory. Absent operands read as zero
/// and ignore stores, so optional outputs need no branch.
template <class T>
struct Scalars {
  explicit Scalars(const Operand& operand)
      : memory(operand.as_table<T>(0)),
        number(from_parts<T>(static_cast<RealOf<T>>(operand.number[0]),
                             static_cast<RealOf<T>>(operand.number[1]))) {}

  __device__ T operator[](Index item) const {
    return memory.base == nullptr ? number : conjugate(*memory[item].data, memory.conjugated);
  }
  __device__ void store(Index item, T value) const {
    if (memory.base != nullptr) *memory[item].data = value;
  }

  BatchTable<T> memory;
  T number;
};

/// An i32 or i64 operand, or a number. An absent one reads as zero.
struct Integers {
  struct Matrix {
    __device__ Index operator()(Index row, Index col) const {
      if (words.data == nullptr) return number;
      const Index at = row * words.row_stride + col * words.col_stride;
      return is_wide ? reinterpret_cast<const Index*>(words.data)[at] : words.data[at];
    }

    Item<const std::int32_t> words;
    bool is_wide;
    Index number;
  };

  explicit Integers(const Operand& operand)
      : memory(operand.as_table<const std::int32_t>(0)),
        is_wide(operand.type == DType::i64),
        number(static_cast<Index>(operand.number[0])) {}

  __device__ Matrix of(Index item) const { return {memory[item], is_wide, number}; }
  /// For one value per item.
  __device__ Index operator[](Index item) const { return of(item)(0, 0); }

  BatchTable<const std::int32_t> memory;
  bool is_wide;
  Index number;
};

}  // namespace plinalg::gpu
