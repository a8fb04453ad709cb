// A warp's tile of a product, with its factors read straight from wherever they lie. The caches
// stand in for shared memory, so any kernel can multiply without a barrier or a layout of its own.
#pragma once

#include "solvers/fragments.cuh"

namespace plinalg::kernels {

/// Up to `Rows` x `Cols` sums, which start as zeros. Every function is for the whole warp to call.
template <class Sum, int Rows, int Cols>
class WarpProduct {
 public:
  using Tile = solvers::Tile<Sum>;
  using Pair = solvers::Pair<Sum>;

  __device__ WarpProduct(int rows, int cols) : rows_(rows), cols_(cols) {}

  /// Adds the sum of `x(row, k)` times `y(col, k)` over k from `first` to `end`. Neither is called
  /// out of range.
  template <class X, class Y>
  __device__ __forceinline__ void add(int first, int end, X x, Y y) {
#pragma unroll 2
    for (int k = first; k < end; k += 8) {
      const auto read = [&](auto element, int top, int limit) {
        const int i = top + solvers::fragment_row();
        const int at = k + solvers::fragment_col();
        return Pair{i < limit && at < end ? element(i, at) : Sum(0),
                    i < limit && at + 1 < end ? element(i, at + 1) : Sum(0)};
      };
      Tile left[Rows / 16];
      Pair right[Cols / 8];
#pragma unroll
      for (int i = 0; i < Rows / 16; ++i)
        left[i] = {read(x, 16 * i, rows_), read(x, 16 * i + 8, rows_)};
#pragma unroll
      for (int j = 0; j < Cols / 8; ++j) right[j] = read(y, 8 * j, cols_);
#pragma unroll
      for (int j = 0; j < Cols / 8; ++j) {
        if (8 * j >= cols_) break;
#pragma unroll
        for (int i = 0; i < Rows / 16; ++i)
          tiles[i][j] = plus_product(tiles[i][j], left[i], right[j]);
      }
    }
  }

  /// Calls `visit(sum, row, col)` for this lane's sums that are in range.
  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) {
#pragma unroll
    for (int i = 0; i < Rows / 8; ++i) {
#pragma unroll
      for (int j = 0; j < Cols / 4; ++j) {
        const int row = 8 * i + solvers::fragment_row();
        const int col = j / 2 * 8 + solvers::fragment_col() + j % 2;
        Tile& tile = tiles[i / 2][j / 2];
        if (row < rows_ && col < cols_)
          visit((i % 2 == 0 ? tile.top : tile.bottom)[j % 2], row, col);
      }
    }
  }

  Tile tiles[Rows / 16][Cols / 8] = {};

 private:
  int rows_;
  int cols_;
};

}  // namespace plinalg::kernels
