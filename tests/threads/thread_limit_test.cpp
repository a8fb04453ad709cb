#include <routing/thread_limit.hpp>

#include "unit/fixtures.hpp"

namespace plinalg::test {
namespace {

TEST(ThreadLimit, FollowsTheTightestQuotaOfCgroupsVersion2) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "0::/jobs/ours\n");
  root.write("sys/fs/cgroup/jobs/ours/cpu.max", "max 100000\n");
  EXPECT_EQ(detail::cgroup_cores(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(detail::cgroup_cores(root.path()), 3);
}

TEST(ThreadLimit, FollowsTheQuotaOfCgroupsVersion1) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/ours\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/ours/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/ours/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(detail::cgroup_cores(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu,cpuacct/ours/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(detail::cgroup_cores(root.path()), 1);
}

TEST(ThreadLimit, PutsTheOptionBeforeTheVariable) {
  const int cores = detail::thread_limit(100000);
  const Variable one("PLINALG_THREADS", "1");
  EXPECT_EQ(detail::thread_limit(0), 1);
  EXPECT_EQ(detail::thread_limit(2), std::min(2, cores));
}

TEST(ThreadLimit, RefusesWhatIsNoNumberOfThreads) {
  EXPECT_THAT([] { Context({.threads = -1}).wait(); },
              ThrowsMessage<ArgumentError>(HasSubstr("threads is -1")));
  const Variable wrong("PLINALG_THREADS", "many");
  EXPECT_THAT([] { Context("cpu").wait(); },
              ThrowsMessage<ArgumentError>(HasSubstr("PLINALG_THREADS is many")));
}

}  // namespace
}  // namespace plinalg::test
