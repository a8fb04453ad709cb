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

/// One row of a lower triangle of up to `Rows` rows, for `Lanes` lanes that solve together.
template <class T, int Lanes, int Rows = Lanes>
class TriangleRow {
 public:
  __device__ TriangleRow(View<T> lower, int n, Sweep sweep) : row_(lane_index() % Lanes) {
    const bool stored = row_ < n && !sweep.unit;
    const T diagonal = stored ? lower(row_, row_) : T(1);
    const int length = row_ < n ? row_ : 0;
    View<T> element = lower.from(row_, 0);
#pragma unroll
    for (int col = 0; col < Rows - 1; ++col, element = element.from(0, 1)) {
      left_[col] = col < length ? conjugate(*element, sweep.conjugated) : T(0);
    }
    diagonal_ = Divisor<T>(conjugate(diagonal, sweep.conjugated));
  }

  /// This row's unknown, from its right-hand side.
  __device__ T solve(T value) const {
#pragma unroll
    for (int col = 0; col < Rows - 1; ++col) {
      const T known = shuffle(diagonal_.divide(value), col, Lanes);
      if (col < row_) value = minus_product(value, left_[col], known);
    }
    return diagonal_.divide(value);
  }

 private:
  int row_;
  T left_[Rows - 1];
  Divisor<T> diagonal_;
};

/// Calls `solve(lower, sweep, rows)` for each sweep, with the right-hand sides in its order.
template <class T, class Solve>
__device__ void for_each_sweep(View<T> a, int n, const Sweeps& sweeps, Panel<T> x, Solve solve) {
#pragma unroll 1
  for (int index = 0; index < sweeps.count; ++index) {
    const Sweep sweep = index == 0 ? sweeps.first : sweeps.second;
    solve(lower_triangle(a, n, sweep), sweep, sweep.backward ? x.reversed(n) : x);
  }
}

/// One sweep over a few columns. A diagonal block takes a warp per column and a lane per row,
/// while the last warps fetch the rows below it. Ends with a barrier.
template <class T>
__device__ void sweep_narrow(View<T> lower, int n, Sweep sweep, Panel<T> x, int cols) {
  constexpr int width = width_of<T>;
  const int warp = warp_index();
#pragma unroll 1
  for (int k = 0; k < n; k += width) {
    if (warp < cols) {
      const int count = min(width, n - k);
      const TriangleRow<T, width> row(lower.from(k, k), count, sweep);
      const bool present = lane_index() < count;
#pragma unroll 1
      for (int col = warp; col < cols; col += warp_count()) {
        const T value = row.solve(present ? x(k + lane_index(), col) : T(0));
        if (present) x(k + lane_index(), col) = value;
      }
    }
#pragma unroll 1
    for (int below = k + width; below < n; below += thread_count()) {
      const int top = below + (warp_count() - 1 - warp) * warp_size;
      Multipliers<T, width> multipliers(top, [&](int row) { return row < n; });
      multipliers.load(lower.from(0, k), sweep.conjugated);
      if (below == k + width) __syncthreads();
      multipliers.template eliminate<narrow_columns>(x, narrow_columns,
                                                     [&](int i) { return k + i; });
    }
    __syncthreads();
  }
}

/// The block replaces the at most `narrow_columns` columns of `b` with the solution for `scale`
/// times `b`. A row enters the sweeps as row `entry(row)`, and its result is their row `exit(row)`.
/// Overwrites the start of the dynamic shared memory.
template <class T, class Entry, class Exit>
__device__ void solve_narrow(View<T> a, const Sweeps& sweeps, const Item<T>& b, T scale,
                             Entry entry, Exit exit) {
  const int n = static_cast<int>(b.rows);
  const int cols = static_cast<int>(b.cols);
  const Panel<T> x{dynamic_memory<T>(), panel_pitch(narrow_columns)};
  const auto for_each_entry = [&](auto visit) {
#pragma unroll 1
    for (int row = thread_index(); row < n; row += thread_count()) {
#pragma unroll 1
      for (int col = 0; col < cols; ++col) visit(row, col);
    }
  };
  for_each_entry([&](int row, int col) { x(entry(row), col) = scale * b(row, col); });
  __syncthreads();
  for_each_sweep(a, n, sweeps, x, [&](View<T> lower, Sweep sweep, Panel<T> rows) {
    sweep_narrow(lower, n, sweep, rows, cols);
  });
  for_each_entry([&](int row, int col) { b(row, col) = x(exit(row), col); });
}

/// One sweep over a panel, by a block with a thread per row. Ends with a barrier.
template <class T>
__device__ void sweep_wide(View<T> lower, int n, Sweep sweep, Panel<T> x, int cols,
                           StepBlock<T>& block) {
  constexpr int step = step_of<T>;
  __shared__ Divisor<T> shared_diagonal[step];
  Divisor<T>* diagonal = keep_in_register(shared_diagonal);
#pragma unroll 1
  for (int k = 0; k < n; k += step) {
    const int count = min(step, n - k);
    const auto element = [&](int row, int col) {
      return conjugate(lower(k + row, k + col), sweep.conjugated);
    };
    const auto solved_row = [&](int i) { return k + i; };
    Multipliers<T, step> multipliers(k + step + warp_index() * warp_size,
                                     [&](int row) { return row < n; });
    multipliers.load(lower.from(0, k), sweep.conjugated);
    if (const int i = thread_count() - 1 - thread_index(); i < step) {
      diagonal[i] = Divisor<T>(i < count && !sweep.unit ? element(i, i) : T(1));
    }
    block.load(count, element);
    __syncthreads();
    block.solve(count, x, cols, solved_row,
                [&](int i, T value) { return diagonal[i].divide(value); });
    __syncthreads();
    multipliers.template eliminate<step>(x, cols, solved_row);
  }
  __syncthreads();
}

/// The block sets all of `b` to `value`.
template <class T>
__device__ void fill(const Item<T>& b, T value) {
#pragma unroll 1
  for (int row = thread_index(); row < b.rows; row += thread_count()) {
#pragma unroll 1
    for (int col = 0; col < b.cols; ++col) b(row, col) = value;
  }
}

}  // namespace plinalg::kernels::solvers
