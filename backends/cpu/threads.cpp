#include "threads.hpp"

#include <cblas.h>
#include <pthread.h>
#include <unistd.h>

#include <memory>
#include <plinalg/detail/thread_pool.hpp>
#include <shared_mutex>

#include "buffers.hpp"
#include "openblas.hpp"

namespace plinalg::cpu {
namespace {

/// What all contexts of a process share. A forked child inherits no threads, and perhaps locks that
/// nobody will release, so it makes its own.
struct Process {
  Process() = default;
  explicit Process(Process* parent)
      : openblas_is_unlocked(parent->openblas_is_unlocked && parent->openblas_use.try_lock()),
        buffers(&parent->buffers) {}

  const pid_t id = getpid();
  /// Those of the first context's thread, since the first call's may be bound to one of them.
  const cpu_set_t cores = detail::allowed_cores();
  std::atomic<bool> is_inherited = false;
  /// False after a fork in the middle of a call, which may hold the locks of OpenBLAS's threads.
  const bool openblas_is_unlocked = true;
  /// Shared by calls that use OpenBLAS as it is, and held alone while its thread count is changed.
  std::shared_mutex openblas_use;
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
  const std::lock_guard alone(process.openblas_use);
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

class SerialOpenBlas {
 public:
  SerialOpenBlas() { set(1); }
  SerialOpenBlas(const SerialOpenBlas&) = delete;
  SerialOpenBlas& operator=(const SerialOpenBlas&) = delete;
  ~SerialOpenBlas() { set(threads_); }

 private:
  void set(int threads) const {
    if (threads_ > 1) openblas_set_num_threads(threads);
  }

  int threads_ = openblas_get_num_threads();
};

/// False, with nothing done, if other contexts are computing and so have a use for the cores.
template <class Wanted>
bool run_side_by_side(Process& process, Index count, int workers, const Items& items,
                      Wanted wanted) {
  const std::unique_lock alone(process.openblas_use, std::try_to_lock);
  if (!alone) return false;
  const Reservation reserved(process.buffers, items, workers);
  const SerialOpenBlas serial;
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

void run_items(const backend::Call& call, const Sharing& sharing, const Items& items) {
  Process& process = this_process();
  std::call_once(process.openblas_started, start_openblas, process);
  // An item's own count takes a complex product for a real one.
  const double share = call.flops / (is_complex(call.type) ? 4 : 1) / thread_count();
  const auto is_large = [&](Index i) { return sharing.sets_large_apart && items.flops(i) > share; };
  Index small = call.count;
  for (Index i = 0; sharing.sets_large_apart && i < call.count; ++i) small -= is_large(i) ? 1 : 0;
  const auto workers = static_cast<int>(std::min<Index>(sharing.workers, small));
  const bool shared =
      workers > 0 && run_side_by_side(process, call.count, workers, items, std::not_fn(is_large));
  if (shared && small == call.count) return;
  const std::shared_lock unchanged(process.openblas_use);
  const Reservation reserved(process.buffers, items, 1);
  for (Index i = 0; i < call.count; ++i) {
    if (!shared || is_large(i)) items.run(i);
  }
}

}  // namespace plinalg::cpu
