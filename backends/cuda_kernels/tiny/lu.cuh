// LU with partial pivoting in one thread's registers, as LAPACK defines it.
#pragma once

#include "registers.cuh"

namespace plinalg::kernels::tiny {

template <class T>
struct Lu {
  __device__ __forceinline__ explicit Lu(const Square<T>& a) : factors(a) {
    each(0, steps(), [&](int j) {
      int best = j;
      RealOf<T> most = gpu::abs1(factors(j, j));
      each(j + 1, side, [&](int i) {
        const RealOf<T> size = gpu::abs1(factors(i, j));
        if (size > most && i < a.rows) {
          best = i;
          most = size;
        }
      });
      partners[j] = best;
      each(0, side, [&](int col) { factors.column[col].swap_with_later(j, best); });
      if (most == 0 && failed_column == 0) failed_column = j + 1;
      // Below a zero pivot there are only zeros.
      pivots[j] = solvers::Divisor<T>(most == 0 ? T(1) : factors(j, j));
      each(j + 1, side, [&](int i) {
        factors(i, j) = pivots[j].divide(factors(i, j));
        each(j + 1, side, [&](int col) {
          factors(i, col) = minus_product(factors(i, col), factors(i, j), factors(j, col));
        });
      });
    });
  }

  __device__ __forceinline__ int steps() const { return min(factors.rows, factors.cols); }

  __device__ __forceinline__ void solve(Column<T>& x) const {
    each(0, steps(), [&](int j) { x.swap_with_later(j, partners[j]); });
    substitute(x);
  }

  /// For a right side whose rows have been swapped.
  __device__ __forceinline__ void substitute(Column<T>& x) const {
    each(0, steps(), [&](int j) {
      each(j + 1, side, [&](int i) { x[i] = minus_product(x[i], factors(i, j), x[j]); });
    });
    each_down(0, steps(), [&](int j) {
      x[j] = pivots[j].divide(x[j]);
      each(0, j, [&](int i) { x[i] = minus_product(x[i], factors(i, j), x[j]); });
    });
  }

  Square<T> factors;
  int partners[side] = {};
  solvers::Divisor<T> pivots[side] = {};
  int failed_column = 0;
};

}  // namespace plinalg::kernels::tiny
