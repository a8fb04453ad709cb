#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <plinalg/detail/spread.hpp>
#include <thread>
#include <vector>

namespace plinalg::cpu {

/// Threads that live as long as the process, so that their scratch memory stays warm.
class ThreadPool {
 public:
  /// Runs `work` on this thread and up to `threads - 1` others, and rethrows the first exception.
  /// It takes one caller at a time.
  void run(int threads, const std::function<void()>& work);

 private:
  void grow_to(int helpers);
  [[noreturn]] void serve();
  void take_part(std::unique_lock<std::mutex>& lock, bool was_placed);

  std::mutex mutex_;
  std::condition_variable called_;
  std::condition_variable finished_;
  const std::function<void()>* work_ = nullptr;
  std::exception_ptr failure_;
  std::vector<std::thread> helpers_;
  detail::Spread spread_;
  int openings_ = 0;
  int working_ = 0;
};

}  // namespace plinalg::cpu
