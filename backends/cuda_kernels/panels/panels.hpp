// Cholesky, LU and triangular solves for items that are too large for a block's shared memory. Each
// panel of 32 columns takes a few launches, in which many blocks share an item.
#pragma once

#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/solvers/sweeps.hpp>

namespace plinalg::kernels::panels {

/// Some items, with no side of A above `side`.
struct Group {
  Group(const Members& bucket, const gpu::Queue& queue)
      : members(bucket), side(static_cast<int>(bucket.extent)), stream(queue.stream) {}

  Members members;
  int side;
  cudaStream_t stream;
};

/// Both factor `solve.a`, and solve for B if that is present.
void factor_cholesky(const solvers::Solve& solve, const backend::Operand& logdet,
                     const Group& group);
void factor_lu(const solvers::Solve& solve, const Group& group);
void solve(const solvers::Solve& solve, const Group& group);

}  // namespace plinalg::kernels::panels
