// Copies panels into shared memory, 16 along k at a time and element by element. That needs no
// alignment, and lets every panel land in the same layout. A warp copies bands of 32 rows, in which
// neighbouring lanes follow whichever stride of the panel is shorter.
#pragma once

#include "memory_access.cuh"
#include "task.cuh"

namespace plinalg::kernels::products {

/// One warp's part in filling a stage: some bands of one of a job's two panels.
template <class T, TileShape shape, int warps>
class PanelCopier {
  static constexpr int band = gpu::warp_size;
  static constexpr int warps_per_panel = warps / 2;

 public:
  __device__ PanelCopier(const Task<T>& task, const Piece& piece, int warp)
      : panel_(warp % 2 == 0 ? task.left(piece) : task.right(piece)),
        offset_(warp % 2 * shape.rows * step_pitch),
        first_row_(warp / 2 * band) {}

  /// Starts copying the step that begins at `first_k`. Past `depth` it is zero. Rows past the
  /// panel's stay as they were, since they reach only sums that are not stored.
  __device__ __forceinline__ void copy(T* stage, int first_k, int depth) const {
    const T* from = panel_.data + first_k * panel_.k_stride;
    const int lane = lane_in_warp();
    if (panel_.row_stride > panel_.k_stride) {
      copy_bands<band / step_depth, 0>(stage, from, lane / step_depth, lane % step_depth,
                                       depth - first_k);
    } else if (depth - first_k >= step_depth) {
      copy_bands<0, 1>(stage, from, lane, 0, step_depth);  // no copy needs a test of its own
    } else {
      copy_bands<0, 1>(stage, from, lane, 0, depth - first_k);
    }
  }

 private:
  /// The lane starts each band at (`row`, `k`), and moves on by (`turn_rows`, `turn_k`).
  template <int turn_rows, int turn_k>
  __device__ __forceinline__ void copy_bands(T* stage, const T* step, int row, int k,
                                             int depth_left) const {
    const Index turn_stride = turn_rows * panel_.row_stride + turn_k * panel_.k_stride;
#pragma unroll 1
    for (int first = first_row_; first < panel_.rows; first += warps_per_panel * band) {
      const T* from = settled(step + (first + row) * panel_.row_stride + k * panel_.k_stride);
      T* const to = settled_in_shared(stage + offset_ + (first + row) * step_pitch + k);
      const int rows_left = settled(panel_.rows - first - row);
#pragma unroll
      for (int turn = 0; turn < step_depth; ++turn) {
        start_copy(turn * turn_rows < rows_left, to + turn * (turn_rows * step_pitch + turn_k),
                   from, k + turn * turn_k < depth_left);
        from = settled(from + turn_stride);
      }
    }
  }

  Panel<T> panel_;
  int offset_;
  int first_row_;
};

}  // namespace plinalg::kernels::products
