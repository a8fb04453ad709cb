// A few blocks to a multiprocessor take slabs of k in turn. While a slab in shared memory is
// multiplied, the next is on its way into registers. The warps share out C's quarters and the
// slab's depth, and keep their sums throughout. A second kernel adds the blocks' sums in a fixed
// order. If B is A's transpose, a slab is loaded once and is twice as deep.
#include <bit>
#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/tile.cuh>

#include "product_plan.hpp"
#include "skinny.hpp"
#include "task.cuh"

namespace plinalg::kernels::products {
namespace {

constexpr int threads = 256;
constexpr int warps = threads / gpu::warp_size;
/// Up to this width real sums take so few registers that twice as many blocks fit.
constexpr int narrow_side = 8;
constexpr int blocks_per_multiprocessor(bool narrow) { return narrow ? 4 : 2; }
/// Keeps the fragments' loads free of bank conflicts.
constexpr int padding = 4;

template <class T>
struct Geometry {
  static constexpr int most_side = most_short_side(gpu::is_cx<T> ? DType::c128 : DType::f64);
  static constexpr int panel_elements = 32 * most_side;
  static constexpr int per_thread = panel_elements / threads;
};

/// A panel has 2^`width_bits` lines, and is as deep as that leaves room for.
struct Cut {
  int width_bits;
  int depth_bits;
  bool mirrored;

  [[nodiscard]] __host__ __device__ int ld() const { return (1 << depth_bits) + padding; }
  [[nodiscard]] __host__ __device__ int slab_depth() const {
    return (mirrored ? 2 : 1) << depth_bits;
  }
};

/// How threads load a factor's panels. A thread's elements are evenly spaced, across the lines or
/// along k, and neighbouring threads follow the contiguous direction.
template <class T>
struct Walk {
  Walk(const backend::Operand& factor, Cut cut)
      : lines(factor.as<const T>()),
        conjugated(factor.conjugated),
        along_k(factor.col_stride <= factor.row_stride) {
    constexpr int thread_bits = std::countr_zero(unsigned{threads});
    const bool steps_across = along_k && cut.depth_bits <= thread_bits;
    line_step = steps_across ? threads >> cut.depth_bits : 0;
    k_step = steps_across ? 0 : threads >> cut.width_bits;
    run_bits = !along_k       ? cut.width_bits
               : steps_across ? cut.depth_bits
                              : thread_bits - cut.width_bits;
    global_step = line_step * lines.row_stride + k_step * lines.col_stride;
    shared_step = line_step * cut.ld() + k_step;
  }

  /// The line and the k of this thread's first element.
  [[nodiscard]] __device__ int2 start() const {
    const int near = static_cast<int>(threadIdx.x) & ((1 << run_bits) - 1);
    const int far = static_cast<int>(threadIdx.x) >> run_bits;
    return along_k ? int2{far, near} : int2{near, far};
  }

  Item<const T> lines;
  bool conjugated;
  bool along_k;
  int run_bits, line_step, k_step, shared_step;
  Index global_step;
};

/// A thread's share of a panel, between global and shared memory.
template <class T>
class Prefetch {
 public:
  __device__ void load(const Walk<T>& walk, Index first) {
    const auto [line, k] = walk.start();
    const int lines_left = static_cast<int>(walk.lines.rows) - line;
    const auto depth_left = static_cast<int>(min(walk.lines.cols - first - k, Index{INT_MAX}));
    const T* next = &walk.lines(line, first + k);
#pragma unroll
    for (int i = 0; i < Geometry<T>::per_thread; ++i, next += walk.global_step) {
      held_[i] = i * walk.line_step < lines_left && i * walk.k_step < depth_left ? *next : T(0);
    }
  }

  __device__ void store(const Walk<T>& walk, Cut cut, Doubled<T>* panel) const {
    const auto [line, k] = walk.start();
    Doubled<T>* next = panel + line * cut.ld() + k;
#pragma unroll
    for (int i = 0; i < Geometry<T>::per_thread; ++i, next += walk.shared_step) {
      *next = convert<Doubled<T>>(held_[i]);
    }
  }

