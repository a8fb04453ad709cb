// Cholesky, LU and triangular solves for batches of small and medium matrices.
#pragma once

#include <cuda_kernels/terms.hpp>

namespace plinalg::kernels {

Terms terms(const ops::Potrf& op, const backend::Call& call, const gpu::Properties& gpu);
Terms terms(const ops::Potrs& op, const backend::Call& call, const gpu::Properties& gpu);
Terms terms(const ops::Posv& op, const backend::Call& call, const gpu::Properties& gpu);
Terms terms(const ops::Getrf& op, const backend::Call& call, const gpu::Properties& gpu);
Terms terms(const ops::Getrs& op, const backend::Call& call, const gpu::Properties& gpu);
Terms terms(const ops::Gesv& op, const backend::Call& call, const gpu::Properties& gpu);
Terms terms(const ops::Trsm& op, const backend::Call& call, const gpu::Properties& gpu);

void run(const ops::Potrf& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Potrs& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Posv& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Getrf& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Getrs& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Gesv& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Trsm& op, const backend::Call& call, gpu::Device& device);

}  // namespace plinalg::kernels
