// The ways in which a process loses its GPU. The kernels need none of this.
#pragma once

#include "device.hpp"

namespace plinalg::gpu {

/// True in a child that was forked after CUDA had started, where no CUDA call works.
PLINALG_API bool forked();
[[noreturn]] PLINALG_API void refuse_fork();

/// Throws if a fault has ruined the current device, which vendor libraries report in other words.
void check_not_lost();

/// Call it once CUDA has fully started, so that `exiting` turns true before CUDA's own handler
/// runs.
void watch_for_exit();

}  // namespace plinalg::gpu
