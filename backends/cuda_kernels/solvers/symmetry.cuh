// The test for symmetry within other kernels. In Cholesky, few items get past its quick first step.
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
                                                   int lanes, bool definite = true) {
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
  return gpu::merge_lanes(total, lanes).code(a.rows, definite);
}

/// Whether all pairs plainly agree, or there are only zeros above the diagonal. For a whole block.
template <class T>
class PlainSymmetry {
 public:
  /// Takes a panel's columns. A warp takes eight rows and four columns at a time, which uses whole
  /// sectors on both sides of the diagonal.
  __device__ void add_panel(View<const T> a, int n, int first) {
    constexpr int in_flight = width_of<T> / 4;
    const auto root = [&](int i) { return sqrt(fabs(gpu::real_part(a(i, i)))); };
    const int left = first + lane_index() / 8;
#pragma unroll 1
    for (int row = first + 8 * warp_index() + lane_index() % 8; row < n; row += 8 * warp_count()) {
      T below[in_flight];
      T above[in_flight];
      View<const T> across = a.from(row, left);
      View<const T> down = a.from(left, row);
#pragma unroll
      for (int i = 0; i < in_flight; ++i, across = across.from(0, 4), down = down.from(4, 0)) {
        below[i] = left + 4 * i <= row ? *across : T(0);
        above[i] = left + 4 * i <= row ? *down : T(0);
      }
      bool is_exact = true;
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const bool shares_digits = plainly_agree(below[i], above[i], below[i]);
        is_triangle_ &= left + 4 * i == row ? shares_digits : above[i] == T(0);
        is_exact &= shares_digits;
      }
#pragma unroll 1
      for (int col = left; !is_exact && agrees_ && col <= min(row, first + width_of<T> - 1);
           col += 4) {
        agrees_ = plainly_agree(a(row, col), a(col, row), a(row, col)) ||
                  plainly_agree(a(row, col), a(col, row), T(root(row) * root(col)));
      }
    }
  }

  __device__ bool holds() const {
    return __syncthreads_and(agrees_) != 0 || __syncthreads_and(is_triangle_) != 0;
  }

 private:
  bool agrees_ = true;
  bool is_triangle_ = true;
};

}  // namespace plinalg::kernels::solvers
