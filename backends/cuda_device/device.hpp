// One context's share of a GPU: its stream, memory pool and workspace. Both CUDA plugins use the
// same object, so nothing is copied or awaited between them.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <plinalg/backend/plugin_base.hpp>
#include <set>
#include <span>
#include <vector>

#include "properties.hpp"
#include "queued_uploads.hpp"
#include "quota.hpp"

struct CUctx_st;

namespace plinalg::gpu {

[[noreturn]] PLINALG_API void fail(cudaError_t result, const char* what);

/// Throws a `backend::Fault` that names `what` unless `result` is success. It is inline because
/// each of our libraries has its own copy of the runtime, and so its own last error.
inline void check(cudaError_t result, const char* what) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would be blamed
  fail(result, what);
}
inline void check_launch(const char* kernel) { check(cudaGetLastError(), kernel); }

/// True once CUDA may no longer be called: the process has begun to exit, or is a fork.
PLINALG_API bool exiting();

/// The ordinal of the GPU asked for. Throws a `backend::Fault` with the reason if it is unusable.
PLINALG_API int require_gpu(const backend::StartOptions& options);

/// Device memory that every stream of its `Device` may use at once.
using Buffer = std::shared_ptr<void>;

class PLINALG_API Device {
 public:
  static constexpr int max_lanes = 8;
  /// Workspace slots below this one are the plugins'. The glue kernels use it and the next.
  static constexpr int glue_slot = 8;

  /// The device of the options' context, created at first need. Throws if no GPU works.
  static std::shared_ptr<Device> acquire(const backend::StartOptions& options);

  explicit Device(const backend::StartOptions& options);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] CUctx_st* context() const { return context_; }
  /// Never the same for two CUDA contexts, nor after a reset.
  [[nodiscard]] std::uint64_t context_id() const { return context_id_; }
  /// Where operations are queued. It may change from one operation to the next.
  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  /// Where the program is to queue work that is ordered with them.
  [[nodiscard]] cudaStream_t program_stream() const {
    return thread_event_ != nullptr ? cudaStreamPerThread : stream_;
  }
  [[nodiscard]] const Properties& properties() const { return properties_; }
  [[nodiscard]] Index allocations() const { return allocations_; }
  /// Whether operations go into a graph, be it a recording or the program's own.
  [[nodiscard]] bool capturing() const { return recording_ || program_capture_ != 0; }
  /// The number of the program's graph, as `notice_capture` last found it; or 0.
  [[nodiscard]] std::uint64_t program_capture() const { return program_capture_; }

  /// Memory in the order of `stream()`.
  void* allocate(std::size_t bytes);
  void release(void* memory) noexcept;
  /// With an event, the copy waits for it and not for the work that is queued after it.
  void transfer(const backend::Transfer& transfer, cudaEvent_t after = nullptr);
  /// Both at once.
  void exchange(const backend::Transfer& upload, cudaEvent_t upload_after,
                const backend::Transfer& download, cudaEvent_t download_after);
  /// In the checked mode it also throws if a workspace's guard has been written.
  void wait();
  /// Waits unless the stream is being captured, and ignores errors. From any thread.
  void wait_if_possible() noexcept;
  /// Throws if a fault has ruined the GPU, which vendor libraries report in other words.
  void check_not_lost() const;

  /// The context's limit; the largest size if it has none.
  [[nodiscard]] std::size_t memory_limit() const { return quota_.limit(); }
  /// About how much more can be allocated.
  [[nodiscard]] std::size_t room() const;
  /// Gives the driver the unused memory of every context on this GPU, and tells how much is free.
  std::size_t reclaim_memory();
  /// For between operations.
  void drop_workspaces() { workspaces_ = {}; }

  /// A resident copy of a plan's table. It waits, so it belongs in a plan's first call.
  Buffer upload(const void* data, std::size_t bytes);
  template <class T>
  Buffer upload(const std::vector<T>& table) {
    return upload(table.data(), table.size() * sizeof(T));
  }

  /// Memory for one call, which is freed in the order of `stream()`. Lanes that are opened later
  /// may use it.
  Buffer temporary(std::size_t bytes) {
    Buffer memory(allocate(bytes), [this](void* own) { release(own); });
    keep_for_graph(memory);
    return memory;
  }

  /// Scratch memory, aligned to 256 bytes, that is reused by the next request for the same `lane`
  /// and `slot`. It allocates only to grow.
  void* workspace(std::size_t bytes, int lane = 0, int slot = 0);
  [[nodiscard]] std::size_t workspace_bytes(int lane, int slot) const {
    return workspaces_.at(lane).at(slot).bytes;
  }
  /// Memory for a library handle to keep.
  Buffer reserve(std::size_t bytes);

  /// Parts of plans that several operations share, by what they were made from.
  std::map<std::array<std::uint64_t, 6>, std::weak_ptr<const void>> shared_plans;

  /// Throws if the operation would break a capture of the program's.
  void begin_operation();
  /// Frees what the operation outgrew.
  void finish_operation();

  /// Looks whether the program is capturing the stream. False if that is a capture which nothing
  /// can join.
  bool notice_capture();
  [[nodiscard]] bool graph_lives(std::uint64_t graph) const;
  /// If a graph is being captured, it keeps the memory for as long as it lives.
  void keep_for_graph(const Buffer& memory);

  void begin_capture();
  /// The graph, or null if the capture broke, and the memory that its kernels use.
  std::pair<cudaGraph_t, std::set<Buffer>> end_capture();

 private:
  friend class Lanes;

  void* allocate_on(cudaStream_t stream, std::size_t bytes);
  /// `beside`, made to wait for the event; without one, `stream()`.
  cudaStream_t stream_after(cudaEvent_t after, cudaStream_t beside) const;
  void trim_pool();
  static cudaStream_t create_stream();
  Buffer reserve_guarded(std::size_t bytes);
  void open_streams(const backend::StartOptions& options);
  /// These two need `capture_mutex_`.
  void order(cudaStream_t earlier, cudaStream_t later) noexcept;
  void free_released() noexcept;
  void drop_dead_graphs();
  /// Frees memory whose context ended during a capture, if that graph is gone.
  void free_orphans();
  void leave_orphans(std::weak_ptr<void> graph);

  struct Workspace {
    Buffer memory;
    std::size_t bytes = 0;
  };

  struct ProgramGraph {
    /// Expires when the graph and all that was made from it are gone.
    std::weak_ptr<void> life;
    std::set<Buffer> memory;
  };

  int ordinal_;
  CUctx_st* context_;
  std::uint64_t context_id_ = 0;
  Properties properties_;
  cudaStream_t stream_ = nullptr;
  /// Null unless `stream_` is ours, or the legacy stream needs a stand-in during recordings.
  cudaStream_t own_stream_ = nullptr;
  /// What `stream_` is outside a recording.
  cudaStream_t usual_stream_ = nullptr;
  /// Set if the program gave cudaStreamPerThread. It orders our stream with the calling thread's.
  cudaEvent_t thread_event_ = nullptr;
  /// Serves allocations and uploads that must take effect at once, even during a capture.
  cudaStream_t setup_stream_ = nullptr;
  /// Made at the first exchange.
  cudaStream_t download_stream_ = nullptr;
  cudaMemPool_t pool_ = nullptr;
  Quota quota_;
  QueuedUploads queued_uploads_;
  std::array<cudaStream_t, max_lanes> lanes_{};
  std::array<cudaEvent_t, max_lanes> lane_events_{};
  std::array<std::array<Workspace, glue_slot + 2>, max_lanes> workspaces_;
  std::vector<Buffer> outgrown_;
  /// Unless 0, each operation gets new workspaces of the very size that it asks for.
  std::size_t guard_bytes_ = 0;
  std::vector<Workspace> guarded_;
  std::atomic<Index> allocations_ = 0;

  std::mutex capture_mutex_;
  bool recording_ = false;
  std::set<Buffer> recorded_memory_;
  std::uint64_t program_capture_ = 0;
  std::map<std::uint64_t, ProgramGraph> program_graphs_;
  /// Memory that waits for a capture to end before it can be freed.
  std::vector<void*> released_;
  std::atomic<bool> any_released_ = false;
};

