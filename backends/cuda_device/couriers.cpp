#include "couriers.hpp"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <sys/mman.h>

#include <csignal>
#include <utility>
#include <vector>

namespace plinalg::gpu {
namespace {

constexpr std::size_t most_couriers = 2 * Courier::most_per_transfer;

/// Never destroyed, since static contexts outlive other statics.
struct Staff {
  static Staff& all() {
    static Staff& staff = *new Staff;
    return staff;
  }
  Staff() { idle.reserve(most_couriers); }

  std::mutex mutex;
  std::vector<Courier*> idle;
  std::size_t hired = 0;
};

}  // namespace

Courier::Loan Courier::borrow() {
  auto& [mutex, idle, hired] = Staff::all();
  const std::lock_guard lock(mutex);
  Courier* courier = nullptr;
  if (!idle.empty()) {
    courier = idle.back();
    idle.pop_back();
  } else if (hired < most_couriers) {
    courier = hire();
    if (courier != nullptr) ++hired;
  }
  return {courier, [](Courier* returned) {
            const std::lock_guard returning(Staff::all().mutex);
            Staff::all().idle.push_back(returned);
          }};
}

Courier* Courier::hire() {
  auto courier = std::make_unique<Courier>();
  // The pages are our own, since cudaDeviceReset would free CUDA's. It only unpins these.
  courier->buffers_.reset(static_cast<char*>(std::aligned_alloc(buffer_bytes, 2 * buffer_bytes)));
  char* memory = courier->buffers();
  if (memory == nullptr) return nullptr;
  madvise(memory, 2 * buffer_bytes, MADV_HUGEPAGE);
  if (cudaHostRegister(memory, 2 * buffer_bytes, cudaHostRegisterPortable) != cudaSuccess) {
    cudaGetLastError();
    return nullptr;
  }
  try {
    courier->thread_ = std::thread(&Courier::serve, courier.get());
  } catch (const std::system_error&) {
    cudaHostUnregister(memory);
    return nullptr;
  }
  return courier.release();
}

std::future<void> Courier::start(std::function<void()> work, detail::Spread& spread) {
  spread.place(thread_.native_handle());
  const std::lock_guard lock(mutex_);
  task_ = std::packaged_task<void()>([&spread, work = std::move(work)] {
    spread.release();
    work();
  });
  woken_.notify_one();
  return task_.get_future();
}

void Courier::recall() {
  const std::lock_guard lock(mutex_);
  task_ = {};
}

void Courier::serve() {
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
