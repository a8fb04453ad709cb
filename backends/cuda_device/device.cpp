#include "device.hpp"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>

#include "all_zero.hpp"
#include "architecture.hpp"
#include "copies.hpp"
#include "driver.hpp"
#include "process.hpp"

namespace plinalg::gpu {
namespace {

using backend::Code;
using backend::Fault;

constexpr char guard_byte = 0x5a;
/// All ones are a NaN in both precisions.
constexpr int poison_byte = 0xff;

/// Every context's device. Never destroyed, since static contexts outlive other statics.
struct Registry {
  static Registry& all() {
    static Registry& registry = *new Registry;
    return registry;
  }

  std::vector<std::shared_ptr<Device>> living() {
    const std::lock_guard lock(mutex);
    std::vector<std::shared_ptr<Device>> found;
    for (const auto& [context, entry] : devices) {
      if (auto device = entry.lock()) found.push_back(std::move(device));
    }
    return found;
  }

  std::mutex mutex;
  std::map<std::uint64_t, std::weak_ptr<Device>> devices;
};

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "cudaDeviceGetAttribute");
  return value;
}

Properties read_properties(int ordinal) {
  cudaDeviceProp device{};
  check(cudaGetDeviceProperties(&device, ordinal), "cudaGetDeviceProperties");
  Properties properties{device.name, device.multiProcessorCount, device.major * 10 + device.minor,
                        code_architecture(), shared_limit()};
  properties.single_to_double = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, ordinal);
  properties.cycles_per_second = 1e3 * attribute(cudaDevAttrClockRate, ordinal);
  properties.bytes_per_second =
      2e3 * attribute(cudaDevAttrMemoryClockRate, ordinal) * device.memoryBusWidth / 8;
  // An H200 has an H100's chip, with faster memory.
  properties.measured = properties.capability == 90 && properties.code_architecture == 90;
  return properties;
}

// A pool of our own, since the default one is the whole process's to configure.
cudaMemPool_t create_pool(int ordinal) {
  if (attribute(cudaDevAttrMemoryPoolsSupported, ordinal) == 0) {
    throw Fault(Code::unavailable, "the GPU has no stream-ordered memory pools");
  }
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, ordinal};
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");
  std::uint64_t keep_everything = std::numeric_limits<std::uint64_t>::max();
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_everything),
        "cudaMemPoolSetAttribute");
  return pool;
}

}  // namespace

std::shared_ptr<Device> Device::acquire(const backend::StartOptions& options) {
  // A fork may have inherited the lock from a thread that it lacks.
  if (forked()) refuse_fork();
  auto& [mutex, devices] = Registry::all();
  const std::lock_guard lock(mutex);
  std::erase_if(devices, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Device> device = devices[options.context].lock();
  if (!device) {
    device = std::make_shared<Device>(options);
    devices[options.context] = device;
    watch_for_exit();
  }
  return device;
}

Device::Device(const backend::StartOptions& options)
    : ordinal_(require_gpu(options)), context_(context_on(ordinal_)) {
  const CudaScope scope(context_);
  properties_ = read_properties(ordinal_);
  unsigned long long id = 0;
  check(Driver::get().id_of_context(context_, &id), "cuCtxGetId");
  context_id_ = id;
  pool_ = create_pool(ordinal_);
  open_streams(options);
  free_orphans();
  guard_bytes_ = options.guard_bytes;
  quota_.set_limit(options.memory_limit);
}

Device::~Device() {
  if (exiting()) return;
  const CudaScope scope(context_);
  notice_capture();
  {
    const std::lock_guard lock(capture_mutex_);
    free_released();
  }
  std::weak_ptr<void> graph;
  if (program_capture_ != 0) graph = program_graphs_[program_capture_].life;
  queued_uploads_.release();
  workspaces_ = {};
  outgrown_.clear();
  guarded_.clear();
  program_graphs_.clear();
  leave_orphans(std::move(graph));
  for (cudaEvent_t event : lane_events_) {
    if (event != nullptr) cudaEventDestroy(event);
  }
  for (cudaStream_t lane : std::span(lanes_).subspan(1)) {
    if (lane != nullptr) cudaStreamDestroy(lane);
  }
  cudaStreamDestroy(setup_stream_);
  if (download_stream_ != nullptr) cudaStreamDestroy(download_stream_);
  if (own_stream_ != nullptr) cudaStreamDestroy(own_stream_);
  if (thread_event_ != nullptr) cudaEventDestroy(thread_event_);
  cudaMemPoolDestroy(pool_);
  cudaGetLastError();
}

void* Device::allocate_on(cudaStream_t stream, std::size_t bytes) {
  void* memory = nullptr;
  bytes = std::max<std::size_t>(bytes, 1);
  drop_dead_graphs();
  quota_.require_room(bytes);
  cudaError_t result = cudaMallocFromPoolAsync(&memory, bytes, pool_, stream);
  if (result == cudaErrorMemoryAllocation) {
    reclaim_memory();
    result = cudaMallocFromPoolAsync(&memory, bytes, pool_, stream);
  }
  if (result == cudaErrorMemoryAllocation) {
    // The failed attempt may have left the pool holding what it could get.
    const std::size_t free = reclaim_memory();
    throw Fault(Code::out_of_memory, "out of GPU memory: " + std::to_string(bytes) +
                                         " bytes wanted, " + std::to_string(free) + " free");
  }
  check(result, "cudaMallocFromPoolAsync");
  quota_.enter(memory, bytes);
  ++allocations_;
  return memory;
}

// Another context's thread may call this. A pool keeps what it has freed until the host has seen
// that the stream has got that far.
void Device::trim_pool() {
  const CudaScope scope(context_);
  wait_if_possible();
  cudaMemPoolTrimTo(pool_, 0);
}

std::size_t Device::room() const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  std::uint64_t reserved = 0;
  std::uint64_t used = 0;
  check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrReservedMemCurrent, &reserved),
        "reading the pool");
  check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrUsedMemCurrent, &used), "reading the pool");
  return std::min(free + (reserved - used), quota_.room());
}

