// Copies between the host and the device. Each is ordered on its stream, and waits for it.
#pragma once

#include "device.hpp"

namespace plinalg::gpu {

struct StreamTransfer {
  backend::Transfer transfer;
  cudaStream_t stream = nullptr;
};

/// On this thread, and with no pinned memory of ours.
void copy_directly(const StreamTransfer& copy);

/// The driver feeds pageable memory to the link from one thread, at a tenth of the link's speed.
/// Here many threads do. A small download goes through one pinned buffer.
void copy_in_parallel(const StreamTransfer& copy);

/// The same for a copy each way, which cross side by side if their streams differ.
void exchange_in_parallel(const StreamTransfer& upload, const StreamTransfer& download);

}  // namespace plinalg::gpu
