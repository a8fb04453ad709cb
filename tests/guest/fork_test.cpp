// A fork at any moment of another thread's work.
#include <atomic>
#include <plinalg/io.hpp>
#include <thread>

#include "child.hpp"

namespace plinalg::test {
namespace {

/// Forks `forks` times, each after `pause`, while another thread repeats the work.
bool both_sides_succeed(const std::function<bool()>& work, std::chrono::microseconds pause,
                        int forks) {
  std::atomic<bool> done = false;
  bool parent_is_right = true;
  std::thread other([&] {
    do {
      parent_is_right = parent_is_right && work();
    } while (!done);
  });
  bool children_are_right = true;
  for (int i = 0; i < forks && children_are_right; ++i) {
    std::this_thread::sleep_for(pause);
    children_are_right = succeeds_in_child(work, 60);
  }
  done = true;
  other.join();
  return parent_is_right && children_are_right;
}

bool both_sides_compute(const ContextOptions& options, std::chrono::microseconds pause, int forks) {
  return both_sides_succeed([&] { return computes_in_a_new_context(options); }, pause, forks);
}

TEST(Fork, DuringTheFirstCallLeavesBothSidesWorking) {
  for (int pause = 0; pause < 20000; pause += 50 + pause / 4) {
    ASSERT_TRUE(succeeds_in_child([&] {
      return both_sides_compute({.backend = "cpu"}, std::chrono::microseconds(pause), 1);
    })) << "after "
        << pause << " us";
  }
}

TEST(Fork, DuringLaterCallsLeavesBothSidesWorking) {
  EXPECT_TRUE(
      succeeds_in_child([] { return both_sides_compute({}, std::chrono::microseconds(700), 30); }));
}

TEST(Fork, WhileAPluginStartsLeavesBothSidesWorking) {
  const ContextOptions options{.backend = test_plugin("locks_at_start"),
                               .on_warning = [](const std::string&) {}};
  EXPECT_TRUE(succeeds_in_child(
      [&] { return both_sides_compute(options, std::chrono::microseconds(700), 10); }));
}

// These formats load a library at first use, and take locks in it.
TEST(Fork, WhileFilesAreWrittenAndReadLeavesBothSidesWorking) {
  const TemporaryFolder folder;
  const Host a(40, 40, 3);
  for (const std::string extension : {".mat", ".npz"}) {
    const auto round_trip = [&] {
      const auto file = folder / (std::to_string(getpid()) + extension);
      write_matrix(file, a);
      return read_matrix<double>(file) == a;
    };
    EXPECT_TRUE(succeeds_in_child([&] {
      return both_sides_succeed(round_trip, std::chrono::microseconds(700), 10);
    })) << extension;
  }
}

TEST(Fork, DuringTracedAndCheckedCallsLeavesBothSidesWorking) {
  const TemporaryFolder folder;
  ContextOptions options{.backend = "cpu"};
  options.trace_file = folder / "trace.json";
  options.check = true;
  EXPECT_TRUE(succeeds_in_child([&] {
    // The summaries would fill the log.
    return std::freopen((folder / "summaries").c_str(), "w", stderr) != nullptr &&
           both_sides_compute(options, std::chrono::microseconds(700), 10);
  }));
}

}  // namespace
}  // namespace plinalg::test
