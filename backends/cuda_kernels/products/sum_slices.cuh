// Finishes the tiles whose k was split. A lane takes an element. Where the slices are many, the
// warps of a block take turns at them and pool their sums; the order is fixed either way.
#pragma once

#include "task.cuh"

namespace plinalg::kernels::products {

inline constexpr int summing_threads = 256;

/// Each element is summed by `sharers` threads, a power of two up to the warps of a block.
template <class T>
__global__ void __launch_bounds__(summing_threads)
    sum_slices(const __grid_constant__ Task<T> task, TileShape shape, int sharers) {
  __shared__ Sum<T> pooled[summing_threads];
  const int tile_elements = shape.elements();
  const int per_block = summing_threads / sharers;
  const unsigned blocks_per_tile = tile_elements / per_block;
  const Piece piece = task.split_tile(blockIdx.x / blocks_per_tile);
  const Target<T> target = task.target(piece, shape);
  const int thread = static_cast<int>(threadIdx.x);
  const int element =
      static_cast<int>(blockIdx.x % blocks_per_tile) * per_block + thread % per_block;
  const int row = element % shape.rows;
  const int col = element / shape.rows;
  const bool wanted = target.holds(row, col);

  Sum<T> sum(0);
  const Sum<T>* partial = target.partial + element;
  if (wanted) {
#pragma unroll 8
    for (int slice = thread / per_block; slice < piece.slices; slice += sharers) {
      sum += partial[Index{slice} * tile_elements];
    }
  }
  pooled[thread] = sum;
  __syncthreads();
  if (!wanted || thread >= per_block) return;
  for (int sharer = 1; sharer < sharers; ++sharer) sum += pooled[sharer * per_block + thread];
  target.finish(row, col, sum);
}

}  // namespace plinalg::kernels::products
