#pragma once

namespace plinalg::gpu {

/// The __CUDA_ARCH__ / 10 of the code that the driver picked for the current device. Throws if the
/// build has none that fits.
int code_architecture();

}  // namespace plinalg::gpu
