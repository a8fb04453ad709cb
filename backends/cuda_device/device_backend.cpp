#include "device_backend.hpp"

#include <nvtx3/nvToolsExt.h>

#include <cstring>

#include "driver.hpp"
#include "host_link.hpp"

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
  std::set<Buffer> memory;
};

template <class Object>
auto handle_of(void* object) {
  return static_cast<Object*>(static_cast<backend::Prepared*>(object))->handle;
}

/// An older core passes a shorter struct.
backend::Transfer completed(const backend::Transfer* given) {
  backend::Transfer transfer;
  std::memcpy(&transfer, given, std::min<std::size_t>(given->size, sizeof transfer));
  return transfer;
}

cudaEvent_t event_before(const backend::Transfer& transfer) {
  return transfer.after != nullptr ? handle_of<Event>(transfer.after) : nullptr;
}

Index bytes_to_end_of_range(const void* address) {
  const auto query = Driver::get().pointer_attribute;
  const auto at = reinterpret_cast<CUdeviceptr>(address);
  CUdeviceptr start = 0;
  std::size_t size = 0;
  const bool known = query(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, at) == CUDA_SUCCESS &&
                     query(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, at) == CUDA_SUCCESS &&
                     start <= at && at < start + size;
  return known ? static_cast<Index>(start + size - at) : std::numeric_limits<Index>::max();
}

}  // namespace

double host_link_bytes_per_second() noexcept {
  try {
    return link_bytes_per_second("/");
  } catch (const std::exception&) {
    return transfer_bytes_per_second;
  }
}

DeviceBackend::DeviceBackend(const backend::StartOptions& options, const std::string& software)
    : device_(Device::acquire(options)), slowdown_(slowdown_of(device_->properties())) {
  const Properties& gpu = device_->properties();
  description_ = gpu.name + " (sm_" + std::to_string(gpu.capability) + "), " + software;
}

void DeviceBackend::identify(backend::Identity* identity) noexcept {
  identity->ordinal = device_->ordinal();
  identity->description = description_.c_str();
  identity->stream = device_->program_stream();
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
  if (exiting()) return;
  const CudaScope scope(device_->context());
  if (cudaFreeHost(memory) != cudaSuccess) cudaGetLastError();
}

Code DeviceBackend::transfer(const backend::Transfer* transfer) noexcept {
  return attempt_run([&] { device_->transfer(completed(transfer), event_before(*transfer)); });
}

Code DeviceBackend::exchange(const backend::Transfer* upload,
                             const backend::Transfer* download) noexcept {
  return attempt_run([&] {
    device_->exchange(completed(upload), event_before(*upload), completed(download),
                      event_before(*download));
  });
}

Code DeviceBackend::wait() noexcept {
  return attempt_run([&] { device_->wait(); });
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
  if (exiting()) return;
  const CudaScope scope(device_->context());
  HostBackend::discard(object);
}

Code DeviceBackend::locate(const void* address, Index* bytes) noexcept {
  return attempt_run([&] {
    cudaPointerAttributes found{};
    check(cudaPointerGetAttributes(&found, address), "cudaPointerGetAttributes");
    // Kernels can use pinned host memory too.
    const bool reachable =
        found.type != cudaMemoryTypeUnregistered && found.devicePointer == address;
    *bytes = reachable ? bytes_to_end_of_range(address) : 0;
  });
}

void DeviceBackend::mark(const char* name) noexcept {
  name != nullptr ? nvtxRangePushA(name) : nvtxRangePop();
}

std::uint64_t DeviceBackend::program_capture() noexcept {
  if (exiting()) return 0;
  const CurrentContext current(device_->context());
  device_->notice_capture();
  return device_->program_capture();
}

bool DeviceBackend::graph_lives(std::uint64_t graph) noexcept {
  return device_->graph_lives(graph);
}

Code DeviceBackend::diagnose(Code code) noexcept {
  const Code worse = attempt([&] {
    device_->check_not_lost();
    if (code != Code::out_of_memory) return;
    device_->drop_workspaces();
    const std::string free = std::to_string(device_->reclaim_memory());
    // A launch or a vendor's routine does not say what it wanted.
    const std::string cause = last_error();
    if (!cause.ends_with(" free")) throw backend::Fault(code, cause + "; " + free + " bytes free");
  });
  return worse == Code::ok ? code : worse;
}

}  // namespace plinalg::gpu
