// How a `Device` shares its stream with the program: the special streams, our recordings, and the
// program's own captures.
#include <algorithm>

#include "driver.hpp"

namespace plinalg::gpu {
namespace {

bool is_legacy(cudaStream_t stream) { return stream == nullptr || stream == cudaStreamLegacy; }

/// Expires with the graph. CUDA hands the object on to every copy and executable of it, and drops
/// it once their last launch has ended.
std::weak_ptr<void> life_of(cudaGraph_t graph) {
  using Token = std::shared_ptr<int>;
  auto* token = new Token(std::make_shared<int>());
  std::weak_ptr<void> life = *token;
  const auto drop = [](void* held) { delete static_cast<Token*>(held); };
  cudaUserObject_t object = nullptr;
  // After a failure the token is never dropped, which keeps the graph's memory for good.
  if (cudaUserObjectCreate(&object, token, drop, 1, cudaUserObjectNoDestructorSync) !=
          cudaSuccess ||
      cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove) != cudaSuccess) {
    cudaGetLastError();
  }
  return life;
}

/// Never destroyed, since static contexts outlive other statics.
struct Orphans {
  static Orphans& all() {
    static Orphans& orphans = *new Orphans;
    return orphans;
  }

  struct Entry {
    std::weak_ptr<void> graph;
    std::uint64_t context_id;
    std::vector<void*> memory;
  };
  std::mutex mutex;
  std::vector<Entry> entries;
};

}  // namespace

cudaStream_t Device::create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  return stream;
}

// cudaStreamPerThread is another stream on each thread, and the legacy stream cannot be captured.
void Device::open_streams(const backend::StartOptions& options) {
  auto* given = static_cast<cudaStream_t>(options.stream);
  const bool per_thread = options.adopt_stream && given == cudaStreamPerThread;
  const bool uses_given = options.adopt_stream && !per_thread;
  if (!uses_given || is_legacy(given)) own_stream_ = create_stream();
  if (per_thread) {
    check(cudaEventCreateWithFlags(&thread_event_, cudaEventDisableTiming), "cudaEventCreate");
  }
  lanes_[0] = stream_ = usual_stream_ = uses_given ? given : own_stream_;
  setup_stream_ = create_stream();
}

// A failure here is one of the whole device or of a capture, which another call reports.
void Device::order(cudaStream_t earlier, cudaStream_t later) noexcept {
  if (cudaEventRecord(thread_event_, earlier) != cudaSuccess ||
      cudaStreamWaitEvent(later, thread_event_) != cudaSuccess) {
    cudaGetLastError();
  }
}

void Device::begin_operation() {
  if (!notice_capture()) {
    throw backend::Fault(backend::Code::failed,
                         is_legacy(stream_)
                             ? "stream 0 cannot be used while a blocking stream is being captured; "
                               "give the context a stream of its own"
                             : "the capture of the context's stream is already broken; end it "
                               "with cudaStreamEndCapture");
  }
  if (thread_event_ == nullptr && !any_released_) return;
  const std::lock_guard lock(capture_mutex_);
  if (thread_event_ != nullptr) order(cudaStreamPerThread, stream_);
  if (any_released_) free_released();
}

void Device::finish_operation() {
  outgrown_.clear();
  if (thread_event_ == nullptr) return;
  const std::lock_guard lock(capture_mutex_);
  order(stream_, cudaStreamPerThread);
}

void Device::wait_if_possible() noexcept {
  const std::lock_guard lock(capture_mutex_);
  if (!is_captured(stream_) && cudaStreamSynchronize(stream_) != cudaSuccess) cudaGetLastError();
}

void Device::free_released() noexcept {
  const bool per_thread = thread_event_ != nullptr;
  if (!is_captured(stream_) && !(per_thread && is_captured(cudaStreamPerThread))) {
    if (per_thread) order(cudaStreamPerThread, stream_);
    // Another thread may have begun a capture since. That refuses the free and comes to no harm.
    std::erase_if(released_, [this](void* memory) {
      if (cudaFreeAsync(memory, stream_) == cudaSuccess) return true;
      cudaGetLastError();
      return !is_captured(stream_);
    });
  }
  any_released_ = !released_.empty();
}

void Device::begin_capture() {
  const std::lock_guard lock(capture_mutex_);
  cudaStream_t captured = is_legacy(stream_) ? own_stream_ : stream_;
  // Relaxed, so that the program's other threads may still allocate and wait.
  check(cudaStreamBeginCapture(captured, cudaStreamCaptureModeRelaxed), "cudaStreamBeginCapture");
  lanes_[0] = stream_ = captured;
  recording_ = true;
}

std::pair<cudaGraph_t, std::set<Buffer>> Device::end_capture() {
  const std::lock_guard lock(capture_mutex_);
  cudaGraph_t graph = nullptr;
  if (cudaStreamEndCapture(stream_, &graph) != cudaSuccess) cudaGetLastError();
  lanes_[0] = stream_ = usual_stream_;
  recording_ = false;
  free_released();
  return {graph, std::exchange(recorded_memory_, {})};
}

bool Device::notice_capture() {
  if (recording_) return true;
  std::uint64_t number = 0;
  cudaGraph_t graph = nullptr;
  const bool captured = is_captured(program_stream());
  if (captured) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    unsigned long long id = 0;
    if (cudaStreamGetCaptureInfo(program_stream(), &status, &id, &graph) != cudaSuccess) {
      cudaGetLastError();
    }
    if (status == cudaStreamCaptureStatusActive) number = id + 1;
  }
  if (number != program_capture_) {
    program_capture_ = number;
    if (number != 0 && !program_graphs_.contains(number)) {
      program_graphs_[number].life = life_of(graph);
    }
    // The program may launch its graph on any stream, so that graph shares no workspace.
    for (auto& lane : workspaces_) {
      for (Workspace& workspace : lane) {
        if (workspace.memory.use_count() > 1) workspace = {};
      }
    }
  }
  return !captured || number != 0;
}

bool Device::graph_lives(std::uint64_t graph) const {
  const auto found = program_graphs_.find(graph);
  return found != program_graphs_.end() && !found->second.life.expired();
}

void Device::keep_for_graph(const Buffer& memory) {
  if (recording_) recorded_memory_.insert(memory);
  if (program_capture_ != 0) program_graphs_[program_capture_].memory.insert(memory);
}

void Device::drop_dead_graphs() {
  std::erase_if(program_graphs_, [](const auto& entry) { return entry.second.life.expired(); });
}

void Device::leave_orphans(std::weak_ptr<void> graph) {
  if (released_.empty()) return;
  const std::lock_guard lock(Orphans::all().mutex);
  Orphans::all().entries.push_back({std::move(graph), context_id_, std::move(released_)});
}

void Device::free_orphans() {
  const std::lock_guard lock(Orphans::all().mutex);
  std::erase_if(Orphans::all().entries, [this](const Orphans::Entry& entry) {
    if (entry.context_id != context_id_ || !entry.graph.expired()) return false;
    for (void* memory : entry.memory) cudaFree(memory);
    cudaGetLastError();
    return true;
  });
}

}  // namespace plinalg::gpu
