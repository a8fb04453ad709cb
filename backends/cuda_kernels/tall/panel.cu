// Cholesky QR, repeated until the columns are nearly orthogonal: a round forms the Gram matrix,
// factors it with a shift, and divides the panel by the factor. The last round needs no shift, and
// writes Householder vectors. The rounds are all queued at once, and those after the last end at
// their first instruction, so the host never waits.
//
// In the division a thread takes a row, in registers. A product with the inverse would be faster,
// but loses accuracy as the condition number grows.
#include <cooperative_groups.h>

#include <cuda_kernels/launch.cuh>

#include "../products/skinny.hpp"
#include "rounds.cuh"

namespace plinalg::kernels::tall {
namespace {

using backend::Operand;

constexpr int deciding_threads = 1024;
constexpr int dividing_threads = 128;

/// A panel's `Geqrf` as a kernel argument.
template <class T>
struct Panel {
  Rounds* state;
  Item<T> x;
  T* tau;
  std::int32_t* status;
  double shift;

  template <int threads>
  __device__ void decide(int round) const {
    extern __shared__ double memory[];
    auto& shared = *reinterpret_cast<typename Decision<T, threads>::Shared*>(memory);
    Decision<T, threads>(shared, *state, x, round).make(shift, tau, status);
  }
};

template <class T>
__global__ void __launch_bounds__(deciding_threads) decide_round(Panel<T> panel, int round) {
  if (round == 0 || panel.state->finished == 0) panel.template decide<deciding_threads>(round);
}

/// In (-1, 1), and the same in every run.
__device__ float uniform(std::uint32_t key) {
  key = (key ^ key >> 16U) * 0x7feb352dU;
  key = (key ^ key >> 15U) * 0x846ca68bU;
  return static_cast<float>(static_cast<std::int32_t>(key ^ key >> 16U)) * 0x1p-31F;
}

template <class T, int Width>
__device__ __forceinline__ void divide(const Rounds* state, Item<T> x, int round) {
  __shared__ __align__(16) double divisor[Width][Width];
  __shared__ double noise[Width];
  if (state->round != round) return;
  for (unsigned e = threadIdx.x; e < Width * Width; e += dividing_threads) {
    divisor[e / Width][e % Width] = state->divisor[e / Width * panel_width + e % Width];
  }
  if (threadIdx.x < Width) noise[threadIdx.x] = state->noise[threadIdx.x];
  const bool noisy = __syncthreads_or(threadIdx.x < Width && noise[threadIdx.x] != 0);
  const auto cols = static_cast<int>(x.cols);
  // The last round has written the top itself.
  const Index first = state->finished != 0 ? cols : 0;
  for (Index row = Index{blockIdx.x} * dividing_threads + threadIdx.x; row < x.rows;
       row += Index{gridDim.x} * dividing_threads) {
    if (row < first) continue;
    // Keeps the compiler from moving the whole divisor out of the loop.
    asm volatile("" ::: "memory");
    double values[Width];
#pragma unroll
    for (int j = 0; j < Width; ++j) values[j] = j < cols ? x.data[row + j * x.col_stride] : 0;
    if (noisy) {
      const auto key = static_cast<std::uint32_t>(row * panel_width) + 0x9e3779b9U * round;
#pragma unroll
      for (int j = 0; j < Width; ++j) values[j] += noise[j] * uniform(key + j);
    }
#pragma unroll
    for (int j = 0; j < Width; ++j) {
      if (j >= cols) break;
      values[j] *= divisor[j][j];
      x.data[row + j * x.col_stride] = static_cast<T>(values[j]);
#pragma unroll
      for (int k = j + 1; k < Width; ++k) values[k] -= values[j] * divisor[j][k];
    }
  }
}

template <class T, int Width>
__global__ void __launch_bounds__(dividing_threads)
    divide_rows(const Rounds* state, Item<T> x, int round) {
  divide<T, Width>(state, x, round);
}

constexpr int narrow_elements = narrow_width * narrow_width;

/// Leaves each warp's share of the Gram matrix's upper triangle in `shares`.
template <class T>
__device__ void share_gram(Item<T> x, double* shares) {
  double sums[narrow_width][narrow_width] = {};
  const Index thread = Index{blockIdx.x} * dividing_threads + threadIdx.x;
  for (Index row = thread; row < x.rows; row += Index{gridDim.x} * dividing_threads) {
    double values[narrow_width];
#pragma unroll
    for (int j = 0; j < narrow_width; ++j) values[j] = j < x.cols ? x(row, j) : 0;
#pragma unroll
    for (int e = 0; e < narrow_elements; ++e) {
      const int i = e / narrow_width;
      const int j = e % narrow_width;
      if (i <= j) sums[i][j] += values[i] * values[j];
    }
  }
#pragma unroll
  for (int e = 0; e < narrow_elements; ++e) {
    const int i = e / narrow_width;
    const int j = e % narrow_width;
    if (i > j || j >= x.cols) continue;
    const double sum = group_sum(sums[i][j]);
    if (thread % gpu::warp_size == 0)
      shares[e * (gridDim.x * dividing_threads / gpu::warp_size) + thread / gpu::warp_size] = sum;
  }
}

/// All rounds of a narrow panel that the cache holds, where the launches would take longer than the
/// work. A thread keeps to its rows, so the grid meets only before and after each decision.
template <class T>
__global__ void __launch_bounds__(dividing_threads) run_rounds(Panel<T> panel, double* shares) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  constexpr int warps = dividing_threads / gpu::warp_size;
  const auto cols = static_cast<int>(panel.x.cols);
  const unsigned count = gridDim.x * warps;
  for (int round = 0; round == 0 || panel.state->finished == 0; ++round) {
    share_gram(panel.x, shares);
    grid.sync();
    if (blockIdx.x == 0) {
      for (int e = static_cast<int>(threadIdx.x) / gpu::warp_size; e < cols * cols; e += warps) {
        if (e / cols > e % cols) continue;
        const double* own = shares + (e / cols * narrow_width + e % cols) * count;
        double sum = 0;
#pragma unroll 8
        for (unsigned i = threadIdx.x % gpu::warp_size; i < count; i += gpu::warp_size)
          sum += own[i];
        sum = group_sum(sum);
        if (threadIdx.x % gpu::warp_size == 0) panel.state->gram[e] = sum;
      }
      __syncthreads();
      panel.template decide<dividing_threads>(round);
    }
    grid.sync();
    divide<T, narrow_width>(panel.state, panel.x, round);
  }
}

template <class T>
void launch_together(Panel<T> panel, const gpu::Queue& queue) {
  constexpr Index rows_per_thread = 8;
  const Index blocks =
      std::min<Index>(gpu::ceil_div(panel.x.rows, rows_per_thread * dividing_threads),
                      queue.device.properties().multiprocessors);
  auto* shares =
      queue.workspace<double>(blocks * dividing_threads / gpu::warp_size * narrow_elements, 0);
  constexpr std::size_t shared_bytes = sizeof(typename Decision<T, dividing_threads>::Shared);
  const auto* kernel = reinterpret_cast<const void*>(run_rounds<T>);
  allow_shared_memory(kernel, shared_bytes);
  void* arguments[] = {&panel, static_cast<void*>(&shares)};
  gpu::check(cudaLaunchCooperativeKernel(kernel, blocks, dividing_threads, arguments, shared_bytes,
                                         queue.stream),
             "launching a kernel");
}

template <class T>
auto dividing_kernel(Index cols) {
  if (cols <= narrow_width) return divide_rows<T, narrow_width>;
  return cols <= 32 ? divide_rows<T, 32> : divide_rows<T, panel_width>;
}

template <class T>
void queue_rounds(const ops::Geqrf& op, const gpu::Queue& queue) {
  const Operand& a = op.a;
  const gpu::Properties& gpu = queue.device.properties();
  auto* state = queue.workspace<Rounds>(1, slot::rounds);
  Operand gram = a.block(0, 0, a.cols, a.cols);
  gram.data = state->gram;
  gram.type = DType::f64;
  gram.col_stride = a.cols;
  // Above the rounding errors of the Gram matrix and of its factor, so that the factor exists.
  const double shift =
      static_cast<double>(a.cols * (products::deep_roundings(a.rows, gpu) + a.cols)) *
      std::numeric_limits<double>::epsilon();
  const Panel<T> panel{state, a.as<T>(), static_cast<T*>(op.tau.data),
                       static_cast<std::int32_t*>(op.status.data), shift};
  if (runs_in_one_launch(a.shape())) return launch_together(panel, queue);
  const Index blocks_per_multiprocessor = a.cols <= narrow_width ? 16 : 12;
  const Index blocks = std::min(gpu::ceil_div(a.rows, dividing_threads),
                                blocks_per_multiprocessor * gpu.multiprocessors);
  for (int round = 0; round < most_rounds; ++round) {
    products::multiply_deep(
        {Operand::from_number(1, gram.type), a.t(), a, Operand::from_number(0, gram.type), gram},
        queue, round == 0 ? nullptr : &state->finished);
    launch(decide_round<T>, 1, deciding_threads,
           sizeof(typename Decision<T, deciding_threads>::Shared), queue.stream, panel, round);
    launch(dividing_kernel<T>(a.cols), blocks, dividing_threads, 0, queue.stream, state, a.as<T>(),
           round);
  }
}

}  // namespace

void factor_panel(const ops::Geqrf& op, const gpu::Queue& queue) {
  is_single(op.a.type) ? queue_rounds<float>(op, queue) : queue_rounds<double>(op, queue);
}

}  // namespace plinalg::kernels::tall