/// Makes a CUDA context current for this thread while it lives.
class PLINALG_API CurrentContext {
 public:
  explicit CurrentContext(CUctx_st* context) noexcept;
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();

 private:
  CUctx_st* previous_ = nullptr;
  bool switched_ = false;
};

/// Surrounds all use of CUDA. It also relaxes the thread's capture mode, without which allocating
/// or waiting would break a capture of any other stream.
class PLINALG_API CudaScope {
 public:
  explicit CudaScope(CUctx_st* context) noexcept;
  CudaScope(const CudaScope&) = delete;
  CudaScope& operator=(const CudaScope&) = delete;
  ~CudaScope();

 private:
  CurrentContext current_;
  int previous_mode_ = 0;
};

/// Streams that run side by side after the device's queued work, and that later work waits for.
/// Lane 0 is the device's own stream, so one lane costs nothing.
class PLINALG_API Lanes {
 public:
  /// At most `Device::max_lanes` are opened.
  Lanes(Device& device, Index wanted);
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  ~Lanes();

  [[nodiscard]] int size() const { return count_; }
  /// The lane and the stream for the `job`-th piece of work, round robin.
  [[nodiscard]] int lane(Index job) const { return static_cast<int>(job % count_); }
  [[nodiscard]] cudaStream_t stream(Index job) const { return device_.lanes_.at(lane(job)); }

 private:
  Device& device_;
  int count_;
};

/// Where an operation runs.
struct Queue {
  explicit Queue(Device& on) : device(on), stream(on.stream()) {}
  Queue(Device& on, const Lanes& lanes, Index job)
      : device(on), stream(lanes.stream(job)), lane(lanes.lane(job)) {}

  Device& device;
  cudaStream_t stream;
  int lane = 0;

  template <class T>
  [[nodiscard]] T* workspace(Index count, int slot) const {
    return static_cast<T*>(device.workspace(count * sizeof(T), lane, slot));
  }
};

}  // namespace plinalg::gpu
