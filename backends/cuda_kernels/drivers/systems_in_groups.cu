// Systems that fit in registers, read once and never written. A group of lanes eliminates with one
// or two rows to a lane. Each pivot row is broadcast through shared memory, where the factors so
// come to lie in their final order. The lanes then substitute with a column each, and those that B
// leaves take probes.
#include "row_tile.cuh"
#include "systems.cuh"

namespace plinalg::kernels::drivers {
namespace {

using solvers::group_ballot;
using solvers::group_max;

/// With pivoting, both of a lane's rows are whole, which only short ones repay.
constexpr int system_lanes(int side, bool complex) {
  if (side == 16 && !complex) return 8;
  const bool has_two_rows = side <= (complex ? 18 : 20) || side > gpu::warp_size;
  return has_two_rows ? tile_lanes(side) : solvers::lanes_for(side);
}
template <class T, int N>
using SystemTile = RowTile<T, N, system_lanes(N, gpu::is_cx<T>)>;

template <class T, int N>
struct SharedSystem {
  SystemTile<T, N> lu;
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
  using Tile = SystemTile<T, N>;
  static constexpr int slots = Tile::slots;

  __device__ GroupSystem(SharedSystem<T, N>& shared, int n)
      : shared_(shared), n_(n), steps_(static_cast<int>(group_max<gpu::warp_size>(n))) {}

  /// False if a row of this lane is out of range, or has grown.
  __device__ __forceinline__ bool factor(const Item<const T>& a, bool conjugated,
                                         ScaledProduct<T>& determinant) {
    T rows[slots][N];
    shared_.lu.load(a, conjugated, rows);
    bool is_plain = true;
    bool open[slots];
    Real scales[slots];
    T own_pivots[slots];
    Tile::each_slot([&](int slot) {
      open[slot] = Tile::has_row(slot);
      own_pivots[slot] = 1;
      const int exponent = open[slot] ? Exponents<Real>::of(largest(rows[slot])) : 0;
      is_plain = is_plain && Exponents<Real>::is_safe(exponent);
      determinant.exponent += exponent;
      scales[slot] = Exponents<Real>::power(-exponent);
#pragma unroll
      for (int col = 0; col < N; ++col) rows[slot][col] = rows[slot][col] * scales[slot];
    });

#pragma unroll
    for (int j = 0; j < N; ++j) {
      if (j >= steps_) break;
      const int winner = pivot_row(rows, open, j);
      if (j == 0) __syncwarp();
      Tile::each_slot([&](int slot) {
        if (Tile::row_of(slot) == winner) {
          shared_.lu.put_row(j, rows[slot]);
          shared_.scales[j] = scales[slot];
          shared_.sources[j] = winner;
          own_pivots[slot] = own_pivots[slot] * rows[slot][j];
          open[slot] = false;
        }
        // The winner passes this row on its way up, which is one swap.
        if (open[slot] && Tile::row_of(slot) < winner) own_pivots[slot] = -own_pivots[slot];
      });
      __syncwarp();
      const T reciprocal = reciprocal_of(shared_.lu.at(j, j));
      shared_.reciprocals[j] = reciprocal;
      eliminate(rows, open, j, reciprocal);
    }
    __syncwarp();
    // This is `ops::most_growth` at the group's least side, rounded down.
    constexpr Real most_growth = N <= 8 ? 32 : 64;
    Tile::each_slot([&](int slot) {
      const auto pivot = gpu::convert<gpu::Doubled<T>>(own_pivots[slot]);
      determinant.mantissa = slot == 0 ? pivot : determinant.mantissa * pivot;
      is_plain = is_plain && largest(rows[slot]) < size_bits(most_growth);
    });
    return is_plain;
  }