 private:
  T held_[Geometry<T>::per_thread];
};

/// A warp's quarter of C, over its turns of the depth.
template <class T, int Rows, int Cols>
class Quarter {
 public:
  __device__ Quarter(int rows, int cols) {
    const int down = gpu::ceil_div(rows, Rows);
    turns = warps / (down * gpu::ceil_div(cols, Cols));
    turn = warp_in_block() % turns;
    top_ = warp_in_block() / turns % down * Rows;
    left_ = warp_in_block() / turns / down * Cols;
    rows_ = rows - top_;
    cols_ = cols - left_;
  }

  __device__ void add(const Doubled<T>* a, const Doubled<T>* b, Cut cut, bool conjugate_a,
                      bool conjugate_b) {
    // Lines past the panel wrap round, and feed sums that are never used.
    const int wrap = (1 << cut.width_bits) - 1;
    const int g = lane_in_warp() / 4;
    constexpr int steps_at_once = Cols == narrow_side ? 4 : 1;
#pragma unroll steps_at_once
    for (int k = 4 * turn + lane_in_warp() % 4; k < 1 << cut.depth_bits; k += 4 * turns) {
      const auto read = [&](const Doubled<T>* panel, int line, bool conjugated) {
        return gpu::conjugate(panel[((line + g) & wrap) * cut.ld() + k], conjugated);
      };
      Doubled<T> right[Cols / 8];
#pragma unroll
      for (int j = 0; j < Cols / 8; ++j) {
        if (8 * j < cols_) right[j] = read(b, left_ + 8 * j, conjugate_b);
      }
#pragma unroll
      for (int i = 0; i < Rows / 16; ++i) {
        if (16 * i >= rows_) break;
        const Doubled<T> upper = read(a, top_ + 16 * i, conjugate_a);
        const Doubled<T> lower = read(a, top_ + 16 * i + 8, conjugate_a);
#pragma unroll
        for (int j = 0; j < Cols / 8; ++j) {
          if (8 * j < cols_) multiply_tile(sums_[i][j], upper, lower, right[j]);
        }
      }
    }
  }

  /// Into a packed C with so many rows. The first turn sets it.
  __device__ void pool(Doubled<T>* c, int rows) const {
#pragma unroll
    for (int i = 0; i < Rows / 16; ++i) {
#pragma unroll
      for (int j = 0; j < Cols / 8; ++j) {
#pragma unroll
        for (int e = 0; e < 4; ++e) {
          const int row = 16 * i + lane_in_warp() / 4 + 8 * (e / 2);
          const int col = 8 * j + lane_in_warp() % 4 * 2 + e % 2;
          if (row >= rows_ || col >= cols_) continue;
          Doubled<T>& pooled = c[top_ + row + (left_ + col) * rows];
          pooled = turn == 0 ? sums_[i][j][e] : pooled + sums_[i][j][e];
        }
      }
    }
  }

  int turn;
  int turns;

