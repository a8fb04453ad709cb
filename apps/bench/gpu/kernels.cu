// A warp takes a column of an item at a time, so that stores are coalesced for any size. Elements
// are a hash of their position, so every layout of a case holds the same matrices.
#include <algorithm>
#include <cstdint>

#include "kernels.hpp"

namespace plinalg::bench {
namespace {

constexpr int warp = 32;
constexpr int warps_per_block = 4;
constexpr int blocks_to_fill_gpu = 2048;

/// The finalizer of SplitMix64.
__device__ std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

__device__ double uniform(std::uint64_t key, int row, int col) {
  const std::uint64_t bits = mix(key + (std::uint64_t(col) << 32) + row);
  // Small numbers get full mantissas too, or emulation would round nothing.
  return double(std::int64_t(bits)) * 0x1p-63;
}

/// `index` counts the real numbers of a column, of which each element has `parts`.
__device__ double element(const Slot& slot, Pattern pattern, std::uint64_t key, int parts,
                          int index, int col) {
  if (pattern == Pattern::not_a_number) return nan("");
  const int row = index / parts;
  const int part = index % parts;
  const double dominant = row == col && part == 0 ? slot.used_rows + 1 : 0;
  if (row >= slot.used_rows || col >= slot.used_cols) {
    return pattern == Pattern::zero_padded ? 0 : dominant;
  }
  if (pattern == Pattern::normal) return normcdfinv((1 + uniform(key, index, col)) / 2);
  if (pattern == Pattern::zero_padded || pattern == Pattern::general)
    return uniform(key, index, col);
  const double mirrored = uniform(key, max(row, col) * parts + part, min(row, col));
  if (part == 1) return row == col ? 0 : row > col ? mirrored : -mirrored;
  return pattern == Pattern::symmetric ? mirrored : mirrored + dominant;
}

template <class Real>
__global__ void generate_items(const Slot* table, int parts, Pattern pattern, int seed) {
  const Slot slot = table[blockIdx.x];
  const std::uint64_t key = mix((std::uint64_t(seed) << 32) + slot.id);
  const int first = blockIdx.y * blockDim.y + threadIdx.y;
  for (int col = first; col < slot.cols; col += gridDim.y * blockDim.y) {
    Real* column = static_cast<Real*>(slot.data) + std::int64_t(col) * slot.ld * parts;
    for (int row = threadIdx.x; row < slot.rows * parts; row += warp) {
      column[row] = Real(element(slot, pattern, key, parts, row, col));
    }
  }
}

__global__ void dyadic_columns(double* a, int size, const double* kernel, const int* labels,
                               const double* signs) {
  const unsigned col = blockIdx.x;
  for (int row = threadIdx.x; row < size; row += blockDim.x) {
    a[row + std::int64_t{col} * size] = signs[row] * signs[col] * kernel[labels[row] ^ labels[col]];
  }
}

__global__ void sum_logarithms(const Slot* table, double* results) {
  const Slot slot = table[blockIdx.x];
  double sum = 0;
  for (int i = threadIdx.x; i < slot.used_rows; i += warp) {
    sum += log(static_cast<const double*>(slot.data)[i * (slot.ld + std::int64_t{1})]);
  }
  for (int step = warp / 2; step > 0; step /= 2) sum += __shfl_down_sync(~0U, sum, step);
  if (threadIdx.x == 0) results[blockIdx.x] = 2 * sum;
}

__global__ void signed_ratios_kernel(const double* above, const double* below, double* results) {
  results[0] = *above / *below;
  results[1] = -results[0];
}

}  // namespace

template <class Real>
cudaError_t generate(Slots slots, int parts, Pattern pattern, int seed, cudaStream_t stream) {
  const dim3 grid(slots.count, std::max(1, blocks_to_fill_gpu / slots.count));
  generate_items<Real>
      <<<grid, dim3(warp, warps_per_block), 0, stream>>>(slots.table, parts, pattern, seed);
  return cudaGetLastError();
}

template cudaError_t generate<float>(Slots, int, Pattern, int, cudaStream_t);
template cudaError_t generate<double>(Slots, int, Pattern, int, cudaStream_t);

cudaError_t generate_dyadic(double* a, int size, const double* kernel, const int* labels,
                            const double* signs, cudaStream_t stream) {
  dyadic_columns<<<size, 8 * warp, 0, stream>>>(a, size, kernel, labels, signs);
  return cudaGetLastError();
}

cudaError_t log_determinants(Slots factors, double* results, cudaStream_t stream) {
  sum_logarithms<<<factors.count, warp, 0, stream>>>(factors.table, results);
  return cudaGetLastError();
}

cudaError_t signed_ratios(const double* above, const double* below, double* results,
                          cudaStream_t stream) {
  signed_ratios_kernel<<<1, 1, 0, stream>>>(above, below, results);
  return cudaGetLastError();
}

}  // namespace plinalg::bench
