// A forked child inherits its parent's locks but not the threads that hold them. So a fork waits
// until no thread holds one of ours.
#pragma once

#include <mutex>
#include <plinalg/types.hpp>

namespace plinalg::detail {

/// While it lives, another thread's fork waits. One belongs before each function-local static that
/// is not constant, since its initialization holds a lock too.
class PLINALG_API ForkDelay {
 public:
  ForkDelay() { begin(); }
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay() { end(); }

 private:
  friend class ForkSafeMutex;
  static void begin();
  static void end();
};

/// A child always finds it unlocked.
class ForkSafeMutex {
 public:
  void lock() {
    ForkDelay::begin();
    mutex_.lock();
  }
  void unlock() {
    mutex_.unlock();
    ForkDelay::end();
  }

 private:
  std::mutex mutex_;
};

}  // namespace plinalg::detail
