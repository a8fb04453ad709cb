// Cholesky, LU and triangular solves for batches of small and medium matrices.
#pragma once

#include <cuda_device/device.hpp>
#include <cuda_kernels/terms_plan.hpp>

namespace plinalg::kernels {

void run(const ops::Potrf& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Potrs& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Posv& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Getrf& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Getrs& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Gesv& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Trsm& op, const backend::Call& call, gpu::Device& device);

}  // namespace plinalg::kernels