std::size_t Device::reclaim_memory() {
  for (const std::shared_ptr<Device>& device : Registry::all().living()) {
    if (device->ordinal_ == ordinal_) device->trim_pool();
  }
  std::size_t free = 0;
  std::size_t total = 0;
  const cudaError_t result = cudaMemGetInfo(&free, &total);
  cudaGetLastError();
  check(result, "cudaMemGetInfo");
  return free;
}

void* Device::allocate(std::size_t bytes) {
  if (!capturing()) return allocate_on(stream_, bytes);
  // On the captured stream this would become a node of the graph instead of memory.
  void* memory = allocate_on(setup_stream_, bytes);
  check(cudaStreamSynchronize(setup_stream_), "allocating");
  return memory;
}

void Device::release(void* memory) noexcept {
  if (exiting()) return;
  quota_.leave(memory);
  const CudaScope scope(context_);
  const std::lock_guard lock(capture_mutex_);
  released_.push_back(memory);
  free_released();
}

cudaStream_t Device::stream_after(cudaEvent_t after, cudaStream_t beside) const {
  if (after == nullptr) return stream_;
  check(cudaStreamWaitEvent(beside, after), "cudaStreamWaitEvent");
  return beside;
}

void Device::transfer(const backend::Transfer& transfer, cudaEvent_t after) {
  // While capturing, the core sends nothing but shape tables, which must arrive now.
  if (capturing()) return copy_directly({transfer, setup_stream_});
  if (transfer.may_be_queued && queued_uploads_.add(transfer, stream_)) return;
  const StreamTransfer copy{transfer, stream_after(after, setup_stream_)};
  if (transfer.is_all_zero != nullptr && is_all_zero(copy)) {
    *transfer.is_all_zero = true;
    return;
  }
  copy_in_parallel(copy);
}

void Device::exchange(const backend::Transfer& upload, cudaEvent_t upload_after,
                      const backend::Transfer& download, cudaEvent_t download_after) {
  if (download_stream_ == nullptr) download_stream_ = create_stream();
  exchange_in_parallel({upload, stream_after(upload_after, setup_stream_)},
                       {download, stream_after(download_after, download_stream_)});
}

