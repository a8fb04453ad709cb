// Applies reflectors, eight at a time, to a strip of 16 columns that a block keeps in registers.
// The strip is held transposed, as the accumulators of `multiply_tile`: with g = lane / 4 and
// t = lane % 4, a lane has columns g and g + 8 and rows 2 t and 2 t + 1 of each tile of 8 rows. An
// accumulator then also serves as a left factor, so the three products of C^T -= C^T V T V^T follow
// each other without moving data. The warps of a block take the tiles in turn.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/tile.cuh>

#include "columns.cuh"
#include "qr_plan.hpp"
#include "transforms.cuh"

namespace plinalg::kernels::orthogonal {

/// The threads that work on one matrix, for a class of `strip_classes`.
template <class T, int size_class>
struct Crew {
  using Element = T;
  static constexpr StripClass shape = strip_classes[size_class];
  static constexpr int tiles = shape.tiles;
  static constexpr int warps = shape.warps;
  static constexpr int group = shape.group;
  static constexpr int threads = warps * gpu::warp_size;
  static constexpr int group_rows = shape.group_rows();
  static constexpr int panel_ld = shape.panel_ld();
  static constexpr int panel_elements = shape.panel_elements();
  static constexpr int common_elements = shape.common_elements();

  __device__ static int thread() { return static_cast<int>(threadIdx.x); }
  __device__ static int warp() { return warps == 1 ? 0 : thread() / gpu::warp_size; }
  __device__ static int lane() { return warps == 1 ? thread() : thread() % gpu::warp_size; }
  __device__ static int g() { return lane() / 4; }
  __device__ static int t() { return lane() % 4; }
  /// The first row of this warp's `tile`-th tile.
  __device__ static int row_of(int tile) { return (tile * warps + warp()) * panel_width; }

  __device__ static void sync() { warps == 1 ? __syncwarp() : __syncthreads(); }

  /// The panel of eight columns in shared memory. The skew keeps both of `reflect`'s ways of
  /// reading it free of bank conflicts.
  __device__ static T& panel(int row, int col) {
    return shared_memory<T>()[col * panel_ld + col / 2 * 4 + row];
  }
  __device__ static Pair<T>& panel_pair(int row, int col) {
    return reinterpret_cast<Pair<T>&>(panel(row, col));
  }
  /// Where the warps leave values for each other.
  __device__ static T* exchange() { return shared_memory<T>() + panel_elements; }

  /// Calls `function(tile)` for the groups of tiles that meet the rows from `first` to `end`.
  template <class Function>
  __device__ __forceinline__ static void for_tiles(int first, int end, Function function) {
#pragma unroll
    for (int base = 0; base < tiles; base += group) {
      const int row = base / group * group_rows;
      if (row + group_rows <= first || row >= end) continue;
#pragma unroll
      for (int tile = base; tile < base + group; ++tile) function(tile);
    }
  }

  /// Shares the rows of those groups among the threads.
  template <class Function>
  __device__ __forceinline__ static void for_rows(int first, int end, Function function) {
    const int group_end = gpu::ceil_div(end, group_rows) * group_rows;
#pragma unroll 1
    for (int row = first / group_rows * group_rows + thread(); row < group_end; row += threads) {
      function(row);
    }
  }

  /// Sums an accumulator over the warps.
  __device__ static void sum(T (&values)[4]) {
    if constexpr (warps > 1) {
      __syncthreads();
#pragma unroll
      for (int i = 0; i < 4; ++i) exchange()[i * threads + thread()] = values[i];
      __syncthreads();
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        values[i] = 0;
#pragma unroll
        for (int w = 0; w < warps; ++w) {
          values[i] += exchange()[i * threads + w * gpu::warp_size + lane()];
        }
      }
    }
  }
};

/// Calls `function(Type<Crew<T, size_class>>{})`.
template <int candidate = 0, class Function>
void with_crew(DType type, int size_class, Function function) {
  if (size_class == candidate) {
    with_real(type, [&]<class T>(Type<T>) { function(Type<Crew<T, candidate>>{}); });
  } else if constexpr (candidate + 1 < std::ssize(strip_classes)) {
    with_crew<candidate + 1>(type, size_class, function);
  }
}

/// Gives the panel's columns, whose diagonal begins at row `first`, the form of reflectors: ones on
/// the diagonal and zeros above it. It ends with a barrier.
template <class C>
__device__ __forceinline__ void clear_above_reflectors(int first) {
  using T = typename C::Element;
  for (int row = first / C::group_rows * C::group_rows + C::row_of(0) + 2 * C::t();
       row <= first + C::g(); row += C::warps * panel_width) {
    C::panel(row, C::g()) = row == first + C::g() ? T{1} : T{0};
    if (row < first + C::g()) C::panel(row + 1, C::g()) = row + 1 == first + C::g() ? T{1} : T{0};
  }
  C::sync();
}

