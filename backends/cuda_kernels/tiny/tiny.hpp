// The factorizations and solves for batches that `holds` is true of. They need no plan.
#pragma once

#include <cuda_runtime_api.h>

#include <plinalg/backend/ops/decompositions.hpp>

#include "../solvers/sweeps.hpp"
#include "tiny_plan.hpp"

namespace plinalg::kernels::tiny {

namespace ops = backend::ops;

void run(const ops::Posv& op, Index count, cudaStream_t stream);
void run(const ops::Gesv& op, Index count, cudaStream_t stream);
void run(const solvers::Solve& solve, Index count, cudaStream_t stream);
void run(const ops::Geqrf& op, Index count, cudaStream_t stream);
void run(const ops::Orgqr& op, Index count, cudaStream_t stream);
void run(const ops::Ormqr& op, Index count, cudaStream_t stream);
void run(const ops::Syevd& op, Index count, cudaStream_t stream);
void run(const ops::Eigh& op, Index count, cudaStream_t stream);
void run(const ops::Gesvd& op, Index count, cudaStream_t stream);
void run(const ops::Svd& op, Index count, cudaStream_t stream);

}  // namespace plinalg::kernels::tiny
