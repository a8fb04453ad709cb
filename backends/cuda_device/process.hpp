// What a process's contexts have in common. The kernels need none of this.
#pragma once

#include "device.hpp"

namespace plinalg::gpu {

/// True in a child that was forked after CUDA had started, where no CUDA call works.
PLINALG_API bool forked();
[[noreturn]] PLINALG_API void refuse_fork();

/// Whether the error has ruined the device for this process.
bool is_sticky(cudaError_t result);

/// Call it once CUDA has fully started, so that `exiting` turns true before CUDA's own handler
/// runs.
void watch_for_exit();

}  // namespace plinalg::gpu
