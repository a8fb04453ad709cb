// The value functions that run fused, checks included.
#pragma once

#include <cuda_device/device.hpp>
#include <cuda_kernels/terms_plan.hpp>

namespace plinalg::kernels {

void run(const ops::Solve& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Det& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Cholesky& op, const backend::Call& call, gpu::Device& device);
void run(const ops::JudgeCholesky& op, const backend::Call& call, gpu::Device& device);
void run(const ops::SolveCholesky& op, const backend::Call& call, gpu::Device& device);
void run(const ops::JudgeQr& op, const backend::Call& call, gpu::Device& device);
void run(const ops::Lstsq& op, const backend::Call& call, gpu::Device& device);
void run(const ops::ScreenRows& op, const backend::Call& call, gpu::Device& device);
void run(const ops::ScreenLu& op, const backend::Call& call, gpu::Device& device);
void run(const ops::ScreenedGetrf& op, const backend::Call& call, gpu::Device& device);
void run(const ops::SettleLu& op, const backend::Call& call, gpu::Device& device);
void run(const ops::KeepUndecided& op, const backend::Call& call, gpu::Device& device);

}  // namespace plinalg::kernels
