// Linux often wakes a thread on its waker's core, above all in a virtual machine, and moves it only
// milliseconds later. Helpers for a short job then take turns on one core.
#pragma once

#include <pthread.h>
#include <sched.h>

namespace plinalg::detail {

/// Deals out the cores that the creating thread may use, starting after its own. It is only a hint,
/// so failures are ignored.
class Spread {
 public:
  Spread() {
    if (sched_getaffinity(0, sizeof allowed_, &allowed_) == 0) cores_ = CPU_COUNT(&allowed_);
  }

  /// 0 if the system does not tell.
  [[nodiscard]] int cores() const { return cores_; }

  /// Deals the same cores again, starting after this thread's.
  void restart() { latest_ = sched_getcpu(); }

  /// Makes a sleeping thread wake on the next core.
  void place(pthread_t sleeper) {
    if (cores_ == 0) return;
    do {
      latest_ = (latest_ + 1) % CPU_SETSIZE;
    } while (!CPU_ISSET(latest_, &allowed_));
    cpu_set_t one{};
    CPU_SET(latest_, &one);
    pthread_setaffinity_np(sleeper, sizeof one, &one);
  }

  /// For that thread once it is awake, since the core may be another program's.
  void release() const {
    if (cores_ > 0) sched_setaffinity(0, sizeof allowed_, &allowed_);
  }

 private:
  cpu_set_t allowed_{};
  int cores_ = 0;
  int latest_ = sched_getcpu();
};

}  // namespace plinalg::detail
