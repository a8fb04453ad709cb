// Products with enough reuse for shared memory, without tensor cores or asynchronous copies. A
// block takes a tile through one stage, from which each lane reads what its own sums need.
#pragma once

#include "panel_copier.cuh"
#include "tile_writer.cuh"

namespace plinalg::kernels::products {

template <class T, TileShape shape>
__device__ __forceinline__ void multiply_portably(const Task<T>& task) {
  using Sums = ShareSums<T, shape>;
  T* const stage = dynamic_shared_memory<T>();
  const WarpTile share = share_of<shape>(warp_in_block(), shape.rows, shape.cols, Part::all);
  const T* left = stage + share.first_row * step_pitch;
  const T* right = stage + (shape.rows + share.first_col) * step_pitch;
  for (unsigned job = blockIdx.x; job < task.schedule.jobs; job += gridDim.x) {
    const Piece piece = task.job(job);
    const int depth = task.depth(piece);
    const PanelCopier<T, shape, shape.summing_warps()> copier(task, piece, warp_in_block());
    Sums tile;
    for (int first_k = 0; first_k < depth; first_k += step_depth) {
      copier.copy(stage, first_k, depth);
      __syncthreads();
#pragma unroll 2
      for (int k = 0; k < step_depth; ++k) {
        tile.for_each([&](int row, int col, Sum<T>& sum) {
          sum += factor_of(left[row * step_pitch + k], task.conjugate_a) *
                 factor_of(right[col * step_pitch + k], task.conjugate_b);
        });
      }
      __syncthreads();
    }
    write_share<shape>(tile, share, task.target(piece, shape));
  }
}

}  // namespace plinalg::kernels::products
