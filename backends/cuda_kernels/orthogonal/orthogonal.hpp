// The operations built from reflectors and rotations: QR, symmetric eigenvalues and the SVD.
#pragma once

#include <cuda_kernels/terms.hpp>

namespace plinalg::kernels {

Terms terms(const ops::Geqrf& op, const backend::Call& call, const gpu::Properties& gpu);
void run(const ops::Geqrf& op, const backend::Call& call, gpu::Device& device);

Terms terms(const ops::Orgqr& op, const backend::Call& call, const gpu::Properties& gpu);
void run(const ops::Orgqr& op, const backend::Call& call, gpu::Device& device);

Terms terms(const ops::Ormqr& op, const backend::Call& call, const gpu::Properties& gpu);
void run(const ops::Ormqr& op, const backend::Call& call, gpu::Device& device);

Terms terms(const ops::Syevd& op, const backend::Call& call, const gpu::Properties& gpu);
void run(const ops::Syevd& op, const backend::Call& call, gpu::Device& device);

Terms terms(const ops::Gesvd& op, const backend::Call& call, const gpu::Properties& gpu);
void run(const ops::Gesvd& op, const backend::Call& call, gpu::Device& device);

}  // namespace plinalg::kernels
