// One warp's share of a tile of C, held in registers as the 16x8 fragments of `multiply_tile`.
// The warps of a tile take its fragments in turn, down and across, so that they share the work
// evenly when the matrix ends inside the tile.
#pragma once

#include <cuda_kernels/tile.cuh>

#include "task.cuh"

namespace plinalg::kernels::products {

template <class T, TileShape shape>
struct WarpSums {
  /// From one of the warp's fragments to its next.
  static constexpr int row_step = 16 * shape.warps_down;
  static constexpr int col_step = 8 * shape.warps_across;
  /// The warp's fragments.
  static constexpr int down = shape.rows / row_step;
  static constexpr int across = shape.cols / col_step;

  __device__ explicit WarpSums(int warp)
      : first_row(warp / shape.warps_across * 16), first_col(warp % shape.warps_across * 8) {}

  /// Where this lane's element `e` of a fragment lies in the tile.
  [[nodiscard]] __device__ int row(int i, int e) const {
    return first_row + lane_in_warp() / 4 + i * row_step + e / 2 * 8;
  }
  [[nodiscard]] __device__ int col(int j, int e) const {
    return first_col + lane_in_warp() % 4 * 2 + j * col_step + e % 2;
  }

  /// Calls `visit(row, col, sum)` for each of this lane's sums.
  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) {
#pragma unroll
    for (int j = 0; j < across; ++j) {
#pragma unroll
      for (int i = 0; i < down; ++i) {
#pragma unroll
        for (int e = 0; e < 4; ++e) visit(row(i, e), col(j, e), sums[i][j][e]);
      }
    }
  }

  int first_row;
  int first_col;
  Sum<T> sums[down][across][4] = {};
};

}  // namespace plinalg::kernels::products
