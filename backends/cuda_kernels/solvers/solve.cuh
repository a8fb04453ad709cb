// How the solvers launch their size classes, and the solve that follows a factorization.
#pragma once

#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/panels/panels.hpp>
#include <plinalg/backend/ops/drivers.hpp>

#include "elements.cuh"
#include "solver_plan.hpp"
#include "sweeps.hpp"

namespace plinalg::kernels::solvers {

using backend::Operand;

void launch_solve(const Solve& solve, SizeClass size, const Members& members, cudaStream_t stream);

/// With a block per item.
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

/// The threads of a block in the kernels that give each item a group of lanes.
inline constexpr int group_kernel_threads = 128;

/// Calls `launch(rows)` with the class's rows as a constant, if they are at most `Most`.
template <int Most, class Launch>
bool launch_if_small(SizeClass size, Launch launch) {
  if (size.rows == Most) {
    launch(std::integral_constant<int, Most>{});
    return true;
  }
  if constexpr (Most > 4) {
    return launch_if_small<Most / 2>(size, launch);
  } else {
    return false;
  }
}

template <int Lanes, class Job>
void launch_groups(void (*kernel)(Job, Members), const Job& job, const Members& members,
                   cudaStream_t stream) {
  launch(kernel, gpu::ceil_div(members.count, group_kernel_threads / Lanes), group_kernel_threads,
         0, stream, job, members);
}

/// The item of this lane's group. Groups past the last member see empty matrices.
template <int Lanes>
struct GroupItem {
  __device__ explicit GroupItem(const Members& members) {
    const Index member = Index{blockIdx.x} * (group_kernel_threads / Lanes) + threadIdx.x / Lanes;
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
