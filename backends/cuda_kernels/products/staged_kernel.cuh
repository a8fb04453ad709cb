// Products with enough reuse for shared memory. A block takes one tile, and walks along k through
// a ring of stages: copies for later steps are in flight while the warps multiply the present one,
// with one barrier per step. Fragments that lie outside the matrix are skipped, so an edge tile
// costs what it holds. Transposition and alignment are settled per tile, at run time.
#pragma once

#include "panel_copier.cuh"
#include "warp_sums.cuh"

namespace plinalg::kernels::products {

template <class T>
constexpr std::size_t shared_bytes(const TileShape& shape) {
  return sizeof(T) * shape.stages *
         (step_elements<T>(shape.rows, shape.depth) + step_elements<T>(shape.cols, shape.depth));
}

template <class T, TileShape shape>
class StagedTile {
  using CopierA = PanelCopier<T, shape.rows, shape.depth, shape.warps()>;
  using CopierB = PanelCopier<T, shape.cols, shape.depth, shape.warps()>;
  using Sums = WarpSums<T, shape>;
  static constexpr int stage_elements = CopierA::Layout::elements + CopierB::Layout::elements;

 public:
  __device__ StagedTile(const Task<T>& task, const Factors<T>& factors, int warp)
      : tile(warp),
        a_(factors.a, warp),
        b_(factors.b, warp),
        rows_left_(factors.a.rows - tile.first_row),
        cols_left_(factors.b.rows - tile.first_col),
        conjugate_a_(task.a.conjugated),
        conjugate_b_(task.b.conjugated),
        copies_late_(shape.resident == 1 && shape.stages > 2 && warp >= 4) {}

  /// A block that has its multiprocessor to itself has two warps on each tensor core. One copies
  /// before it multiplies and the other after, so the core is busy while either copies.
  __device__ __forceinline__ void accumulate(T* shared, int depth) {
    constexpr int lead = (shape.stages - 1) * shape.depth;
    int filling = 0;
    for (int to_copy = depth; to_copy > -lead; to_copy -= shape.depth) {
      const bool primed = to_copy + lead <= depth;
      const int oldest = filling + 1 == shape.stages ? 0 : filling + 1;
      if (primed) {
        await_copies<shape.stages - 2>();
        __syncthreads();
      }
      if (!copies_late_) copy(shared + filling * stage_elements, to_copy);
      if (primed) multiply(shared + oldest * stage_elements, to_copy + lead);
      if (copies_late_) copy(shared + filling * stage_elements, to_copy);
      filling = oldest;
    }
  }

  Sums tile;

 private:
  __device__ __forceinline__ void copy(T* stage, int depth_left) {
    if (depth_left > 0) {
      a_.copy(stage, depth_left);
      b_.copy(stage + CopierA::Layout::elements, depth_left);
    }
    commit_copies();
  }

  __device__ __forceinline__ void multiply(const T* stage, int depth_left) {
    const T* a = stage;
    const T* b = stage + CopierA::Layout::elements;
    if constexpr (!on_tensor_cores) {
#pragma unroll 2
      for (int k = 0; k < shape.depth; ++k) multiply_elements(a, b, k);
    } else if (depth_left >= shape.depth && has_row(Sums::down - 1) && has_col(Sums::across - 1)) {
#pragma unroll
      for (int k = 0; k < shape.depth; k += 8) multiply_fragments<true>(a, b, k);
    } else if (has_row(0) && has_col(0)) {
#pragma unroll 1
      for (int k = 0; k < min(depth_left, shape.depth); k += 8) multiply_fragments<false>(a, b, k);
    }
  }

  [[nodiscard]] __device__ bool has_row(int i) const { return i * Sums::row_step < rows_left_; }
  [[nodiscard]] __device__ bool has_col(int j) const { return j * Sums::col_step < cols_left_; }

  /// Eight steps of one along k. `whole` promises that every fragment is needed.
  template <bool whole>
  __device__ __forceinline__ void multiply_fragments(const T* a, const T* b, int k) {
    const int g = lane_in_warp() / 4;
    const int t = lane_in_warp() % 4;
    a += a_.layout.offset(tile.first_row + g, t) + a_.layout.offset(0, k);
    b += b_.layout.offset(tile.first_col + g, t) + b_.layout.offset(0, k);
    Sum<T> right[Sums::across][2];
#pragma unroll
    for (int j = 0; j < Sums::across; ++j) {
#pragma unroll
      for (int e = 0; e < 2; ++e) {
        right[j][e] = factor_of(b[b_.layout.offset(j * Sums::col_step, 4 * e)], conjugate_b_);
      }
    }
#pragma unroll
    for (int i = 0; i < Sums::down; ++i) {
      if (!whole && !has_row(i)) break;
      Sum<T> left[4];
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        const int offset = a_.layout.offset(i * Sums::row_step + e % 2 * 8, e / 2 * 4);
        left[e] = factor_of(a[offset], conjugate_a_);
      }
#pragma unroll
      for (int j = 0; j < Sums::across; ++j) {
        if (!whole && !has_col(j)) break;
        multiply_deep_tile(tile.sums[i][j], left, right[j]);
      }
    }
  }

  /// Without tensor cores, a lane reads what its own sums need rather than exchange fragments.
  __device__ __forceinline__ void multiply_elements(const T* a, const T* b, int k) {
#pragma unroll
    for (int i = 0; i < Sums::down; ++i) {
#pragma unroll
      for (int j = 0; j < Sums::across; ++j) {
#pragma unroll
        for (int e = 0; e < 4; ++e) {
          tile.sums[i][j][e] += factor_of(a[a_.layout.offset(tile.row(i, e), k)], conjugate_a_) *
                                factor_of(b[b_.layout.offset(tile.col(j, e), k)], conjugate_b_);
        }
      }
    }
  }

  CopierA a_;
  CopierB b_;
  int rows_left_;
  int cols_left_;
  bool conjugate_a_;
  bool conjugate_b_;
  bool copies_late_;
};

template <class T, TileShape shape>
__device__ __forceinline__ void multiply_staged(const Task<T>& task) {
  extern __shared__ uint4 stages[];
  const Job job = task.schedule.job(blockIdx.x);
  const Factors<T> factors = task.factors(job, shape.rows, shape.cols);
  StagedTile<T, shape> staged(task, factors, warp_in_block());
  staged.accumulate(reinterpret_cast<T*>(stages), factors.depth);
  staged.tile.store(task, job);
}

}  // namespace plinalg::kernels::products
