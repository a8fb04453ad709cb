// One warp's share of a tile of C, held in registers as the 16x8 fragments of `multiply_tile`.
#pragma once

#include <cuda_kernels/tile.cuh>

#include "task.cuh"

namespace plinalg::kernels::products {

/// A rectangle of fragments within a tile.
struct WarpTile {
  int first_row;
  int first_col;
  int down;
  int across;
};

/// Deals out the fragments that hold something, so that a smaller tile or a triangle costs less.
/// The warps that have a tensor core in common get opposite columns, which evens out their work.
template <TileShape shape>
__device__ WarpTile share_of(int warp, int rows, int cols, Part part) {
  const unsigned warp_row = static_cast<unsigned>(warp) / shape.warps_across;
  const unsigned place = static_cast<unsigned>(warp) % shape.warps_across;
  const unsigned warp_col = warp_row % 2 == 0 ? place : shape.warps_across - 1 - place;
  const unsigned all_across = gpu::ceil_div<unsigned>(cols, 8);
  const int left = all_across * warp_col / shape.warps_across;
  const int right = all_across * (warp_col + 1) / shape.warps_across;
  const int highest = part == Part::lower ? left / 2 : 0;
  const unsigned all_down =
      (part == Part::upper ? gpu::ceil_div(right, 2) : gpu::ceil_div(rows, 16)) - highest;
  const int top = all_down * warp_row / shape.warps_down;
  const int bottom = all_down * (warp_row + 1) / shape.warps_down;
  return {16 * (highest + top), 8 * left, bottom - top, right - left};
}

/// The sums of `rows` x `cols` elements.
template <class T, int rows, int cols>
struct WarpSums {
  static constexpr int down = rows / 16;
  static constexpr int across = cols / 8;

  /// Where this lane's element `e` of a fragment lies in the warp's share.
  __device__ static int row(int i, int e) { return lane_in_warp() / 4 + i * 16 + e / 2 * 8; }
  __device__ static int col(int j, int e) { return lane_in_warp() % 4 * 2 + j * 8 + e % 2; }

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

  Sum<T> sums[down][across][4] = {};
};

/// Room for the most that `share_of` deals to a warp.
template <class T, TileShape shape>
using ShareSums = WarpSums<T, shape.rows / shape.warps_down, shape.cols / shape.warps_across>;

}  // namespace plinalg::kernels::products
