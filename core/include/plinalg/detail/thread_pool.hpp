// The threads of every backend. It is all in this header, since a plugin does not link the core.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <condition_variable>
#include <csignal>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace plinalg::detail {

/// Those that this thread may run on; none if the system does not tell.
inline cpu_set_t allowed_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

/// Its threads start at first need, and sleep between jobs. Any number of callers may use it at
/// once, and each gets threads of its own.
///
/// A forked child has none of the threads, and may find a lock held for ever. So it must make a new
/// pool and leave this one alone.
class ThreadPool {
 public:
  using Work = std::function<void()>;
  /// Whether one more thread may start, beside so many.
  using MayGrow = bool (*)(int started);

  explicit ThreadPool(MayGrow may_grow) : may_grow_(may_grow) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  /// No `run` may be under way.
  ~ThreadPool() {
    while (idle_ != nullptr) delete std::exchange(idle_, idle_->next);
  }

  /// Runs `own` on this thread, and meanwhile `shared` on up to `workers` others, within `cores`.
  /// A worker that has not begun when `own` returns is left out, so `own` must be able to do all
  /// the work. It waits for the others, and rethrows one of the exceptions.
  void run(const cpu_set_t& cores, int workers, const Work& shared, const Work& own) {
    const Job job{shared, cores};
    Worker* first = take(workers);
    int core = sched_getcpu();
    for (Worker* worker = first; worker != nullptr; worker = worker->next) {
      core = next_core(cores, core);
      worker->begin(job, core);
    }
    std::exception_ptr failure = attempt(own);
    for (Worker* worker = first; worker != nullptr; worker = worker->next) worker->cancel();
    for (Worker* worker = first; worker != nullptr; worker = worker->next) {
      const std::exception_ptr found = worker->wait();
      if (!failure) failure = found;
    }
    give_back(first);
    if (failure) std::rethrow_exception(failure);
  }

 private:
  struct Job {
    const Work& work;
    const cpu_set_t& cores;
  };

  /// While it lives, new threads leave the process's signals to the program's own.
  class SignalsBlocked {
   public:
    SignalsBlocked() {
      sigset_t signals;
      sigfillset(&signals);
      for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&signals, fault);
      pthread_sigmask(SIG_BLOCK, &signals, &previous_);
    }
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

   private:
    sigset_t previous_{};
  };

  class Worker {
   public:
    Worker() {
      const SignalsBlocked blocked;
      thread_ = std::thread([this] { serve(); });
    }
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker() {
      {
        const std::lock_guard lock(mutex_);
        stops_ = true;
      }
      changed_.notify_one();
      thread_.join();
    }

    /// Linux often wakes a thread on its waker's core, above all in a virtual machine, and moves it
    /// only milliseconds later. So it is bound to `core`, unless that is negative, until it wakes.
    void begin(const Job& job, int core) {
      if (core >= 0) {
        cpu_set_t one{};
        CPU_SET(core, &one);
        pthread_setaffinity_np(thread_.native_handle(), sizeof one, &one);
      }
      {
        const std::lock_guard lock(mutex_);
        waiting_job_ = &job;
      }
      changed_.notify_one();
    }

    /// Takes the job back if it has not begun.
    void cancel() {
      const std::lock_guard lock(mutex_);
      waiting_job_ = nullptr;
    }

    /// Gives what the job threw, if anything.
    std::exception_ptr wait() {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return !is_running_; });
      return std::exchange(failure_, nullptr);
    }

    /// In the list of the idle ones, or of one caller's.
    Worker* next = nullptr;

   private:
    void serve() {
      std::unique_lock lock(mutex_);
      while (true) {
        changed_.wait(lock, [&] { return waiting_job_ != nullptr || stops_; });
        if (stops_) return;
        const Job& job = *std::exchange(waiting_job_, nullptr);
        is_running_ = true;
        lock.unlock();
        // The one core may be another program's.
        sched_setaffinity(0, sizeof job.cores, &job.cores);
        std::exception_ptr failure = attempt(job.work);
        lock.lock();
        failure_ = std::move(failure);
        is_running_ = false;
        changed_.notify_one();
      }
    }

    std::mutex mutex_;
    /// The worker waits on it while it is not running, and its caller only while it is.
    std::condition_variable changed_;
    const Job* waiting_job_ = nullptr;
    bool is_running_ = false;
    bool stops_ = false;
    std::exception_ptr failure_;
    std::thread thread_;
  };

  static std::exception_ptr attempt(const Work& work) {
    try {
      work();
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  /// Goes round them; -1 if there are none.
  static int next_core(const cpu_set_t& cores, int core) {
    for (int step = 1; step <= CPU_SETSIZE; ++step) {
      if (CPU_ISSET((core + step) % CPU_SETSIZE, &cores)) return (core + step) % CPU_SETSIZE;
    }
    return -1;
  }

  /// A list of so many workers, or fewer if no more can start.
  Worker* take(int wanted) {
    const std::lock_guard lock(mutex_);
    Worker* first = nullptr;
    for (Worker** end = &first; wanted > 0 && (idle_ != nullptr || grow()); --wanted) {
      *end = std::exchange(idle_, idle_->next);
      end = &(*end)->next;
      *end = nullptr;
    }
    return first;
  }

  bool grow() {
    try {
      if (!may_grow_(started_)) return false;
      idle_ = new Worker;
      ++started_;
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  /// To the front and in order, so that the next job finds the same threads' memory warm.
  void give_back(Worker* first) {
    const std::lock_guard lock(mutex_);
    Worker** end = &first;
    while (*end != nullptr) end = &(*end)->next;
    *end = idle_;
    idle_ = first;
  }

  MayGrow may_grow_;
  std::mutex mutex_;
  Worker* idle_ = nullptr;
  int started_ = 0;
};

}  // namespace plinalg::detail
