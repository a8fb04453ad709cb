// What holds for all of a process's contexts: whether CUDA can be used, and how it fails.
#include "process.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>

namespace plinalg::gpu {
namespace {

using backend::Code;
using backend::Fault;

std::atomic<bool> process_is_exiting = false;
std::atomic<bool> process_is_fork = false;

/// The errors after which, by the runtime's manual, the process must be started again.
constexpr std::array sticky_errors{cudaErrorContained,          cudaErrorIllegalAddress,
                                   cudaErrorLaunchTimeout,      cudaErrorAssert,
                                   cudaErrorHardwareStackError, cudaErrorIllegalInstruction,
                                   cudaErrorMisalignedAddress,  cudaErrorInvalidAddressSpace,
                                   cudaErrorInvalidPc,          cudaErrorLaunchFailure,
                                   cudaErrorTensorMemoryLeak,   cudaErrorMpsClientTerminated,
                                   cudaErrorExternalDevice};

}  // namespace

bool is_sticky(cudaError_t result) {
  return std::find(sticky_errors.begin(), sticky_errors.end(), result) != sticky_errors.end();
}

void fail(cudaError_t result, const char* what) {
  const std::string message = std::string(what) + ": " + cudaGetErrorString(result);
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
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    throw Fault(Code::unavailable, "no NVIDIA driver is installed");
  }
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result != cudaSuccess) {
    cudaGetLastError();
    const char* hint = result == cudaErrorInitializationError
                           ? ", as it is in a process forked after CUDA had started"
                           : "";
    throw Fault(Code::unavailable, cudaGetErrorString(result) + std::string(hint));
  }
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { process_is_fork = true; });
  const int ordinal = options.wrap_ordinal && count > 0 ? options.ordinal % count : options.ordinal;
  if (ordinal < 0 || ordinal >= count) {
    throw Fault(Code::unavailable, "GPU " + std::to_string(ordinal) + " was asked for, but " +
                                       std::to_string(count) + " can be seen");
  }
  return ordinal;
}

void watch_for_exit() {
  [[maybe_unused]] static const int registered = std::atexit([] { process_is_exiting = true; });
}

bool exiting() { return process_is_exiting || forked(); }

}  // namespace plinalg::gpu
