#pragma once

#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/terms_plan.hpp>

#include "qr_plan.hpp"

namespace plinalg::kernels::orthogonal {

/// Queues a complex Geqrf of what lies beyond the plan's leading rows and columns.
void launch_shared_qr(const ops::Geqrf& op, const SharedQrPlan& plan, const Members& members,
                      cudaStream_t stream);

}  // namespace plinalg::kernels::orthogonal
