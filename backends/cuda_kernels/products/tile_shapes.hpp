// The largest tiles that the kernels take, for each element type.
#pragma once

#include <array>
#include <cuda_device/properties.hpp>
#include <cuda_kernels/features.hpp>
#include <plinalg/types.hpp>

namespace plinalg::kernels::products {

/// A small or a medium tile is one warp's job, and a large tile a block's.
enum TileSize : int { small_tile, medium_tile, large_tile };
inline constexpr int tile_sizes = 3;

/// Products with no side above this may do without tiles.
inline constexpr int most_tiny_side = 8;

/// How far along k one stage of shared memory goes.
inline constexpr int step_depth = 16;
/// Element (row, k) of a step is at row * step_pitch + k. An odd pitch puts a run of rows, like a
/// run along k, in different banks.
inline constexpr int step_pitch = step_depth + 1;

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

/// A stage holds a step of A's rows, and then one of B's columns.
constexpr int stage_elements(const TileShape& shape) {
  return (shape.rows + shape.cols) * step_pitch;
}
constexpr Index ring_bytes(const TileShape& shape, DType type) {
  return size_of(type) * shape.stages * stage_elements(shape);
}

/// Those that the code for an architecture has. All are square.
constexpr TileShapes tile_shapes(DType type, int code_architecture) {
  const int side = is_complex(type) ? 16 : 32;
  if (!has_double_tensor_cores(code_architecture)) {
    const TileShape warp{.rows = 16, .cols = 16, .resident = 16};
    const int stages = has_asynchronous_copies(code_architecture) ? 2 : 1;
    return {{warp, warp, {2 * side, 2 * side, 2, 2, 0, stages, 2}}};
  }
  // Sums of c128 leave too few registers for its factors in a larger tile.
  const TileShape medium =
      type == DType::c128
          ? TileShape{.rows = 16, .cols = 16, .resident = 20}
          : TileShape{.rows = 32, .cols = 32, .resident = is_complex(type) ? 12 : 16};
  return {{{.rows = 16, .cols = 16, .resident = is_complex(type) ? 20 : 28},
           medium,
           {4 * side, 4 * side, 2, 4, 4, is_single(type) ? 8 : 4, 1}}};
}

/// The same, with medium tiles in place of large ones that the GPU's shared memory cannot hold.
inline TileShapes fitting_tile_shapes(DType type, const gpu::Properties& gpu) {
  constexpr Index static_bytes = 2048;
  TileShapes shapes = tile_shapes(type, gpu.code_architecture);
  if (ring_bytes(shapes[large_tile], type) + static_bytes > gpu.shared_bytes)
    shapes[large_tile] = shapes[medium_tile];
  return shapes;
}

}  // namespace plinalg::kernels::products
