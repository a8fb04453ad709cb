// Which calls `auto` should leave to the vendor.
#pragma once

#include <cuda_device/cost.hpp>
#include <cuda_device/properties.hpp>

namespace plinalg::kernels {

/// For a call of an operation that has a kernel. On a GPU that has not been measured, only a batch
/// that the vendor has to take apart is sure to be faster here.
bool vendor_is_faster(const backend::Call& call, const gpu::Work& work, const gpu::Properties& gpu);

}  // namespace plinalg::kernels
