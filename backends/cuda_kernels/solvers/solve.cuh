// How the solvers launch their size classes, and the solve that follows a factorization.
#pragma once

#include <bit>
#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/panels/panels.hpp>
#include <cuda_kernels/trailing.hpp>
#include <plinalg/backend/ops/drivers.hpp>

#include "elements.cuh"
#include "solver_plan.hpp"
#include "sweeps.hpp"

namespace plinalg::kernels::solvers {

using backend::Operand;

void launch_solve(const Solve& solve, SizeClass size, const Members& members, cudaStream_t stream);

/// With a block per item.
void launch_blocked_cholesky(const Solve& solve, const Operand& logdet, SizeClass size,
                             const Members& members, Index count, const gpu::Queue& queue);
void launch_blocked_lu(const Solve& solve, SizeClass size, const Members& members, Index count,
                       const gpu::Queue& queue);
void launch_cholesky(const backend::ops::Cholesky& op, SizeClass size, const Members& members,
                     Index count, const gpu::Queue& queue);

/// Calls `launch(size, members, queue)` for each size class of A and B, which may be absent.
template <class Launch>
void launch_classes(const Operand& a, const Operand& b, const backend::Call& call,
                    gpu::Device& device, Launch launch) {
  const Classifier classify(call.count, std::max(a.largest().rows, a.largest().cols),
                            device.properties().multiprocessors);
  const auto place = [&](const ShapeBounds& shape_of) {
    return classify(shape_of(a), shape_of(b).cols).code();
  };
  launch_buckets(buckets_of(a, call, device, place), device,
                 [&](int code, const Members& members, const gpu::Queue& queue) {
                   launch(SizeClass::from_code(code), members, queue);
                 });
}

/// Whether the class is too large for a block.
inline bool needs_panels(SizeClass size, DType type, const gpu::Queue& queue) {
  return size.rows > largest_extent(type, queue.device.properties().shared_bytes);
}

/// No member has a larger side.
inline int side_of(SizeClass size, const Members& members) {
  return static_cast<int>(std::min<Index>(size.rows, members.extent));
}

/// The threads of a block in the kernels that give each item a group of lanes.
inline constexpr int group_kernel_threads = 128;

/// Calls `launch(side)` with the first of `Sides` that holds the members as a constant. Returns
/// false if none up to `Most` does.
template <int Most, int... Sides, class Launch>
bool launch_if_small(SizeClass size, const Members& members, Launch launch) {
  const auto takes = [&]<int Side>(std::integral_constant<int, Side> side) {
    if constexpr (Side <= Most) {
      if (side_of(size, members) <= Side) return launch(side), true;
    }
    return false;
  };
  return (takes(std::integral_constant<int, Sides>{}) || ...);
}

/// The lanes of a group that gives one to each of so many rows.
constexpr int lanes_for(int rows) { return static_cast<int>(std::bit_ceil<unsigned>(rows)); }

template <int Lanes, int Threads = group_kernel_threads, class Job>
void launch_groups(void (*kernel)(Job, Members), const Job& job, const Members& members,
                   cudaStream_t stream) {
  launch(kernel, gpu::ceil_div(members.count, Threads / Lanes), Threads, 0, stream, job, members);
}

/// The item of this lane's group. Groups past the last member see empty matrices.
template <int Lanes, int Threads = group_kernel_threads>
struct GroupItem {
  __device__ explicit GroupItem(const Members& members) {
    const Index member = Index{blockIdx.x} * (Threads / Lanes) + threadIdx.x / Lanes;
    present = member < members.count;
    index = members[present ? member : 0];
  }

  template <class T>
  __device__ Item<T> of(const BatchTable<T>& table) const {
    Item<T> item = table[index];
    if (!present) item.rows = item.cols = 0;
    return item;
  }

  Index index;
  bool present;
};

__device__ inline std::int32_t status_of(bool finite, int failed_column) {
  return finite ? failed_column : backend::status::not_finite;
}

}  // namespace plinalg::kernels::solvers
