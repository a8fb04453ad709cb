#include "architecture.hpp"
#include "device.hpp"

namespace plinalg::gpu {
namespace {

__global__ void architecture_witness() {}

}  // namespace

int code_architecture() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(architecture_witness)),
        "finding kernels for this GPU");
  return attributes.ptxVersion;
}

}  // namespace plinalg::gpu
