// The rule for threads, in the reference. PLINALG_TEST_THREADS and PLINALG_TEST_SECONDS make the
// run wider and longer.
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "mixed_calls.hpp"

namespace plinalg::test {
namespace {

using Clock = std::chrono::steady_clock;

/// What all the threads meet in.
class Commons {
 public:
  explicit Commons(const std::string& backend)
      : guarded_({.backend = backend, .strict = true}),
        shared_({.backend = backend, .strict = true}) {}

  /// Any number of contexts may read one matrix on the host, even as it builds its transpose.
  void read_from(Context& ctx) {
    EXPECT_EQ(matmul(ctx, two_, two_).to_host(), scaled_identity(side, 4));
    Context cpu("cpu");
    EXPECT_EQ(matmul(cpu, sparse_.t(), two_).to_host()(1, 0), -2);
  }

  /// Leaves a matrix, perhaps with work pending, and destroys the one that was left before.
  void swap(Matrix<double> mine) {
    const std::lock_guard lock(bin_mutex_);
    std::swap(mine, bin_);
  }

  /// One context may pass from thread to thread.
  void take_turn(Index round) {
    const std::lock_guard lock(turn_mutex_);
    mixed_calls(guarded_, round);
  }

  /// Threads that use one context at once take turns by themselves.
  void share_context(Index round) {
    Context ctx = shared_;
    for (Index n = 1 + round % 5; n < 30; n += 5) {
      const Batch<double> a = ctx.upload(std::vector<Host>(3, scaled_identity(n, 4)));
      Matrix<double> x = solve(ctx, a[1], Host(n, 1, 2));
      scal(ctx, 6.0, x);
      EXPECT_EQ(x.to_host(), Host(n, 1, 3));
      EXPECT_EQ(cholesky(ctx, a).solve(x).to_host().back(), Host(n, 1, 0.75));
      EXPECT_EQ(matmul(ctx, chain(ctx, n).t(), x).to_host()(0, 0), n == 1 ? 6 : 3);
    }
  }

 private:
  static constexpr Index side = 40;
  Context cpu_{"cpu"};
  const Matrix<double> two_ = cpu_.upload(scaled_identity(side, 2));
  const SparseMatrix<double> sparse_ = chain(cpu_, side);
  std::mutex bin_mutex_;
  Matrix<double> bin_;
  std::mutex turn_mutex_;
  Context guarded_;
  const Context shared_;
};

/// Enough work for either CPU backend to share among its own threads.
void multiply_many(Context& ctx) {
  const Batch<double> batch = ctx.upload(std::vector<Host>(64, Host(30, 30, 1)));
  EXPECT_TRUE(matmul(ctx, batch, batch).to_host() == std::vector<Host>(64, Host(30, 30, 30)));
  const Batch<double> small = ctx.upload(std::vector<Host>(600, scaled_identity(6, 2)));
  EXPECT_EQ(inverse(ctx, small).to_host().back(), scaled_identity(6, 0.5));
}

/// The life of one context.
Index work_with(const ContextOptions& options, Index first_round, Commons& commons) {
  Context ctx(options);
  for (Index round = first_round; round < first_round + 8; ++round) {
    mixed_calls(ctx, round);
    commons.swap(matmul(ctx, ctx.identity<double>(50), ctx.identity<double>(50)));
  }
  multiply_many(ctx);
  commons.read_from(ctx);
  commons.take_turn(first_round);
  commons.share_context(first_round);
  return calls_of(ctx);
}

void run_threads(const std::vector<std::string>& backends) {
  const TemporaryFolder folder;
  Commons commons(backends.front());
  const auto end = Clock::now() + std::chrono::seconds(number_in("PLINALG_TEST_SECONDS", 0));
  std::atomic<Index> calls = 0;
  std::atomic<Index> contexts = 0;
  const auto live = [&](Index id) {
    for (Index life = 0; (life < 3 || Clock::now() < end) && !testing::Test::HasFailure(); ++life) {
      // The first contexts of two threads have every layer, and share the trace's file.
      const bool watched = life == 0 && id < 2;
      const ContextOptions options{
          .backend = backends[(id + life) % backends.size()],
          .strict = true,
          .on_warning = [](const std::string& warning) { ADD_FAILURE() << warning; },
          .trace_file = watched ? folder / "trace.json" : "",
          .check = watched,
          .shadow = watched,
          .shadow_folder = folder.path()};
      try {
        calls += work_with(options, id + 8 * life, commons);
      } catch (const Error& error) {
        ADD_FAILURE() << error.what();
      }
      ++contexts;
    }
  };
  std::vector<std::jthread> threads(number_in("PLINALG_TEST_THREADS", 4));
  for (Index id = 0; id < std::ssize(threads); ++id) threads[id] = std::jthread(live, id);
  threads.clear();
  std::cout << calls << " calls in " << contexts << " contexts\n";
}

TEST(Threads, ComputeInParallelOnTheCpu) { run_threads({"cpu", "cpu-kernels"}); }

TEST(Threads, ComputeInParallelOnTheGpu) {
  try {
    Context({.backend = "cuda", .strict = true}).wait();
  } catch (const BackendError& error) {
    GTEST_SKIP() << error.what();
  }
  run_threads({"cuda-kernels", "cuda"});
}

}  // namespace
}  // namespace plinalg::test
