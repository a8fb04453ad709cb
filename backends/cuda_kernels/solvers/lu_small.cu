// LU of up to 24 rows and columns, in place and in registers.
#include "lu_row.cuh"

namespace plinalg::kernels::solvers {
namespace {

template <class T, int N>
__global__ void __launch_bounds__(group_kernel_threads, resident_lu_blocks(sizeof(T) * N))
    lu_in_groups(LuJob<T> job, Members members) {
  constexpr int lanes = lanes_for(N);
  __shared__ typename LuRow<T, N>::Posts posts[group_kernel_threads / lanes];
  const GroupItem<lanes> item(members);
  const Item<T> a = item.of(job.a);
  LuRow<T, N> row(a);
  const bool finite = row.is_finite();
  const std::int32_t status = status_of(finite, row.factor(posts[threadIdx.x / lanes]));
  __syncwarp();
  row.store(a, job.pivots[item.index]);
  if (item.present && row.lane() == 0) job.status.store(item.index, status);
  if (job.b.base != nullptr) row.solve(item.of(job.b), status != 0);
}

}  // namespace

bool launch_small_lu(const Solve& solve, SizeClass size, const Members& members,
                     cudaStream_t stream) {
  return gpu::with_device_element(solve.a.type, [&]<class T>(Type<T>) {
    const LuJob<T> job(solve, !size.wide);
    return launch_if_small<24, 4, 8, 10, 12, 16, 18, 20, 24>(size, members, [&](auto rows) {
      launch_groups<lanes_for(rows())>(lu_in_groups<T, rows()>, job, members, stream);
    });
  });
}

}  // namespace plinalg::kernels::solvers
