// What the blocked kernels share. A block keeps a panel of a few columns, with all their rows, in
// shared memory. Warps move it in square tiles and update it with tensor-core products whose left
// factor comes straight from global memory. For the serial steps a thread holds one row or column
// in registers, which shift down by one each step, so that the loops need no unrolling.
#pragma once

#include "elements.cuh"
#include "solver_plan.hpp"

namespace plinalg::kernels::solvers {

template <class T>
inline constexpr int width_of = panel_width(gpu::is_cx<T>);
/// Odd, so that neither a row nor a column meets a bank twice.
template <class T>
inline constexpr int pitch_of = width_of<T> + 1;

using RowIndex = std::uint16_t;

/// The parts of the dynamic shared memory that `panel_bytes` counts.
template <class T>
struct PanelMemory {
  __device__ explicit PanelMemory(int rows) {
    extern __shared__ Pack<float> dynamic_memory[];
    diagonal = reinterpret_cast<T*>(dynamic_memory);
    panel = diagonal + width_of<T> * width_of<T>;
    maps = reinterpret_cast<RowIndex*>(panel + rows * pitch_of<T>);
  }

  __device__ T& operator()(int row, int col) const { return panel[row * pitch_of<T> + col]; }
  /// Column `col` of a diagonal block from its diagonal down, aligned for `packed_element`.
  __device__ T* diagonal_column(int col) const { return diagonal + col * width_of<T>; }
  __device__ T& diagonal_element(int row, int col) const {
    return diagonal_column(col)[(row - col) & (width_of<T> - 1)];
  }

  T* diagonal;
  T* panel;
  RowIndex* maps;
};

__device__ inline int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ inline int warp_index() { return thread_index() / warp_size; }
__device__ inline int warp_count() { return static_cast<int>(blockDim.x) / warp_size; }

/// A barrier for the first `warps` warps of the block.
__device__ inline void sync_warps(int warps) {
  asm volatile("barrier.sync 1, %0;" ::"r"(warps * warp_size) : "memory");
}

/// The elements of a tile that exist: sizes may overshoot the tile, and the elements kept are
/// those at least `below` rows under the diagonal.
struct TileShape {
  int rows;
  int cols;
  int below = -warp_size;
};

/// A lane's share of a square tile. Neighbouring lanes take neighbouring addresses.
template <class T>
class TileWalk {
 public:
  static constexpr int width = width_of<T>;
  static constexpr int step = warp_size / width;
  static constexpr int count = width / step;

  __device__ TileWalk(View<T> tile, TileShape shape)
      : by_rows_(abs(tile.col_stride) < abs(tile.row_stride)),
        along_(lane_index() % width),
        across_(lane_index() / width) {
    const View<T> lines = by_rows_ ? tile.t() : tile;
    first_ = &lines(along_, across_);
    stride_ = step * lines.col_stride;
    const int begin = by_rows_ ? max(0, along_ + shape.below) : 0;
    const int end = by_rows_ ? shape.rows : min(shape.cols, along_ - shape.below + 1);
    const bool inside = along_ < (by_rows_ ? shape.cols : shape.rows);
    present_ = inside ? (low_bits(end) & ~low_bits(begin)) >> across_ : 0;
  }

  /// Absent elements read as zero.
  __device__ void read(T (&values)[count]) const {
    const T* element = first_;
#pragma unroll
    for (int i = 0; i < count; ++i, element += stride_) values[i] = has(i) ? *element : T(0);
  }

  __device__ void write(const T (&values)[count]) const {
    T* element = first_;
#pragma unroll
    for (int i = 0; i < count; ++i, element += stride_) {
      if (has(i)) *element = values[i];
    }
  }

  /// Calls `visit(i, row, col)` for each of the lane's elements, absent ones too.
  template <class Visit>
  __device__ void for_each(Visit visit) const {
    if (by_rows_) {
#pragma unroll
      for (int i = 0; i < count; ++i) visit(i, across_ + i * step, along_);
    } else {
#pragma unroll
      for (int i = 0; i < count; ++i) visit(i, along_, across_ + i * step);
    }
  }

 private:
  __device__ static unsigned low_bits(int bits) { return __funnelshift_lc(~0U, 0, max(bits, 0)); }
  __device__ bool has(int i) const { return (present_ >> (i * step) & 1) != 0; }

