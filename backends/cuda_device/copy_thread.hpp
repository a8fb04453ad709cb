// Threads with pinned memory of their own. Pinning and starting them takes as long as a large copy,
// so the process keeps them, and all contexts share them.
#pragma once

#include <condition_variable>
#include <cstdlib>
#include <functional>
#include <future>
#include <memory>
#include <plinalg/detail/spread.hpp>
#include <plinalg/types.hpp>
#include <thread>

namespace plinalg::gpu {

class CopyThread {
 public:
  /// With less, a core still holds a buffer when the link comes to fill it again, which is slow.
  static constexpr Index buffer_bytes = Index{2} << 20U;
  /// Enough to fill the link at 4 GB/s each.
  static constexpr Index most_per_transfer = 12;

  using Loan = std::unique_ptr<CopyThread, void (*)(CopyThread*)>;

  /// Null if all are lent, or the system has no more pinned memory or threads.
  static Loan borrow();

  /// Two of them, end to end.
  [[nodiscard]] char* buffers() const { return buffers_.get(); }
  /// Runs `work` on the thread's thread. The loan and `spread` must last until it is done.
  std::future<void> start(std::function<void()> work, detail::Spread& spread);
  /// Takes back work that has not begun, whose future is then ready.
  void recall();

 private:
  static CopyThread* create();
  [[noreturn]] void serve();

  std::unique_ptr<char, void (*)(void*)> buffers_{nullptr, std::free};
  std::thread thread_;
  std::mutex mutex_;
  std::condition_variable woken_;
  std::packaged_task<void()> task_;
};

}  // namespace plinalg::gpu