  /// False if this lane finds the item in doubt. The identity's columns stand in the order of the
  /// pivots. The last of them, which mostly start with zeros, have the first turn.
  __device__ __forceinline__ bool solve(const SystemJob<T>& job, const Item<const T>& b,
                                        const Item<T>& x) {
    const auto cols = static_cast<int>(x.cols);
    const int all_cols = job.inverts ? cols : cols + least_probes<T>;
    const int last_col = static_cast<int>(group_max<gpu::warp_size>(all_cols)) - 1;
    bool is_plain = true;
#pragma unroll 1
    for (int first = last_col / Tile::lanes * Tile::lanes; first >= 0; first -= Tile::lanes) {
      const int col = first + lane();
      const bool is_given = col < cols && !job.inverts;
      T y[N];
#pragma unroll
      for (int i = 0; i < N; ++i) {
        y[i] = 0;
        if (i >= n_) continue;
        const int source = shared_.sources[i];
        y[i] = job.inverts ? T(i == col ? 1 : 0) : probe<T>(i, lane());
        // A row of the padding becomes a pivot row only in a singular item.
        if (is_given && source < n_)
          y[i] = conjugate(b(source, col), job.b.conjugated) * shared_.scales[i];
      }
      if (slots > 1 && job.inverts && first > 0) {
        substitute_forward<Tile::lanes>(y);
      } else {
        substitute_forward<0>(y);
      }
      substitute_back(y);
      Real stretch = 0;
#pragma unroll
      for (int i = 0; i < N; ++i) stretch += gpu::abs1(y[i]);
      // A column of the inverse waits for the scale of the row that it stands for.
      const bool is_of_inverse = job.inverts && col < cols;
      const Real scale = is_of_inverse ? shared_.scales[col] : 1;
      const Real most = is_given ? std::numeric_limits<Real>::max() : job.most_stretch(n_);
      is_plain = is_plain && stretch <= most && isfinite(stretch * scale);
      if (job.inverts) {
#pragma unroll
        for (int i = 0; i < N; ++i) y[i] = y[i] * scale;
      }
      const int place = is_of_inverse ? shared_.sources[col] : col;
      if (job.inverts && first == 0) {
        store_inverse(y, x);
      } else if (place < cols) {
        store(y, solvers::view_of(x).from(0, place));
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

  __device__ __forceinline__ static int pivot_row(const T (&rows)[slots][N],
                                                  const bool (&open)[slots], int j) {
    // The row's number takes the place of the size's last bits, so there is never a tie.
    constexpr unsigned number_bits = N <= 32 ? 0x1f : 0x3f;
    unsigned best = 0;
    Tile::each_slot([&](int slot) {
      const unsigned key = (size_bits(rows[slot][j]) | 0x80000000U | number_bits);
      best = max(best, open[slot] ? key - Tile::row_of(slot) : 0);
    });
    return static_cast<int>(~group_max<Tile::lanes>(best) & number_bits);
  }

  /// Clears column j of the rows that are `open`, and leaves their multipliers there.
  __device__ __forceinline__ void eliminate(T (&rows)[slots][N], const bool (&open)[slots], int j,
                                            T reciprocal) const {
    if (slots == 1 && !open[0]) return;
    T multipliers[slots];
    Tile::each_slot([&](int slot) {
      multipliers[slot] = open[slot] ? rows[slot][j] * reciprocal : T(0);
      if (open[slot]) rows[slot][j] = multipliers[slot];
    });
#pragma unroll
    for (int col = j + 1; col < N; ++col) {
      const T above = shared_.lu.at(j, col);
      Tile::each_slot([&](int slot) {
        rows[slot][col] = minus_product(rows[slot][col], multipliers[slot], above);
      });
    }
  }

  /// The entries above `First` must be zero.
  template <int First>
  __device__ __forceinline__ void substitute_forward(T (&y)[N]) const {
#pragma unroll
    for (int i = First + 1; i < N; ++i) {
      if (i >= steps_) break;
#pragma unroll
      for (int k = First; k < i; ++k) y[i] = minus_product(y[i], shared_.lu.at(i, k), y[k]);
    }
  }

  __device__ __forceinline__ void substitute_back(T (&y)[N]) const {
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

  /// The last turn's columns go through the tile, whose factors are no longer needed, so that the
  /// writes are coalesced.
  __device__ __forceinline__ void store_inverse(const T (&y)[N], const Item<T>& x) {
    __syncwarp();
    if (lane() < N) shared_.lu.put_row(lane(), y);
    __syncwarp();
    const solvers::View<T> inverse = solvers::view_of(x);
#pragma unroll
    for (int col = 0; col < min(N, Tile::lanes); ++col) {
      const int place = col < n_ ? shared_.sources[col] : N;
      Tile::each_slot([&](int slot) {
        const int row = Tile::row_of(slot);
        if (row < n_ && place < n_) inverse(row, place) = shared_.lu(col, row);
      });
    }
  }

  SharedSystem<T, N>& shared_;
  int n_;
  /// The largest side in the warp. Smaller items are padded with the identity.
  int steps_;
};

/// Blocks for `__launch_bounds__`. Left alone, the compiler gives this tile far too many registers.
template <class T, int N>
constexpr int resident_systems = N == 18 && sizeof(T) == 8 ? 4 : 0;

template <class T, int N>
__global__ void __launch_bounds__(tile_threads<SystemTile<T, N>>, resident_systems<T, N>)
    systems_in_groups(const __grid_constant__ SystemJob<T> job, Members members) {
  constexpr int lanes = SystemTile<T, N>::lanes;
  constexpr int threads = tile_threads<SystemTile<T, N>>;
  __shared__ SharedSystem<T, N> shared[threads / lanes];
  const solvers::GroupItem<lanes, threads> item(members);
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
  with_tile_for<most_register_side>(
      systems.a.type, rows, members, [&]<class T>(Type<T>, auto side) {
        using Tile = SystemTile<T, side()>;
        solvers::launch_groups<Tile::lanes, tile_threads<Tile>>(
            systems_in_groups<T, side()>, SystemJob<T>(systems), members, stream);
      });
}

}  // namespace plinalg::kernels::drivers