 private:
  int top_, left_;
  /// What is left of C from the quarter's corner on.
  int rows_, cols_;
  Doubled<T> sums_[Rows / 16][Cols / 8][4] = {};
};

template <class T, bool Narrow>
__global__ void __launch_bounds__(threads, blocks_per_multiprocessor(Narrow))
    sum_slabs(const __grid_constant__ Walk<T> a, const __grid_constant__ Walk<T> b, Cut cut,
              Doubled<T>* partials, const int* skip) {
  constexpr int panel_size = Geometry<T>::panel_elements + padding * Geometry<T>::most_side;
  __shared__ Doubled<T> shared[2 * panel_size];
  if (skip != nullptr && *skip != 0) return;
  Doubled<T>* first = shared;
  Doubled<T>* second = shared + panel_size;
  const auto rows = static_cast<int>(a.lines.rows);
  const auto cols = static_cast<int>(b.lines.rows);
  constexpr int side = Geometry<T>::most_side / 2;
  Quarter<T, Narrow ? 16 : side, Narrow ? narrow_side : side> quarter(rows, cols);
  Prefetch<T> next_first;
  Prefetch<T> next_second;
  const auto prefetch = [&](Index depth) {
    next_first.load(a, depth);
    next_second.load(b, cut.mirrored ? depth + (1 << cut.depth_bits) : depth);
  };
  const Index stride = Index{gridDim.x} * cut.slab_depth();
  Index depth = Index{blockIdx.x} * cut.slab_depth();
  prefetch(depth);
  for (; depth < a.lines.cols; depth += stride) {
    next_first.store(a, cut, first);
    next_second.store(b, cut, second);
    __syncthreads();
    prefetch(depth + stride);
    for (int half = 0; half < (cut.mirrored ? 2 : 1); ++half) {
      quarter.add(half == 0 ? first : second, cut.mirrored && half == 0 ? first : second, cut,
                  a.conjugated, b.conjugated);
    }
    __syncthreads();
  }
  for (int turn = 0; turn < quarter.turns; ++turn) {
    if (turn == quarter.turn) quarter.pool(shared, rows);
    __syncthreads();
  }
  for (int e = static_cast<int>(threadIdx.x); e < rows * cols; e += threads) {
    partials[Index{blockIdx.x} * rows * cols + e] = shared[e];
  }
}

constexpr int pooling_warps = 32;

/// A lane takes an element, and the warps take turns at the blocks' sums.
template <class T>
__global__ void __launch_bounds__(pooling_warps* gpu::warp_size)
    sum_blocks(const __grid_constant__ Task<T> task, int blocks, const int* skip) {
  __shared__ Doubled<T> pooled[pooling_warps][gpu::warp_size];
  if (skip != nullptr && *skip != 0) return;
  const Target<T> c = task.rows_of_c(0, static_cast<int>(task.layouts.c.rows));
  const int element = static_cast<int>(blockIdx.x) * gpu::warp_size + lane_in_warp();
  const int row = element % c.rows;
  const int col = element / c.rows;
  const int warp = warp_in_block();
  const bool reads = c.holds(row, col) && !(c.alpha == Sum<T>(0));
  Doubled<T> sum(0);
#pragma unroll 4
  for (int block = warp; block < blocks && reads; block += pooling_warps) {
    sum += static_cast<const Doubled<T>*>(task.partials)[block * c.rows * c.cols + element];
  }
  pooled[warp][lane_in_warp()] = sum;
  __syncthreads();
  if (warp != 0 || !c.holds(row, col)) return;
  for (int other = 1; other < pooling_warps; ++other) sum += pooled[other][lane_in_warp()];
  c.finish(row, col, convert<Sum<T>>(sum));
}

}  // namespace

void multiply_deep(const Product& product, const gpu::Queue& queue, const int* skip) {
  const backend::Operand& a = product.a;
  const backend::Operand b = product.b.t();
  int blocks = 0;
  void* partials = nullptr;
  gpu::with_device_element(a.type, [&]<class T>(Type<T>) {
    const int width_bits = std::bit_width(static_cast<unsigned>(std::max(a.rows, b.rows) - 1));
    const Cut cut{width_bits, std::countr_zero(unsigned{Geometry<T>::panel_elements}) - width_bits,
                  a.data == b.data && a.rows == b.rows && a.row_stride == b.row_stride &&
                      a.col_stride == b.col_stride};
    const bool narrow = !gpu::is_cx<T> && 1 << width_bits <= narrow_side;
    blocks = std::min<Index>(
        gpu::ceil_div(a.cols, cut.slab_depth()),
        Index{blocks_per_multiprocessor(narrow)} * queue.device.properties().multiprocessors);
    auto* sums = queue.workspace<Doubled<T>>(blocks * product.c.elements(), 0);
    launch(narrow ? sum_slabs<T, !gpu::is_cx<T>> : sum_slabs<T, false>, blocks, threads, 0,
           queue.stream, Walk<T>(a, cut), Walk<T>(b, cut), cut, sums, skip);
    partials = sums;
  });
  add_partials(product, partials, blocks, queue, skip);
}

void add_partials(const Product& product, void* partials, int count, const gpu::Queue& queue,
                  const int* skip) {
  gpu::with_device_element(product.c.type, [&]<class T>(Type<T>) {
    launch(sum_blocks<T>, gpu::ceil_div(product.c.elements(), gpu::warp_size),
           pooling_warps * gpu::warp_size, 0, queue.stream,
           Task<T>(product, {}, nullptr, nullptr, partials), count, skip);
  });
}

Index deep_roundings(Index depth, const gpu::Properties& gpu) {
  constexpr Index deepest_share = 2 * Geometry<double>::panel_elements / warps;
  // Two warps at least share a block's depth.
  const Index blocks = Index{blocks_per_multiprocessor(false)} * gpu.multiprocessors;
  return depth / (2 * blocks) + deepest_share + warps + 2 * blocks / pooling_warps + pooling_warps;
}

}  // namespace plinalg::kernels::products
