#pragma once

#include <cuda_device/device.hpp>
#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/terms_plan.hpp>

namespace plinalg::kernels::orthogonal {

/// Queues Geqrf for a real bucket with no side above `most_small_qr_side`.
void launch_small_qr(const ops::Geqrf& op, const backend::Call& call, int size_class,
                     const Members& members, const gpu::Queue& queue);

}  // namespace plinalg::kernels::orthogonal
