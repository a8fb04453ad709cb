// What the two Cholesky kernels share.
#pragma once

#include "solve.cuh"

namespace plinalg::kernels::solvers {

/// Factors the lower triangle of A = L L^H and solves for B, which may have no columns.
template <class T>
struct CholeskyJob {
  CholeskyJob(const Solve& solve, bool solves, const Operand& log_determinant)
      : a(trailing(solve.a.as_table<T>(0), solve.first, solve.first)),
        b((solves ? solve.b : Operand{}).as_table<T>(0)),
        status(solve.status),
        logdet(log_determinant) {}

  __device__ bool wants_logdet() const { return logdet.memory.base != nullptr; }
  __device__ void report(Index item, std::int32_t result, RealOf<T> sum_of_logs) const {
    status.store(item, result);
    logdet.store(item, result == 0 ? sum_of_logs : gpu::not_a_number<RealOf<T>>());
  }

  /// If `a.conjugated`, the system's matrix is the conjugate of the one that is factored.
  BatchTable<T> a, b;
  gpu::Scalars<std::int32_t> status;
  gpu::Scalars<RealOf<T>> logdet;
};

/// Returns false, and launches nothing, if the class is too large for a group of lanes.
bool launch_small_cholesky(const Solve& solve, const Operand& logdet, SizeClass size,
                           const Members& members, cudaStream_t stream);

}  // namespace plinalg::kernels::solvers
