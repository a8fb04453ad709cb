// A block takes some rows of A over a slice of k. Neighbouring threads follow A's contiguous
// direction, and the threads of a row pool their sums in a fixed order. k is sliced only where the
// rows alone would leave multiprocessors idle.
#include <bit>
#include <cuda_kernels/launch.cuh>

#include "skinny.hpp"
#include "task.cuh"

namespace plinalg::kernels::products {
namespace {

constexpr int threads = 256;

struct Sharing {
  /// The threads of one row.
  int turns;
  bool along_k;
  Index slice_depth;
  unsigned slices;
};

template <class T>
__global__ void __launch_bounds__(threads)
    sum_rows(const __grid_constant__ Task<T> task, Item<const T> a, Item<const T> x,
             Sharing sharing) {
  __shared__ Sum<T> pooled[threads];
  const int thread = static_cast<int>(threadIdx.x);
  const int rows = threads / sharing.turns;
  const int row = sharing.along_k ? thread / sharing.turns : thread % rows;
  const int turn = sharing.along_k ? thread % sharing.turns : thread / rows;
  const Index top = Index{blockIdx.x / sharing.slices} * rows;
  const Index slice = blockIdx.x % sharing.slices;
  const Target<T> y = task.rows_of_c(top, static_cast<int>(min(Index{rows}, a.rows - top)));

  Sum<T> sum(0);
  if (row < y.rows && !(y.alpha == Sum<T>(0))) {
    const Index first = slice * sharing.slice_depth + turn;
    const Index depth = min(a.cols, (slice + 1) * sharing.slice_depth) - first;
    const T* left = &a(top + row, first);
    const T* right = &x(first, 0);
    constexpr int in_flight = sizeof(T) == sizeof(float) ? 16 : 8;
    for (Index k = 0; k < depth; k += Index{in_flight} * sharing.turns) {
      T factors[in_flight][2];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const bool inside = k + Index{i} * sharing.turns < depth;
        factors[i][0] = inside ? *left : T(0);
        factors[i][1] = inside ? *right : T(0);
        left += sharing.turns * a.col_stride;
        right += sharing.turns * x.row_stride;
      }
#pragma unroll
      for (const auto& pair : factors) {
        sum += factor_of(pair[0], task.conjugate_a) * factor_of(pair[1], task.conjugate_b);
      }
    }
  }
  const int spacing = sharing.along_k ? 1 : rows;
  for (int half = sharing.turns / 2; half > 0; half /= 2) {
    if (half <= turn && turn < 2 * half) pooled[thread] = sum;
    __syncthreads();
    if (turn < half) sum += pooled[thread + half * spacing];
  }
  if (turn != 0 || row >= y.rows) return;
  if (sharing.slices == 1) return y.finish(row, 0, sum);
  static_cast<Doubled<T>*>(task.partials)[slice * a.rows + top + row] = convert<Doubled<T>>(sum);
}

Sharing sharing_for(const backend::Operand& a, int multiprocessors) {
  constexpr Index least_per_thread = 8;
  const bool along_k = a.col_stride <= a.row_stride || a.rows == 1;
  // Across rows, a warp must read whole lines of memory.
  const Index least_rows =
      along_k ? 1 : std::min<Index>(gpu::warp_size, std::bit_ceil<std::uint64_t>(a.rows));
  const auto turns = static_cast<int>(std::clamp<Index>(
      std::bit_floor<std::uint64_t>(a.cols / least_per_thread), 1, threads / least_rows));
  const Index row_blocks = gpu::ceil_div(a.rows, threads / turns);
  // A second launch costs as much as a few more turns of the loop.
  const Index loops = a.cols / (turns * least_per_thread);
  const Index slices =
      loops <= 4 ? 1 : std::clamp<Index>(8 * Index{multiprocessors} / row_blocks, 1, loops / 2);
  return {turns, along_k, gpu::ceil_div(a.cols, slices * turns) * turns,
          static_cast<unsigned>(slices)};
}

}  // namespace

void multiply_vector(const Product& product, const gpu::Queue& queue) {
  const backend::Operand& a = product.a;
  const Sharing sharing = sharing_for(a, queue.device.properties().multiprocessors);
  gpu::with_device_element(a.type, [&]<class T>(Type<T>) {
    void* partials =
        sharing.slices > 1 ? queue.workspace<Doubled<T>>(sharing.slices * a.rows, 0) : nullptr;
    launch(sum_rows<T>, gpu::ceil_div(a.rows, threads / sharing.turns) * sharing.slices, threads, 0,
           queue.stream, Task<T>(product, {}, nullptr, nullptr, partials), a.as<const T>(),
           product.b.as<const T>(), sharing);
    if (partials != nullptr)
      add_partials(product, partials, static_cast<int>(sharing.slices), queue);
  });
}

}  // namespace plinalg::kernels::products
