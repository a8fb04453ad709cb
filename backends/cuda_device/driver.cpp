#include "driver.hpp"

namespace plinalg::gpu {
namespace {

template <class Function>
void find(Function& function, const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  constexpr unsigned version = 12000;
  check(cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableLegacyStream), name);
#else
  // This gives the runtime's own version of each function, and none of ours changed in CUDA 12.
  check(cudaGetDriverEntryPoint(name, &address, cudaEnableLegacyStream), name);
#endif
  if (address == nullptr) {
    throw backend::Fault(backend::Code::unsupported,
                         std::string("the NVIDIA driver lacks ") + name + "; update it");
  }
  function = reinterpret_cast<Function>(address);
}

Driver find_all() {
  Driver driver{};
  find(driver.get_context, "cuCtxGetCurrent");
  find(driver.set_context, "cuCtxSetCurrent");
  find(driver.device_of_context, "cuCtxGetDevice");
  find(driver.id_of_context, "cuCtxGetId");
  find(driver.device_at, "cuDeviceGet");
  find(driver.retain_primary_context, "cuDevicePrimaryCtxRetain");
  find(driver.pointer_attribute, "cuPointerGetAttribute");
  find(driver.is_capturing, "cuStreamIsCapturing");
  find(driver.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
  return driver;
}

}  // namespace

const Driver& Driver::get() {
  static const Driver driver = find_all();
  return driver;
}

CUcontext context_on(int ordinal) {
  const Driver& driver = Driver::get();
  CUdevice wanted = 0;
  check(driver.device_at(&wanted, ordinal), "cuDeviceGet");
  CUcontext context = nullptr;
  CUdevice current = 0;
  unsigned long long id = 0;
  // A context that has been reset stays current, but has no id.
  const bool suits = driver.get_context(&context) == CUDA_SUCCESS && context != nullptr &&
                     driver.device_of_context(&current) == CUDA_SUCCESS && current == wanted &&
                     driver.id_of_context(context, &id) == CUDA_SUCCESS;
  if (!suits) check(driver.retain_primary_context(&context, wanted), "starting the GPU");
  return context;
}

bool is_captured(cudaStream_t stream) noexcept {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return Driver::get().is_capturing(stream, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// cudaSetDevice could not put back "no context", and would start one on GPU 0 in its place.
CurrentContext::CurrentContext(CUcontext context) noexcept {
  Driver::get().get_context(&previous_);
  switched_ = previous_ != context;
  if (switched_) Driver::get().set_context(context);
}

CurrentContext::~CurrentContext() {
  if (switched_) Driver::get().set_context(previous_);
}

CudaScope::CudaScope(CUcontext context) noexcept : current_(context) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  Driver::get().exchange_capture_mode(&mode);
  previous_mode_ = mode;
}

CudaScope::~CudaScope() {
  auto mode = static_cast<CUstreamCaptureMode>(previous_mode_);
  Driver::get().exchange_capture_mode(&mode);
}

}  // namespace plinalg::gpu
