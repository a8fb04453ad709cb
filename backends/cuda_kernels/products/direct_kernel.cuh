// Small and thin products. A warp takes one tile and loads its fragments straight from global
// memory: there is too little reuse to repay shared memory, and without barriers enough warps are
// resident to hide the latency.
#pragma once

#include "tile_writer.cuh"

namespace plinalg::kernels::products {

inline constexpr int direct_warps = 4;

/// A lane's elements of a panel: every eighth row from lane / 4, every fourth k from lane % 4.
template <class T, int rows, int depth>
class PanelReader {
 public:
  __device__ explicit PanelReader(const Panel<T>& panel)
      : next_(panel.data + lane_in_warp() / 4 * panel.row_stride +
              lane_in_warp() % 4 * panel.k_stride),
        row_step_(8 * panel.row_stride),
        k_step_(4 * panel.k_stride),
        rows_left_(panel.rows - lane_in_warp() / 4) {}

  /// Reads the next step, with zeros outside the panel.
  __device__ __forceinline__ void read(int depth_left) {
#pragma unroll
    for (int k = 0; k < depth / 4; ++k, next_ += k_step_) {
      const bool within = 4 * k + lane_in_warp() % 4 < depth_left;
#pragma unroll
      for (int i = 0; i < rows / 8; ++i) {
        elements[k][i] = load_if(within && 8 * i < rows_left_, next_ + i * row_step_);
      }
    }
  }

  T elements[depth / 4][rows / 8];

 private:
  const T* next_;
  Index row_step_;
  Index k_step_;
  int rows_left_;
};

/// How far along k a warp reads at once: as far as the registers beside its sums allow.
template <class T>
constexpr int reading_depth(TileSize size, int rows, int cols) {
  if (!on_tensor_cores) return 4;
  if (gpu::is_cx<T>) return rows + cols == 64 ? 4 : 8;
  if (size == small_tile) return 16;
  if (rows + cols == 32) return 32;
  return rows + cols == 64 && sizeof(T) == 8 ? 8 : 16;
}

/// Multiplies a piece of at most `rows` x `cols`.
template <class T, TileSize size, TileShape shape, int rows, int cols>
__device__ __forceinline__ void multiply_piece(const Task<T>& task, const Piece& piece,
                                               const Target<T>& target) {
  if constexpr (rows > 16 && cols == shape.cols) {
    if (piece.rows <= rows / 2) {
      return multiply_piece<T, size, shape, rows / 2, cols>(task, piece, target);
    }
  }
  // A complex fragment costs four times as much, so an empty one is worth leaving out.
  if constexpr (cols > (gpu::is_cx<T> ? 8 : 16)) {
    if (piece.cols <= cols / 2) {
      return multiply_piece<T, size, shape, rows, cols / 2>(task, piece, target);
    }
  }
  constexpr int depth = reading_depth<T>(size, rows, cols);
  PanelReader<T, rows, depth> a(task.left(piece));
  PanelReader<T, cols, depth> b(task.right(piece));
  WarpSums<T, rows, cols> tile;
  const int across = gpu::is_cx<T> && cols == 32 && piece.cols <= 24 ? 3 : tile.across;
  for (int depth_left = task.depth(piece); depth_left > 0; depth_left -= depth) {
    a.read(depth_left);
    b.read(depth_left);
#pragma unroll
    for (int k = 0; k < depth / 4; ++k) {
      if (gpu::is_cx<T> && 4 * k >= depth_left) break;
#pragma unroll
      for (int i = 0; i < tile.down; ++i) {
        const Sum<T> top = factor_of(a.elements[k][2 * i], task.conjugate_a);
        const Sum<T> bottom = factor_of(a.elements[k][2 * i + 1], task.conjugate_a);
#pragma unroll
        for (int j = 0; j < tile.across; ++j) {
          if (j >= across) break;
          multiply_tile(tile.sums[i][j], top, bottom,
                        factor_of(b.elements[k][j], task.conjugate_b));
        }
      }
    }
  }
  __syncwarp();  // lane 0 has stored the target
  write_share<shape>(tile, {0, 0, tile.down, across}, target);
}

template <class T, TileSize size, TileShape shape>
__device__ __forceinline__ void multiply_directly(const Task<T>& task) {
  const unsigned index = blockIdx.x * direct_warps + warp_in_block();
  if (index >= task.schedule.jobs) return;
  Piece piece;
  if (!task.looks_up) {
    piece = task.job(index);
  } else if (!task.look_up(index, piece)) {
    return;
  }
  // The smallest jobs are over before looking ahead could repay its own loads.
  if (size == medium_tile && lane_in_warp() == 0) task.look_ahead(index);
  // Parked here, it takes no registers from the main loop.
  __shared__ Target<T> targets[direct_warps];
  Target<T>& target = targets[warp_in_block()];
  if (lane_in_warp() == 0) target = task.target(piece, shape);
  multiply_piece<T, size, shape, shape.rows, shape.cols>(task, piece, target);
}

}  // namespace plinalg::kernels::products
