#include "routing/thread_limit.hpp"

#include <fmt/core.h>

#include <atomic>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <plinalg/detail/thread_pool.hpp>
#include <plinalg/error.hpp>

namespace plinalg::detail {
namespace {

namespace fs = std::filesystem;

/// Empty without a quota, which version 2 spells "max" and version 1 "-1".
std::optional<int> quota_in(const fs::path& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<double>(std::ceil(quota / period), CPU_SETSIZE));
}

/// 0 unless the variable holds a positive number.
int positive_variable(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) return 0;
  int value = 0;
  const char* last = text + std::strlen(text);
  return std::from_chars(text, last, value).ptr == last ? std::max(value, 0) : 0;
}

}  // namespace

std::optional<int> cgroup_cores(const fs::path& root) {
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos)
      continue;
    // A parent's quota holds too, and a container sees its own group as the top one.
    for (fs::path below = fs::path(group).relative_path();; below = below.parent_path()) {
      const std::optional<int> cores = quota_in(root / "sys/fs/cgroup" / controllers / below);
      if (cores && (!least || cores < least)) least = cores;
      if (below.empty()) break;
    }
  }
  return least;
}

int thread_limit(int option) {
  if (option < 0)
    throw ArgumentError(fmt::format("threads is {}; it must be positive, or 0 for all", option));
  const cpu_set_t cores = allowed_cores();
  const int allowed = std::max(1, CPU_COUNT(&cores));
  if (option > 0) return std::min(option, allowed);
  if (const char* text = std::getenv("PLINALG_THREADS"); text != nullptr && *text != '\0') {
    if (const int asked = positive_variable("PLINALG_THREADS")) return std::min(asked, allowed);
    throw ArgumentError(fmt::format("PLINALG_THREADS is {}; it must be a positive number", text));
  }
  // No guarded static, whose lock a forked child could inherit.
  static constinit std::atomic<int> quota = 0;
  if (quota == 0) quota = cgroup_cores("/").value_or(CPU_SETSIZE);
  // Job scripts set these to give each process its share of a machine.
  for (const char* name : {"OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"}) {
    if (const int share = positive_variable(name)) return std::min(share, allowed);
  }
  return std::min<int>(allowed, quota);
}

}  // namespace plinalg::detail
