// Under a limit on memory or threads, the cpu backend computes or says why it cannot.
#include <sys/resource.h>

#include "child.hpp"
#include "cli/command.hpp"

namespace plinalg::test {
namespace {

class MemoryLimit : public Command {
 protected:
  /// Solves A x = A 1 under limits from too little for the plugin to enough for two threads.
  void expect_solution_or_refusal(Index n, int step_in_kb) {
    Reals a(n, n, 1);
    for (Index i = 0; i < n; ++i) a(i, i) = 2;
    write_matrix(folder / "a.npy", a);
    write_matrix(folder / "b.npy", Reals(n, n, static_cast<double>(n + 1)));
    std::map<int, int> times;
    for (int kb = 20000; kb < 700000; kb += step_in_kb) {
      SCOPED_TRACE(testing::Message() << "ulimit -v " << kb);
      std::filesystem::remove(folder / "x.npy");
      const int status =
          run("solve a.npy b.npy -o x.npy", fmt::format("ulimit -v {} && timeout 60", kb));
      ASSERT_THAT(status, testing::AnyOf(0, 3)) << err;
      ++times[status];
      if (status == 3) {
        EXPECT_EQ(times[0], 0) << "a smaller limit was enough: " << err;
      } else {
        test::expect_near(read_matrix<double>(folder / "x.npy"), Reals(n, n, 1), 1e-10);
      }
    }
    EXPECT_GT(times[0], 0);
    EXPECT_GT(times[3], 0);
  }
};

TEST_F(MemoryLimit, OfAnySizeSolvesOrExitsWith3) {
  expect_solution_or_refusal(2, 10000);
  expect_solution_or_refusal(150, 40000);
}

/// Leaves the process that much address space beyond what it has.
void leave_room_for(rlim_t megabytes) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = pages * sysconf(_SC_PAGESIZE) + (megabytes << 20U);
  setrlimit(RLIMIT_AS, &limit);
}

TEST_F(MemoryLimit, LeavesAContextWorkingOnceItIsRaised) {
  EXPECT_TRUE(succeeds_in_child([] {
    Context ctx("cpu");
    leave_room_for(10);
    try {
      solves_one_system(ctx);
      return false;
    } catch (const OutOfMemoryError&) {
      // Enough for one buffer, but for no more threads.
      leave_room_for(160);
      return solves_one_system(ctx) && multiplies_a_batch(ctx);
    }
  }));
}

TEST(ThreadLimit, LeavesTheCallerToComputeAlone) {
  EXPECT_TRUE(succeeds_in_child([] {
    // No thread can start with a stack larger than the address space.
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, std::size_t{1} << 60U);
    return pthread_setattr_default_np(&attributes) == 0 && computes_in_a_new_context();
  }));
}

}  // namespace
}  // namespace plinalg::test
