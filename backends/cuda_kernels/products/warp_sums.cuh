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

  /// Finishes the tile of C, or leaves the sums for `sum_slices` if k is split.
  __device__ __forceinline__ void store(const Task<T>& task, const Job& job) const {
    const Target<T> target = task.target(job, shape.rows, shape.cols);
    if (job.slices > 1) {
      Sum<T>* partial = task.partial(job, shape.rows * shape.cols);
      for_each_column(target, [&](int j) {
        for_each_element(target, j, [&](int i, int e) {
          partial[row(i, e) + col(j, e) * shape.rows] = sums[i][j][e];
        });
      });
    } else if (target.reads_old()) {
      for_each_column(target, [&](int j) { update_column(target, j); });
    } else {
      for_each_column(target, [&](int j) {
        for_each_element(target, j, [&](int i, int e) {
          at(target, i, j, e) = target.result(row(i, e), col(j, e), sums[i][j][e]);
        });
      });
    }
  }

  int first_row;
  int first_col;
  Sum<T> sums[down][across][4] = {};

 private:
  /// `target(row(i, e), col(j, e))`, with the products by a lane's own numbers shared by all.
  [[nodiscard]] __device__ T& at(const Target<T>& target, int i, int j, int e) const {
    T* column = &target(row(0, 0), col(0, 0)) + (j * col_step + e % 2) * target.col_stride;
    return column[(i * row_step + e / 2 * 8) * target.row_stride];
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_column(const Target<T>& target, Visit visit) const {
#pragma unroll
    for (int j = 0; j < across; ++j) {
      if (first_col + j * col_step < target.cols) visit(j);
    }
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_element(const Target<T>& target, int j,
                                                   Visit visit) const {
#pragma unroll
    for (int i = 0; i < down; ++i) {
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        if (target.holds(row(i, e), col(j, e))) visit(i, e);
      }
    }
  }

  /// All the loads come first: behind a store that might alias it, each would wait on its own.
  __device__ __forceinline__ void update_column(const Target<T>& target, int j) const {
    T old[down][4] = {};
    for_each_element(target, j, [&](int i, int e) { old[i][e] = at(target, i, j, e); });
    for_each_element(target, j, [&](int i, int e) {
      at(target, i, j, e) = target.result(row(i, e), col(j, e), sums[i][j][e], old[i][e]);
    });
  }
};

}  // namespace plinalg::kernels::products
