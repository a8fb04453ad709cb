// Sends each size class of the in-place Cholesky to its kernel.
#include "../tiny/tiny.hpp"
#include "cholesky_blocked.cuh"
#include "solvers.hpp"

namespace plinalg::kernels {
namespace solvers {
namespace {

template <class T>
__global__ void __launch_bounds__(most_rows) cholesky_blocked(CholeskyJob<T> job, Members members) {
  const Index item = members[blockIdx.x];
  const View<T> a = view_of(job.a[item]);
  const std::int32_t status = factor_item(
      job, item, a, static_cast<int>(job.a[item].rows),
      [](const Strip<T>& strip, int /*top*/) { return strip; }, [](int /*first*/) {});
  const Item<T> b = job.b[item];
  if (b.cols == 0) return;
  if (__syncthreads_or(status) != 0) {
    fill(b, gpu::not_a_number<T>());
  } else {
    const Sweeps backward{.first = cholesky_sweeps(job.a.conjugated).second};
    solve_narrow(a, backward, b, T(1), SameRow{}, SameRow{});
  }
}

}  // namespace

void launch_blocked_cholesky(const Solve& solve, const Operand& logdet, SizeClass size,
                             const Members& members, Index count, const gpu::Queue& queue) {
  const int warps = cholesky_warps(size.rows, count, queue.device.properties().multiprocessors);
  gpu::with_device_element(solve.a.type, [&]<class T>(Type<T>) {
    launch(cholesky_blocked<T>, members.count, warps * warp_size,
           cholesky_bytes(solve.a.type, size.rows), queue.stream,
           CholeskyJob<T>(solve, !size.wide, logdet), members);
  });
}

}  // namespace solvers

void run(const ops::Posv& op, const backend::Call& call, gpu::Device& device) {
  using namespace solvers;
  if (tiny::holds(op.a, op.b)) return tiny::run(op, call.count, device.stream());
  // The lower factor of A's transpose is the transpose of A's upper factor.
  const Operand lower = op.triangle == Triangle::lower ? op.a : op.a.h();
  const Solve solve{
      .a = lower, .b = op.b, .status = op.status, .sweeps = cholesky_sweeps(lower.conjugated)};
  launch_classes(op.a, op.b, call, device,
                 [&](SizeClass size, const Members& members, const gpu::Queue& queue) {
                   if (needs_panels(size, call.type, queue) ||
                       spreads_cholesky(call.type, members.extent, call.count))
                     return panels::factor_cholesky(solve, op.logdet, {members, call.count, queue});
                   cudaStream_t stream = queue.stream;
                   if (!launch_small_cholesky(solve, op.logdet, size, members, stream))
                     launch_blocked_cholesky(solve, op.logdet, size, members, call.count, queue);
                   if (size.wide) launch_solve(solve, size, members, stream);
                 });
}

}  // namespace plinalg::kernels
