// Householder's and Jacobi's methods on an item in global memory, for the few that need care. Every
// function is for the whole block to call, and starts and ends with a barrier. The elements must be
// near 1 in size, or smaller.
#pragma once

#include "row_block.cuh"

namespace plinalg::kernels::drivers {

/// Calls `visit(col)` for this warp's columns.
template <class Visit>
__device__ void for_each_column_of_warp(int first, Index end, Visit visit) {
  const auto warps = static_cast<int>(blockDim.x / gpu::warp_size);
#pragma unroll 1
  for (int col = first + own_row() / gpu::warp_size; col < end; col += warps) visit(col);
}

/// I - weight v v^H for the v that has `head` on the diagonal, and a column of A below it.
template <class T>
struct Reflection {
  /// For a warp to call.
  __device__ void apply(const Item<T>& a, int j, T* column) const {
    const int lane = solvers::lane_index();
    const auto v = [&](int row) { return row == j ? head : a(row, j); };
    T sum = 0;
    for (int row = j + lane; row < a.rows; row += gpu::warp_size) {
      sum += conjugate(v(row)) * column[row];
    }
    sum = group_sum(sum) * weight;
    for (int row = j + lane; row < a.rows; row += gpu::warp_size) {
      column[row] = minus_product(column[row], sum, v(row));
    }
  }

  T head;
  RealOf<T> weight;
};

/// Makes the first `steps` columns of the column-major A upper triangular, and reflects the rest
/// too.
template <class T>
__device__ __noinline__ void reflect_columns(Item<T> a, int steps, Reflection<T>* reflections) {
  using Real = RealOf<T>;
  __syncthreads();
#pragma unroll 1
  for (int j = 0; j < steps; ++j) {
    Real squares = 0;
    for (int row = j + solvers::lane_index(); row < a.rows; row += gpu::warp_size) {
      squares += squared_size(a(row, j));
    }
    squares = group_sum(squares);
    const bool is_zero = squares < std::numeric_limits<Real>::min() / epsilon<T>;
    const T top = a(j, j);
    const Real size = gpu::magnitude(top);
    const Real length = sqrt(squares);
    const T diagonal = (size >= std::numeric_limits<Real>::min() ? top / size : T(1)) * -length;
    const Reflection<T> reflection{top - diagonal, is_zero ? 0 : 1 / (length * (length + size))};
    for_each_column_of_warp(j + 1, a.cols, [&](int col) { reflection.apply(a, j, &a(0, col)); });
    __syncthreads();
    if (own_row() == 0) {
      a(j, j) = is_zero ? T(0) : diagonal;
      reflections[j] = reflection;
    }
  }
  __syncthreads();
}

/// Rotates pairs of A's rows, with a thread for each pair, until they are orthogonal in the first
/// `cols` columns. Rows no longer than `negligible` are left out. False if they do not get there.
template <class T>
__device__ __noinline__ bool orthogonalize_rows(Item<T> a, int cols, double negligible) {
  using Wide = gpu::Doubled<T>;
  const double tolerance = sqrt(static_cast<double>(cols)) * epsilon<T>;
  const auto rounds = static_cast<int>(a.rows - 1) | 1;
  const int own = own_row();
  const auto rotate = [&](int p, int q) {
    double first = 0;
    double second = 0;
    Wide product = 0;
#pragma unroll 4
    for (int col = 0; col < cols; ++col) {
      const auto x = gpu::convert<Wide>(a(p, col));
      const auto y = gpu::convert<Wide>(a(q, col));
      first += squared_size(x);
      second += squared_size(y);
      product += x * conjugate(y);
    }
    const double size = gpu::magnitude(product);
    if (sqrt(fmin(first, second)) <= negligible || size <= tolerance * sqrt(first * second))
      return false;
    const double zeta = (second - first) / (2 * size);
    const double tangent = copysign(1.0, zeta) / (fabs(zeta) + hypot(1.0, zeta));
    const double cosine = 1 / hypot(1.0, tangent);
    const Wide sine = product * (cosine * tangent / size);
#pragma unroll 4
    for (int col = 0; col < a.cols; ++col) {
      const auto x = gpu::convert<Wide>(a(p, col));
      const auto y = gpu::convert<Wide>(a(q, col));
      a(p, col) = gpu::convert<T>(x * cosine - sine * y);
      a(q, col) = gpu::convert<T>(conjugate(sine) * x + y * cosine);
    }
    return true;
  };
  constexpr int most_sweeps = 60;
#pragma unroll 1
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    bool rotated = false;
#pragma unroll 1
    for (int round = 0; round < rounds; ++round) {
      __syncthreads();
      if (2 * own > rounds) continue;
      const int p = own == 0 ? rounds : (round + own) % rounds;
      if (p < a.rows) rotated |= rotate(p, (round + rounds - own) % rounds);
    }
    if (__syncthreads_or(rotated) == 0) return true;
  }
  return false;
}

}  // namespace plinalg::kernels::drivers
