// The test for symmetry within the Cholesky kernels. Few items get past its quick first step.
#pragma once

#include <cuda_device/sweep.cuh>

#include "panel.cuh"

namespace plinalg::kernels::solvers {

/// Whether mirrored elements differ by less than half of the digits of `scale`.
template <class T>
__device__ bool plainly_agree(T element, T mirrored, T scale) {
  constexpr RealOf<T> half_of_the_digits = sizeof(RealOf<T>) == sizeof(float) ? 0x1p-13 : 0x1p-28;
  return gpu::abs1(element - conjugate(mirrored)) <= gpu::abs1(scale * half_of_the_digits);
}

/// The whole test, by a group of `lanes`. The first of them gets the status.
template <class T>
__device__ __noinline__ std::int32_t symmetry_code(const BatchTable<const T>& matrices, Index item,
                                                   int lanes) {
  const Item<const T> a = matrices[item];
  using Asymmetry = backend::ops::Asymmetry<RealOf<T>>;
  const auto parts = [&](int row, int col) {
    return typename Asymmetry::Parts{gpu::real_part(a(row, col)), gpu::imaginary_part(a(row, col))};
  };
  const auto root = [&](int i) { return sqrt(Asymmetry::size_of(parts(i, i))); };
  Asymmetry total;
  for (int i = lane_index() % lanes; i < a.rows; i += lanes) {
#pragma unroll 1
    for (int j = 0; j <= i; ++j) {
      total.add(parts(i, j), parts(j, i), i == j, [&] { return root(i) * root(j); });
    }
  }
  return gpu::merge_lanes(total, lanes).code(a.rows, true);
}

/// Whether all pairs plainly agree, or there are only zeros above the diagonal. For a whole block,
/// whose warps take eight rows and four columns at a time, which uses whole sectors on both sides
/// of the diagonal.
template <class T>
__device__ bool is_plainly_hermitian(View<const T> a, int n) {
  constexpr int in_flight = 8;
  const auto root = [&](int i) { return sqrt(fabs(gpu::real_part(a(i, i)))); };
  bool agrees = true;
  bool is_triangle = true;
#pragma unroll 1
  for (int row = 8 * warp_index() + lane_index() % 8; row < n; row += 8 * warp_count()) {
#pragma unroll 1
    for (int first = lane_index() / 8; first <= row; first += 4 * in_flight) {
      T below[in_flight];
      T above[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const int col = min(first + 4 * i, row);
        below[i] = a(row, col);
        above[i] = a(col, row);
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const int col = min(first + 4 * i, row);
        const bool shares_digits = plainly_agree(below[i], above[i], below[i]);
        is_triangle &= col == row ? shares_digits : above[i] == T(0);
        if (agrees && !shares_digits)
          agrees = plainly_agree(below[i], above[i], T(root(row) * root(col)));
      }
    }
  }
  return __syncthreads_and(agrees) != 0 || __syncthreads_and(is_triangle) != 0;
}

}  // namespace plinalg::kernels::solvers
