// Left-looking Cholesky with a block per item, so that the matrix is written once. For each panel
// of columns, a warp takes a strip of 16 rows into registers, updates it on the tensor cores with
// the panel's own rows of L, which wait in shared memory, and solves it with the diagonal block.
// The first strips hold that block and factor it. The right-hand sides are one more strip, which
// makes the forward substitution part of the factorization.
#pragma once

#include "cholesky.cuh"
#include "substitution.cuh"

namespace plinalg::kernels::solvers {

template <class T>
inline constexpr int tiles_of = width_of<T> / 8;

/// This lane's part of up to 16 rows in global memory, which it walks along 8 columns at a time.
template <class T>
class Strip {
 public:
  using Sum = Accumulator<T>;

  /// Of `rows` rows and `cols` columns, row i ends at column `diagonal` + i at the latest.
  __device__ Strip(View<T> a, int rows, int cols, int diagonal, bool conjugated)
      : next_(a.from(fragment_row(), fragment_col())), conjugated_(conjugated) {
    for (int half = 0; half < 2; ++half) {
      const int row = fragment_row() + 8 * half;
      ends_[half] = (row < rows ? min(cols, diagonal + row + 1) : 0) - fragment_col();
    }
  }

  __device__ void skip(int cols) {
    next_ = next_.from(0, cols);
    ends_[0] -= cols;
    ends_[1] -= cols;
  }

  /// Absent elements read as zero. `Whole` promises that no row ends within these columns.
  template <bool Whole>
  __device__ Tile<T> read() {
    const auto read_row = [](View<T> even, int end) {
      const View<T> odd = even.from(0, 1);
      return Pair<T>{end > 0 ? *even : T(0), end > (Whole ? 0 : 1) ? *odd : T(0)};
    };
    const Tile<T> tile{read_row(next_, ends_[0]), read_row(next_.from(8, 0), ends_[1])};
    if constexpr (Whole) {
      next_ = next_.from(0, 8);
    } else {
      skip(8);
    }
    return tile;
  }

  __device__ Tile<Sum> widened(const Tile<T>& tile) const {
    return {tile.top.conjugated(conjugated_).template as<Sum>(),
            tile.bottom.conjugated(conjugated_).template as<Sum>()};
  }

  __device__ void write(const Tile<Sum>& tile) {
    const auto write_row = [&](Pair<Sum> sums, View<T> even, int end) {
      const Pair<T> pair = sums.conjugated(conjugated_).template as<T>();
      const View<T> odd = even.from(0, 1);
      if (end > 0) *even = pair.even;
      if (end > 1) *odd = pair.odd;
    };
    write_row(tile.top, next_, ends_[0]);
    write_row(tile.bottom, next_.from(8, 0), ends_[1]);
    skip(8);
  }

 private:
  View<T> next_;
  int ends_[2];
  bool conjugated_;
};

/// The shared memory that `cholesky_bytes` counts. Blocks of L are kept negated and conjugated,
/// ready to be the second factor of an update.
template <class T>
struct SharedFactor {
  using Sum = Accumulator<T>;
  static constexpr int tiles = tiles_of<T>;

  __device__ explicit SharedFactor(int n)
      : pivots(dynamic_memory<RealOf<Sum>>()),
        blocks(reinterpret_cast<Pair<Sum>*>(pivots + gpu::ceil_div(n, 16) * 16) + lane_index()) {}

  /// A block within the panel's diagonal block, and the conjugate inverse of a diagonal one.
  __device__ Pair<Sum>& within(int row, int col) const {
    return blocks[(row * (row + 3) / 2 + col) * warp_size];
  }
  __device__ Pair<Sum>& inverse(int row) const { return within(row, row + 1); }
  /// A block of the panel's rows, to the left of the panel.
  __device__ Pair<Sum>& before(int row, int col) const { return within(tiles, col * tiles + row); }

  RealOf<Sum>* pivots;
  Pair<Sum>* blocks;
};

/// Replaces the lower triangle of an 8x8 block, padded with the identity beyond `n` rows, with its
/// factor. Returns the factor's inverse, and leaves the squares of its diagonal in `pivots`.
template <class T>
__device__ Pair<T> factor_block(Pair<T>& block, int n, RealOf<T>* pivots) {
  using Real = RealOf<T>;
  const int row = fragment_row();
  const int col = fragment_col();
  Pair<T> inverse{T(row == col ? 1 : 0), T(row == col + 1 ? 1 : 0)};
  if (row >= n) block = inverse;
  Real own_pivot = 1;
  Real own_scale = 1;
#pragma unroll
  for (int j = 0; j < 8; ++j) {
    const auto in_row = [&](int i) { return shuffle(block[j % 2], 4 * i + j / 2); };
    const Real pivot = gpu::real_part(in_row(j));
    const Pair<T> across{in_row(col), in_row(col + 1)};
    const Pair<T> solved{shuffle(inverse.even, 4 * j + col / 2),
                         shuffle(inverse.odd, 4 * j + col / 2)};
    T element = in_row(row);
    const Real scale = inverse_root(pivot);
    element = element * scale;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (col + i > j) block[i] = minus_product(block[i], element, conjugate(across[i] * scale));
      if (row > j) inverse[i] = minus_product(inverse[i], element * scale, solved[i]);
    }
    if (col / 2 == j / 2) block[j % 2] = element;
    if (row == j) {
      own_pivot = pivot;
      own_scale = scale;
    }
  }
  if (col == 0) pivots[row] = own_pivot;
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    if (col + i >= row) block[i] = col + i == row ? root_from_inverse(own_pivot, own_scale) : 0;
    inverse[i] = inverse[i] * own_scale;
  }
  return inverse;
}

