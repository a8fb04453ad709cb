#include "threads.hpp"

#include <cblas.h>
#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <plinalg/detail/spread.hpp>
#include <shared_mutex>
#include <thread>
#include <vector>

namespace plinalg::cpu {
namespace {

/// Threads that live as long as the process, so that their scratch memory stays warm.
class Crew {
 public:
  /// Runs `work` on `threads` threads, this one among them.
  void run(int threads, const std::function<void()>& work) {
    std::unique_lock lock(mutex_);
    // The cores are those of the first caller, since a later one may be bound to its own.
    if (hired_.empty()) spread_ = {};
    spread_.restart();
    while (std::ssize(hired_) < threads - 1) hired_.emplace_back([this] { serve(); });
    for (std::thread& helper : hired_) spread_.place(helper.native_handle());
    work_ = &work;
    openings_ = threads - 1;
    called_.notify_all();
    take_part(lock, false);
    openings_ = 0;
    finished_.wait(lock, [&] { return working_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  /// Shared by calls that use OpenBLAS as it is, and held alone while its thread count is changed.
  std::shared_mutex openblas;

 private:
  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      called_.wait(lock, [&] { return openings_ > 0; });
      --openings_;
      take_part(lock, true);
    }
  }

  void take_part(std::unique_lock<std::mutex>& lock, bool was_placed) {
    ++working_;
    lock.unlock();
    if (was_placed) spread_.release();
    std::exception_ptr failure;
    try {
      (*work_)();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!failure_) failure_ = failure;
    if (--working_ == 0) finished_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable called_;
  std::condition_variable finished_;
  const std::function<void()>* work_ = nullptr;
  std::exception_ptr failure_;
  std::vector<std::thread> hired_;
  detail::Spread spread_;
  int openings_ = 0;
  int working_ = 0;
};

Crew& crew() {
  static Crew* current = new Crew;
  // A forked child inherits no threads, and perhaps locks that nobody will release.
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { current = new Crew; });
  return *current;
}

class SerialOpenBlas {
 public:
  SerialOpenBlas() { openblas_set_num_threads(1); }
  SerialOpenBlas(const SerialOpenBlas&) = delete;
  SerialOpenBlas& operator=(const SerialOpenBlas&) = delete;
  ~SerialOpenBlas() { openblas_set_num_threads(threads_); }

 private:
  int threads_ = openblas_get_num_threads();
};

/// False, with nothing done, if other contexts are computing and so have a use for the cores.
template <class Wanted>
bool run_side_by_side(Index count, int workers, const Items& items, Wanted wanted) {
  const std::unique_lock alone(crew().openblas, std::try_to_lock);
  if (!alone) return false;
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
  workers > 1 ? crew().run(workers, std::cref(work)) : work();
  return true;
}

}  // namespace

int thread_count() {
  static const int count = openblas_get_num_threads();
  return count;
}

void run_items(const backend::Call& call, const Sharing& sharing, const Items& items) {
  // An item's own count takes a complex product for a real one.
  const double share = call.flops / (is_complex(call.type) ? 4 : 1) / thread_count();
  const auto is_large = [&](Index i) { return sharing.sets_large_apart && items.flops(i) > share; };
  Index small = call.count;
  for (Index i = 0; sharing.sets_large_apart && i < call.count; ++i) small -= is_large(i) ? 1 : 0;
  const auto workers = static_cast<int>(std::min<Index>(sharing.workers, small));
  const bool shared =
      workers > 0 && run_side_by_side(call.count, workers, items, std::not_fn(is_large));
  if (shared && small == call.count) return;
  const std::shared_lock unchanged(crew().openblas);
  for (Index i = 0; i < call.count; ++i) {
    if (!shared || is_large(i)) items.run(i);
  }
}

}  // namespace plinalg::cpu
