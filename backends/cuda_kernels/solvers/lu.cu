// Sends each size class of the in-place LU to its kernel.
#include "../tiny/tiny.hpp"
#include "lu_blocked.cuh"
#include "solvers.hpp"

namespace plinalg::kernels {
namespace solvers {
namespace {

template <class T>
struct ItemsOfJob {
  __device__ static InPlace<T> input() { return {}; }
  __device__ Item<T> a() const { return job.a[item]; }
  __device__ Item<T> b() const { return job.b[item]; }
  __device__ Item<std::int32_t> pivots() const { return job.pivots[item]; }

  const LuJob<T>& job;
  Index item;
};

template <class T>
__global__ void __launch_bounds__(most_rows)
    lu_blocked(LuJob<T> job, Members members, int panel_rows, int panel_cols) {
  const Index item = members[blockIdx.x];
  const std::int32_t status = factor_and_solve<T>(ItemsOfJob<T>{job, item}, panel_rows, panel_cols,
                                                  [](const BlockedLu<T>& /*lu*/) {});
  if (thread_index() == 0) job.status.store(item, status);
}

/// Factors A, and solves for B unless that is absent. `count` is the length of the whole batch.
void launch_lu(const Solve& solve, SizeClass size, const Members& members, Index count,
               const gpu::Queue& queue) {
  if (needs_panels(size, solve.a.type, queue))
    return panels::factor_lu(solve, {members, count, queue});
  if (!launch_small_lu(solve, size, members, queue.stream))
    launch_blocked_lu(solve, size, members, count, queue);
  if (size.wide) launch_solve(solve, size, members, queue.stream);
}

}  // namespace

void launch_blocked_lu(const Solve& solve, SizeClass size, const Members& members, Index count,
                       const gpu::Queue& queue) {
  const DType type = solve.a.type;
  const gpu::Properties& gpu = queue.device.properties();
  const int cols =
      lu_panel_columns(type, size.rows, count <= gpu.multiprocessors, gpu.shared_bytes);
  gpu::with_device_element(type, [&]<class T>(Type<T>) {
    launch(lu_blocked<T>, members.count, size.threads(), lu_bytes(type, size.rows, cols),
           queue.stream, LuJob<T>(solve, !size.wide), members, size.rows, cols);
  });
}

}  // namespace solvers

void run(const ops::Gesv& op, const backend::Call& call, gpu::Device& device) {
  using namespace solvers;
  if (tiny::holds(op.a, op.b)) return tiny::run(op, call.count, device.stream());
  const Solve solve{.a = op.a,
                    .b = op.b,
                    .pivots = op.pivots,
                    .status = op.status,
                    .sweeps = lu_sweeps(false, false)};
  launch_classes(op.a, op.b, call, device,
                 [&](SizeClass size, const Members& members, const gpu::Queue& queue) {
                   launch_lu(solve, size, members, call.count, queue);
                 });
}

}  // namespace plinalg::kernels
