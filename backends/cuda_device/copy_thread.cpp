#include "copy_thread.hpp"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <sys/mman.h>

#include <csignal>
#include <utility>
#include <vector>

namespace plinalg::gpu {
namespace {

constexpr std::size_t most_threads = 2 * CopyThread::most_per_transfer;

/// Never destroyed, since static contexts outlive other statics.
struct Pool {
  static Pool& all() {
    static Pool& pool = *new Pool;
    return pool;
  }
  Pool() { idle.reserve(most_threads); }

  std::mutex mutex;
  std::vector<CopyThread*> idle;
  std::size_t created = 0;
};

}  // namespace

CopyThread::Loan CopyThread::borrow() {
  auto& [mutex, idle, created] = Pool::all();
  const std::lock_guard lock(mutex);
  CopyThread* thread = nullptr;
  if (!idle.empty()) {
    thread = idle.back();
    idle.pop_back();
  } else if (created < most_threads) {
    thread = create();
    if (thread != nullptr) ++created;
  }
  return {thread, [](CopyThread* returned) {
            const std::lock_guard returning(Pool::all().mutex);
            Pool::all().idle.push_back(returned);
          }};
}

CopyThread* CopyThread::create() {
  auto thread = std::make_unique<CopyThread>();
  // The pages are our own, since cudaDeviceReset would free CUDA's. It only unpins these.
  thread->buffers_.reset(static_cast<char*>(std::aligned_alloc(buffer_bytes, 2 * buffer_bytes)));
  char* memory = thread->buffers();
  if (memory == nullptr) return nullptr;
  madvise(memory, 2 * buffer_bytes, MADV_HUGEPAGE);
  if (cudaHostRegister(memory, 2 * buffer_bytes, cudaHostRegisterPortable) != cudaSuccess) {
    cudaGetLastError();
    return nullptr;
  }
  try {
    thread->thread_ = std::thread(&CopyThread::serve, thread.get());
  } catch (const std::system_error&) {
    cudaHostUnregister(memory);
    return nullptr;
  }
  return thread.release();
}

std::future<void> CopyThread::start(std::function<void()> work, detail::Spread& spread) {
  spread.place(thread_.native_handle());
  const std::lock_guard lock(mutex_);
  task_ = std::packaged_task<void()>([&spread, work = std::move(work)] {
    spread.release();
    work();
  });
  woken_.notify_one();
  return task_.get_future();
}

void CopyThread::recall() {
  const std::lock_guard lock(mutex_);
  task_ = {};
}

void CopyThread::serve() {
  // Signals that are sent to the process are for the program's own threads.
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS}) sigdelset(&signals, fault);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  for (;;) {
    std::unique_lock lock(mutex_);
    woken_.wait(lock, [this] { return task_.valid(); });
    std::packaged_task<void()> task = std::exchange(task_, {});
    lock.unlock();
    task();
  }
}

}  // namespace plinalg::gpu
