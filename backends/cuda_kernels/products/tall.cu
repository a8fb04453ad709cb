// B lies in shared memory, in the order of its fragments. A warp loads whole rows of A straight
// into fragments, so many that memory stays busy, and writes those rows of C before it takes the
// next.
#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/tile.cuh>

#include "product_plan.hpp"
#include "skinny.hpp"
#include "task.cuh"

namespace plinalg::kernels::products {
namespace {

constexpr int threads = 256;
constexpr int warps = threads / gpu::warp_size;

/// For a k of at most `Depth`.
template <class T, int Depth>
struct Strip {
  static constexpr int steps = Depth / 4;
  /// Of 16 rows each.
  static constexpr int tiles = std::max(1, (gpu::is_cx<T> ? 16 : 32) / Depth);
  static constexpr int rows = 16 * tiles;
};

template <class T, int Depth>
__global__ void __launch_bounds__(threads, 2)
    multiply_strips(const __grid_constant__ Task<T> task, Item<const T> a, Item<const T> b) {
  using Shape = Strip<T, Depth>;
  constexpr int most_cols = most_short_side(gpu::is_cx<T> ? DType::c128 : DType::f64);
  __shared__ Sum<T> fragments[most_cols / 8][Shape::steps][gpu::warp_size];
  const int lane = lane_in_warp();
  const int g = lane / 4;
  const int t = lane % 4;
  const auto cols = static_cast<int>(b.cols);
  Target<T> c = task.rows_of_c(0, 0);
  const int depth = c.alpha == Sum<T>(0) ? 0 : static_cast<int>(a.cols);
  for (int i = warp_in_block(); i < gpu::ceil_div(cols, 8) * Shape::steps; i += warps) {
    const int k = i % Shape::steps * 4 + t;
    const int col = i / Shape::steps * 8 + g;
    fragments[i / Shape::steps][i % Shape::steps][lane] =
        k < depth && col < cols ? factor_of(b(k, col), task.conjugate_b) : Sum<T>(0);
  }
  __syncthreads();

  T* const origin = c.data;
  for (Index top = (Index{blockIdx.x} * warps + warp_in_block()) * Shape::rows; top < a.rows;
       top += Index{gridDim.x} * warps * Shape::rows) {
    c.data = origin + top * c.row_stride;
    c.rows = static_cast<int>(min(Index{Shape::rows}, a.rows - top));
    const T* start = &a(top + g, t);
    Sum<T> left[Shape::steps][2 * Shape::tiles];
#pragma unroll
    for (int step = 0; step < Shape::steps; ++step) {
#pragma unroll
      for (int i = 0; i < 2 * Shape::tiles; ++i) {
        const bool inside = 8 * i + g < c.rows && 4 * step + t < depth;
        left[step][i] =
            factor_of(inside ? start[8 * i * a.row_stride + 4 * step * a.col_stride] : T(0),
                      task.conjugate_a);
      }
    }
    for (int first = 0; first < cols; first += 8) {
      Sum<T> sums[Shape::tiles][4] = {};
#pragma unroll
      for (int step = 0; step < Shape::steps; ++step) {
        if (4 * step >= depth) break;
        const Sum<T> right = fragments[first / 8][step][lane];
#pragma unroll
        for (int i = 0; i < Shape::tiles; ++i) {
          multiply_tile(sums[i], left[step][2 * i], left[step][2 * i + 1], right);
        }
      }
      // All of the old values are asked for before the first is overwritten.
      const auto for_each_sum = [&](auto use) {
#pragma unroll
        for (int e = 0; e < 4 * Shape::tiles; ++e) {
          const int row = 8 * (e / 2) + g;
          const int col = first + 2 * t + e % 2;
          if (row < c.rows && col < cols) use(sums[e / 4][e % 4], c(row, col));
        }
      };
      if (c.scales()) for_each_sum([&](Sum<T>& sum, T&) { sum = c.scaled(sum); });
      if (c.reads_old()) for_each_sum([&](Sum<T>& sum, T& old) { sum += c.kept(old); });
      for_each_sum([&](Sum<T>& sum, T& element) { element = convert<T>(sum); });
    }
  }
}

template <class T, int Depth>
void launch_strips(const Product& product, const gpu::Queue& queue) {
  if constexpr (Depth < most_short_side(gpu::is_cx<T> ? DType::c128 : DType::f64)) {
    if (product.a.cols > Depth) return launch_strips<T, 2 * Depth>(product, queue);
  }
  // Enough blocks for the last to end together, and few enough to repay loading B.
  constexpr Index blocks_per_multiprocessor = 16;
  const Index blocks =
      std::min(gpu::ceil_div(product.a.rows, warps * Strip<T, Depth>::rows),
               blocks_per_multiprocessor * queue.device.properties().multiprocessors);
  launch(multiply_strips<T, Depth>, blocks, threads, 0, queue.stream,
         Task<T>(product, {}, nullptr, nullptr, nullptr), product.a.as<const T>(),
         product.b.as<const T>());
}

}  // namespace

void multiply_tall(const Product& product, const gpu::Queue& queue) {
  gpu::with_device_element(product.c.type,
                           [&]<class T>(Type<T>) { launch_strips<T, 8>(product, queue); });
}

}  // namespace plinalg::kernels::products
