#pragma once

#include <atomic>
#include <mutex>
#include <thread>

namespace plinalg::detail {

/// Makes the threads that share a context take turns, a whole function at a time.
class ContextLock {
 public:
  /// Throws `ArgumentError` where waiting might never end, or the call would join another thread's
  /// recording.
  void lock();
  void unlock();

  /// Needs the lock. Until it is called with false, other threads are refused.
  void reserve_for_this_thread(bool reserved);

 private:
  std::mutex mutex_;
  std::atomic<std::thread::id> holder_;
  int depth_ = 0;
  /// How many forks lay behind the process when the lock was taken.
  std::atomic<int> forks_when_taken_ = 0;
  std::thread::id reserved_for_;
};

using Turn = std::unique_lock<ContextLock>;

}  // namespace plinalg::detail
