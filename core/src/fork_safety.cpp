#include <plinalg/detail/fork_safety.hpp>

#include <pthread.h>

namespace plinalg::detail {
namespace {

/// Shared by the threads that delay a fork, and held alone by one that forks. Only a thread's
/// outermost delay takes it, so a fork can go ahead of new delays.
constexpr pthread_rwlock_t unlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t forking = unlocked;
thread_local int delays = 0;

// A thread that forks within its own delay, as a plugin's constructor might, cannot wait for it.
void before_fork() {
  if (delays == 0) pthread_rwlock_wrlock(&forking);
}
void after_fork_in_parent() {
  if (delays == 0) pthread_rwlock_unlock(&forking);
}
void after_fork_in_child() {
  forking = unlocked;
  if (delays > 0) pthread_rwlock_rdlock(&forking);
}

[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

}  // namespace

void ForkDelay::begin() {
  if (delays++ == 0) pthread_rwlock_rdlock(&forking);
}

void ForkDelay::end() {
  if (--delays == 0) pthread_rwlock_unlock(&forking);
}

}  // namespace plinalg::detail
