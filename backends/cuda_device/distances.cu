// Distances between rows, and the covariances that follow from them. For points of a few real
// coordinates a warp takes 32 x 32 pairs: each lane keeps one point of X in registers, and reads
// those of Y from shared memory. Anything else goes to sweep.cuh, element by element.
#include <tuple>

#include "sweep.cuh"

namespace plinalg::gpu {
namespace {

/// Padded with zeros.
template <int Length>
struct alignas(16) Point {
  double at[Length];

  template <class R>
  __device__ static Point of(const Item<const R>& points, Index row) {
    Point point;
#pragma unroll
    for (int k = 0; k < Length; ++k)
      point.at[k] = row < points.rows && k < points.cols ? points(row, k) : 0;
    return point;
  }
};

template <class T>
struct PairDistances {
  BatchTable<const T> xs, ys;
  ops::Distances::Rule rule;

  __device__ double between(const Item<const T>& x, Index i, const Item<const T>& y,
                            Index j) const {
    constexpr int parts = is_cx<T> ? 2 : 1;
    return ops::Distances::from_gaps(parts * x.cols, rule.is_squared(), [&](Index k) {
      const auto gap = conjugate(convert<Doubled<T>>(x(i, k / parts)), xs.conjugated) -
                       conjugate(convert<Doubled<T>>(y(j, k / parts)), ys.conjugated);
      return k % parts == 0 ? real_part(gap) : imaginary_part(gap);
    });
  }
  __device__ __noinline__ double between(Index item, Index i, Index j) const {
    return between(xs[item], i, ys[item], j);
  }

  /// Rows i and j of an item, which are `x` and `y`.
  template <int Length>
  __device__ T of_points(const Point<Length>& x, Point<Length> y, Index item, Index i, Index j,
                         bool on_diagonal) const {
    double sum = 0;
    bool coincide = true;
#pragma unroll
    for (int k = 0; k < Length; ++k) {
      const double gap = x.at[k] - y.at[k];
      sum += gap * gap;
      coincide &= gap == 0;
    }
    // The root of 0 takes a slow path, which every diagonal would meet.
    const bool is_moderate = sum > 0x1p-800 && sum < 0x1p800;
    double distance = rule.is_squared() ? sum : sqrt(is_moderate ? sum : 1);
    if (!is_moderate && !coincide) distance = between(item, i, j);
    return static_cast<T>(rule(coincide ? 0 : distance, on_diagonal));
  }

  __device__ auto of(Index item) const {
    return [this, x = xs[item], y = ys[item]](Index i, Index j) {
      return static_cast<RealOf<T>>(rule(between(x, i, y, j), i == j));
    };
  }
};

template <class R, int Length>
__global__ void __launch_bounds__(sweep_threads)
    distances_in_tiles(Spread spread, BatchTable<R> results,
                       const __grid_constant__ PairDistances<R> job) {
  __shared__ Point<Length> posts[sweep_threads / warp_size][warp_size];
  Point<Length>* others = posts[threadIdx.x / warp_size];
  const WarpPlace share = spread.share();
  if (share.item >= spread.count) return;
  const Item<R> result = results[share.item];
  const Index down = ceil_div(result.rows, warp_size);
  const Index tiles = down * ceil_div(result.cols, warp_size);
  for (Index tile = share.warp; tile < tiles; tile += share.warps) {
    const Index row = tile % down * warp_size + share.lane;
    const Index first = tile / down * warp_size;
    const auto own = Point<Length>::of(job.xs[share.item], row);
    __syncwarp();
    others[share.lane] = Point<Length>::of(job.ys[share.item], first + share.lane);
    __syncwarp();
    const int width = row < result.rows ? min(Index{warp_size}, result.cols - first) : 0;
    const int diagonal = row - share.lane == first ? static_cast<int>(share.lane) : -1;
    R* stored = &result(row, first);
#pragma unroll 2
    for (int j = 0; j < width; ++j, stored += result.col_stride) {
      *stored = job.of_points(own, others[j], share.item, row, first + j, j == diagonal);
    }
  }
}

/// For up to 32 points and themselves, each pair is computed once: a lane takes its point with the
/// next half of them, round the circle.
template <class R, int Length>
__global__ void __launch_bounds__(sweep_threads)
    distances_within(Index count, BatchTable<R> results,
                     const __grid_constant__ PairDistances<R> job) {
  constexpr int warps = sweep_threads / warp_size;
  __shared__ Point<Length> posts[warps][warp_size];
  __shared__ R pairs[warps][warp_size / 2 + 1][warp_size];
  const unsigned warp = threadIdx.x / warp_size;
  const auto lane = static_cast<int>(threadIdx.x % warp_size);
  const Index item = Index{blockIdx.x} * warps + warp;
  if (item >= count) return;
  const Item<R> result = results[item];
  const auto n = static_cast<int>(result.rows);
  const auto own = posts[warp][lane] = Point<Length>::of(job.xs[item], lane);
  __syncwarp();
#pragma unroll 2
  for (int gap = 0; lane < n && gap <= n / 2; ++gap) {
    const int other = lane + gap < n ? lane + gap : lane + gap - n;
    pairs[warp][gap][lane] = job.of_points(own, posts[warp][other], item, lane, other, gap == 0);
  }
  __syncwarp();
  for (int col = 0; lane < n && col < n; ++col) {
    const int gap = col >= lane ? col - lane : col - lane + n;
    result(lane, col) = gap <= n / 2 ? pairs[warp][gap][lane] : pairs[warp][n - gap][col];
  }
}

bool are_same_items(const Operand& x, const Operand& y) {
  const auto place = [](const Operand& a) {
    return std::tie(a.data, a.table, a.rows, a.row_stride, a.col_stride, a.item_stride,
                    a.transposed);
  };
  return place(x) == place(y);
}

}  // namespace

void run(const ops::Distances& op, Index count, const Queue& queue) {
  with_device_element(op.x.type, [&]<class T>(Type<T>) {
    const PairDistances<T> job{op.x.as_table<const T>(count), op.y.as_table<const T>(count),
                               op.rule()};
    if constexpr (!is_cx<T>) {
      const Shape most = op.result.largest();
      const Index length = op.x.largest().cols;
      if (length <= 4 && most.rows >= 16 && most.cols >= 8 && !lies_by_rows(op.result)) {
        if (most.rows <= warp_size && are_same_items(op.x, op.y)) {
          const auto kernel = length <= 2 ? distances_within<T, 2> : distances_within<T, 4>;
          kernel<<<ceil_div(count, sweep_threads / warp_size), sweep_threads, 0, queue.stream>>>(
              count, op.result.as_table<T>(count), job);
          return check_launch("launching the distances");
        }
        const Spread spread(count, most.rows * most.cols,
                            ceil_div(most.rows, warp_size) * ceil_div(most.cols, warp_size));
        const auto kernel = length <= 2 ? distances_in_tiles<T, 2> : distances_in_tiles<T, 4>;
        kernel<<<spread.blocks(), sweep_threads, 0, queue.stream>>>(
            spread, op.result.as_table<T>(count), job);
        return check_launch("launching the distances");
      }
    }
    assign<RealOf<T>>(op.result, count, queue, job);
  });
}

}  // namespace plinalg::gpu
