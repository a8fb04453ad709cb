// The driver's functions that the runtime has no match for. They are found through the runtime, so
// that this library still loads on a machine without a driver.
#pragma once

#include <cudaTypedefs.h>

#include "device.hpp"

namespace plinalg::gpu {

struct PLINALG_API Driver {
  /// Throws if there is none.
  static const Driver& get();

  PFN_cuCtxGetCurrent_v4000 get_context;
  PFN_cuCtxSetCurrent_v4000 set_context;
  PFN_cuCtxGetDevice_v2000 device_of_context;
  PFN_cuCtxGetId_v12000 id_of_context;
  PFN_cuDeviceGet_v2000 device_at;
  PFN_cuDevicePrimaryCtxRetain_v7000 retain_primary_context;
  PFN_cuPointerGetAttribute_v4000 pointer_attribute;
  PFN_cuStreamIsCapturing_v10000 is_capturing;
  PFN_cuThreadExchangeStreamCaptureMode_v10010 exchange_capture_mode;
};

/// The driver and the runtime number their errors alike.
inline void check(CUresult result, const char* what) {
  check(static_cast<cudaError_t>(result), what);
}

/// The thread's current context if it is on that GPU, or else the GPU's primary one.
CUcontext context_on(int ordinal);

/// False only if work that is queued on the stream now would run.
bool is_captured(cudaStream_t stream) noexcept;

}  // namespace plinalg::gpu
