// Copies between the host and the device. Each is ordered on its stream, and waits for it.
#pragma once

#include "device.hpp"

namespace plinalg::gpu {

struct Crossing {
  backend::Transfer transfer;
  cudaStream_t stream = nullptr;
};

/// By the driver alone.
void copy_directly(const Crossing& crossing);

/// The driver feeds pageable memory to the link from one thread, at a tenth of the link's speed.
/// Here many threads do.
void copy_quickly(const Crossing& crossing);

/// The same for a copy each way, which cross side by side if their streams differ.
void exchange_quickly(const Crossing& upload, const Crossing& download);

}  // namespace plinalg::gpu
