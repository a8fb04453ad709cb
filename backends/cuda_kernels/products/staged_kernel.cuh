// Products with enough reuse for shared memory. A block takes one tile, and walks along k through
// a ring of stages with one barrier per step. A warp issues a tensor instruction only every 32
// cycles, so the copies for later steps and the loads of the next fragments go in between them.
// Fragments that lie outside the matrix are skipped, so an edge tile costs about what it holds.
#pragma once

#include "panel_copier.cuh"
#include "tile_writer.cuh"

namespace plinalg::kernels::products {

constexpr int stage_elements(const TileShape& shape) {
  return (shape.rows + shape.cols) * step_pitch;
}

/// The stages, or the finished tile that takes their place.
template <class T>
constexpr std::size_t shared_bytes(const TileShape& shape) {
  if (shape.stages == 0) return 0;
  return std::max(sizeof(T) * shape.stages * stage_elements(shape),
                  sizeof(Doubled<T>) * column_pitch(shape) * shape.cols);
}

template <class T, TileShape shape>
class StagedProduct {
  static_assert(shape.depth == step_depth);
  using CopierA = PanelCopier<T, shape.rows, shape.warps() * gpu::warp_size>;
  using CopierB = PanelCopier<T, shape.cols, shape.warps() * gpu::warp_size>;
  using Sums = WarpSums<T, shape>;

 public:
  __device__ StagedProduct(const Task<T>& task, const Piece& piece, T* stages)
      : tile(warp_in_block()),
        task_(task),
        stages_(stages),
        a_(task.left(piece)),
        b_(task.right(piece)),
        rows_left_(piece.rows - tile.first_row),
        cols_left_(piece.cols - tile.first_col) {}

  /// `whole` promises that every fragment is needed.
  __device__ __forceinline__ void accumulate(int depth, bool whole) {
    if constexpr (!on_tensor_cores) {
      accumulate_portably(depth);
    } else {
      fill_ring(depth);
      if (whole) {
        accumulate_fragments<true>(depth);
      } else {
        accumulate_fragments<false>(depth);
      }
    }
  }

  Sums tile;

 private:
  static constexpr int copies = CopierA::copies + CopierB::copies;
  static constexpr int stage_size = stage_elements(shape);
  static constexpr int b_offset = shape.rows * step_pitch;
  static constexpr bool eager = shape.stages == 2;
  static constexpr int steps_ahead = eager ? shape.stages : shape.stages - 1;
  /// A step is two halves of 8 along k, and each half takes a pass per row of fragments.
  static constexpr int passes = 2 * Sums::down;

  __device__ __forceinline__ void copy(int first, int end, T* stage, int depth_left) {
#pragma unroll
    for (int n = 0; n < copies; ++n) {
      if (n < first || n >= end) continue;
      if (n < CopierA::copies) {
        a_.copy(n, stage, depth_left);
      } else {
        b_.copy(n - CopierA::copies, stage + b_offset, depth_left);
      }
    }
  }

  __device__ __forceinline__ void copy_step(T* stage, int depth_left) {
    if (depth_left > 0) copy(0, copies, stage, depth_left);
    commit_copies();
  }

  __device__ __forceinline__ void fill_ring(int depth) {
#pragma unroll 1
    for (int step = 0; step < steps_ahead; ++step) {
      copy_step(stages_ + step * stage_size, depth - step * step_depth);
    }
    await_copies<steps_ahead - 1>();
    __syncthreads();
  }

  template <bool whole>
  [[nodiscard]] __device__ bool has_row(int i) const {
    return whole || i * Sums::row_step < rows_left_;
  }
  template <bool whole>
  [[nodiscard]] __device__ bool has_col(int j) const {
    return whole || j * Sums::col_step < cols_left_;
  }

  /// Element `e` along k of this lane's part of the 8 rows from `row`. Any order of k will do if
  /// both factors use it, and this one keeps the lanes in different banks.
  __device__ static T element(const T* panel, int row, int half, int e) {
    constexpr bool wide = sizeof(T) == 16;
    const T* own = panel + lane_in_warp() / 4 * step_pitch + lane_in_warp() % 4 * (wide ? 2 : 4);
    return own[row * step_pitch + half * (wide ? 8 : 2) + e];
  }

