#pragma once

#include <cuda_device/device.hpp>
#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/terms_plan.hpp>

namespace plinalg::kernels::orthogonal {

/// Queues Geqrf for a bucket of one of the `small_qr_classes`.
void launch_small_qr(const ops::Geqrf& op, const backend::Call& call, int size_class,
                     const Members& members, const gpu::Queue& queue);

}  // namespace plinalg::kernels::orthogonal
