// The operations built from reflectors and rotations: QR, symmetric eigenvalues and the SVD.
#pragma once

#include <cuda_device/device.hpp>
#include <cuda_kernels/terms_plan.hpp>
#include <cuda_kernels/tiny/tiny.hpp>

namespace plinalg::kernels {

void run(const ops::Geqrf& op, const backend::Call& call, gpu::Device& device);

void run(const ops::Orgqr& op, const backend::Call& call, gpu::Device& device);

void run(const ops::Ormqr& op, const backend::Call& call, gpu::Device& device);

void run(const ops::Syevd& op, const backend::Call& call, gpu::Device& device);

void run(const ops::Gesvd& op, const backend::Call& call, gpu::Device& device);

void run(const OneOf<ops::Eigh, ops::Svd> auto& op, const backend::Call& call,
         gpu::Device& device) {
  tiny::run(op, call.count, device.stream());
}

}  // namespace plinalg::kernels
