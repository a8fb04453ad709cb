// Cholesky of up to 32 rows from A into its factor, with the test for symmetry, in one pass. A lane
// keeps a row in registers, and each column is broadcast through shared memory.
#include <bit>
#include <cuda_device/sweep.cuh>

#include "row_tile.cuh"
#include "systems.cuh"

namespace plinalg::kernels {
namespace drivers {
namespace {

template <class T>
struct CholeskyJob {
  BatchTable<const T> a;
  BatchTable<T> factor, diagonal;
  Scalars<std::int32_t> status;
  bool checks_symmetry;
};

/// The whole test, for the few items whose pairs do not all share half of their digits. It looks at
/// A and its transpose alike, but for which side may be all zeros.
template <class T, int N>
__device__ __noinline__ std::int32_t symmetry_code(RowTile<T, N>& tile, int n, bool is_transposed) {
  using Asymmetry = ops::Asymmetry<RealOf<T>>;
  const auto parts = [&](int row, int col) {
    const T x = is_transposed ? tile(col, row) : tile(row, col);
    return typename Asymmetry::Parts{gpu::real_part(x), gpu::imaginary_part(x)};
  };
  const auto root = [&](int i) { return sqrt(Asymmetry::size_of(parts(i, i))); };
  Asymmetry total;
  const int i = tile.lane();
#pragma unroll 1
  for (int j = 0; i < n && j <= i; ++j) {
    total.add(parts(i, j), parts(j, i), i == j, [&] { return root(i) * root(j); });
  }
  return gpu::merge_lanes(total, N).code(n, true);
}

template <class T, int N>
__global__ void __launch_bounds__(solvers::group_kernel_threads)
    cholesky_in_tiles(const __grid_constant__ CholeskyJob<T> job, Members members) {
  using Real = RealOf<T>;
  __shared__ RowTile<T, N> tiles[solvers::group_kernel_threads / N];
  RowTile<T, N>& tile = tiles[threadIdx.x / N];
  const solvers::GroupItem<N> item(members);
  const Item<const T> a = item.of(job.a);
  const auto n = static_cast<int>(a.rows);
  const int lane = tile.lane();

  T row[N];
  const bool holds_a = tile.load(a, job.a.conjugated, row);
  if (lane < n) job.diagonal[item.index](lane, 0) = tile(lane, lane);
  std::int32_t asymmetry = status::ok;
  if (job.checks_symmetry) {
    constexpr Real half_of_the_digits = sizeof(Real) == sizeof(float) ? 0x1p-13 : 0x1p-28;
    bool agrees = true;
#pragma unroll
    for (int col = 0; col < N; ++col) {
      const T mirrored = conjugate(holds_a ? tile(col, lane) : tile(lane, col));
      agrees &= gpu::abs1(row[col] - mirrored) <= gpu::abs1(row[col] * half_of_the_digits);
    }
    if (__any_sync(gpu::all_lanes, !agrees)) asymmetry = symmetry_code(tile, n, !holds_a);
  }
  bool finite = true;
#pragma unroll
  for (int col = 0; col < N; ++col) {
    if (col == lane) row[col] = gpu::real_part(row[col]);
    finite &= col > lane || gpu::is_finite(row[col]);
  }
  finite = solvers::group_ballot<N>(!finite) == 0;
  __syncwarp();

  const auto steps = static_cast<int>(solvers::group_max<gpu::warp_size>(n));
  solvers::View<T> stored = solvers::view_of(job.factor[item.index]).from(lane, 0);
  int failed_column = 0;
#pragma unroll
  for (int j = 0; j < N; ++j, stored = stored.from(0, 1)) {
    if (j >= steps) break;
    const Real pivot = shuffle(gpu::real_part(row[j]), j, N);
    if (!(pivot > 0) && failed_column == 0) failed_column = j + 1;
    const Real inverse = solvers::inverse_root(pivot);
    const T element = row[j] * inverse;
    if (lane < n && j < n) {
      *stored = lane > j ? element : T(lane == j ? solvers::root_from_inverse(pivot, inverse) : 0);
    }
    tile(j, lane) = conjugate(element);
    __syncwarp();
#pragma unroll
    for (int col = j + 1; col < N; ++col) {
      row[col] = minus_product(row[col], element, tile.at(j, col));
    }
  }
  if (item.present && lane == 0) {
    job.status.store(item.index, asymmetry != status::ok
                                     ? asymmetry
                                     : solvers::status_of(finite, failed_column));
  }
}

}  // namespace
}  // namespace drivers

void run(const ops::Cholesky& op, const backend::Call& call, gpu::Device& device) {
  using namespace drivers;
  const Buckets buckets = buckets_of(op.a, call, device, [&](const ShapeBounds& shape_of) {
    return static_cast<int>(std::bit_ceil(std::max<std::size_t>(8, shape_of(op.a).rows)));
  });
  launch_buckets(buckets, device, [&](int rows, const Members& members, const gpu::Queue& queue) {
    with_group_of(call.type, rows, [&]<class T>(Type<T>, auto lanes) {
      const CholeskyJob<T> job{op.a.as_table<const T>(0), op.factor.as_table<T>(0),
                               op.diagonal.as_table<T>(0), Scalars<std::int32_t>(op.status),
                               op.checks_symmetry};
      solvers::launch_groups<lanes()>(cholesky_in_tiles<T, lanes()>, job, members, queue.stream);
    });
  });
}

}  // namespace plinalg::kernels
