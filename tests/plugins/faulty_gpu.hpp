// The handles by which a test plants faults in the plugin faulty_gpu, and sees what it holds.
#pragma once

#include <functional>
#include <map>
#include <plinalg/backend/plugin_base.hpp>
#include <vector>

namespace plinalg::test {

/// `ran` comes once a call has written its results.
enum class Site { start, allocate, transfer, offer, run, ran, wait };

struct Controls {
  /// Fails the plugin's function by throwing.
  std::function<void(Site)> at;
  /// Follows a call, or with `idle` replaces it. The operands have their addresses on the host.
  std::function<void(const backend::Call&)> tamper;
  bool idle = false;

  Index backends = 0;
  /// The living allocations, with their sizes.
  std::map<const void*, Index> blocks;
  /// The profiler's ranges, with "" for an end.
  std::vector<std::string> marks;
};

struct FaultyPlugin : backend::Plugin {
  Controls controls;
};

}  // namespace plinalg::test
