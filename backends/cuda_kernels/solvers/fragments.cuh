// Blocks of 8 columns spread over a warp: lane 4 g + t holds columns 2 t and 2 t + 1 of row g. That
// is how the tensor cores return a product, and, as the order of a sum's terms is free, it serves
// for both factors of X Y^T too. So one product feeds the next without moving any data.
#pragma once

#include "elements.cuh"

namespace plinalg::kernels::solvers {

/// Where the tensor cores take FP64, single precision is faster through them too.
template <class T>
using Accumulator = std::conditional_t<on_tensor_cores, gpu::Doubled<T>, T>;

/// Neighbours in a row: a lane's share of an 8x8 block, and one access to shared memory.
template <class T>
struct alignas(sizeof(T) == 4 ? 8 : 16) Pair {
  T even, odd;

  __device__ T& operator[](int index) { return index == 0 ? even : odd; }
  __device__ T operator[](int index) const { return index == 0 ? even : odd; }
  __device__ Pair operator-() const { return {-even, -odd}; }
  __device__ Pair conjugated(bool wanted = true) const {
    return {conjugate(even, wanted), conjugate(odd, wanted)};
  }
  __device__ bool is_finite() const { return gpu::is_finite(even) & gpu::is_finite(odd); }

  template <class To>
  __device__ Pair<To> as() const {
    return {gpu::from_parts<To>(gpu::real_part(even), gpu::imaginary_part(even)),
            gpu::from_parts<To>(gpu::real_part(odd), gpu::imaginary_part(odd))};
  }
};

/// A lane's share of 16 rows.
template <class T>
struct Tile {
  Pair<T> top, bottom;
};

__device__ inline int fragment_row() { return lane_index() / 4; }
__device__ inline int fragment_col() { return lane_index() % 4 * 2; }

/// C + X Y^T.
template <class T>
__device__ Tile<T> plus_product(const Tile<T>& c, const Tile<T>& x, const Pair<T>& y) {
  T sums[4] = {c.top.even, c.top.odd, c.bottom.even, c.bottom.odd};
  const T left[4] = {x.top.even, x.bottom.even, x.top.odd, x.bottom.odd};
  const T right[2] = {y.even, y.odd};
  multiply_deep_tile(sums, left, right);
  return {{sums[0], sums[1]}, {sums[2], sums[3]}};
}

}  // namespace plinalg::kernels::solvers
