// Least squares with a lane per column of A and then of B. A lane keeps its column of R, or of
// Q^H B, in registers, and the group folds the rows into them a few at a time by Householder's
// reflections. The lanes then substitute: B's for the solutions, and A's for R's inverse, which
// shows the rank. As in lstsq.cu, no column is scaled.
#include "lstsq.cuh"
#include "row_tile.cuh"

namespace plinalg::kernels::drivers {
namespace {

using solvers::group_max;

/// Every function is for the whole warp to call.
template <class T, int N>
class ColumnFolder {
 public:
  using Real = RealOf<T>;
  using Tile = RowTile<T, N>;
  using Moderate = ModerateColumns<T>;

  __device__ __forceinline__ ColumnFolder(const FitJob<T>& job, const Item<const T>& a,
                                          const Item<const T>& b)
      : m_(static_cast<int>(a.rows)),
        n_(static_cast<int>(a.cols)),
        steps_(static_cast<int>(group_max<gpu::warp_size>(n_))) {
    const int length = Tile::lane() < n_ + b.cols ? m_ : 0;
    const bool conjugated = is_of_a() ? job.a.conjugated : job.b.conjugated;
    solvers::View<const T> next =
        solvers::view_of(is_of_a() ? a : b).from(0, is_of_a() ? Tile::lane() : side());
#pragma unroll 1
    for (int top = 0; __any_sync(gpu::all_lanes, top < m_); top += fold) {
      T entries[fold];
#pragma unroll
      for (int i = 0; i < fold; ++i, next = next.from(1, 0)) {
        entries[i] = top + i < length ? conjugate(*next, conjugated) : T(0);
        // A tiny subnormal number has no leading bits.
        largest_ = max(largest_, size_bits(entries[i]) | (entries[i] == T(0) ? 0U : 1U));
      }
#pragma unroll
      for (int j = 0; j < N; ++j) {
        if (j >= steps_) break;
        reflect(entries, j);
      }
#pragma unroll
      for (int i = 0; i < fold; ++i) residual_squares += squared_size(entries[i]);
    }
  }

  /// Leaves the solutions in B's lanes, and gives whether the item is plainly of full rank.
  __device__ __forceinline__ bool solve(Tile& tile, Real* reciprocals, double cutoff) {
    const int exponent = Exponents<Real>::of(largest_);
    const bool is_moderate = abs(exponent) <= Moderate::most;
    const Real scale = Exponents<Real>::power(is_moderate ? -exponent : 0);
    // With its columns scaled, R is padded with the identity.
    Real norm = 0;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const T element = is_of_a() ? column_[i] * scale : T(i == Tile::lane() ? 1 : 0);
      if (is_of_a()) norm += squared_size(element);
      if (Tile::has_row()) tile(i, Tile::lane()) = element;
      if (i == Tile::lane()) reciprocals[i] = 1 / gpu::real_part(element);
      if (is_of_a()) column_[i] = i == Tile::lane() ? 1 : 0;
    }
    __syncwarp();
    Real inverse_norm = 0;
#pragma unroll
    for (int i = N - 1; i >= 0; --i) {
      if (i >= steps_) continue;
#pragma unroll
      for (int k = N - 1; k > i; --k)
        column_[i] = minus_product(column_[i], tile.at(i, k), column_[k]);
      column_[i] = column_[i] * reciprocals[i];
      if (is_of_a()) inverse_norm += squared_size(column_[i]);
    }
#pragma unroll
    for (int i = 0; i < N; ++i) column_[i] = column_[i] * shuffle(scale, i, Tile::lanes);

    constexpr int bias = Exponents<Real>::most + 1;
    const int highest = static_cast<int>(group_max<Tile::lanes>(is_of_a() ? bias + exponent : 0));
    const int lowest = static_cast<int>(group_max<Tile::lanes>(is_of_a() ? bias - exponent : 0));
    const bool fits = is_of_a() ? is_moderate && exponent >= Moderate::least(highest - bias)
                                : is_moderate || largest_ == 0;
    const bool has_full_rank =
        Moderate::has_full_rank(group_sum<Tile::lanes>(norm), group_sum<Tile::lanes>(inverse_norm),
                                m_, cutoff, max(highest + lowest - 2 * bias, 0));
    return solvers::group_ballot<Tile::lanes>(!fits) == 0 && m_ >= n_ && has_full_rank;
  }

