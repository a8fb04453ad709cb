#include "thread_pool.hpp"

#include <system_error>
#include <utility>

#include "buffers.hpp"

namespace plinalg::cpu {

void ThreadPool::run(int threads, const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  // The cores are those of the first caller, since a later one may be bound to its own.
  if (helpers_.empty()) spread_ = {};
  spread_.restart();
  grow_to(threads - 1);
  for (std::thread& helper : helpers_) spread_.place(helper.native_handle());
  work_ = &work;
  openings_ = threads - 1;
  called_.notify_all();
  take_part(lock, false);
  openings_ = 0;
  finished_.wait(lock, [&] { return working_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::grow_to(int helpers) {
  try {
    while (std::ssize(helpers_) < helpers && has_room_for_thread(std::ssize(helpers_))) {
      helpers_.emplace_back([this] { serve(); });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
}

void ThreadPool::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    called_.wait(lock, [&] { return openings_ > 0; });
    --openings_;
    take_part(lock, true);
  }
}

void ThreadPool::take_part(std::unique_lock<std::mutex>& lock, bool was_placed) {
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

}  // namespace plinalg::cpu
