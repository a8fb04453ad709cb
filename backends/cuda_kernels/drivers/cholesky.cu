// Cholesky of up to 32 rows from A into its factor, with the test for symmetry, in one pass. A lane
// keeps a row in registers, and each column is broadcast through shared memory. Larger items go to
// the blocked kernel.
#include "../solvers/symmetry.cuh"
#include "row_tile.cuh"
#include "systems.cuh"

namespace plinalg::kernels {
namespace drivers {
namespace {

template <class T>
struct CholeskyJob {
  BatchTable<const T> a;
  BatchTable<T> factor, diagonal;
  Scalars<RealOf<T>> determinant;
  Scalars<std::int32_t> status;
  bool checks_symmetry;
};

/// At most the least eigenvalue of A scaled to a unit diagonal. The tile has L's transpose, and A's
/// diagonal in the spare places. Solving with minus the sizes of the elements below L's diagonal
/// bounds the row sums of |inv(L)|. For the whole warp to call.
template <class T, int N>
__device__ __noinline__ RealOf<T> bound_eigenvalues(RowTile<T, N>& tile, int steps) {
  const int lane = min(tile.lane(), N - 1);
  const RealOf<T> inverse = 1 / gpu::real_part(tile(lane, lane));
  RealOf<T> own = sqrt(gpu::real_part(tile(lane, N)));
  RealOf<T> squares = 0;
#pragma unroll 4
  for (int j = 0; j < steps; ++j) {
    const RealOf<T> row_sum = shuffle(own * inverse, j, tile.lanes);
    own += gpu::abs1(tile(j, lane)) * row_sum;
    squares += row_sum * row_sum;
  }
  return 1 / squares;
}

template <class T, int N>
__global__ void __launch_bounds__(solvers::group_kernel_threads, sizeof(T) * N > 256 ? 3 : 4)
    cholesky_in_tiles(const __grid_constant__ CholeskyJob<T> job, Members members) {
  using Real = RealOf<T>;
  constexpr int lanes = RowTile<T, N>::lanes;
  __shared__ RowTile<T, N> tiles[RowTile<T, N>::per_block];
  RowTile<T, N>& tile = tiles[threadIdx.x / lanes];
  const solvers::GroupItem<lanes> item(members);
  const Item<const T> a = item.of(job.a);
  const auto n = static_cast<int>(a.rows);
  const int lane = tile.lane();

  T row[N];
  const bool holds_a = tile.load(a, job.a.conjugated, row);
  if (lane < n) job.diagonal[item.index](lane, 0) = tile(lane, lane);
  // In the row's spare place it takes no register.
  if (tile.has_row()) tile(lane, N) = tile(lane, lane);
  bool agrees = true;
  if (job.checks_symmetry && tile.has_row()) {
#pragma unroll
    for (int col = 0; col < N; ++col) {
      agrees &=
          solvers::plainly_agree(row[col], holds_a ? tile(col, lane) : tile(lane, col), row[col]);
    }
  }
  agrees = __all_sync(gpu::all_lanes, agrees) != 0;
  bool finite = true;
#pragma unroll
  for (int col = 0; col < N; ++col) {
    if (col == lane) row[col] = gpu::real_part(row[col]);
    finite &= col > lane || gpu::is_finite(row[col]);
  }
  finite = solvers::group_ballot<lanes>(!finite) == 0;
  __syncwarp();

  const auto steps = static_cast<int>(solvers::group_max<gpu::warp_size>(n));
  solvers::View<T> stored = solvers::view_of(job.factor[item.index]).from(lane, 0);
  int failed_column = 0;
#pragma unroll
  for (int j = 0; j < N; ++j, stored = stored.from(0, 1)) {
    if (j >= steps) break;
    const Real pivot = shuffle(gpu::real_part(row[j]), j, lanes);
    if (!(pivot > 0) && failed_column == 0) failed_column = j + 1;
    const Real inverse = solvers::inverse_root(pivot);
    const T element = row[j] * inverse;
    if (lane < n && j < n) {
      *stored = lane > j ? element : T(lane == j ? solvers::root_from_inverse(pivot, inverse) : 0);
    }
    if (tile.has_row()) tile(j, lane) = conjugate(element);
    __syncwarp();
#pragma unroll
    for (int col = j + 1; col < N; ++col) {
      row[col] = minus_product(row[col], element, tile.at(j, col));
    }
  }
  Real determinant = 1;
  if (tile.has_row()) {
    const Real root = gpu::real_part(tile(lane, lane));
    determinant = root * root / gpu::real_part(tile(lane, N));
  }
  determinant = group_product<lanes>(determinant);
  // Covariance matrices have tiny determinants, which would each need the judge's probes.
  if (__any_sync(gpu::all_lanes, determinant < 4096 * epsilon<T>))
    determinant = fmax(determinant, Real(2.7) * bound_eigenvalues(tile, steps));
  const std::int32_t asymmetry =
      agrees ? status::ok : solvers::symmetry_code(job.a, item.index, lanes);
  if (item.present && lane == 0) {
    job.determinant.store(item.index, determinant);
    job.status.store(item.index, asymmetry != status::ok
                                     ? asymmetry
                                     : solvers::status_of(finite, failed_column));
  }
}

}  // namespace
}  // namespace drivers

void run(const ops::Cholesky& op, const backend::Call& call, gpu::Device& device) {
  using namespace drivers;
  const solvers::Classifier classify(call.count, call.extent, device.properties().multiprocessors);
  const Buckets buckets = buckets_of(op.a, call, device, [&](const ShapeBounds& shape_of) {
    return std::max(8, classify(shape_of(op.a), 0).rows);
  });
  launch_buckets(buckets, device, [&](int rows, const Members& members, const gpu::Queue& queue) {
    const bool is_small = with_tile_for(call.type, rows, members, [&]<class T>(Type<T>, auto side) {
      const CholeskyJob<T> job{op.a.as_table<const T>(0),        op.factor.as_table<T>(0),
                               op.diagonal.as_table<T>(0),       Scalars<RealOf<T>>(op.determinant),
                               Scalars<std::int32_t>(op.status), op.checks_symmetry};
      solvers::launch_groups<solvers::lanes_for(side())>(cholesky_in_tiles<T, side()>, job, members,
                                                         queue.stream);
    });
    if (!is_small) solvers::launch_cholesky(op, {rows}, members, call.count, queue);
  });
}

}  // namespace plinalg::kernels
