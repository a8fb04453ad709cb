// Products with a sparse matrix of either format. Every sum has a fixed order.
#pragma once

#include <cuda_device/device.hpp>
#include <cuda_kernels/terms_plan.hpp>

namespace plinalg::kernels {

void run(const ops::Spmm& op, const backend::Call& call, gpu::Device& device);

}  // namespace plinalg::kernels
