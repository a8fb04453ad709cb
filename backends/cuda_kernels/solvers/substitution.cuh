// Triangular solves on right-hand sides held on chip. Every case is turned into a forward
// substitution, an upper triangle by reading it backwards. Diagonal blocks are solved by true
// substitution, never through their inverses, which would lose accuracy on ill-conditioned input.
#pragma once

#include "panel.cuh"
#include "sweeps.hpp"

namespace plinalg::kernels::solvers {

/// The lower triangle that `sweep` solves with.
template <class T>
__device__ View<T> lower_triangle(View<T> a, int n, Sweep sweep) {
  if (sweep.transposed) a = a.t();
  return sweep.backward ? a.reversed(n) : a;
}

/// One row of a lower triangle, for `Lanes` lanes that solve together with a row each.
template <class T, int Lanes>
class TriangleRow {
 public:
  __device__ TriangleRow(View<T> lower, int n, Sweep sweep) : row_(lane_index() % Lanes) {
    const int length = row_ < n ? row_ : 0;
    const T* element = &lower(row_, 0);
#pragma unroll
    for (int col = 0; col < Lanes - 1; ++col, element += lower.col_stride) {
      left_[col] = col < length ? conjugate(*element, sweep.conjugated) : T(0);
    }
    const bool stored = row_ < n && !sweep.unit;
    diagonal_ = Divisor<T>(stored ? conjugate(lower(row_, row_), sweep.conjugated) : T(1));
  }

  /// This row's unknown, from its right-hand side.
  __device__ T solve(T value) const {
#pragma unroll
    for (int col = 0; col < Lanes - 1; ++col) {
      const T known = shuffle(diagonal_.divide(value), col, Lanes);
      if (col < row_) value = minus_product(value, left_[col], known);
    }
    return diagonal_.divide(value);
  }

 private:
  int row_;
  T left_[Lanes - 1];
  Divisor<T> diagonal_;
};

/// Right-hand sides in shared memory.
template <class T>
struct Strip {
  T* data;
  int pitch;
  int cols;

  __device__ T* row(int index) const { return data + index * pitch; }
};

/// Solves a diagonal block for a few columns: a warp per column and a lane per row.
template <class T>
__device__ void solve_narrow_block(View<T> lower, int n, Sweep sweep, Strip<T> x) {
  if (warp_index() >= x.cols) return;
  const TriangleRow<T, width_of<T>> row(lower, n, sweep);
  const bool present = lane_index() < n;
  for (int col = warp_index(); col < x.cols; col += warp_count()) {
    const T value = row.solve(present ? x.row(lane_index())[col] : T(0));
    if (present) x.row(lane_index())[col] = value;
  }
}

/// One warp solves a diagonal block for a panel's columns, with a lane per column.
template <class T>
__device__ void solve_wide_block(View<T> lower, int n, Sweep sweep, Strip<T> x,
                                 const PanelMemory<T>& memory) {
  constexpr int width = width_of<T>;
  load_tile(lower, {n, n, sweep.unit ? 1 : 0}, [&](int row, int col, T value) {
    memory.diagonal_element(row, col) = conjugate(value, sweep.conjugated);
  });
  __syncwarp();
  const int lane = lane_index();
  const Divisor<T> mine(sweep.unit || lane >= n ? T(1) : *memory.diagonal_column(lane));
  T column[width];
#pragma unroll
  for (int i = 0; i < width; ++i) column[i] = i < n && lane < width ? x.row(i)[lane] : T(0);
  in_stages<width>(n, [&](auto live, int begin, int end) {
#pragma unroll 2
    for (int j = begin; j < end; ++j) {
      T known = column[0];
      if (!sweep.unit) known = known * shuffle(mine.boost, j) * shuffle(mine.reciprocal, j);
      if (lane < width) x.row(j)[lane] = known;
      eliminate_and_shift<live()>(column, known, memory.diagonal_column(j));
    }
  });
}

/// The block solves in place for a strip of up to `Cols` columns. Ends with a barrier.
template <int Cols, class T>
__device__ void solve_strip(View<T> a, int n, const Sweeps& sweeps, Strip<T> strip) {
  constexpr int width = width_of<T>;
#pragma unroll 1
  for (int index = 0; index < sweeps.count; ++index) {
    const Sweep sweep = index == 0 ? sweeps.first : sweeps.second;
    const View<T> lower = lower_triangle(a, n, sweep);
    const Strip<T> x =
        sweep.backward ? Strip<T>{strip.row(n - 1), -strip.pitch, strip.cols} : strip;
    for (int k = 0; k < n; k += width) {
      const Strip<T> known{x.row(k), x.pitch, x.cols};
      if constexpr (Cols == narrow_columns) {
        solve_narrow_block(lower.from(k, k), min(width, n - k), sweep, known);
      } else if (warp_index() == 0) {
        solve_wide_block(lower.from(k, k), min(width, n - k), sweep, known, PanelMemory<T>(0));
      }
      __syncthreads();
      for_each_tile<product_rows>(k + width, n, [&](int top) {
        subtract_product<Cols>(lower.from(top, k), sweep.conjugated, n - top, width, known.data,
                               x.pitch, [&](int row) { return x.row(top + row); });
      });
      __syncthreads();
    }
  }
}

/// The block, with a thread per row, replaces the at most `narrow_columns` columns of `b` with
/// the solution for `scale` times `b`. This thread's row enters the sweeps as row `entry`, and its
/// result is their row `exit`. `memory` is free shared memory for the strip.
template <class T>
__device__ void solve_narrow(View<T> a, const Sweeps& sweeps, const Item<T>& b, T scale, int entry,
                             int exit, T* memory) {
  const int n = static_cast<int>(b.rows);
  const Strip<T> x{memory, narrow_columns + 1, static_cast<int>(b.cols)};
  const int row = thread_index();
  const int cols = row < n ? x.cols : 0;
  for (int col = 0; col < cols; ++col) x.row(entry)[col] = scale * b(row, col);
  __syncthreads();
  solve_strip<narrow_columns>(a, n, sweeps, x);
  for (int col = 0; col < cols; ++col) b(row, col) = x.row(exit)[col];
}

/// The block, with a thread per row, sets all of `b` to `value`.
template <class T>
__device__ void fill(const Item<T>& b, T value) {
  if (thread_index() >= b.rows) return;
  for (int col = 0; col < b.cols; ++col) b(thread_index(), col) = value;
}

}  // namespace plinalg::kernels::solvers
