// What each architecture offers the kernels. An architecture is __CUDA_ARCH__ / 10.
#pragma once

#include <cuda_device/tensor_cores.hpp>

namespace plinalg::kernels {

using gpu::has_double_tensor_cores;

constexpr bool has_asynchronous_copies(int architecture) { return architecture >= 80; }

/// That of the code being compiled; 0 for the host's.
#ifdef __CUDA_ARCH__
inline constexpr int architecture = __CUDA_ARCH__ / 10;
#else
inline constexpr int architecture = 0;
#endif
inline constexpr bool on_tensor_cores = has_double_tensor_cores(architecture);

/// For `__launch_bounds__`, which must not ask for more blocks than a multiprocessor holds.
constexpr int fitting_blocks(int blocks, int threads) {
  const int most_blocks = on_tensor_cores ? 32 : 16;
  const int most_threads = on_tensor_cores ? 2048 : architecture == 75 ? 1024 : 1536;
  const int most = most_threads / threads < most_blocks ? most_threads / threads : most_blocks;
  return blocks < most ? blocks : most;
}

}  // namespace plinalg::kernels
