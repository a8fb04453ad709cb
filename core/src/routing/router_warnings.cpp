// How the router warns, above all of a GPU that it cannot use.
#include <fmt/core.h>

#include <cstdio>
#include <plinalg/detail/fork_safety.hpp>

#include "routing/backend_names.hpp"
#include "routing/router.hpp"
#include "routing/unusable_gpu.hpp"

namespace plinalg::detail {
namespace {

/// A server's PCI bus takes milliseconds to search, so a process does it once.
bool machine_has_gpu() {
  const ForkDelay delay;
  static const bool found = has_nvidia_gpu("/");
  return found;
}

/// False if this process has asked before.
bool is_first_in_process(const std::string& message) {
  static constinit ForkSafeMutex mutex;
  const std::lock_guard lock(mutex);
  // Never destroyed: a static context may be used after main has returned.
  static auto& seen = *new std::set<std::string>;
  return seen.insert(message).second;
}

}  // namespace

void print_warning(const std::string& message) {
  std::fputs(("plinalg: warning: " + message + "\n").c_str(), stderr);
}

void Router::warn(const std::string& message) const {
  if (options_.on_warning) {
    options_.on_warning(message);
  } else {
    print_warning(message);
  }
}

void Router::warn_of_unusable_gpu() {
  std::vector<GpuRefusal> refusals;
  for (const PluginFile* file : all_plugins()) {
    // A file that did not load has only its name to say that it is for a GPU.
    const bool is_for_gpu = file->plugin != nullptr ? !file->on_host() && attempts_.contains(file)
                                                    : is_optional_backend(file->name);
    if (!is_for_gpu) continue;
    const auto& [started, refusal] = start(*file);
    if (started) continue;
    const bool shares_working_gpu =
        device_ != nullptr && (file->plugin == nullptr || device_->shares_memory_with(*file));
    refusals.push_back({file->name, refusal.reason, refusal.had_hardware || shares_working_gpu});
  }
  if (device_ == nullptr) {
    const std::string warning = unusable_gpu_warning(refusals, machine_has_gpu());
    if (!warning.empty()) warn_of_set_up(warning);
    return;
  }
  for (const GpuRefusal& refusal : refusals) {
    if (!refusal.had_gpu) continue;
    warn_of_set_up(fmt::format("backend {} cannot use the GPU: {}; using {} without it",
                               refusal.backend, refusal.reason, device_->name()));
  }
}

// Every context meets the same fault. Each handler hears of it once, and so does standard error.
void Router::warn_of_set_up(const std::string& message) {
  if (warned_.insert(message).second && (options_.on_warning || is_first_in_process(message)))
    warn(message);
}

}  // namespace plinalg::detail
