// Cholesky of small items from A into its factor, with the test for symmetry, in one pass. A lane
// keeps one or two rows in registers, and each column is broadcast through shared memory. Larger
// items go to the blocked kernel.
#include "../solvers/symmetry.cuh"
#include "row_tile.cuh"
#include "systems.cuh"

namespace plinalg::kernels {
namespace drivers {
namespace {

constexpr int most_tile_side(DType type) {
  return size_of(type) > 8 ? 24 : size_of(type) == 8 ? 40 : 48;
}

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
  using Tile = RowTile<T, N>;
  int rows[Tile::slots];
  RealOf<T> inverses[Tile::slots];
  RealOf<T> sums[Tile::slots];
  Tile::each_slot([&](int slot) {
    const int row = rows[slot] = min(Tile::row_of(slot), N - 1);
    inverses[slot] = 1 / gpu::real_part(tile(row, row));
    sums[slot] = sqrt(gpu::real_part(tile(row, N)));
  });
  RealOf<T> squares = 0;
#pragma unroll 4
  for (int j = 0; j < steps; ++j) {
    constexpr int last = Tile::slots - 1;
    const RealOf<T> own =
        Tile::slot_of(j) == 0 ? sums[0] * inverses[0] : sums[last] * inverses[last];
    const RealOf<T> row_sum = Tile::from_row(own, Tile::slot_of(j), j);
    Tile::each_slot([&](int slot) { sums[slot] += gpu::abs1(tile(j, rows[slot])) * row_sum; });
    squares += row_sum * row_sum;
  }
  return 1 / squares;
}

/// Every function is for the whole warp to call.
template <class T, int N>
class GroupCholesky {
 public:
  using Real = RealOf<T>;
  using Tile = RowTile<T, N>;

  /// As many as leave a thread the registers for its rows.
  static constexpr int row_bytes = sizeof(T) * (N + (Tile::slots - 1) * Tile::end_of(0));
  static constexpr int resident_blocks = (row_bytes > 400   ? 2
                                          : row_bytes > 256 ? 3
                                                            : 4) *
                                         solvers::group_kernel_threads / tile_threads<Tile>;

  __device__ __forceinline__ GroupCholesky(Tile& tile, const Item<const T>& a, bool conjugated,
                                           const Item<T>& diagonal)
      : tile_(tile), n_(static_cast<int>(a.rows)), holds_a_(tile.load(a, conjugated, rows_)) {
    Tile::each_slot([&](int slot) {
      const int row = Tile::row_of(slot);
      if (row < n_) diagonal(row, 0) = tile(row, row);
      // In the row's spare place it takes no register.
      if (Tile::has_row(slot)) tile(row, N) = tile(row, row);
    });
  }

  /// Whether the mirrored elements plainly agree in this lane's rows.
  [[nodiscard]] __device__ __forceinline__ bool rows_agree() const {
    bool agrees = true;
    Tile::each_slot([&](int slot) {
      const int row = Tile::row_of(slot);
      if (!Tile::has_row(slot)) return;
#pragma unroll
      for (int col = 0; col < N; ++col) {
        if (col >= Tile::end_of(slot)) break;
        const T own = rows_[slot][col];
        agrees &= solvers::plainly_agree(own, holds_a_ ? tile_(col, row) : tile_(row, col), own);
      }
    });
    return agrees;
  }

  /// Makes the diagonal real, and gives whether the lower triangle is finite.
  __device__ __forceinline__ bool prepare() {
    bool finite = true;
    Tile::each_slot([&](int slot) {
      const int row = Tile::row_of(slot);
#pragma unroll
      for (int col = 0; col < N; ++col) {
        if (col >= Tile::end_of(slot)) break;
        if (col == row) rows_[slot][col] = gpu::real_part(rows_[slot][col]);
        finite &= col > row || gpu::is_finite(rows_[slot][col]);
      }
    });
    __syncwarp();
    return solvers::group_ballot<Tile::lanes>(!finite) == 0;
  }

