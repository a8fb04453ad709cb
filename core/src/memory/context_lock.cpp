#include "memory/context_lock.hpp"

#include <pthread.h>

#include <plinalg/error.hpp>

namespace plinalg::detail {
namespace {

std::atomic<int> forks = 0;
[[maybe_unused]] const int counts_forks = pthread_atfork(nullptr, nullptr, [] { ++forks; });

}  // namespace

void ContextLock::lock() {
  const std::thread::id self = std::this_thread::get_id();
  if (holder_.load(std::memory_order_relaxed) == self) {
    ++depth_;
    return;
  }
  const int forks_so_far = forks.load(std::memory_order_relaxed);
  if (!mutex_.try_lock()) {
    // A thread of this process notes the count just after it takes the lock.
    for (int looks = 0; forks_when_taken_ != forks_so_far; ++looks) {
      constexpr int most_looks = 1000;
      if (looks == most_looks) {
        throw ArgumentError(
            "another thread was using this context when the process forked; make a new context");
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    mutex_.lock();
  }
  forks_when_taken_.store(forks_so_far, std::memory_order_relaxed);
  if (reserved_for_ != std::thread::id() && reserved_for_ != self) {
    mutex_.unlock();
    throw ArgumentError(
        "another thread is making a recording on this context; give each thread its own context");
  }
  holder_.store(self, std::memory_order_relaxed);
  depth_ = 1;
}

void ContextLock::unlock() {
  if (--depth_ > 0) return;
  holder_.store({}, std::memory_order_relaxed);
  mutex_.unlock();
}

void ContextLock::reserve_for_this_thread(bool reserved) {
  reserved_for_ = reserved ? std::this_thread::get_id() : std::thread::id();
}

}  // namespace plinalg::detail
