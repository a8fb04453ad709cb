// Matrix products and symmetric rank updates, of any size, type and layout.
#pragma once

#include <cuda_kernels/terms.hpp>

namespace plinalg::kernels {

Terms terms(const ops::Gemm& op, const backend::Call& call, const gpu::Properties& gpu);
void run(const ops::Gemm& op, const backend::Call& call, gpu::Device& device);

Terms terms(const ops::Syrk& op, const backend::Call& call, const gpu::Properties& gpu);
void run(const ops::Syrk& op, const backend::Call& call, gpu::Device& device);

}  // namespace plinalg::kernels
