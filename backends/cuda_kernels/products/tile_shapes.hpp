// The largest tiles that the kernels take, for each element type.
#pragma once

#include <array>
#include <plinalg/types.hpp>

namespace plinalg::kernels::products {

/// A small or a medium tile is one warp's job, and a large tile a block's.
enum TileSize : int { small_tile, medium_tile, large_tile };
inline constexpr int tile_sizes = 3;

/// Products with no side above this may do without tiles.
inline constexpr int most_tiny_side = 8;

/// How far along k one stage of shared memory goes.
inline constexpr int step_depth = 16;

struct TileShape {
  int rows = 0;
  int cols = 0;
  /// The warps that share the tile's sums.
  int warps_down = 1;
  int warps_across = 1;
  /// Further warps, which do nothing but fill shared memory.
  int copying_warps = 0;
  /// Steps that shared memory holds at once. More would shrink the L1 cache, through which the
  /// copies pass.
  int stages = 0;
  /// Jobs that fit on a multiprocessor at once.
  int resident = 1;

  [[nodiscard]] constexpr int summing_warps() const { return warps_down * warps_across; }
  [[nodiscard]] constexpr int elements() const { return rows * cols; }
};

using TileShapes = std::array<TileShape, tile_sizes>;

/// The one architecture whose code sums on the FP64 tensor cores.
inline constexpr int tensor_architecture = 90;

/// All are square.
constexpr TileShapes tile_shapes(DType type, int architecture) {
  const int side = is_complex(type) ? 16 : 32;
  if (architecture != tensor_architecture) {
    const TileShape warp{.rows = 16, .cols = 16, .resident = 16};
    return {{warp, warp, {2 * side, 2 * side, 2, 2, 0, 1, 2}}};
  }
  return {{{.rows = 16, .cols = 16, .resident = is_complex(type) ? 20 : 28},
           {.rows = side, .cols = side, .resident = 16},
           {4 * side, 4 * side, 2, 4, 4, is_single(type) ? 8 : 4, 1}}};
}

}  // namespace plinalg::kernels::products
