// Views of an item, and the arithmetic on single elements that the solvers share.
#pragma once

#include <cuda_kernels/tile.cuh>

namespace plinalg::kernels::solvers {

using gpu::all_lanes;
using gpu::conjugate;
using gpu::RealOf;
using gpu::warp_size;

/// A matrix in global memory, without its shape. Strides count bytes and may be negative.
template <class T>
struct View {
  std::size_t address;
  Index row_stride;
  Index col_stride;

  __device__ T& operator*() const { return *static_cast<T*>(__cvta_global_to_generic(address)); }
  __device__ T& operator()(int row, int col) const { return *from(row, col); }
  /// Walking by small constant steps costs one addition each. The `asm` hides the sum, or the
  /// compiler would multiply out every address anew, at five times the instructions.
  __device__ View from(int row, int col) const {
    std::size_t moved = address + row * row_stride + col * col_stride;
    asm("" : "+l"(moved));
    return {moved, row_stride, col_stride};
  }
  __device__ View t() const { return {address, col_stride, row_stride}; }
  /// The `n` by `n` matrix read from its last element, which turns upper into lower.
  __device__ View reversed(int n) const {
    return {from(n - 1, n - 1).address, -row_stride, -col_stride};
  }
  __device__ bool lies_by_rows() const { return abs(col_stride) < abs(row_stride); }
};

template <class T>
__device__ View<T> view_of(const Item<T>& item) {
  constexpr Index size = sizeof(T);
  return {__cvta_generic_to_global(item.data), item.row_stride * size, item.col_stride * size};
}

/// c - a b, in fused operations alone.
template <class T>
__device__ T minus_product(T c, T a, T b) {
  if constexpr (gpu::is_cx<T>) {
    return {fma(a.im, b.im, fma(-a.re, b.re, c.re)), fma(-a.im, b.re, fma(-a.re, b.im, c.im))};
  } else {
    return fma(-a, b, c);
  }
}

/// Divides by multiplying. A divisor at either end of the range is scaled first, as its reciprocal
/// overflows or underflows.
template <class T>
struct Divisor {
  using Real = RealOf<T>;

  static constexpr Real subnormal_boost = 0x1p60;
  /// Above this a real reciprocal loses two bits at most, but a complex one's denominator
  /// overflows.
  static constexpr Real huge = 1 / std::numeric_limits<Real>::min();
  static constexpr Real huge_boost = 0x1p-4;

  __device__ static Real boost_for(Real size) {
    if (gpu::is_cx<T> && size > huge) return huge_boost;
    return size < std::numeric_limits<Real>::min() ? subnormal_boost : 1;
  }

  Divisor() = default;
  __device__ explicit Divisor(T value)
      : boost(boost_for(gpu::abs1(value))), reciprocal(T(1) / (value * boost)) {}

  __device__ T divide(T value) const { return value * boost * reciprocal; }

  Real boost;
  T reciprocal;
};

__device__ inline double inverse_root(double x) { return rsqrt(x); }
/// The hardware's estimate is two units off, so it gets a Newton step.
__device__ inline float inverse_root(float x) {
  const float estimate = rsqrtf(x);
  return fmaf(0.5F * estimate, fmaf(-x * estimate, estimate, 1.0F), estimate);
}

/// The square root of `x` from its `inverse_root`, corrected so that exact roots come out exact.
template <class R>
__device__ R root_from_inverse(R x, R inverse) {
  const R root = x * inverse;
  return fma(fma(-root, root, x), R(0.5) * inverse, root);
}

/// As many elements as one access to shared memory moves.
template <class T>
struct alignas(16) Pack {
  static constexpr int size = 16 / sizeof(T);
  T values[size];
};

/// Element `index` of an aligned array. Unrolled reads of neighbours merge into one access.
template <class T>
__device__ T packed_element(const T* array, int index) {
  const Pack<T> pack = reinterpret_cast<const Pack<T>*>(array)[index / Pack<T>::size];
  return pack.values[index % Pack<T>::size];
}

__device__ inline int lane_index() { return static_cast<int>(threadIdx.x) % warp_size; }

/// The votes of this lane's group of `Lanes` neighbours, from bit 0.
template <int Lanes>
__device__ unsigned group_ballot(bool vote) {
  const unsigned votes = __ballot_sync(all_lanes, vote);
  return (votes >> (lane_index() / Lanes * Lanes)) & (all_lanes >> (warp_size - Lanes));
}

template <int Lanes>
__device__ unsigned group_max(unsigned value) {
#pragma unroll
  for (int step = Lanes / 2; step > 0; step /= 2) value = max(value, shuffle_xor(value, step));
  return value;
}

#if __CUDA_ARCH__ >= 800
template <>
__device__ inline unsigned group_max<warp_size>(unsigned value) {
  return __reduce_max_sync(all_lanes, value);
}
#endif

}  // namespace plinalg::kernels::solvers
