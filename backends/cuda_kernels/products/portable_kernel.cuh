// Products with enough reuse for shared memory, without tensor cores. A block takes a tile step by
// step, and each lane reads what its own sums need. With two stages, the next step's copies run
// while this one is summed.
#pragma once

#include "panel_copier.cuh"
#include "tile_writer.cuh"

namespace plinalg::kernels::products {

template <class T, TileShape shape>
__device__ __forceinline__ void multiply_portably(const Task<T>& task) {
  using Sums = ShareSums<T, shape>;
  T* const stages = dynamic_shared_memory<T>();
  const WarpTile share = share_of<shape>(warp_in_block(), shape.rows, shape.cols, Part::all);
  const auto stage_of = [&](int first_k) {
    return stages + first_k / step_depth % shape.stages * stage_elements(shape);
  };
  for (unsigned job = blockIdx.x; job < task.schedule.jobs; job += gridDim.x) {
    const Piece piece = task.job(job);
    const int depth = task.depth(piece);
    const PanelCopier<T, shape, shape.summing_warps()> copier(task, piece, warp_in_block());
    const auto start_step = [&](int first_k) {
      if (first_k < depth) copier.copy(stage_of(first_k), first_k, depth);
    };
    Sums tile;
    start_step(0);
    for (int first_k = 0; first_k < depth; first_k += step_depth) {
      await_copies();
      __syncthreads();
      if (shape.stages > 1) start_step(first_k + step_depth);
      const T* left = stage_of(first_k) + share.first_row * step_pitch;
      const T* right = stage_of(first_k) + (shape.rows + share.first_col) * step_pitch;
#pragma unroll 2
      for (int k = 0; k < step_depth; ++k) {
        tile.for_each([&](int row, int col, Sum<T>& sum) {
          sum += factor_of(left[row * step_pitch + k], task.conjugate_a) *
                 factor_of(right[col * step_pitch + k], task.conjugate_b);
        });
      }
      if (shape.stages == 1 || first_k + step_depth >= depth) __syncthreads();
      if (shape.stages == 1) start_step(first_k + step_depth);
    }
    write_share<shape>(tile, share, task.target(piece, shape));
  }
}

}  // namespace plinalg::kernels::products