  __device__ __forceinline__ void load_left(T (&left)[4], const T* stage, int half, int i) const {
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      left[e] =
          element(stage + tile.first_row * step_pitch, i * Sums::row_step + e % 2 * 8, half, e / 2);
    }
  }
  __device__ __forceinline__ void load_right(T (&right)[2], const T* stage, int half, int j) const {
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      right[e] =
          element(stage + b_offset + tile.first_col * step_pitch, j * Sums::col_step, half, e);
    }
  }

  __device__ __forceinline__ void multiply(int i, int j, const T (&left)[4], const T (&right)[2]) {
    const bool flip_a = task_.conjugate_a;
    const bool flip_b = task_.conjugate_b;
    multiply_deep_tile(tile.sums[i][j],
                       {factor_of(left[0], flip_a), factor_of(left[1], flip_a),
                        factor_of(left[2], flip_a), factor_of(left[3], flip_a)},
                       {factor_of(right[0], flip_b), factor_of(right[1], flip_b)});
  }

  /// The barrier comes before a step's last pass, whose operands are in registers by then: the
  /// tensor cores have that pass to work on while the next step's first fragments are loaded.
  template <bool whole>
  __device__ __forceinline__ void accumulate_fragments(int depth) {
    T left[2][4];
    T right[Sums::across][2];
    int reading = 0;
    int filling = (shape.stages - 1) * stage_size;
    load_left(left[0], stages_, 0, 0);
#pragma unroll
    for (int j = 0; j < Sums::across; ++j) load_right(right[j], stages_, 0, j);
#pragma unroll 1
    for (int depth_left = depth; depth_left > 0; depth_left -= step_depth) {
      const int to_copy = depth_left - steps_ahead * step_depth;
#pragma unroll
      for (int pass = 0; pass < passes; ++pass) {
        const int i = pass % Sums::down;
        const int next_half = (pass + 1) / Sums::down % 2;
        if (pass == passes - 1) {
          if (!eager) commit_copies();
          await_copies<shape.stages - 2>();
          __syncthreads();
          filling = reading;
          reading = reading + stage_size == shape.stages * stage_size ? 0 : reading + stage_size;
          if (eager) copy_step(stages_ + filling, to_copy);
        } else if (!eager) {
          copy(pass * copies / (passes - 1), (pass + 1) * copies / (passes - 1), stages_ + filling,
               to_copy);
        }
        load_left(left[(pass + 1) % 2], stages_ + reading, next_half, (pass + 1) % Sums::down);
        if (has_row<whole>(i)) {
#pragma unroll
          for (int j = 0; j < Sums::across; ++j) {
            if (!has_col<whole>(j)) break;
            multiply(i, j, left[pass % 2], right[j]);
          }
        }
        if (i == Sums::down - 1) {
#pragma unroll
          for (int j = 0; j < Sums::across; ++j)
            load_right(right[j], stages_ + reading, next_half, j);
        }
      }
    }
  }

  /// Without tensor cores, a lane reads what its own sums need rather than exchange fragments.
  __device__ __forceinline__ void accumulate_portably(int depth) {
    for (int depth_left = depth; depth_left > 0; depth_left -= step_depth) {
      copy_step(stages_, depth_left);
      await_copies<0>();
      __syncthreads();
#pragma unroll 2
      for (int k = 0; k < step_depth; ++k) {
        tile.for_each([&](int row, int col, Sum<T>& sum) {
          sum += factor_of(stages_[row * step_pitch + k], task_.conjugate_a) *
                 factor_of(stages_[b_offset + col * step_pitch + k], task_.conjugate_b);
        });
      }
      __syncthreads();
    }
  }

  const Task<T>& task_;
  T* stages_;
  CopierA a_;
  CopierB b_;
  int rows_left_;
  int cols_left_;
};

template <class T, TileShape shape>
__device__ __forceinline__ void multiply_staged(const Task<T>& task) {
  // Parked here, it takes no registers from the main loop.
  __shared__ Target<T> target;
  void* const shared = dynamic_shared_memory();
  const Piece piece = task.job(blockIdx.x, shape);
  if (threadIdx.x == 0) target = task.target(piece, shape);
  StagedProduct<T, shape> product(task, piece, static_cast<T*>(shared));
  product.accumulate(task.depth(piece),
                     piece.rows > shape.rows - 16 && piece.cols > shape.cols - 8);
  __syncthreads();
  TileWriter<T, shape>(target, static_cast<Sum<T>*>(shared)).write(product.tile);
}

}  // namespace plinalg::kernels::products
