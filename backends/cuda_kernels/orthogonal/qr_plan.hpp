// The size classes of Geqrf, Orgqr and Ormqr, which go by the number of rows of the reflectors.
#pragma once

#include <array>
#include <plinalg/types.hpp>

namespace plinalg::kernels::orthogonal {

/// The reflectors that are applied together, the columns they meet at a time, and a slab's rows.
inline constexpr int strip_width = 16;
inline constexpr int half_width = strip_width / 2;
inline constexpr int triangle_elements = strip_width * (strip_width + 1) / 2;

struct StripClass {
  /// A warp's slabs of a strip.
  int slabs;
  int warps;
  /// The blocks that a multiprocessor's registers are divided among.
  int resident_blocks;

  [[nodiscard]] constexpr int rows() const { return slabs * warps * strip_width; }
  /// Shared memory: 16 reflectors, a square for each warp's products, and a triangle per slab.
  [[nodiscard]] constexpr int elements() const {
    return (rows() + warps * strip_width) * strip_width + slabs * warps * triangle_elements;
  }
};

inline constexpr std::array<StripClass, 6> strip_classes{
    {{1, 1, 20}, {2, 1, 16}, {4, 1, 12}, {8, 1, 8}, {8, 2, 4}, {8, 4, 2}}};

/// The smallest class for reflectors of `rows` entries.
int strip_class_of(Index rows);

/// In place of the first two of those, Geqrf has classes for no side above 8, 16 and 32.
inline constexpr int small_qr_classes = 3;
constexpr int small_qr_side(int size_class) { return 8 << size_class; }
/// In single precision their kernel also takes the next class, unless an item is wider.
constexpr int most_small_qr_side(Index element_bytes) { return element_bytes > 4 ? 32 : 64; }

/// A small class, or else one more than the class of strips.
int geqrf_class_of(Shape shape);

/// Complex items, and those of more rows than shared memory holds, have no strips. Their classes
/// come after the others, one for each power of two from `least_side` on.
inline constexpr int first_global_class = 100;
/// Below that for any other item.
int global_class_of(DType type, Shape shape, Index shared_bytes, Index least_side = 32);

/// The most rows for which a block's shared memory is enough.
Index most_strip_rows(Index element_bytes, Index shared_bytes);

/// How Geqrf takes complex items of up to a shape: some columns in global memory, and the rest in
/// shared memory.
struct SharedQrPlan {
  static constexpr int most_threads = 512;

  SharedQrPlan(Shape most, Index element_bytes, Index shared_bytes);

  /// The columns ahead of the rest. They are all, if no rest fits.
  int leading = 0;
  /// The threads that share a column, and those of an item: a part of a warp, or whole warps.
  int parts = 1;
  int lanes = 0;
  /// The rest's leading dimension, and its elements.
  int ld = 0;
  int elements = 0;
};

/// Among how many blocks each of `items` matrices of up to `cols` columns shares its strips.
Index blocks_per_item(Index items, Index cols, Index multiprocessors);

}  // namespace plinalg::kernels::orthogonal