/// Fills the panel with the reflectors from `first` on of the `count` in `factor`.
template <class C, class T>
__device__ __forceinline__ void stage_reflectors(Columns<T> factor, int first, int count) {
  const int cols = count - first;
  C::sync();
  C::for_rows(cols < panel_width ? first : factor.rows, factor.rows, [&](int row) {
#pragma unroll
    for (int col = 0; col < panel_width; ++col) C::panel(row, col) = 0;
  });
  C::sync();
#pragma unroll 1
  for (int row = first + C::thread(); row < factor.rows; row += C::threads) {
    const T* source = &factor(row, first);
#pragma unroll
    for (int col = 0; col < panel_width; ++col, source += factor.ld) {
      if (col < cols) __pipeline_memcpy_async(&C::panel(row, col), source, sizeof(T));
    }
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  C::sync();
  clear_above_reflectors<C>(first);
}

/// A lane's part of the triangle -T for which the panel's reflectors are I - V T V^T, or of its
/// transpose unless `adjoint`. `taus` are those of columns 2 t and 2 t + 1. T's inverse is V^T V's
/// upper triangle with 1 / tau on the diagonal, so T follows by substitution.
template <class C, class T>
__device__ __forceinline__ Pair<T> triangular_factor(int first, int rows, Pair<T> taus,
                                                     bool adjoint) {
  const int g = C::g();
  const int t = C::t();
  T gram[4] = {};
  C::for_tiles(first, rows, [&](int tile) {
    const Pair<T> v = C::panel_pair(C::row_of(tile) + 2 * t, g);
    multiply_tile(gram, v.first, T{0}, v.first);
    multiply_tile(gram, v.second, T{0}, v.second);
  });
  C::sum(gram);
  const auto depends = [&](int col) { return adjoint ? col < g : col > g; };
  const Pair<T> weights{depends(2 * t) ? gram[0] * taus.first : 0,
                        depends(2 * t + 1) ? gram[1] * taus.second : 0};
  Pair<T> result{g == 2 * t ? -taus.first : 0, g == 2 * t + 1 ? -taus.second : 0};
#pragma unroll
  for (int step = 0; step < panel_width - 1; ++step) {
    const int col = adjoint ? panel_width - 1 - step : step;
    const T known = shuffle(col % 2 == 0 ? result.first : result.second, 4 * g + col / 2);
    result.first = fma(-known, shuffle(weights.first, 4 * col + t), result.first);
    result.second = fma(-known, shuffle(weights.second, 4 * col + t), result.second);
  }
  return result;
}

template <class C>
struct Strip {
  using T = typename C::Element;

  /// Calls `function(entry, row, col)` on each of this lane's entries.
  template <class Function>
  __device__ __forceinline__ void for_each(Function function) {
#pragma unroll
    for (int tile = 0; tile < C::tiles; ++tile) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        function(tiles[tile][i], C::row_of(tile) + 2 * C::t() + i % 2,
                 C::g() + i / 2 * panel_width);
      }
    }
  }

  /// Calls `function(entry, address)` on each of this lane's entries that lie within `part`.
  template <class Function>
  __device__ __forceinline__ void for_each_in(Item<T> part, Function function) {
    const int top = C::row_of(0) + 2 * C::t();
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int col = C::g() + half * panel_width;
      const int rows_left = col < part.cols ? static_cast<int>(part.rows) - top : 0;
      T* address = &part(top, col);
#pragma unroll
      for (int tile = 0; tile < C::tiles; ++tile) {
        constexpr int step = C::warps * panel_width;
        if (tile * step < rows_left) function(tiles[tile][2 * half], address);
        if (tile * step + 1 < rows_left)
          function(tiles[tile][2 * half + 1], address + part.row_stride);
        address += step * part.row_stride;
      }
    }
  }

  /// Takes the first columns of `part`, and zeros where it ends.
  __device__ __forceinline__ void load(Item<T> part) {
    for_each([](T& entry, int, int) { entry = 0; });
    for_each_in(part, [](T& entry, const T* address) { entry = *address; });
  }

  /// Applies the panel's reflectors, which begin at row `first`, given their `triangular_factor`.
  __device__ __forceinline__ void reflect(int first, int rows, Pair<T> triangle) {
    const int g = C::g();
    const int t = C::t();
    // Two sums, so that each product need not wait for the one before.
    T dots[4] = {};
    T odd_dots[4] = {};
    C::for_tiles(first, rows, [&](int tile) {
      const Pair<T> v = C::panel_pair(C::row_of(tile) + 2 * t, g);
      // Adding zero makes copies. Without them the compiler keeps the strip in the register order
      // of a left factor, and moves all of it to and fro around each update.
      multiply_tile(dots, tiles[tile][0] + 0, tiles[tile][2] + 0, v.first);
      multiply_tile(odd_dots, tiles[tile][1] + 0, tiles[tile][3] + 0, v.second);
    });
#pragma unroll
    for (int i = 0; i < 4; ++i) dots[i] += odd_dots[i];
    C::sum(dots);

    T weights[4] = {};
    multiply_tile(weights, dots[0], dots[2], triangle.first);
    multiply_tile(weights, dots[1], dots[3], triangle.second);
    C::for_tiles(first, rows, [&](int tile) {
      const int row = C::row_of(tile) + g;
      multiply_tile(tiles[tile], weights[0], weights[2], C::panel(row, 2 * t));
      multiply_tile(tiles[tile], weights[1], weights[3], C::panel(row, 2 * t + 1));
    });
  }

  T tiles[C::tiles][4];
};

}  // namespace plinalg::kernels::orthogonal
