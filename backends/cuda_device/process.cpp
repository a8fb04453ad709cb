// What holds for all of a process's contexts: whether CUDA can be used, and how it fails.
#include "process.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>

#include "start_advice.hpp"

namespace plinalg::gpu {
namespace {

using backend::Code;
using backend::Fault;

std::atomic<bool> process_is_exiting = false;
std::atomic<bool> process_is_fork = false;
std::atomic<bool> cuda_has_started = false;

// A fork waits while a plugin starts, and would not run a handler that was added meanwhile.
[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { process_is_fork = cuda_has_started.load(); });
}

// Headers before CUDA 12.8 lack these two, which a later driver may still return.
constexpr auto error_contained = static_cast<cudaError_t>(226);
constexpr auto error_tensor_memory_leak = static_cast<cudaError_t>(721);

/// The errors after which, by the runtime's manual, the process must be started again.
constexpr std::array sticky_errors{error_contained,
                                   cudaErrorIllegalAddress,
                                   cudaErrorLaunchTimeout,
                                   cudaErrorAssert,
                                   cudaErrorHardwareStackError,
                                   cudaErrorIllegalInstruction,
                                   cudaErrorMisalignedAddress,
                                   cudaErrorInvalidAddressSpace,
                                   cudaErrorInvalidPc,
                                   cudaErrorLaunchFailure,
                                   error_tensor_memory_leak,
                                   cudaErrorMpsClientTerminated,
                                   cudaErrorExternalDevice};

/// 0 without a driver.
int driver_version() {
  int version = 0;
  return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

int capability_of(int ordinal) {
  int major = 0;
  int minor = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, ordinal);
  return 10 * major + minor;
}

/// The runtime's words, and what to do where the machine's set-up is at fault.
std::string explain(cudaError_t result) {
  std::string words = cudaGetErrorString(result);
  switch (result) {
    case cudaErrorInsufficientDriver:
    case cudaErrorCallRequiresNewerDriver:
      return old_driver_advice(driver_version(), CUDART_VERSION);
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled: {
      int ordinal = 0;
      cudaGetDevice(&ordinal);
      return words + "; " +
             missing_code_advice(capability_of(ordinal), driver_version(), CUDART_VERSION);
    }
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
      return words + "; libcuda and the kernel's driver differ, so reboot after an update";
    case cudaErrorStubLibrary:
      return words + "; take the toolkit's stubs folder out of LD_LIBRARY_PATH";
    case cudaErrorInitializationError:
      return words + ", as it is in a process forked after CUDA had started";
    default:
      return words;
  }
}

}  // namespace

bool is_sticky(cudaError_t result) {
  return std::find(sticky_errors.begin(), sticky_errors.end(), result) != sticky_errors.end();
}

void fail(cudaError_t result, const char* what) {
  const std::string message = std::string(what) + ": " + explain(result);
  if (!is_sticky(result)) {
    throw Fault(result == cudaErrorMemoryAllocation ? Code::out_of_memory : Code::failed, message);
  }
  throw Fault(Code::lost,
              message +
                  "; the device is lost until the process ends, but a cpu context still works. "
                  "With PLINALG_CHECK=1 the call at fault is the one that fails");
}

bool forked() { return process_is_fork.load(std::memory_order_relaxed); }

void refuse_fork() {
  throw Fault(Code::lost,
              "this process was forked after CUDA had started, so the device is lost to it; fork "
              "earlier, call exec, or use a cpu context");
}

int require_gpu(const backend::StartOptions& options) {
  if (forked()) refuse_fork();
  // Until a GPU has answered there may be none, so these are `unavailable`. The core then looks for
  // the hardware itself.
  if (driver_version() == 0) {
    throw Fault(Code::unavailable, "no NVIDIA driver is installed; a GPU needs one for " +
                                       cuda_name(CUDART_VERSION / 1000 * 1000) + " or later");
  }
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result != cudaSuccess) {
    cudaGetLastError();
    throw Fault(Code::unavailable, explain(result));
  }
  cuda_has_started = true;
  const int ordinal = options.wrap_ordinal && count > 0 ? options.ordinal % count : options.ordinal;
  if (ordinal < 0 || ordinal >= count) {
    throw Fault(Code::unavailable, "GPU " + std::to_string(ordinal) + " was asked for, but " +
                                       std::to_string(count) + " can be seen");
  }
  if (const int capability = capability_of(ordinal); capability < least_capability)
    throw Fault(Code::unsupported, old_gpu_advice(capability));
  return ordinal;
}

void watch_for_exit() {
  [[maybe_unused]] static const int registered = std::atexit([] { process_is_exiting = true; });
}

bool exiting() { return process_is_exiting || forked(); }

}  // namespace plinalg::gpu
