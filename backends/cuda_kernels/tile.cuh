// The tile that every kernel multiplies with: a warp adds a 16x4 times a 4x8 to a 16x8.
// With g = lane / 4 and t = lane % 4, a lane holds
//   a[i] = A(g + 8 i, t)     b = B(t, g)     c[i] = C(g + 8 (i / 2), 2 t + i % 2).
// FP64 runs on tensor cores that are fast at it; all else exchanges the fragments by shuffles.
#pragma once

#include <cuda_device/kernel_support.cuh>

#include "features.hpp"

namespace plinalg::kernels {

template <class T>
__device__ T shuffle(T value, int source_lane, int width = gpu::warp_size) {
  if constexpr (gpu::is_cx<T>) {
    return {shuffle(value.re, source_lane, width), shuffle(value.im, source_lane, width)};
  } else {
    return __shfl_sync(gpu::all_lanes, value, source_lane, width);
  }
}

template <class T>
__device__ T shuffle_xor(T value, int lane_mask) {
  if constexpr (gpu::is_cx<T>) {
    return {shuffle_xor(value.re, lane_mask), shuffle_xor(value.im, lane_mask)};
  } else {
    return __shfl_xor_sync(gpu::all_lanes, value, lane_mask);
  }
}

/// Over this lane's group of `Lanes` neighbours.
template <int Lanes = gpu::warp_size, class T>
__device__ T group_sum(T value) {
#pragma unroll
  for (int step = Lanes / 2; step > 0; step /= 2) value += shuffle_xor(value, step);
  return value;
}

template <int Lanes, class T>
__device__ T group_product(T value) {
#pragma unroll
  for (int step = Lanes / 2; step > 0; step /= 2) value *= shuffle_xor(value, step);
  return value;
}

/// C += A B. The whole warp must call it, in a block that is one-dimensional.
template <class T>
__device__ __forceinline__ void multiply_tile(T (&c)[4], T a_top, T a_bottom, T b) {
  if constexpr (!on_tensor_cores || !std::is_same_v<gpu::RealOf<T>, double>) {
    const int lane = static_cast<int>(threadIdx.x) % gpu::warp_size;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const T top = shuffle(a_top, lane / 4 * 4 + k);
      const T bottom = shuffle(a_bottom, lane / 4 * 4 + k);
      const T left = shuffle(b, lane % 4 * 8 + k);
      const T right = shuffle(b, lane % 4 * 8 + 4 + k);
      c[0] += top * left;
      c[1] += top * right;
      c[2] += bottom * left;
      c[3] += bottom * right;
    }
  } else if constexpr (gpu::is_cx<T>) {
    double re[4] = {c[0].re, c[1].re, c[2].re, c[3].re};
    double im[4] = {c[0].im, c[1].im, c[2].im, c[3].im};
    multiply_tile(re, a_top.re, a_bottom.re, b.re);
    multiply_tile(im, a_top.re, a_bottom.re, b.im);
    multiply_tile(re, a_top.im, a_bottom.im, -b.im);
    multiply_tile(im, a_top.im, a_bottom.im, b.re);
#pragma unroll
    for (int i = 0; i < 4; ++i) c[i] = {re[i], im[i]};
  } else if constexpr (architecture >= 90) {
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a_top), "d"(a_bottom), "d"(b));
  } else {
    // sm_80 takes eight rows at a time.
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(c[i]), "+d"(c[i + 1])
          : "d"(i == 0 ? a_top : a_bottom), "d"(b));
    }
  }
}

/// C += A B for a 16x8 times an 8x8: two tiles in a row along k, with a[i] = A(g + 8 (i % 2),
/// t + 4 (i / 2)) and b[i] = B(t + 4 i, g). From sm_90 on, the sums pass through registers half as
/// often.
template <class T>
__device__ __forceinline__ void multiply_deep_tile(T (&c)[4], const T (&a)[4], const T (&b)[2]) {
  if constexpr (on_tensor_cores && architecture >= 90 && std::is_same_v<T, double>) {
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
  } else {
    multiply_tile(c, a[0], a[1], b[0]);
    multiply_tile(c, a[2], a[3], b[1]);
  }
}

}  // namespace plinalg::kernels
