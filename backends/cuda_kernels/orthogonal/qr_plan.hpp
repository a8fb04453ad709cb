// The size classes of Geqrf, Orgqr and Ormqr, which go by the number of rows of the reflectors.
#pragma once

#include <array>
#include <cuda_kernels/buckets.hpp>

namespace plinalg::kernels::orthogonal {

/// The reflectors that are applied together, and the rows of a tile.
inline constexpr int panel_width = 8;
/// The columns that they are applied to at a time.
inline constexpr int strip_width = 16;

struct StripClass {
  /// A warp's tiles of a strip.
  int tiles;
  /// Tiles that lie outside the matrix or above the reflectors are skipped this many at a time.
  int group;
  int warps;

  [[nodiscard]] constexpr int rows() const { return tiles * warps * panel_width; }
  [[nodiscard]] constexpr int group_rows() const { return group * warps * panel_width; }

  // Shared memory, in elements. The panel has room for a group that begins in its last tile.
  [[nodiscard]] constexpr int panel_ld() const { return (rows() + group_rows() - 1) / 16 * 16 + 8; }
  [[nodiscard]] constexpr int panel_elements() const { return panel_width * panel_ld() + 16; }
  /// The panel, and four values per thread for the warps to exchange.
  [[nodiscard]] constexpr int common_elements() const {
    return panel_elements() + (warps > 1 ? 4 * 32 * warps : 0);
  }
  /// Geqrf also keeps each panel's triangular factor.
  [[nodiscard]] constexpr int factor_elements() const {
    return common_elements() + rows() * panel_width;
  }
};

inline constexpr std::array<StripClass, 6> strip_classes{
    {{2, 1, 1}, {4, 2, 1}, {8, 2, 1}, {16, 4, 1}, {16, 4, 2}, {16, 4, 4}}};

/// The smallest class for `reflectors` of `rows` entries that meet `cols` columns.
Placement place_strips(Index rows, Index cols, Index reflectors);

/// Geqrf has classes of its own below those, for matrices with no side above 8, 16 and 32.
inline constexpr int small_qr_classes = 3;
constexpr int small_qr_side(int size_class) { return 8 << size_class; }

/// A small class, or else `small_qr_classes` more than the class of strips.
Placement place_geqrf(Shape shape);

/// The most rows for which a block's shared memory is enough.
Index most_strip_rows(bool factoring, Index element_bytes, Index shared_bytes);

/// Among how many blocks each of `items` matrices of up to `cols` columns shares its strips.
Index blocks_per_item(Index items, Index cols, Index multiprocessors);

}  // namespace plinalg::kernels::orthogonal
