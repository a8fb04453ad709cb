// Least squares with one or two columns of A and then of B to a lane. R and Q^H B lie in shared
// memory, and the group folds the rows into them a few at a time by Householder's reflections. The
// lanes then substitute: B's columns for the solutions, and A's for R's inverse, which shows the
// rank. As in lstsq.cu, no column is scaled.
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
                                          const Item<const T>& b, Tile& tile)
      : tile_(tile),
        m_(static_cast<int>(a.rows)),
        n_(static_cast<int>(a.cols)),
        sides_(static_cast<int>(b.cols)),
        steps_(static_cast<int>(group_max<gpu::warp_size>(n_))) {
    Tile::each_slot([&](int slot) { for_each_of_column(slot, [](T& element) { element = 0; }); });
#pragma unroll 1
    for (int top = 0; __any_sync(gpu::all_lanes, top < m_); top += fold) {
      T entries[slots][fold];
      Tile::each_slot([&](int slot) {
        const bool of_a = is_of_a(slot);
        const int length = side(slot) < sides_ ? m_ : 0;
        const bool conjugated = of_a ? job.a.conjugated : job.b.conjugated;
        solvers::View<const T> next =
            solvers::view_of(of_a ? a : b).from(top, of_a ? Tile::row_of(slot) : side(slot));
#pragma unroll
        for (int i = 0; i < fold; ++i, next = next.from(1, 0)) {
          const T entry = top + i < length ? conjugate(*next, conjugated) : T(0);
          entries[slot][i] = entry;
          // A tiny subnormal number has no leading bits.
          largest_[slot] = max(largest_[slot], size_bits(entry) | (entry == T(0) ? 0U : 1U));
        }
      });
      Tile::each_slot([&](int slot) {
#pragma unroll 2
        for (int j = Tile::first_of(slot); j < min(steps_, Tile::end_of(slot)); ++j)
          reflect(entries, slot, j);
      });
      Tile::each_slot([&](int slot) {
#pragma unroll
        for (int i = 0; i < fold; ++i) residual_squares_[slot] += squared_size(entries[slot][i]);
      });
    }
  }

  /// Stores the solutions, and gives whether the item is plainly of full rank. `reciprocals` and
  /// `scales` have room for a number per column.
  __device__ __forceinline__ bool solve(const FitJob<T>& job, Index item, Real* reciprocals,
                                        Real* scales) {
    Real norm = 0;
    Tile::each_slot([&](int slot) {
      const int col = Tile::row_of(slot);
      if (!Tile::has_row(slot)) return;
      reciprocals[col] = 1;
      if (!is_of_a(slot)) return;
      const Real scale = Exponents<Real>::power(is_moderate(slot) ? -exponent(slot) : 0);
      for_each_of_column(slot, [&](T& element) {
        element = element * scale;
        norm += squared_size(element);
      });
      scales[col] = scale;
      reciprocals[col] = 1 / gpu::real_part(tile_(col, col));
    });
    __syncwarp();
    Real inverse_norm = substitute<0>(job, item, reciprocals, scales);
    if constexpr (slots > 1) inverse_norm += substitute<1>(job, item, reciprocals, scales);
    return is_plain(group_sum<Tile::lanes>(norm), group_sum<Tile::lanes>(inverse_norm), job.cutoff);
  }

 private:
  static constexpr int slots = Tile::slots;
  static constexpr int fold = gpu::is_cx<T> ? (N < 16 ? 4 : 8) : std::min(N, 16);

  /// Which column of B this lane has in the slot; negative for those of A.
  __device__ int side(int slot) const { return Tile::row_of(slot) - n_; }
  __device__ bool is_of_a(int slot) const { return side(slot) < 0; }
  __device__ int exponent(int slot) const { return Exponents<Real>::of(largest_[slot]); }
  __device__ bool is_moderate(int slot) const { return abs(exponent(slot)) <= Moderate::most; }

  /// R is upper triangular, so a slot's columns stop at its `end_of`.
  template <class Visit>
  __device__ __forceinline__ void for_each_of_column(int slot, Visit visit) const {
    if (!Tile::has_row(slot)) return;
#pragma unroll 4
    for (int i = 0; i < min(steps_, Tile::end_of(slot)); ++i) visit(tile_(i, Tile::row_of(slot)));
  }

  /// Clears column j, which lies in slot `first`. The slots before that one are finished.
  __device__ __forceinline__ void reflect(T (&entries)[slots][fold], int first, int j) const {
    const auto from_pivot = [&](auto value) { return Tile::from_row(value, first, j); };
    T elements[slots];
    Tile::each_slot([&](int slot) {
      elements[slot] = slot >= first && Tile::has_row(slot) ? tile_(j, Tile::row_of(slot)) : T(0);
    });
    T pivots[fold];
    T sums[slots] = {};
#pragma unroll
    for (int i = 0; i < fold; ++i) {
      pivots[i] = from_pivot(entries[first][i]);
      Tile::each_slot([&](int slot) {
        if (slot >= first)
          sums[slot] = minus_product(sums[slot], -conjugate(pivots[i]), entries[slot][i]);
      });
    }
    const Real squares = from_pivot(gpu::real_part(sums[first]));
    const RowReflection<Real> reflection(from_pivot(gpu::real_part(elements[first])), squares);
    if (j >= n_ || RowReflection<Real>::is_needless(squares)) return;
    Tile::each_slot([&](int slot) {
      const int col = Tile::row_of(slot);
      if (slot < first || (slot == first && col < j) || !Tile::has_row(slot)) return;
      const T sum = (sums[slot] + elements[slot] * reflection.head) * reflection.weight;
      tile_(j, col) = col == j ? T(reflection.beta) : elements[slot] - sum * reflection.head;
#pragma unroll
      for (int i = 0; i < fold; ++i)
        entries[slot][i] = minus_product(entries[slot][i], sum, pivots[i]);
    });
  }

  /// Solves with the scaled R: for a column of B, whose solution it stores, or else for one of the
  /// identity, whose solution's squares it adds up. Past R's last column the unknowns are zeros.
  template <int Slot>
  __device__ __forceinline__ Real substitute(const FitJob<T>& job, Index item,
                                             const Real* reciprocals, const Real* scales) const {
    constexpr int length = Tile::end_of(Slot);
    const int col = Tile::row_of(Slot);
    const bool is_of_b = !is_of_a(Slot) && side(Slot) < sides_;
    Real squares = 0;
    T x[length] = {};
#pragma unroll
    for (int i = length - 1; i >= 0; --i) {
      if (i >= steps_) continue;
      x[i] = is_of_b ? tile_(i, col) : T(i == col && is_of_a(Slot) ? 1 : 0);
#pragma unroll
      for (int k = length - 1; k > i; --k) x[i] = minus_product(x[i], tile_.at(i, k), x[k]);
      x[i] = x[i] * reciprocals[i];
      squares += squared_size(x[i]);
    }
    if (!is_of_b) return squares;
    solvers::View<T> next = solvers::view_of(job.x[item]).from(0, side(Slot));
#pragma unroll
    for (int i = 0; i < length; ++i, next = next.from(1, 0)) {
      if (i < n_) *next = x[i] * scales[i];
    }
    if (job.squares.base != nullptr) job.squares[item](0, side(Slot)) = residual_squares_[Slot];
    return 0;
  }

  /// From the squares of the norms of the scaled R and of its inverse.
  __device__ __forceinline__ bool is_plain(Real norm, Real inverse_norm, double cutoff) const {
    constexpr int bias = Exponents<Real>::most + 1;
    int highest = 0;
    int lowest = 0;
    Tile::each_slot([&](int slot) {
      if (!is_of_a(slot)) return;
      highest = max(highest, bias + exponent(slot));
      lowest = max(lowest, bias - exponent(slot));
    });
    highest = static_cast<int>(group_max<Tile::lanes>(highest));
    lowest = static_cast<int>(group_max<Tile::lanes>(lowest));
    bool fits = true;
    Tile::each_slot([&](int slot) {
      fits &= is_of_a(slot) ? is_moderate(slot) && exponent(slot) >= Moderate::least(highest - bias)
                            : is_moderate(slot) || largest_[slot] == 0;
    });
    const int spread = max(highest + lowest - 2 * bias, 0);
    return solvers::group_ballot<Tile::lanes>(!fits) == 0 && m_ >= n_ &&
           Moderate::has_full_rank(norm, inverse_norm, m_, cutoff, spread);
  }

  Tile& tile_;
  int m_;
  int n_;
  int sides_;
  /// The most columns of any A in the warp.
  int steps_;
  unsigned largest_[slots] = {};
  Real residual_squares_[slots] = {};
};