/// A inv(L)^H, with `lower` and `inverse` as `SharedFactor` keeps them. The product with an inverse
/// leaves a residual that grows with L's condition, which one step of refinement removes.
template <class T>
__device__ Tile<T> divide(const Tile<T>& a, const Pair<T>& lower, const Pair<T>& inverse) {
  const Tile<T> estimate = plus_product(Tile<T>{}, a, inverse);
  return plus_product(estimate, plus_product(a, estimate, lower), inverse);
}

/// One strip of one panel, in a warp's registers.
template <class T>
class StripTiles {
 public:
  using Sum = Accumulator<T>;
  static constexpr int tiles = tiles_of<T>;

  __device__ explicit StripTiles(const SharedFactor<T>& shared) : shared_(shared) {}

  /// Loads `panel` from column `first`, and applies the columns of `strip` before it. `diagonal` is
  /// the column of the first row's diagonal element. Returns whether the input is finite.
  __device__ bool load(Strip<T> panel, Strip<T> strip, int first, int diagonal) {
    panel.skip(first);
    Tile<T> input[tiles];
    Tile<T> left[tiles] = {};
#pragma unroll
    for (int k = 0; k < tiles; ++k) input[k] = panel.template read<false>();
    if (first > 0) {
#pragma unroll
      for (int k = 0; k < tiles; ++k) left[k] = strip.template read<true>();
    }
    bool finite = true;
#pragma unroll
    for (int tile = 0; tile < tiles; ++tile) {
      tiles_[tile] = panel.widened(input[tile]);
      drop_imaginary(tiles_[tile].top, diagonal - first - 8 * tile);
      drop_imaginary(tiles_[tile].bottom, diagonal - first - 8 * tile + 8);
      finite &= tiles_[tile].top.is_finite() & tiles_[tile].bottom.is_finite();
    }
    // The vote settles this now. Otherwise the input stays in registers until after the loop.
    finite = __all_sync(all_lanes, finite) != 0;
#pragma unroll 1
    for (int col = 0; col < first; col += width_of<T>) {
      const bool reads_on = col + width_of<T> < first;
#pragma unroll
      for (int k = 0; k < tiles; ++k) {
        const Tile<Sum> factor = strip.widened(left[k]);
#pragma unroll
        for (int tile = 0; tile < tiles; ++tile) {
          tiles_[tile] = plus_product(tiles_[tile], factor, shared_.before(tile, col / 8 + k));
        }
        if (reads_on) left[k] = strip.template read<true>();
      }
    }
    return finite;
  }

  /// Factors the leading 16x16, which is the panel's blocks `block` and `block` + 1, of `n` rows.
  __device__ void factor(int block, int n, RealOf<Sum>* pivots) {
    const auto post = [&](int index, Pair<Sum>& diagonal) {
      shared_.inverse(block + index) =
          factor_block(diagonal, n - 8 * index, pivots + 8 * index).conjugated();
      shared_.within(block + index, block + index) = -diagonal.conjugated();
    };
    Pair<Sum> corner = tiles_[0].top;
    post(0, corner);
    tiles_[0] = divide(tiles_[0], shared_.within(block, block), shared_.inverse(block));
    tiles_[0].top = corner;
    shared_.within(block + 1, block) = -tiles_[0].bottom.conjugated();
    tiles_[1] = plus_product(tiles_[1], tiles_[0], -tiles_[0].bottom.conjugated());
    post(1, tiles_[1].bottom);
  }

  /// Solves the leading 16 columns with what `factor` posted.
  __device__ void solve(int block) {
    tiles_[0] = divide(tiles_[0], shared_.within(block, block), shared_.inverse(block));
    tiles_[1] = plus_product(tiles_[1], tiles_[0], shared_.within(block + 1, block));
    tiles_[1] = divide(tiles_[1], shared_.within(block + 1, block + 1), shared_.inverse(block + 1));
  }

  __device__ void store(Strip<T> strip, int col) const {
    strip.skip(col);
    strip.write(tiles_[0]);
    strip.write(tiles_[1]);
  }

