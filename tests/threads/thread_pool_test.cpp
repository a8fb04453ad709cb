#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <plinalg/detail/thread_pool.hpp>
#include <set>

namespace plinalg::detail {
namespace {

bool without_limit(int /*started*/) { return true; }

/// Runs `work` on exactly so many workers, while the caller waits for them to begin.
void on_workers(ThreadPool& pool, int workers, const ThreadPool::Work& work,
                const cpu_set_t& cores = allowed_cores()) {
  std::latch begun(workers);
  const auto shared = [&] {
    begun.count_down();
    work();
  };
  pool.run(cores, workers, shared, [&] { begun.wait(); });
}

std::set<std::thread::id> threads_of(ThreadPool& pool, int workers) {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  on_workers(pool, workers, [&] {
    const std::lock_guard lock(mutex);
    threads.insert(std::this_thread::get_id());
  });
  return threads;
}

TEST(ThreadPool, KeepsItsThreadsForTheNextJob) {
  ThreadPool pool(without_limit);
  const std::set<std::thread::id> first = threads_of(pool, 3);
  EXPECT_EQ(first.size(), 3);
  EXPECT_FALSE(first.contains(std::this_thread::get_id()));
  EXPECT_EQ(threads_of(pool, 3), first);
}

TEST(ThreadPool, GivesCallersThreadsOfTheirOwn) {
  ThreadPool pool(without_limit);
  std::latch all_at_once(4);
  std::atomic<int> done = 0;
  const auto call = [&] {
    on_workers(pool, 2, [&] {
      all_at_once.arrive_and_wait();
      ++done;
    });
  };
  std::future<void> other = std::async(std::launch::async, call);
  call();
  other.get();
  EXPECT_EQ(done, 4);
}

TEST(ThreadPool, LeavesTheWorkToItsCallerIfItMayNotGrow) {
  ThreadPool pool([](int /*started*/) { return false; });
  std::atomic<int> runs = 0;
  const auto work = [&] { ++runs; };
  pool.run(allowed_cores(), 5, work, work);
  EXPECT_EQ(runs, 1);
}

TEST(ThreadPool, RunsNothingAfterItHasReturned) {
  ThreadPool pool(without_limit);
  std::atomic<int> current = -1;
  for (int turn = 0; turn < 2000; ++turn) {
    current = turn;
    pool.run(
        allowed_cores(), 3, [&, turn] { EXPECT_EQ(current, turn); }, [] {});
    current = -1;
  }
}

TEST(ThreadPool, PassesOnAnExceptionOnce) {
  ThreadPool pool(without_limit);
  const auto fail = [] { throw std::runtime_error("failed"); };
  EXPECT_THROW(on_workers(pool, 2, fail), std::runtime_error);
  EXPECT_THROW(pool.run(allowed_cores(), 2, fail, fail), std::runtime_error);
  EXPECT_EQ(threads_of(pool, 2).size(), 2);
}

bool is_blocked(int signal) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return sigismember(&blocked, signal) == 1;
}

TEST(ThreadPool, LeavesSignalsToTheProgramsThreads) {
  ThreadPool pool(without_limit);
  const bool was_blocked = is_blocked(SIGTERM);
  on_workers(pool, 2, [] {
    EXPECT_TRUE(is_blocked(SIGTERM));
    EXPECT_FALSE(is_blocked(SIGSEGV));
  });
  EXPECT_EQ(is_blocked(SIGTERM), was_blocked);
}

TEST(ThreadPool, KeepsWorkersToTheGivenCoresAndLeavesTheCallersAlone) {
  ThreadPool pool(without_limit);
  const cpu_set_t all = allowed_cores();
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  for (const cpu_set_t& given : {one, all}) {
    const auto expect_given = [&] {
      const cpu_set_t found = allowed_cores();
      EXPECT_TRUE(CPU_EQUAL(&found, &given));
    };
    on_workers(pool, 3, expect_given, given);
    const cpu_set_t own = allowed_cores();
    EXPECT_TRUE(CPU_EQUAL(&own, &all));
  }
}

}  // namespace
}  // namespace plinalg::detail
