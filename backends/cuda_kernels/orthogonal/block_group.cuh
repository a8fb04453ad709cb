// A block group is the block that works on one matrix of Geqrf, Orgqr or Ormqr. Its warps take
// slabs of 16 rows in turn, and a slab is two tiles of `multiply_deep_tile`.
#pragma once

#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/tile.cuh>

#include "qr_plan.hpp"
#include "transforms.cuh"

namespace plinalg::kernels::orthogonal {

template <class T, int size_class>
struct BlockGroup {
  using Element = T;
  static constexpr StripClass shape = strip_classes[size_class];
  static constexpr int slabs = shape.slabs;
  static constexpr int warps = shape.warps;
  static constexpr int threads = warps * gpu::warp_size;
  static constexpr int rows = shape.rows();
  /// From one of a warp's slabs to its next.
  static constexpr int slab_step = warps * strip_width;

  __device__ static int thread() { return static_cast<int>(threadIdx.x); }
  __device__ static int warp() { return warps == 1 ? 0 : thread() / gpu::warp_size; }
  __device__ static int lane() { return warps == 1 ? thread() : thread() % gpu::warp_size; }
  __device__ static int g() { return lane() / 4; }
  __device__ static int t() { return lane() % 4; }
  /// The first row of this warp's first slab.
  __device__ static int top() { return warp() * strip_width; }
  /// From there to the first row of its `tile`-th tile.
  __device__ static constexpr int tile_offset(int tile) {
    return tile / 2 * slab_step + tile % 2 * half_width;
  }

  __device__ static void sync() { warps == 1 ? __syncwarp() : __syncthreads(); }

  /// Calls `function(tile)` for this warp's slabs from row `first`, where one begins, to `end`.
  template <class Function>
  __device__ __forceinline__ static void for_tiles(int first, int end, Function function) {
#pragma unroll
    for (int tile = 0; tile < 2 * slabs; tile += 2) {
      if (tile_offset(tile) >= end - top()) break;
      if (tile_offset(tile) < first - top()) continue;
      function(tile);
      function(tile + 1);
    }
  }
};

/// Calls `function(Type<BlockGroup<T, size_class>>{})`.
template <int candidate = 0, class Function>
void with_block_group(DType type, int size_class, Function function) {
  if (size_class == candidate) {
    with_real(type, [&]<class T>(Type<T>) { function(Type<BlockGroup<T, candidate>>{}); });
  } else if constexpr (candidate + 1 < std::ssize(strip_classes)) {
    with_block_group<candidate + 1>(type, size_class, function);
  }
}

/// 16 columns in a block group's registers, transposed, as accumulators of the tile: with g = lane
/// / 4 and t = lane % 4, a lane has columns g and g + 8 and rows t and t + 4 of each tile.
template <class C>
struct Strip {
  using T = typename C::Element;

  /// Calls `function(entry, row, half)` on this lane's entries of column g + 8 `half` in its warp's
  /// first `slabs` slabs. Rows count from the first of those.
  template <int slabs = C::slabs, class Function>
  __device__ __forceinline__ void for_each(Function function) {
#pragma unroll
    for (int tile = 0; tile < 2 * slabs; ++tile) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        function(tiles[tile][i], C::tile_offset(tile) + i % 2 * 4 + C::t(), i / 2);
      }
    }
  }

  /// Calls `function(entry, element, row, half)` on those of them that lie within `part`, in which
  /// the first slab begins at row `top`.
  template <int slabs = C::slabs, class Function>
  __device__ __forceinline__ void for_each_in(Item<T> part, int top, Function function) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int col = C::g() + half * half_width;
      const int rows_left = col < part.cols ? static_cast<int>(part.rows) - top - C::t() : 0;
      T* const column = &part(top + C::t(), col);
      __builtin_assume(__isGlobal(column));
#pragma unroll
      for (int i = 0; i < 4 * slabs; ++i) {
        const int row = C::tile_offset(i / 2) + i % 2 * 4;
        if (row >= rows_left) continue;
        function(tiles[i / 2][2 * half + i % 2], column[row * part.row_stride], row + C::t(), half);
      }
    }
  }

  /// Takes the first columns of `part`, and zeros where it ends.
  __device__ __forceinline__ void load(Item<T> part) {
    for_each([](T& entry, int, int) { entry = 0; });
    for_each_in(part, C::top(), [](T& entry, const T& element, int, int) { entry = element; });
  }

  T tiles[2 * C::slabs][4];
};

}  // namespace plinalg::kernels::orthogonal