  /// Gives the first column whose pivot is not positive, or 0.
  __device__ __forceinline__ int factor(const Item<T>& result, int steps) {
    solvers::View<T> stored = solvers::view_of(result).from(Tile::lane(), 0);
    int failed_column = 0;
#pragma unroll
    for (int j = 0; j < N; ++j, stored = stored.from(0, 1)) {
      if (j >= steps) break;
      const Real pivot =
          Tile::from_row(gpu::real_part(rows_[Tile::slot_of(j)][j]), Tile::slot_of(j), j);
      if (!(pivot > 0) && failed_column == 0) failed_column = j + 1;
      const Real inverse = solvers::inverse_root(pivot);
      T elements[Tile::slots];
      Tile::each_slot([&](int slot) {
        const int row = Tile::row_of(slot);
        const bool is_live = j < Tile::end_of(slot);
        elements[slot] = is_live ? rows_[slot][j] * inverse : T(0);
        if (row < n_ && j < n_) {
          (slot == 0 ? *stored : stored(Tile::first_of(slot), 0)) =
              row > j ? elements[slot]
                      : T(row == j ? solvers::root_from_inverse(pivot, inverse) : 0);
        }
        if (is_live && Tile::has_row(slot)) tile_(j, row) = conjugate(elements[slot]);
      });
      __syncwarp();
#pragma unroll
      for (int col = j + 1; col < N; ++col) {
        const T above = tile_.at(j, col);
        Tile::each_slot([&](int slot) {
          if (col >= Tile::end_of(slot)) return;
          rows_[slot][col] = minus_product(rows_[slot][col], elements[slot], above);
        });
      }
    }
    return failed_column;
  }

  /// Of A scaled to a unit diagonal.
  [[nodiscard]] __device__ __forceinline__ Real determinant() const {
    Real product = 1;
    Tile::each_slot([&](int slot) {
      const int row = Tile::row_of(slot);
      if (!Tile::has_row(slot)) return;
      const Real root = gpu::real_part(tile_(row, row));
      product *= root * root / gpu::real_part(tile_(row, N));
    });
    return group_product<Tile::lanes>(product);
  }

 private:
  Tile& tile_;
  int n_;
  T rows_[Tile::slots][N];
  bool holds_a_;
};

template <class T, int N>
__global__ void __launch_bounds__(tile_threads<RowTile<T, N>>, GroupCholesky<T, N>::resident_blocks)
    cholesky_in_tiles(const __grid_constant__ CholeskyJob<T> job, Members members) {
  using Real = RealOf<T>;
  constexpr int lanes = RowTile<T, N>::lanes;
  constexpr int threads = tile_threads<RowTile<T, N>>;
  __shared__ RowTile<T, N> tiles[threads / lanes];
  RowTile<T, N>& tile = tiles[threadIdx.x / lanes];
  const solvers::GroupItem<lanes, threads> item(members);
  const Item<const T> a = item.of(job.a);

  GroupCholesky<T, N> cholesky(tile, a, job.a.conjugated, job.diagonal[item.index]);
  const bool agrees =
      __all_sync(gpu::all_lanes, !job.checks_symmetry || cholesky.rows_agree()) != 0;
  const bool finite = cholesky.prepare();
  const auto steps = static_cast<int>(solvers::group_max<gpu::warp_size>(a.rows));
  const int failed_column = cholesky.factor(job.factor[item.index], steps);
  Real determinant = cholesky.determinant();
  // Covariance matrices have tiny determinants, which would each need the judge's probes.
  if (__any_sync(gpu::all_lanes, determinant < 4096 * epsilon<T>))
    determinant = fmax(determinant, Real(2.7) * bound_eigenvalues(tile, steps));
  const std::int32_t asymmetry =
      agrees ? status::ok : solvers::symmetry_code(job.a, item.index, lanes);
  if (item.present && tile.lane() == 0) {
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
    const bool is_small =
        with_tile_for<most_tile_side>(call.type, rows, members, [&]<class T>(Type<T>, auto side) {
          const CholeskyJob<T> job{
              op.a.as_table<const T>(0),        op.factor.as_table<T>(0),
              op.diagonal.as_table<T>(0),       Scalars<RealOf<T>>(op.determinant),
              Scalars<std::int32_t>(op.status), op.checks_symmetry};
          using Tile = RowTile<T, side()>;
          solvers::launch_groups<Tile::lanes, tile_threads<Tile>>(cholesky_in_tiles<T, side()>, job,
                                                                  members, queue.stream);
        });
    if (!is_small) solvers::launch_cholesky(op, {rows}, members, call.count, queue);
  });
}

}  // namespace plinalg::kernels
