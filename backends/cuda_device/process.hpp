// What a process's contexts have in common. The kernels need none of this.
#pragma once

#include <functional>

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

/// Waiting for a whole GPU breaks any recording on it, whichever thread's, and destroying a
/// vendor's handle does wait so. Such `work` runs now, or else when the last recording under way
/// ends.
PLINALG_API void between_recordings(int ordinal, std::function<void()> work);
void recording_begins();
void recording_ends();

}  // namespace plinalg::gpu
