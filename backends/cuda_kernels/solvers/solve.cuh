// How the solvers launch their size classes, and the solve that follows a factorization.
#pragma once

#include <cuda_kernels/launch.cuh>

#include "elements.cuh"
#include "solver_plan.hpp"
#include "sweeps.hpp"

namespace plinalg::kernels::solvers {

using backend::Operand;

/// B = alpha inv(A) B, where `sweeps` say how A is stored. `pivots` and `status` may be absent.
struct Solve {
  Operand a, b, pivots, status;
  Operand alpha = Operand::from_number(1, DType::f64);
  Sweeps sweeps;
};

void launch_solve(const Solve& solve, SizeClass size, const Members& members, cudaStream_t stream);

/// Calls `launch(size, members, stream)` for each size class of A and B, which may be absent.
template <class Launch>
void launch_classes(const Operand& a, const Operand& b, const backend::Call& call,
                    gpu::Device& device, Launch launch) {
  const Classifier classify(call.count, std::max(a.largest().rows, a.largest().cols),
                            device.properties().multiprocessors);
  // Sizes that only the device knows all take the class of their bound.
  if (call.any(&Operand::is_device_only)) {
    return launch(SizeClass::from_code(classify(a.largest(), b.largest().cols).size_class),
                  Members{nullptr, 0, call.count}, device.stream());
  }
  launch_buckets(
      call, device, [&](Index item) { return classify(a.item(item).shape(), b.item(item).cols); },
      [&](int code, const Members& members, const gpu::Queue& queue) {
        launch(SizeClass::from_code(code), members, queue.stream);
      });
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
