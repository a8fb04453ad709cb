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
  friend constexpr bool operator==(const TileShape&, const TileShape&) = default;
};

using TileShapes = std::array<TileShape, 3>;

/// The one architecture whose code sums on the FP64 tensor cores.
inline constexpr int tensor_architecture = 90;

constexpr TileShapes tile_shapes(DType type, int architecture) {
  if (architecture != tensor_architecture) {
    const TileShape block{64, 64, is_complex(type) ? 8 : 16, 2, is_complex(type) ? 4 : 2, 2, 1};
    return {{{16, 16, 8, 1, 1, 0, 16}, block, block}};
  }
  if (is_complex(type)) {
    return {{{16, 16, 8, 1, 1, 0, 20}, {32, 32, 16, 2, 2, 2, 5}, {64, 64, 16, 2, 2, 2, 2}}};
  }
  return {{{16, 16, 16, 1, 1, 0, 32}, {64, 64, 16, 2, 2, 2, 4}, {128, 128, 16, 2, 4, 4, 1}}};
}

}  // namespace plinalg::kernels::products
