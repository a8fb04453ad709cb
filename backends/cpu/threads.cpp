#include "threads.hpp"

#include <cblas.h>
#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <memory>
#include <plinalg/detail/thread_pool.hpp>

#include "buffers.hpp"
#include "openblas.hpp"

namespace plinalg::cpu {
namespace {

/// OpenBLAS has one thread count for the whole process. Calls that want the same count run at once,
/// and others wait their turn.
class ThreadCount {
 public:
  /// Holds the count while it lives.
  using Use = std::unique_ptr<ThreadCount, void (*)(ThreadCount*)>;

  Use use(int threads) {
    // The first to wait keeps later calls out, so that they cannot hold the count for ever.
    const std::lock_guard first(next_in_line_);
    std::unique_lock lock(mutex_);
    unused_.wait(lock, [&] { return users_ == 0 || threads_ == threads; });
    return begin(threads);
  }
  /// Null if any other call is under way.
  Use use_if_idle(int threads) {
    const std::lock_guard lock(mutex_);
    return users_ == 0 ? begin(threads) : Use(nullptr, end);
  }
  /// For a forked child, in which no other thread could end a call.
  [[nodiscard]] bool was_idle() const { return users_ == 0; }

 private:
  Use begin(int threads) {
    ++users_;
    if (threads > 0 && threads != threads_) openblas::use_threads(threads);
    threads_ = threads;
    return {this, end};
  }
  static void end(ThreadCount* count) {
    const std::lock_guard lock(count->mutex_);
    if (--count->users_ == 0) count->unused_.notify_all();
  }

  std::mutex next_in_line_, mutex_;
  std::condition_variable unused_;
  int users_ = 0;
  int threads_ = 0;
};

/// What all contexts of a process share. A forked child inherits no threads, and perhaps locks that
/// nobody will release, so it makes its own.
struct Process {
  Process() = default;
  explicit Process(Process* parent)
      : openblas_is_unlocked(parent->openblas_is_unlocked && parent->thread_count.was_idle()),
        buffers(&parent->buffers) {}

  const pid_t id = getpid();
  /// Those of the first context's thread, since the first call's may be bound to one of them.
  const cpu_set_t cores = detail::allowed_cores();
  std::atomic<bool> is_inherited = false;
  /// False after a fork in the middle of a call, which may hold the locks of OpenBLAS's threads.
  const bool openblas_is_unlocked = true;
  ThreadCount thread_count;
  std::once_flag openblas_started;
  BufferPool buffers;
  detail::ThreadPool pool{has_room_for_thread};
};

// There is no function-local static here, since a child could inherit its lock.
std::atomic<Process*> current = nullptr;

[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    if (Process* parent = current) parent->is_inherited = true;
  });
}

void start_openblas(Process& process) {
  const ThreadCount::Use starting = process.thread_count.use(0);
  openblas::forget_threads();
  for (int i = 1; process.openblas_is_unlocked && i < thread_count(); ++i) {
    if (!process.buffers.try_reserve()) return;
    if (!openblas::add_thread(process.cores)) return process.buffers.cancel(1);
  }
}

Process& this_process() {
  Process* process = current;
  if (process == nullptr || process->is_inherited) {
    auto own =
        process == nullptr ? std::make_unique<Process>() : std::make_unique<Process>(process);
    if (current.compare_exchange_strong(process, own.get())) process = own.release();
  }
  return *process;
}

/// Buffers for the threads of one call, if it needs any.
class Reservation {
 public:
  Reservation(BufferPool& buffers, const Items& items, int threads)
      : buffers_(items.calls_openblas() ? &buffers : nullptr), threads_(threads) {
    if (buffers_ == nullptr) return;
    buffers.reserve();
    for (threads_ = 1; threads_ < threads && buffers.try_reserve();) ++threads_;
  }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() {
    if (buffers_ != nullptr) buffers_->cancel(threads_);
  }

  /// Fewer than were asked for if memory is short, but at least one.
  [[nodiscard]] int threads() const { return threads_; }

 private:
  BufferPool* buffers_;
  int threads_;
};

/// Unless it `waits`, false, with nothing done, if other contexts are computing and so have a use
/// for the cores.
template <class Wanted>
bool run_side_by_side(Process& process, Index count, int workers, bool waits, const Items& items,
                      Wanted wanted) {
  const ThreadCount::Use serial =
      waits ? process.thread_count.use(1) : process.thread_count.use_if_idle(1);
  if (!serial) return false;
  const Reservation reserved(process.buffers, items, workers);
  constexpr Index turns_per_thread = 32;
  const Index turn = std::max<Index>(1, count / (turns_per_thread * workers));
  std::atomic<Index> next = 0;
  const auto work = [&] {
    for (Index first = next.fetch_add(turn); first < count; first = next.fetch_add(turn)) {
      for (Index i = first; i < std::min(count, first + turn); ++i) {
        if (wanted(i)) items.run(i);
      }
    }
  };
  process.pool.run(process.cores, reserved.threads() - 1, std::cref(work), std::cref(work));
  return true;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap dictates these names
extern "C" void* __wrap_blas_memory_alloc(int /*kind*/) { return current.load()->buffers.take(); }
extern "C" void __wrap_blas_memory_free(void* memory) { current.load()->buffers.give_back(memory); }
// NOLINTEND(bugprone-reserved-identifier)

int thread_count() { return openblas::wanted_threads(); }

void prepare_threads() {
  // A fork that began before the plugin was loaded does not run its handler.
  if (Process* known = current; known != nullptr && known->id != getpid())
    known->is_inherited = true;
  this_process();
}

void run_items(const backend::Call& call, const Sharing& sharing, int threads, const Items& items) {
  Process& process = this_process();
  std::call_once(process.openblas_started, start_openblas, process);
  // An item's own count takes a complex product for a real one.
  const double share = call.flops / (is_complex(call.type) ? 4 : 1) / threads;
  const auto is_large = [&](Index i) { return sharing.sets_large_apart && items.flops(i) > share; };
  Index small = call.count;
  for (Index i = 0; sharing.sets_large_apart && i < call.count; ++i) small -= is_large(i) ? 1 : 0;
  const auto workers = static_cast<int>(std::min<Index>(sharing.workers, small));
  const bool shared =
      workers > 0 && run_side_by_side(process, call.count, workers, sharing.waits_for_cores, items,
                                      std::not_fn(is_large));
  if (shared && small == call.count) return;
  const ThreadCount::Use threaded = process.thread_count.use(threads);
  const Reservation reserved(process.buffers, items, 1);
  for (Index i = 0; i < call.count; ++i) {
    if (!shared || is_large(i)) items.run(i);
  }
}

}  // namespace plinalg::cpu