void Device::wait() {
  check(cudaStreamSynchronize(stream_), "waiting");
  queued_uploads_.release();
  if (guarded_.empty()) return;
  drop_workspaces();
  std::string damage;
  std::vector<char> found(guard_bytes_);
  for (const auto& [memory, bytes] : guarded_) {
    for (const Index offset : {-std::ssize(found), static_cast<Index>(bytes)}) {
      char* guard = static_cast<char*>(memory.get()) + offset;
      transfer({.destination = Location::host,
                .to = found.data(),
                .from = guard,
                .run_bytes = std::ssize(found),
                .runs = 1});
      const auto first =
          std::find_if(found.begin(), found.end(), [](char c) { return c != guard_byte; });
      if (first == found.end()) continue;
      check(cudaMemsetAsync(guard, guard_byte, guard_bytes_, stream_), "cudaMemsetAsync");
      damage = "it wrote outside a workspace, at byte " +
               std::to_string(offset + (first - found.begin())) + " of " + std::to_string(bytes);
    }
  }
  // A graph keeps its workspaces, which are then looked at after each replay.
  std::erase_if(guarded_, [](const Workspace& kept) { return kept.memory.use_count() == 1; });
  if (!damage.empty()) throw Fault(Code::failed, damage);
}

void Device::check_not_lost() const {
  const cudaError_t result = cudaStreamQuery(setup_stream_);
  if (is_sticky(result)) check(result, "the GPU has faulted");
  cudaGetLastError();
}

Buffer Device::reserve_guarded(std::size_t bytes) {
  const Buffer whole = reserve(bytes + 2 * guard_bytes_);
  --allocations_;  // the program is not to blame for it
  char* inside = static_cast<char*>(whole.get()) + guard_bytes_;
  check(cudaMemsetAsync(whole.get(), guard_byte, bytes + 2 * guard_bytes_, setup_stream_),
        "cudaMemsetAsync");
  check(cudaMemsetAsync(inside, poison_byte, bytes, setup_stream_), "cudaMemsetAsync");
  check(cudaStreamSynchronize(setup_stream_), "poisoning a workspace");
  return guarded_.emplace_back(Workspace{Buffer(whole, inside), bytes}).memory;
}

Buffer Device::reserve(std::size_t bytes) {
  Buffer buffer(allocate_on(setup_stream_, bytes), [this](void* memory) { release(memory); });
  check(cudaStreamSynchronize(setup_stream_), "allocating");
  keep_for_graph(buffer);
  return buffer;
}

Buffer Device::upload(const void* data, std::size_t bytes) {
  Buffer buffer = reserve(bytes);
  check(cudaMemcpyAsync(buffer.get(), data, bytes, cudaMemcpyHostToDevice, setup_stream_),
        "uploading a plan");
  check(cudaStreamSynchronize(setup_stream_), "uploading a plan");
  // A call on single matrices drops its plan before its lanes have joined.
  outgrown_.push_back(buffer);
  return buffer;
}

void* Device::workspace(std::size_t bytes, int lane, int slot) {
  Workspace& workspace = workspaces_.at(lane).at(slot);
  if (bytes > workspace.bytes || !workspace.memory) {
    constexpr std::size_t least_bytes = std::size_t{1} << 16U;
    if (guard_bytes_ == 0) bytes = std::max(bytes, least_bytes);
    Buffer larger = guard_bytes_ == 0 ? reserve(bytes) : reserve_guarded(bytes);
    outgrown_.push_back(std::move(workspace.memory));
    workspace = {std::move(larger), bytes};
  }
  keep_for_graph(workspace.memory);
  return workspace.memory.get();
}

Lanes::Lanes(Device& device, Index wanted)
    : device_(device), count_(static_cast<int>(std::clamp<Index>(wanted, 1, Device::max_lanes))) {
  if (count_ == 1) return;
  for (int i = 0; i < count_; ++i) {
    if (device.lane_events_.at(i) != nullptr) continue;
    if (i > 0) device.lanes_.at(i) = Device::create_stream();
    check(cudaEventCreateWithFlags(&device.lane_events_.at(i), cudaEventDisableTiming),
          "cudaEventCreate");
  }
  check(cudaEventRecord(device.lane_events_[0], device.stream_), "cudaEventRecord");
  for (int i = 1; i < count_; ++i) {
    check(cudaStreamWaitEvent(device.lanes_.at(i), device.lane_events_[0]), "cudaStreamWaitEvent");
  }
}

// A failure here is one of the whole device, which the next call reports.
Lanes::~Lanes() {
  for (int i = 1; i < count_; ++i) {
    cudaEventRecord(device_.lane_events_[i], device_.lanes_[i]);
    cudaStreamWaitEvent(device_.stream_, device_.lane_events_[i]);
  }
}

}  // namespace plinalg::gpu
