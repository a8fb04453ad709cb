// Small and thin products, matrix times vector among them. A warp takes one tile and loads its
// fragments straight from global memory: there is too little reuse to repay shared memory, and
// without barriers enough warps are resident to hide the latency.
#pragma once

#include "memory_access.cuh"
#include "warp_sums.cuh"

namespace plinalg::kernels::products {

inline constexpr int direct_warps = 4;

/// A lane's elements of a panel: every eighth row from lane / 4, every fourth k from lane % 4.
template <class T, int rows, int depth>
class PanelReader {
 public:
  __device__ explicit PanelReader(const Panel<T>& panel)
      : next_(panel.data + lane_in_warp() / 4 * panel.row_stride +
              lane_in_warp() % 4 * panel.k_stride),
        row_step_(8 * panel.row_stride),
        k_step_(4 * panel.k_stride),
        rows_left_(panel.rows - lane_in_warp() / 4) {}

  /// Reads the next step, with zeros outside the panel.
  __device__ __forceinline__ void read(int depth_left) {
#pragma unroll
    for (int k = 0; k < depth / 4; ++k, next_ += k_step_) {
      const bool within = 4 * k + lane_in_warp() % 4 < depth_left;
#pragma unroll
      for (int i = 0; i < rows / 8; ++i) {
        elements[k][i] = load_if(within && 8 * i < rows_left_, next_ + i * row_step_);
      }
    }
  }

  T elements[depth / 4][rows / 8];

 private:
  const T* next_;
  Index row_step_;
  Index k_step_;
  int rows_left_;
};

template <class T, TileShape shape>
__device__ __forceinline__ void store_fragments(WarpSums<T, shape>& tile, const Target<T>& target) {
  if (target.partial != nullptr) {
    tile.for_each(
        [&](int row, int col, Sum<T> sum) { target.partial[row + col * shape.rows] = sum; });
    return;
  }
  const int first_row = tile.row(0, 0);
  const int first_col = tile.col(0, 0);
  T* const first = &target(first_row, first_col);
  const auto at = [&](int row, int col) {
    return first + (col - first_col) * target.col_stride + (row - first_row) * target.row_stride;
  };
  tile.for_each([&](int, int, Sum<T>& sum) { sum = target.scaled(sum); });
  // All the loads come first: behind a store that might alias it, each would wait on its own.
  if (target.reads_old()) {
    tile.for_each([&](int row, int col, Sum<T>& sum) {
      sum += target.kept(load_if(target.holds(row, col), at(row, col)));
    });
  }
  tile.for_each([&](int row, int col, Sum<T> sum) {
    store_if(target.holds(row, col), at(row, col), target.rounded(sum, row == col));
  });
}

template <class T, TileShape shape>
__device__ __forceinline__ void multiply_directly(const Task<T>& task) {
  const unsigned index = blockIdx.x * direct_warps + warp_in_block();
  if (index >= task.schedule.jobs) return;
  const Piece piece = task.job(index, shape);
  PanelReader<T, shape.rows, shape.depth> a(task.left(piece));
  PanelReader<T, shape.cols, shape.depth> b(task.right(piece));
  WarpSums<T, shape> tile(0);
  for (int depth_left = task.depth(piece); depth_left > 0; depth_left -= shape.depth) {
    a.read(depth_left);
    b.read(depth_left);
#pragma unroll
    for (int k = 0; k < shape.depth / 4; ++k) {
#pragma unroll
      for (int i = 0; i < tile.down; ++i) {
        const Sum<T> top = factor_of(a.elements[k][2 * i], task.conjugate_a);
        const Sum<T> bottom = factor_of(a.elements[k][2 * i + 1], task.conjugate_a);
#pragma unroll
        for (int j = 0; j < tile.across; ++j) {
          multiply_tile(tile.sums[i][j], top, bottom,
                        factor_of(b.elements[k][j], task.conjugate_b));
        }
      }
    }
  }
  store_fragments(tile, task.target(piece, shape));
}

}  // namespace plinalg::kernels::products
