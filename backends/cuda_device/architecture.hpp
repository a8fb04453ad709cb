// What the kernels may count on: the code that the driver picked, and the shared memory.
#pragma once

#include <plinalg/types.hpp>

namespace plinalg::gpu {

/// The __CUDA_ARCH__ / 10 of the code that the driver picked for the current device. Throws if the
/// build has none that fits.
int code_architecture();

/// The most shared memory that a block may have on the current device. PLINALG_GPU_SHARED_KB lowers
/// it, so that one GPU can test the kernels of a smaller one.
PLINALG_API int shared_limit();

}  // namespace plinalg::gpu
