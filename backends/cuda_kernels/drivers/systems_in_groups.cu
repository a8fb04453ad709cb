// Systems of up to 32 rows, read once and never written. A group of lanes eliminates with a lane
// per row. Each pivot row is broadcast through shared memory, where the factors so come to lie in
// their final order. The lanes then substitute with a column each, and those that B leaves take
// probes.
#include "row_tile.cuh"
#include "systems.cuh"

namespace plinalg::kernels::drivers {
namespace {

using solvers::group_ballot;
using solvers::group_max;

template <class T, int N>
struct SharedSystem {
  RowTile<T, N> lu;
  /// For each row of the factors: its pivot's reciprocal, and the scale and the row of A that it
  /// comes from.
  T reciprocals[N];
  RealOf<T> scales[N];
  int sources[N];
};

/// The pivots of scaled rows need no guard against overflow, and one that is tiny fails the screen.
template <class T>
__device__ T reciprocal_of(T x) {
  if constexpr (gpu::is_cx<T>) {
    return conjugate(x) * (1 / squared_size(x));
  } else {
    return 1 / x;
  }
}

template <class T, int N>
class GroupSystem {
 public:
  using Real = RealOf<T>;
  using Tile = RowTile<T, N>;

  __device__ GroupSystem(SharedSystem<T, N>& shared, int n)
      : shared_(shared), n_(n), steps_(static_cast<int>(group_max<gpu::warp_size>(n))) {}

  /// False if this lane's row is out of range, or has grown.
  __device__ __forceinline__ bool factor(const Item<const T>& a, bool conjugated,
                                         ScaledProduct<T>& determinant) {
    T row[N];
    shared_.lu.load(a, conjugated, row);
    const int exponent = Tile::has_row() ? Exponents<Real>::of(largest(row)) : 0;
    scale_ = Exponents<Real>::power(-exponent);
#pragma unroll
    for (int col = 0; col < N; ++col) row[col] = row[col] * scale_;

    bool open = Tile::has_row();
    T own_pivot = 1;
#pragma unroll
    for (int j = 0; j < N; ++j) {
      if (j >= steps_) break;
      // The lane's number takes the place of the size's last bits, so there is never a tie.
      const unsigned key = (size_bits(row[j]) | 0x8000001fU) - lane();
      const unsigned best = group_max<Tile::lanes>(open ? key : 0);
      const int winner = static_cast<int>(~best % gpu::warp_size);
      if (j == 0) __syncwarp();
      if (lane() == winner) {
        shared_.lu.put_row(j, row);
        shared_.scales[j] = scale_;
        shared_.sources[j] = winner;
        own_pivot = own_pivot * row[j];
        open = false;
      }
      // The winner passes this row on its way up, which is one swap.
      if (open && lane() < winner) own_pivot = -own_pivot;
      __syncwarp();
      const T reciprocal = reciprocal_of(shared_.lu.at(j, j));
      shared_.reciprocals[j] = reciprocal;
      if (open) {
        row[j] = row[j] * reciprocal;
#pragma unroll
        for (int col = j + 1; col < N; ++col) {
          row[col] = minus_product(row[col], row[j], shared_.lu.at(j, col));
        }
      }
    }
    __syncwarp();
    determinant = {gpu::convert<gpu::Doubled<T>>(own_pivot), exponent};
    // This is `ops::most_growth` at the group's least side, rounded down.
    constexpr Real most_growth = N <= 8 ? 32 : 64;
    return Exponents<Real>::is_safe(exponent) && largest(row) < size_bits(most_growth);
  }

