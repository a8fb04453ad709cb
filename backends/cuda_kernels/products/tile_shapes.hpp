// The tiles that a product is cut into: three sizes for each element type.
#pragma once

#include <array>
#include <plinalg/types.hpp>

namespace plinalg::kernels::products {

/// A small tile is one warp's job, and the others are a block's.
enum TileSize : int { small_tile, medium_tile, large_tile };

struct TileShape {
  int rows = 0;
  int cols = 0;
  /// How far along k one step of the main loop goes.
  int depth = 0;
  /// The warps that share the tile.
  int warps_down = 1;
  int warps_across = 1;
  /// Steps that shared memory holds at once; 0 for a tile that uses none.
  int stages = 0;
  /// Jobs that fit on a multiprocessor at once.
  int resident = 1;

  [[nodiscard]] constexpr int warps() const { return warps_down * warps_across; }
  [[nodiscard]] constexpr int elements() const { return rows * cols; }
};

using TileShapes = std::array<TileShape, 3>;

/// The one architecture whose code sums on the FP64 tensor cores.
inline constexpr int tensor_architecture = 90;

constexpr TileShapes tile_shapes(DType type, int architecture) {
  if (architecture != tensor_architecture) {
    const int side = is_complex(type) ? 32 : 64;
    const TileShape block{side, side, 16, 2, 2, 1, 2};
    return {{{16, 16, 8, 1, 1, 0, 16}, block, block}};
  }
  if (is_complex(type)) {
    return {{{16, 16, 8, 1, 1, 0, 20}, {32, 32, 16, 2, 2, 2, 4}, {64, 64, 16, 2, 2, 3, 2}}};
  }
  return {{{16, 16, 16, 1, 1, 0, 28}, {64, 64, 16, 2, 2, 3, 3}, {128, 128, 16, 2, 4, 3, 1}}};
}

}  // namespace plinalg::kernels::products
