// What is asked of square matrices with no symmetry: their eigenvalues and their exponential.
#pragma once

#include <cuda_device/device.hpp>
#include <cuda_kernels/terms_plan.hpp>

namespace plinalg::kernels {

/// Its values come in order, so it serves `Eig` too.
void run(const ops::Geev& op, const backend::Call& call, gpu::Device& device);
inline void run(const ops::Eig& op, const backend::Call& call, gpu::Device& device) {
  run(op.problem, call, device);
}
void run(const ops::Expm& op, const backend::Call& call, gpu::Device& device);

}  // namespace plinalg::kernels
