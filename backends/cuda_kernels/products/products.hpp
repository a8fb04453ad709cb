// Matrix products and symmetric rank updates, of any size, type and layout.
#pragma once

#include <cuda_device/device.hpp>
#include <cuda_kernels/terms_plan.hpp>

namespace plinalg::kernels {

void run(const ops::Gemm& op, const backend::Call& call, gpu::Device& device);

void run(const ops::Syrk& op, const backend::Call& call, gpu::Device& device);

}  // namespace plinalg::kernels
