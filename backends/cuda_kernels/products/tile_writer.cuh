// Writes a warp's sums to C, or to the workspace if k is split.
#pragma once

#include "memory_access.cuh"
#include "warp_sums.cuh"

namespace plinalg::kernels::products {

/// A lane's elements of one column of C: every eighth row from `row`.
template <class T>
class ColumnPart {
 public:
  __device__ ColumnPart(const Target<T>& target, int row, int col)
      : top_(&target(row, col)),
        stride_(8 * target.row_stride),
        first_(target.first_row(col) - row),
        end_(target.end_row(col) - row) {}

  [[nodiscard]] __device__ T load(int n) const { return load_if(holds(n), top_ + n * stride_); }
  __device__ void store(int n, T value) const { store_if(holds(n), top_ + n * stride_, value); }

 private:
  [[nodiscard]] __device__ bool holds(int n) const { return 8 * n >= first_ && 8 * n < end_; }

  T* top_;
  Index stride_;
  int first_;
  int end_;
};

template <class T, class Sums>
__device__ __forceinline__ void write_columns(Sums& tile, const WarpTile& share,
                                              const Target<T>& target) {
  const int row = share.first_row + Sums::row(0, 0);
  const auto for_fragments = [&](int first, int end, auto visit) {
#pragma unroll
    for (int c = 2 * first; c < 2 * end; ++c) {
      const int col = share.first_col + Sums::col(c / 2, c % 2);
      const ColumnPart<T> column(target, row, col);
#pragma unroll
      for (int n = 0; n < 2 * Sums::down; ++n) {
        visit(column, n, tile.sums[n / 2][c / 2][n % 2 * 2 + c % 2], row + 8 * n == col);
      }
    }
  };
  if (target.scales()) tile.for_each([&](int, int, Sum<T>& sum) { sum = target.scaled(sum); });
  // Loads go in batches: behind a store that might alias it, each would wait on its own.
  constexpr int batch = std::clamp<int>(32 / sizeof(Sum<T>) / Sums::down, 1, Sums::across);
#pragma unroll
  for (int j = 0; j < Sums::across; j += batch) {
    if (j >= share.across) break;
    if (target.reads_old()) {
      for_fragments(j, j + batch, [&](const ColumnPart<T>& column, int n, Sum<T>& sum, bool) {
        sum += target.kept(column.load(n));
      });
    }
    for_fragments(j, j + batch, [&](const ColumnPart<T>& column, int n, Sum<T> sum, bool diagonal) {
      column.store(n, target.rounded(sum, diagonal));
    });
  }
}

/// Writes the part of a tile of this `shape` that the warp has summed.
template <TileShape shape, class T, class Sums>
__device__ __forceinline__ void write_share(Sums& tile, const WarpTile& share, Target<T> target) {
  if (target.partial != nullptr) {
    Sum<T>* partial = target.partial + share.first_row + share.first_col * shape.rows;
    tile.for_each([&](int row, int col, Sum<T> sum) {
      store_if(row < 16 * share.down && col < 8 * share.across, partial + row + col * shape.rows,
               sum);
    });
    return;
  }
  target.rows = min(target.rows, share.first_row + 16 * share.down);
  target.cols = min(target.cols, share.first_col + 8 * share.across);
  if (on_tensor_cores && target.row_stride == 1 && target.part == Part::all &&
      !target.reads_old()) {
    // Spelled out as constants, the usual case takes a third of the instructions.
    write_columns(tile, share,
                  Target<T>{target.data, 1, target.col_stride, target.rows, target.cols, Part::all,
                            false, target.alpha, 0});
  } else {
    write_columns(tile, share, target);
  }
}

}  // namespace plinalg::kernels::products
