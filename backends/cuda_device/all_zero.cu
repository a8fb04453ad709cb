// The test that no item of a batch has failed. The kernel writes its answer straight to the host,
// which spares a reduction and a copy.
#include "all_zero.hpp"
#include "kernel_support.cuh"
#include "pinned_buffers.hpp"

namespace plinalg::gpu {
namespace {

constexpr int search_threads = 256;

__global__ void __launch_bounds__(search_threads)
    find_nonzero(const std::int32_t* words, Index count, std::int32_t* found) {
  std::int32_t bits = 0;
#pragma unroll 4
  for (Index i = Index{blockIdx.x} * search_threads + threadIdx.x; i < count;
       i += Index{gridDim.x} * search_threads) {
    bits |= words[i];
  }
  if (__syncthreads_or(bits) != 0 && threadIdx.x == 0) *found = 1;
}

}  // namespace

bool is_all_zero(const StreamTransfer& download) {
  // Fewer are copied sooner than a kernel starts.
  constexpr Index least_words = 2048;
  const Index count = download.transfer.run_bytes / Index{sizeof(std::int32_t)};
  if (count < least_words) return false;
  const PinnedBuffers buffers(1);
  if (buffers.all().empty()) return false;
  auto* found = reinterpret_cast<std::int32_t*>(buffers.all().front());
  std::int32_t* on_device = nullptr;
  // A reset of the device unpins the buffers.
  if (cudaHostGetDevicePointer(&on_device, found, 0) != cudaSuccess) {
    cudaGetLastError();
    return false;
  }
  *found = 0;
  constexpr Index most_blocks = 512;
  const auto blocks = static_cast<unsigned>(std::min(ceil_div(count, search_threads), most_blocks));
  find_nonzero<<<blocks, search_threads, 0, download.stream>>>(
      static_cast<const std::int32_t*>(download.transfer.from), count, on_device);
  check_launch("launching a search for failures");
  check(cudaStreamSynchronize(download.stream), "waiting");
  return *found == 0;
}

}  // namespace plinalg::gpu
