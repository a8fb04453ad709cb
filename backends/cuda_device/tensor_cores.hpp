#pragma once

namespace plinalg::gpu {

/// The A100, H100 and B200, by __CUDA_ARCH__ / 10. Others may take the instruction, but run it
/// slower than FP32.
constexpr bool has_double_tensor_cores(int architecture) {
  return architecture == 80 || architecture == 90 || architecture == 100;
}

}  // namespace plinalg::gpu
