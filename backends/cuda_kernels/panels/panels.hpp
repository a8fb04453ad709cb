// Cholesky, LU and triangular solves for items that are too large for a block's shared memory, or
// too few to fill the GPU. Each panel of 32 columns takes a few launches, in which many blocks
// share an item. A factorization hands its last columns to a single block, as soon as they fit.
#pragma once

#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/solvers/sweeps.hpp>

namespace plinalg::kernels::panels {

/// Some of a batch's `count` items, with no side of A above `side`.
struct Group {
  Group(const Members& bucket, Index all, const gpu::Queue& on)
      : members(bucket),
        count(all),
        side(static_cast<int>(bucket.extent)),
        queue(on),
        stream(on.stream) {}

  Members members;
  Index count;
  int side;
  gpu::Queue queue;
  cudaStream_t stream;
};

/// Both factor `solve.a`, and solve for B if that is present.
void factor_cholesky(const solvers::Solve& solve, const backend::Operand& logdet,
                     const Group& group);
void factor_lu(const solvers::Solve& solve, const Group& group);
void solve(const solvers::Solve& solve, const Group& group);

}  // namespace plinalg::kernels::panels
