#include <algorithm>
#include <cstdlib>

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

int shared_limit() {
  int ordinal = 0;
  int bytes = 0;
  check(cudaGetDevice(&ordinal), "cudaGetDevice");
  check(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal),
        "cudaDeviceGetAttribute");
  static const char* const cap = std::getenv("PLINALG_GPU_SHARED_KB");
  if (cap == nullptr || *cap == 0) return bytes;
  constexpr long least_kb = 64;
  char* end = nullptr;
  const long kb = std::strtol(cap, &end, 10);
  if (*end != 0 || kb < least_kb) {
    throw backend::Fault(backend::Code::unavailable,
                         "PLINALG_GPU_SHARED_KB must be a whole number, 64 or more");
  }
  return static_cast<int>(std::min<long>(bytes / 1024, kb) * 1024);
}

}  // namespace plinalg::gpu
