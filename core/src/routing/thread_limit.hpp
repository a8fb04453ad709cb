#pragma once

#include <filesystem>
#include <optional>

namespace plinalg::detail {

/// The cores that the CPU quotas of a process's cgroups, of version 1 or 2, amount to. `root`
/// stands for "/".
std::optional<int> cgroup_cores(const std::filesystem::path& root);

/// What `ContextOptions::threads` comes to. Throws `ArgumentError` for a bad number.
int thread_limit(int option);

}  // namespace plinalg::detail
