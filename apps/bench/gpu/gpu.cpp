#include "gpu.hpp"

#include <fmt/core.h>

#include <future>

namespace plinalg::bench {
namespace {

double attribute(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

/// At the highest clock, with the FP64 tensor cores of compute capabilities 8.0 and 9.0.
double peak_flops(DType type) {
  const double capability = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                            attribute(cudaDevAttrComputeCapabilityMinor);
  const double fp32_units = capability <= 80 ? 64 : 128;
  const double single = 2 * fp32_units * attribute(cudaDevAttrMultiProcessorCount) * 1e3 *
                        attribute(cudaDevAttrClockRate);
  if (is_single(type) || capability == 80 || capability == 90) return single;
  return single / attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio);
}

double peak_bytes() {
  return 2 * 1e3 * attribute(cudaDevAttrMemoryClockRate) *
         attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
}

cudaError_t create_stream(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
}

cudaError_t create_untimed_event(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDisableTiming);
}

}  // namespace

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would be blamed.
  throw BackendError(fmt::format("CUDA: {}", cudaGetErrorString(result)));
}

void check(cublasStatus_t result) {
  if (result == CUBLAS_STATUS_SUCCESS) return;
  throw BackendError(fmt::format("cuBLAS: {}", cublasGetStatusString(result)));
}

void check(cusolverStatus_t result) {
  if (result == CUSOLVER_STATUS_SUCCESS) return;
  throw BackendError(fmt::format("cuSOLVER: status {}", static_cast<int>(result)));
}

Lane::Lane()
    : stream_(owned(create_stream, cudaStreamDestroy)),
      event_(owned(create_untimed_event, cudaEventDestroy)) {}

cublasHandle_t Lane::blas() {
  if (!blas_) {
    constexpr std::size_t recommended_bytes = std::size_t{32} << 20;
    blas_workspace_ = device_array<char>(recommended_bytes);
    blas_ = owned(cublasCreate, cublasDestroy);
    check(cublasSetStream(blas_.get(), stream()));
    check(cublasSetWorkspace(blas_.get(), blas_workspace_.get(), recommended_bytes));
  }
  return blas_.get();
}

cusolverDnHandle_t Lane::solver() {
  if (!solver_) {
    solver_ = owned(cusolverDnCreate, cusolverDnDestroy);
    check(cusolverDnSetStream(solver_.get(), stream()));
  }
  return solver_.get();
}

void Lane::follow(const Lane& other) const {
  check(cudaEventRecord(other.event_.get(), other.stream()));
  check(cudaStreamWaitEvent(stream(), other.event_.get()));
}

std::optional<std::string> Gpu::obstacle() {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaSuccess) return std::nullopt;
  if (result == cudaErrorInsufficientDriver) return "no NVIDIA driver for CUDA 13";
  return cudaGetErrorString(result);
}

Gpu::Gpu() {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0));
  int version = 0;
  check(cudaRuntimeGetVersion(&version));
  description_ =
      fmt::format("{}, CUDA {}.{}", properties.name, version / 1000, version % 1000 / 10);
}

double Gpu::floor_ms(const Cost& cost, DType type) {
  return 1e3 * std::max(cost.flops / peak_flops(type), cost.bytes / peak_bytes());
}

Context& Gpu::context(const std::string& backend, Math math) {
  const ContextOptions options{
      .backend = backend, .strict = true, .stream = stream(), .math = math};
  return contexts_.try_emplace({backend, math}, options).first->second;
}

double Gpu::time(const std::function<void()>& work) const {
  check(cudaStreamSynchronize(stream()));
  check(cudaEventRecord(start_.get(), stream()));
  work();
  check(cudaEventRecord(stop_.get(), stream()));
  check(cudaEventSynchronize(stop_.get()));
  float ms = 0;
  check(cudaEventElapsedTime(&ms, start_.get(), stop_.get()));
  return ms;
}

void Gpu::deal(int jobs, Launchers launchers, const std::function<void(int, int)>& queue) {
  const int used = std::min(jobs, lane_count);
  for (int i = 1; i < used; ++i) lanes_[i].follow(lanes_[0]);
  if (launchers == Launchers::one_thread) {
    for (int job = 0; job < jobs; ++job) queue(job % used, job);
  } else {
    const auto queue_share = [&](int index) {
      for (int job = index; job < jobs; job += used) queue(index, job);
    };
    std::vector<std::future<void>> others;
    for (int i = 1; i < used; ++i) others.push_back(std::async(std::launch::async, queue_share, i));
    queue_share(0);
    for (std::future<void>& other : others) other.get();
  }
  for (int i = 1; i < used; ++i) lanes_[0].follow(lanes_[i]);
}

}  // namespace plinalg::bench