  /// The second strip of a panel posts its solved columns, for `advance`.
  __device__ void post_solved() const {
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      shared_.within(2, k) = -tiles_[k].top.conjugated();
      shared_.within(3, k) = -tiles_[k].bottom.conjugated();
    }
  }

  /// Applies the leading 16 columns to the next 16, which take their place.
  __device__ void advance() {
#pragma unroll
    for (int k = 0; k < 2; ++k) {
#pragma unroll
      for (int tile = 2; tile < tiles; ++tile) {
        tiles_[tile] = plus_product(tiles_[tile], tiles_[k], shared_.within(tile, k));
      }
    }
#pragma unroll
    for (int tile = 2; tile < tiles; ++tile) tiles_[tile - 2] = tiles_[tile];
  }

 private:
  /// From the diagonal elements of a block whose first row meets the diagonal in column `col`.
  __device__ static void drop_imaginary(Pair<Sum>& block, int col) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (fragment_col() + i == col + fragment_row()) block[i] = gpu::real_part(block[i]);
    }
  }

  SharedFactor<T> shared_;
  Tile<Sum> tiles_[tiles];
};

/// Copies the rows of L that lie beside the panel at column `first`.
template <class T>
__device__ void share_rows(View<T> a, int n, int first, const SharedFactor<T>& shared) {
  constexpr int strips = width_of<T> / 16;
#pragma unroll 1
  for (int piece = warp_index(); piece < first / 16; piece += warp_count()) {
    const int top = first + piece % strips * 16;
    const int block = piece / strips * tiles_of<T>;
    Strip<T> strip(a.from(top, 8 * block), n - top, n, top, true);
    Tile<T> tiles[tiles_of<T>];
#pragma unroll
    for (int k = 0; k < tiles_of<T>; ++k) tiles[k] = strip.template read<true>();
#pragma unroll
    for (int k = 0; k < tiles_of<T>; ++k) {
      const auto tile = strip.widened(tiles[k]);
      shared.before(piece % strips * 2, block + k) = -tile.top;
      shared.before(piece % strips * 2 + 1, block + k) = -tile.bottom;
    }
  }
}

/// Factors the panel at column `first`, and solves the same rows of `b`, which is conjugated if
/// `conjugated`. `input(strip, top)` gives the elements that a strip from row `top` starts with.
/// Returns whether this warp saw only finite elements of A.
template <class T, class Input>
__device__ bool factor_panel(View<T> a, int n, int first, const Item<T>& b, bool conjugated,
                             const SharedFactor<T>& shared, Input input) {
  const int matrix_strips = gpu::ceil_div(n - first, 16);
  const int strips = matrix_strips + (b.cols > 0 ? 1 : 0);
  const int halves = min(width_of<T> / 16, matrix_strips);
  bool finite = true;
#pragma unroll 1
  for (int index = warp_index(); index < max(strips, warp_count()); index += warp_count()) {
    // The diagonal block is done in the first round, unless one warp does everything.
    const auto await_diagonal = [&] {
      if (index < warp_count()) __syncthreads();
    };
    const bool active = index < strips;
    const bool of_matrix = index < matrix_strips;
    const int top = of_matrix ? first + 16 * index : 2 * most_rows;
    const Strip<T> strip(of_matrix ? a.from(top, 0) : view_of(b).t(),
                         of_matrix ? n - top : static_cast<int>(b.cols), n, top,
                         !of_matrix && !conjugated);
    StripTiles<T> tiles(shared);
    if (active) finite &= tiles.load(input(strip, top), strip, first, top) || !of_matrix;
#pragma unroll 1
    for (int half = 0; half < halves; ++half) {
      const int col = first + 16 * half;
      if (index == half) tiles.factor(2 * half, n - col, shared.pivots + col);
      await_diagonal();
      if (active && index > half) tiles.solve(2 * half);
      if (active && index >= half) tiles.store(strip, col);
      if (half + 1 == halves) break;
      if (index == 1) tiles.post_solved();
      await_diagonal();
      if (active && index > 0) tiles.advance();
    }
  }
  return finite;
}

/// Reports the outcome, and gives it to the first warp. `prepare(first)` comes before each panel.
template <class T, class Input, class Prepare>
__device__ __forceinline__ std::int32_t factor_item(const CholeskyJob<T>& job, Index item,
                                                    View<T> a, int n, Input input,
                                                    Prepare prepare) {
  const SharedFactor<T> shared(n);
  bool finite = true;
  for (int first = 0; first < n; first += width_of<T>) {
    prepare(first);
    share_rows(a, n, first, shared);
    __syncthreads();
    finite &= factor_panel(a, n, first, job.b[item], job.a.conjugated, shared, input);
    __syncthreads();
  }
  finite = __syncthreads_and(finite) != 0;

  std::int32_t status = 0;
  if (warp_index() == 0) {
    // Counted from the end, so that the first failure is the largest.
    unsigned failure = 0;
    RealOf<Accumulator<T>> logs = 0;
#pragma unroll 1
    for (int j = lane_index(); j < n; j += warp_size) {
      if (!(shared.pivots[j] > 0) && failure == 0) failure = n - j;
      if (job.wants_logdet()) logs += log(shared.pivots[j]);
    }
    failure = group_max<warp_size>(failure);
    status = status_of(finite, failure == 0 ? 0 : n + 1 - static_cast<int>(failure));
    if (job.wants_logdet()) logs = group_sum<warp_size>(logs);
    if (lane_index() == 0) job.report(item, status, static_cast<RealOf<T>>(logs));
  }
  return status;
}

}  // namespace plinalg::kernels::solvers
