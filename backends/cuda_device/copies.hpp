// Copies between the host and the device. Each is ordered on `stream`, and waits for it.
#pragma once

#include "device.hpp"

namespace plinalg::gpu {

/// By the driver alone.
void copy_directly(const backend::Transfer& transfer, cudaStream_t stream);

/// The driver feeds pageable memory to the link from one thread, at a tenth of the link's speed.
/// Here several threads each pass chunks through a pair of pinned buffers.
void copy_quickly(const backend::Transfer& transfer, cudaStream_t stream, int ordinal);

}  // namespace plinalg::gpu