template <class T, int N>
__global__ void __launch_bounds__(tile_threads<RowTile<T, N>>)
    fit_columns(FitJob<T> job, Members members) {
  using Tile = RowTile<T, N>;
  __shared__ Tile tiles[tile_threads<Tile> / Tile::lanes];
  __shared__ RealOf<T> numbers[tile_threads<Tile> / Tile::lanes][2][N];
  const solvers::GroupItem<Tile::lanes, tile_threads<Tile>> item(members);
  const unsigned group = threadIdx.x / Tile::lanes;
  ColumnFolder<T, N> folded(job, item.of(job.a), item.of(job.b), tiles[group]);
  const bool is_plain = folded.solve(job, item.index, numbers[group][0], numbers[group][1]);
  if (item.present && Tile::lane() == 0) job.report(item.index, is_plain);
}

}  // namespace

void fit_in_groups(const ops::Lstsq& op, Index count, cudaStream_t stream) {
  const Members all{nullptr, 0, count, op.a.largest().cols + op.b.largest().cols};
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    constexpr int most = ops::most_small_lstsq_columns(sizeof(T));
    solvers::launch_if_small<most, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64>(
        {most}, all, [&](auto side) {
          using Tile = RowTile<T, side()>;
          solvers::launch_groups<Tile::lanes, tile_threads<Tile>>(fit_columns<T, side()>,
                                                                  FitJob<T>(op), all, stream);
        });
  });
}

}  // namespace plinalg::kernels::drivers