  /// False if this lane finds the item in doubt.
  __device__ __forceinline__ bool solve(const SystemJob<T>& job, const Item<const T>& b,
                                        const Item<T>& x) {
    const auto cols = static_cast<int>(x.cols);
    const int all_cols = job.inverts ? cols : cols + least_probes<T>;
    bool is_plain = true;
#pragma unroll 1
    for (int col = lane(); __any_sync(gpu::all_lanes, col < all_cols); col += Tile::lanes) {
      const bool is_given = col < cols && !job.inverts;
      T y[N];
#pragma unroll
      for (int i = 0; i < N; ++i) {
        y[i] = 0;
        if (i >= n_) continue;
        const int source = shared_.sources[i];
        y[i] = job.inverts ? T(source == col ? 1 : 0) : probe<T>(i, lane());
        // A row of the padding becomes a pivot row only in a singular item.
        if (is_given && source < n_)
          y[i] = conjugate(b(source, col), job.b.conjugated) * shared_.scales[i];
      }
      substitute(y);
      Real stretch = 0;
#pragma unroll
      for (int i = 0; i < N; ++i) stretch += gpu::abs1(y[i]);
      // A column of the inverse waits for the scale of the row that it stands for, which is ours.
      const Real most = is_given ? std::numeric_limits<Real>::max() : job.most_stretch(n_);
      is_plain = is_plain && stretch <= most && isfinite(job.inverts ? stretch * scale_ : 0);
      if (job.inverts) {
        store_inverse(y, x);
      } else if (is_given) {
        store(y, solvers::view_of(x).from(0, col));
      }
    }
    return is_plain;
  }

  __device__ static int lane() { return Tile::lane(); }

 private:
  __device__ __forceinline__ static unsigned largest(const T (&row)[N]) {
    unsigned bits = 0;
#pragma unroll
    for (int col = 0; col < N; ++col) bits = max(bits, size_bits(row[col]));
    return bits;
  }

  __device__ __forceinline__ void substitute(T (&y)[N]) const {
#pragma unroll
    for (int i = 1; i < N; ++i) {
      if (i >= steps_) break;
#pragma unroll
      for (int k = 0; k < i; ++k) y[i] = minus_product(y[i], shared_.lu.at(i, k), y[k]);
    }
#pragma unroll
    for (int i = N - 1; i >= 0; --i) {
      if (i >= steps_) continue;
        // The newest unknown comes last, so that the sum need not wait for it.
#pragma unroll
      for (int k = N - 1; k > i; --k) y[i] = minus_product(y[i], shared_.lu.at(i, k), y[k]);
      y[i] = y[i] * shared_.reciprocals[i];
    }
  }

  __device__ __forceinline__ void store(const T (&y)[N], solvers::View<T> column) const {
#pragma unroll
    for (int i = 0; i < N; ++i, column = column.from(1, 0)) {
      if (i < n_) *column = y[i];
    }
  }

  /// Through the tile, whose factors are no longer needed, so that the writes are coalesced.
  __device__ __forceinline__ void store_inverse(T (&y)[N], const Item<T>& x) {
#pragma unroll
    for (int i = 0; i < N; ++i) y[i] = y[i] * scale_;
    __syncwarp();
    if (Tile::has_row()) shared_.lu.put_row(lane(), y);
    __syncwarp();
    if (lane() >= n_) return;
#pragma unroll
    for (int col = 0; col < N; ++col) y[col] = shared_.lu(col, lane());
    store(y, solvers::view_of(x).t().from(0, lane()));
  }

  SharedSystem<T, N>& shared_;
  int n_;
  /// The largest side in the warp. Smaller items are padded with the identity.
  int steps_;
  Real scale_ = 1;
};

template <class T, int N>
__global__ void __launch_bounds__(solvers::group_kernel_threads)
    systems_in_groups(const __grid_constant__ SystemJob<T> job, Members members) {
  constexpr int lanes = RowTile<T, N>::lanes;
  __shared__ SharedSystem<T, N> shared[RowTile<T, N>::per_block];
  const solvers::GroupItem<lanes> item(members);
  const Item<const T> a = item.of(job.a);
  GroupSystem<T, N> system(shared[threadIdx.x / lanes], static_cast<int>(a.rows));
  ScaledProduct<T> determinant;
  bool is_plain = system.factor(a, job.a.conjugated, determinant);
  is_plain = system.solve(job, item.of(job.b), item.of(job.x)) && is_plain;
  is_plain = group_ballot<lanes>(!is_plain) == 0;
  if (job.wants_determinant) determinant.template merge_lanes<lanes>();
  if (item.present && system.lane() == 0) job.report(item.index, is_plain, determinant);
}

}  // namespace

void launch_in_groups(const Systems& systems, int rows, const Members& members,
                      cudaStream_t stream) {
  with_tile_for(systems.a.type, rows, members, [&]<class T>(Type<T>, auto side) {
    solvers::launch_groups<solvers::lanes_for(side())>(systems_in_groups<T, side()>,
                                                       SystemJob<T>(systems), members, stream);
  });
}

}  // namespace plinalg::kernels::drivers