  /// Which column of B this lane has; negative for those of A.
  __device__ int side() const { return Tile::lane() - n_; }

  __device__ __forceinline__ void store_solution(const Item<T>& x) const {
    solvers::View<T> next = solvers::view_of(x).from(0, side());
#pragma unroll
    for (int i = 0; i < N; ++i, next = next.from(1, 0)) {
      if (i < n_) *next = column_[i];
    }
  }

  Real residual_squares = 0;

 private:
  static constexpr int fold = gpu::is_cx<T> ? 4 : 8;

  __device__ bool is_of_a() const { return side() < 0; }

  __device__ __forceinline__ void reflect(T (&entries)[fold], int j) {
    T pivots[fold];
    T sum = 0;
#pragma unroll
    for (int i = 0; i < fold; ++i) {
      pivots[i] = shuffle(entries[i], j, Tile::lanes);
      sum = minus_product(sum, -conjugate(pivots[i]), entries[i]);
    }
    const Real squares = shuffle(gpu::real_part(sum), j, Tile::lanes);
    const RowReflection<Real> reflection(shuffle(gpu::real_part(column_[j]), j, Tile::lanes),
                                         squares);
    if (j >= n_ || Tile::lane() < j || RowReflection<Real>::is_needless(squares)) return;
    sum = (sum + column_[j] * reflection.head) * reflection.weight;
    column_[j] = Tile::lane() == j ? T(reflection.beta) : column_[j] - sum * reflection.head;
#pragma unroll
    for (int i = 0; i < fold; ++i) entries[i] = minus_product(entries[i], sum, pivots[i]);
  }

  int m_;
  int n_;
  /// The most columns of any A in the warp.
  int steps_;
  unsigned largest_ = 0;
  T column_[N] = {};
};

/// The largest tiles would not fit in the shared memory of a whole block of groups.
template <class T, int N>
constexpr int fit_threads = solvers::group_kernel_threads / (sizeof(T) * N * N > 10000 ? 2 : 1);

template <class T, int N>
__global__ void __launch_bounds__(fit_threads<T, N>) fit_columns(FitJob<T> job, Members members) {
  using Tile = RowTile<T, N>;
  __shared__ Tile tiles[fit_threads<T, N> / Tile::lanes];
  __shared__ RealOf<T> reciprocals[fit_threads<T, N> / Tile::lanes][N];
  const solvers::GroupItem<Tile::lanes, fit_threads<T, N>> item(members);
  const Item<const T> b = item.of(job.b);
  ColumnFolder<T, N> folded(job, item.of(job.a), b);
  const unsigned group = threadIdx.x / Tile::lanes;
  const bool is_plain = folded.solve(tiles[group], reciprocals[group], job.cutoff);
  if (const int col = folded.side(); col >= 0 && col < b.cols) {
    folded.store_solution(job.x[item.index]);
    if (job.squares.base != nullptr) job.squares[item.index](0, col) = folded.residual_squares;
  }
  if (item.present && Tile::lane() == 0) job.report(item.index, is_plain);
}

}  // namespace

void fit_in_groups(const ops::Lstsq& op, Index count, cudaStream_t stream) {
  const Members all{nullptr, 0, count, op.a.largest().cols + op.b.largest().cols};
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    constexpr int most = ops::most_small_lstsq_columns;
    solvers::launch_if_small<most, 8, 16, 24, 32>({most}, all, [&](auto side) {
      solvers::launch_groups<solvers::lanes_for(side()), fit_threads<T, side()>>(
          fit_columns<T, side()>, FitJob<T>(op), all, stream);
    });
  });
}

}  // namespace plinalg::kernels::drivers