  bool by_rows_;
  int along_;
  int across_;
  T* first_;
  Index stride_;
  unsigned present_;
};

/// A warp reads a tile and calls `put(row, col, value)` for the whole square.
template <class T, class Put>
__device__ void load_tile(View<T> tile, TileShape shape, Put put) {
  const TileWalk<T> walk(tile, shape);
  T values[TileWalk<T>::count];
  walk.read(values);
  walk.for_each([&](int i, int row, int col) { put(row, col, values[i]); });
}

/// A warp writes a tile from `get(row, col)`, which it calls for the whole square.
template <class T, class Get>
__device__ void store_tile(View<T> tile, TileShape shape, Get get) {
  const TileWalk<T> walk(tile, shape);
  T values[TileWalk<T>::count];
  walk.for_each([&](int i, int row, int col) { values[i] = get(row, col); });
  walk.write(values);
}

/// Shares out among the warps the tiles that cover the rows from `begin` to `end`.
template <int Height, class Visit>
__device__ void for_each_tile(int begin, int end, Visit visit) {
#pragma unroll 1
  for (int top = begin + warp_index() * Height; top < end; top += warp_count() * Height) visit(top);
}

/// Where the tensor cores take FP64, single precision is faster through them too.
#if __CUDA_ARCH__ >= 900
template <class T>
using Accumulator = std::conditional_t<gpu::is_cx<T>, gpu::Cx<double>, double>;
#else
template <class T>
using Accumulator = T;
#endif

template <class To, class From>
__device__ To convert(From value) {
  return gpu::from_parts<To>(gpu::real_part(value), gpu::imaginary_part(value));
}

inline constexpr int product_rows = 16;

/// A warp subtracts 16 rows of `left` times `right` from the `Cols` columns at `target(row)`.
/// `left` has `rows` rows and `depth` columns, a multiple of 16; the rows of `right` lie `pitch`
/// apart in shared memory.
template <int Cols, class T, class Target>
__device__ void subtract_product(View<T> left, bool conjugated, int rows, int depth, const T* right,
                                 int pitch, Target target) {
  using Sum = Accumulator<T>;
  constexpr int chunk = width_of<T>;
  const int g = lane_index() / 4;
  const int t = lane_index() % 4;
  // Lane t takes columns 4 t to 4 t + 3 of every 16, which spreads `right` over the banks.
  const auto column = [](int step) { return step / 4 * 16 + step % 4; };
  const T* upper = &left(min(g, rows - 1), 4 * t);
  const T* lower = &left(min(g + 8, rows - 1), 4 * t);
  right += 4 * t * pitch + g;

  Sum sums[Cols / 8][4] = {};
#pragma unroll 1
  for (int k = 0; k < depth; k += chunk) {
    T a[chunk / 4][2];
#pragma unroll
    for (int step = 0; step < chunk / 4; ++step) {
      a[step][0] = upper[column(step) * left.col_stride];
      a[step][1] = lower[column(step) * left.col_stride];
    }
#pragma unroll
    for (int step = 0; step < chunk / 4; ++step) {
#pragma unroll
      for (int tile = 0; tile < Cols / 8; ++tile) {
        multiply_tile(sums[tile], convert<Sum>(conjugate(a[step][0], conjugated)),
                      convert<Sum>(conjugate(a[step][1], conjugated)),
                      convert<Sum>(right[column(step) * pitch + 8 * tile]));
      }
    }
    upper += chunk * left.col_stride;
    lower += chunk * left.col_stride;
    right += chunk * pitch;
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    if (g + 8 * half >= rows) continue;
    T* row = target(g + 8 * half) + 2 * t;
#pragma unroll
    for (int i = 0; i < Cols / 4; ++i) {
      row[i / 2 * 8 + i % 2] -= convert<T>(sums[i / 2][2 * half + i % 2]);
    }
  }
}

/// One step of elimination on the first `Live` registers, which drops the first of them.
template <int Live, class T, int Width>
__device__ void eliminate_and_shift(T (&line)[Width], T factor, const T* pivot_line) {
#pragma unroll
  for (int i = 1; i < Live; ++i) {
    line[i - 1] = minus_product(line[i], factor, packed_element(pivot_line, i));
  }
}

inline constexpr int stage_length = 8;

/// Splits `steps` steps into stages and calls `stage(live, begin, end)` for each, where the
/// constant `live` bounds the steps that are left.
template <int Live, class Stage>
__device__ void in_stages(int steps, Stage stage) {
  const int end = steps - (Live - stage_length);
  if (end > 0) stage(std::integral_constant<int, Live>{}, max(0, steps - Live), end);
  if constexpr (Live > stage_length) in_stages<Live - stage_length>(steps, stage);
}

}  // namespace plinalg::kernels::solvers
