// Sums over a warp or a block, in an order that never changes.
#pragma once

#include "solvers/panel.cuh"

namespace plinalg::kernels {

/// The warp's sums of `Count` values for the price of about one exchange each. The lanes from
/// 32 i / `Count` on get that of value i.
template <int Count, class T>
__device__ __forceinline__ T sum_each(T (&values)[Count]) {
  int distance = gpu::warp_size / 2;
#pragma unroll
  for (int half = Count / 2; half > 0; half /= 2, distance /= 2) {
    const bool is_upper = (solvers::lane_index() & distance) != 0;
#pragma unroll
    for (int i = 0; i < Count / 2; ++i) {
      if (i >= half) break;
      const T low = values[i];
      const T high = values[i + half];
      values[i] = (is_upper ? high : low) + shuffle_xor(is_upper ? low : high, distance);
    }
  }
  return group_sum<gpu::warp_size / Count>(values[0]);
}

/// Gives every thread the block's sum, with one barrier. `posts` has a place for each warp, and is
/// free again after the next barrier.
template <class T>
__device__ T sum_over_block(T value, T* posts) {
  value = group_sum(value);
  if (solvers::lane_index() == 0) posts[threadIdx.x / gpu::warp_size] = value;
  __syncthreads();
  value = posts[0];
#pragma unroll 4
  for (int warp = 1; warp < solvers::warp_count(); ++warp) value += posts[warp];
  return value;
}

/// Calls `visit(i)` for this thread's share of the indices from `first` to `end`.
template <class Visit>
__device__ __forceinline__ void for_each_of_block(int first, int end, Visit visit) {
#pragma unroll 1
  for (int i = first + solvers::thread_index(); i < end; i += solvers::thread_count()) visit(i);
}

}  // namespace plinalg::kernels
