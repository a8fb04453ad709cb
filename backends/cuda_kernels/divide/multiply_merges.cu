// The vectors of the band are the product of its merges' matrices, from the deepest up. Short parts
// get a thread per element, and longer ones a warp per tile. The last product goes to the caller's
// matrix, with its columns in order.
#include "../warp_product.cuh"
#include "slots.cuh"

namespace plinalg::kernels::divide {
namespace {

constexpr int tile_side = 32;
constexpr int most_warps = 8;

/// The vectors of the parts at `depth` are those of their halves times the merges' matrices.
class Level {
 public:
  __device__ Level(const Slot& slot, int set, int depth)
      : slot_(slot),
        set_(set),
        tree_(slot.tree()),
        depth_(depth),
        n_(slot.header().cols),
        width_(tree_.width(depth)),
        half_width_(tree_.width(depth + 1)),
        halves_(depth + 1 < tree_.depths() ? slot.vectors(set, tree_, depth + 1) : nullptr),
        merges_(slot.merges(set, tree_, depth)),
        vectors_(depth > 0 ? slot.vectors(set, tree_, depth) : nullptr) {}

  /// For block `block` of `blocks`.
  __device__ __forceinline__ void multiply(int block, int blocks) const {
    constexpr int short_width = 12;
    if (width_ <= short_width) {
      if (block == 0)
        for_each_of_block(0, tree_.size * width_,
                          [&](int at) { multiply_element(at / width_, at % width_); });
      return;
    }
    const int down = gpu::ceil_div(half_width_, tile_side);
    const int across = gpu::ceil_div(width_, tile_side);
#pragma unroll 1
    for (int tile = block * solvers::warp_count() + solvers::warp_index();
         tile < (2 << depth_) * down * across; tile += blocks * solvers::warp_count()) {
      multiply_tile(tile / (down * across), tile % down * tile_side,
                    tile / down % across * tile_side);
    }
  }

 private:
  __device__ int length(int half) const {
    return tree_.start(depth_, half / 2 + 1) - tree_.start(depth_, half / 2);
  }

  __device__ void store(int row, int col, double value) const {
    if (depth_ > 0) {
      vectors_[row * width_ + col] = value;
    } else if (row < n_ && col < n_) {
      const Header& header = slot_.header();
      header.vectors[set_].store(row, slot_.places()[col],
                                 header.status == backend::status::ok ? value : NAN);
    }
  }

  __device__ void multiply_element(int row, int col) const {
    const int half = tree_.part_of(depth_ + 1, row);
    if (col >= length(half)) return;
    if (halves_ == nullptr) return store(row, col, merges_[row * width_ + col]);
    const int first = tree_.start(depth_ + 1, half);
    double sum = 0;
    for (int k = first; k < tree_.start(depth_ + 1, half + 1); ++k) {
      sum = fma(halves_[row * half_width_ + k - first], merges_[k * width_ + col], sum);
    }
    store(row, col, sum);
  }

  __device__ __forceinline__ void multiply_tile(int half, int top, int left) const {
    const int first = tree_.start(depth_ + 1, half);
    const int rows = tree_.start(depth_ + 1, half + 1) - first;
    if (top >= rows || left >= length(half)) return;
    const double* x = halves_ + (first + top) * half_width_;
    const double* y = merges_ + first * width_ + left;
    WarpProduct<double, tile_side, tile_side> product(rows - top, length(half) - left);
    product.add(
        0, rows, [&](int row, int k) { return x[row * half_width_ + k]; },
        [&](int col, int k) { return y[k * width_ + col]; });
    product.for_each(
        [&](double sum, int row, int col) { store(first + top + row, left + col, sum); });
  }

  const Slot& slot_;
  int set_;
  Tree tree_;
  int depth_;
  int n_;
  int width_;
  int half_width_;
  const double* halves_;
  const double* merges_;
  double* vectors_;
};

/// From depth `deepest` up to `last`. Several `blocks` may share a single depth.
__global__ void __launch_bounds__(most_warps* warp_size, 2)
    multiply_levels(const __grid_constant__ Slots slots, int deepest, int last, int blocks) {
  const int sets = slots.problem.sets;
  const Slot slot = slots[blockIdx.x / blocks / sets];
  if (slot.header().cols == 0) return;
    // The deepest merges are their parts' vectors already.
#pragma unroll 1
  for (int depth = min(deepest, max(slot.tree().depths() - 2, 0)); depth >= last; --depth) {
    Level(slot, static_cast<int>(blockIdx.x / blocks % sets), depth)
        .multiply(static_cast<int>(blockIdx.x % blocks), blocks);
    __syncthreads();
  }
}

}  // namespace

void multiply_merges(const Slots& slots, const gpu::Queue& queue) {
  const Tree tree = slots.problem.tree();
  const Index products = slots.count * slots.problem.sets;
  const auto tiles_at = [&](int depth) {
    return (2 << depth) * gpu::ceil_div(tree.width(depth + 1), tile_side) *
           gpu::ceil_div(tree.width(depth), tile_side);
  };
  const int warps = std::clamp(tiles_at(0), 1, most_warps);
  const auto start = [&](int deepest, int last, int blocks) {
    launch(multiply_levels, products * blocks, warps * warp_size, 0, queue.stream, slots, deepest,
           last, blocks);
  };
  // A depth gets a launch of its own if each warp of a single block would take many tiles.
  int shared = 0;
  while (shared < tree.depths() && tiles_at(shared) > 4 * warps &&
         tree.width(shared) > 2 * tile_side)
    ++shared;
  start(tree.depths(), shared, 1);
  while (shared-- > 0) start(shared, shared, gpu::ceil_div(tiles_at(shared), warps));
}

}  // namespace plinalg::kernels::divide
