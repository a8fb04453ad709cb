// Which calls `auto` should leave to the vendor.
#pragma once

#include <cuda_device/cost.hpp>
#include <cuda_device/properties.hpp>

namespace plinalg::kernels {

/// For a call of an operation that has a kernel. What loses on an H100 is taken to lose on any GPU.
bool vendor_is_faster(const backend::Call& call, const gpu::Work& work, const gpu::Properties& gpu);

}  // namespace plinalg::kernels
