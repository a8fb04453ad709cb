// `ops::Cholesky` for larger items: the blocked kernel, reading from A and writing to its factor.
#include "cholesky_blocked.cuh"
#include "symmetry.cuh"

namespace plinalg::kernels::solvers {
namespace {

template <class T>
struct CholeskySource {
  BatchTable<const T> a;
  BatchTable<T> diagonal;
  gpu::Scalars<RealOf<T>> determinant;
  bool checks_symmetry;
};

/// A panel is first tested for symmetry, which brings it into the cache.
template <class T>
__global__ void __launch_bounds__(most_rows)
    cholesky_of_source(CholeskyJob<T> job, const __grid_constant__ CholeskySource<T> source,
                       Members members) {
  const Index item = members[blockIdx.x];
  const View<T> factor = view_of(job.a[item]);
  const View<const T> a = view_of(source.a[item]);
  const int n = static_cast<int>(job.a[item].rows);
  PlainSymmetry<T> symmetry;
  const auto input = [&](const Strip<T>& /*strip*/, int top) {
    const View<const T> rows = a.from(top, 0);
    return Strip<T>({rows.address, rows.row_stride, rows.col_stride}, n - top, n, top,
                    source.a.conjugated);
  };
  factor_item(job, item, factor, n, input, [&](int first) {
    if (source.checks_symmetry) symmetry.add_panel(a, n, first);
#pragma unroll 1
    for (int row = thread_index(); row < min(n, first + width_of<T>); row += thread_count()) {
      const int start = max(first, row + 1);
      View<T> zero = factor.from(row, first);
#pragma unroll 8
      for (int col = first; col < first + width_of<T>; ++col, zero = zero.from(0, 1)) {
        if (col >= start && col < n) *zero = 0;
      }
    }
  });
  const bool is_plain = symmetry.holds();
  if (warp_index() != 0) return;
  const SharedFactor<T> shared(n);
  double determinant = 1;
#pragma unroll 4
  for (int row = lane_index(); row < n; row += warp_size) {
    const T element = a(row, row);
    source.diagonal[item](row, 0) = conjugate(element, source.a.conjugated);
    determinant *= shared.pivots[row] / gpu::real_part(element);
  }
  determinant = group_product<warp_size>(determinant);
  const std::int32_t asymmetry =
      is_plain ? backend::status::ok : symmetry_code(source.a, item, warp_size);
  if (lane_index() != 0) return;
  source.determinant.store(item, static_cast<RealOf<T>>(determinant));
  if (asymmetry != backend::status::ok) job.status.store(item, asymmetry);
}

}  // namespace

void launch_cholesky(const backend::ops::Cholesky& op, SizeClass size, const Members& members,
                     Index count, const gpu::Queue& queue) {
  const int warps = cholesky_warps(size.rows, count, queue.device.properties().multiprocessors);
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    launch(cholesky_of_source<T>, members.count, warps * warp_size,
           cholesky_bytes(op.a.type, size.rows), queue.stream,
           CholeskyJob<T>({.a = op.factor, .status = op.status}, false, {}),
           CholeskySource<T>{op.a.as_table<const T>(0), op.diagonal.as_table<T>(0),
                             gpu::Scalars<RealOf<T>>(op.determinant), op.checks_symmetry},
           members);
  });
}

}  // namespace plinalg::kernels::solvers
