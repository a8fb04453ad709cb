#include "device_backend.hpp"

namespace plinalg::gpu {
namespace {

using backend::Code;
using backend::MemoryKind;

struct Event final : backend::Prepared {
  ~Event() override {
    if (handle != nullptr) cudaEventDestroy(handle);
  }
  cudaEvent_t handle = nullptr;
};

struct Graph final : backend::Prepared {
  ~Graph() override {
    if (handle != nullptr) cudaGraphExecDestroy(handle);
  }
  cudaGraphExec_t handle = nullptr;
  std::vector<Buffer> memory;
};

template <class Object>
auto handle_of(void* object) {
  return static_cast<Object*>(static_cast<backend::Prepared*>(object))->handle;
}

}  // namespace

DeviceBackend::DeviceBackend(const backend::StartOptions& options, const std::string& software)
    : device_(Device::acquire(options)) {
  const Properties& gpu = device_->properties();
  description_ = gpu.name + " (sm_" + std::to_string(gpu.capability) + "), " + software;
}

void DeviceBackend::identify(backend::Identity* identity) noexcept {
  identity->ordinal = device_->ordinal();
  identity->description = description_.c_str();
  identity->stream = device_->stream();
  identity->allocations = device_->allocations();
}

Code DeviceBackend::allocate(MemoryKind kind, Index bytes, void** memory) noexcept {
  return attempt_run([&] {
    if (kind == MemoryKind::pinned) return check(cudaMallocHost(memory, bytes), "cudaMallocHost");
    *memory = device_->allocate(bytes);
  });
}

void DeviceBackend::release(MemoryKind kind, void* memory) noexcept {
  if (kind == MemoryKind::device) return device_->release(memory);
  if (!exiting() && cudaFreeHost(memory) != cudaSuccess) cudaGetLastError();
}

Code DeviceBackend::transfer(const backend::Transfer* transfer) noexcept {
  return attempt_run([&] { device_->transfer(*transfer); });
}

Code DeviceBackend::wait() noexcept {
  return attempt_run([&] { check(cudaStreamSynchronize(device_->stream()), "waiting"); });
}

Code DeviceBackend::record_event(void** event) noexcept {
  return attempt_run([&] {
    auto made = std::make_unique<Event>();
    check(cudaEventCreate(&made->handle), "cudaEventCreate");
    check(cudaEventRecord(made->handle, device_->stream()), "cudaEventRecord");
    *event = static_cast<backend::Prepared*>(made.release());
  });
}

Code DeviceBackend::seconds_between(void* earlier, void* later, double* seconds) noexcept {
  return attempt_run([&] {
    check(cudaEventSynchronize(handle_of<Event>(later)), "waiting");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, handle_of<Event>(earlier), handle_of<Event>(later)),
          "cudaEventElapsedTime");
    *seconds = milliseconds / 1e3;
  });
}

Code DeviceBackend::begin_capture() noexcept {
  return attempt_run([&] { device_->begin_capture(); });
}

Code DeviceBackend::end_capture(void** graph) noexcept {
  return attempt_run([&] {
    auto [captured, memory] = device_->end_capture();
    if (captured == nullptr) {
      throw backend::Fault(Code::failed, "something waited for the stream during the recording");
    }
    auto made = std::make_unique<Graph>();
    made->memory = std::move(memory);
    const cudaError_t result = cudaGraphInstantiate(&made->handle, captured, 0);
    cudaGraphDestroy(captured);
    check(result, "cudaGraphInstantiate");
    *graph = static_cast<backend::Prepared*>(made.release());
  });
}

Code DeviceBackend::replay(void* graph) noexcept {
  return attempt_run([&] {
    check(cudaGraphLaunch(handle_of<Graph>(graph), device_->stream()), "cudaGraphLaunch");
  });
}

void DeviceBackend::discard(void* object) noexcept {
  if (!exiting()) HostBackend::discard(object);
}

}  // namespace plinalg::gpu
