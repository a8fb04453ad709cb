#include "routing/corrections.hpp"

#include <fmt/core.h>

#include <fstream>
#include <plinalg/backend/ops/every.hpp>

namespace plinalg::detail {
namespace {

/// A cluster's nodes share a home folder, and a backend's description may not tell them apart.
std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  // The first processor's lines end at an empty one. Arm's have a part number in place of a name.
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::size_t colon = line.find(": ");
    if (colon != std::string::npos &&
        (line.starts_with("model name") || line.starts_with("CPU part"))) {
      return line.substr(colon + 2);
    }
  }
  return "an unknown processor";
}

}  // namespace

std::string tuning_key(const Backend& backend) {
  const char* description = backend.identity().description;
  std::string key =
      fmt::format("{}: {}; on {}", backend.name(),
                  description != nullptr ? description : "no description", processor_name());
  std::ranges::replace(key, '\n', ' ');
  return key;
}

const BackendTuning& Corrections::of(const Backend& backend) {
  if (!file_) file_ = read_tuning(tuning_path());
  const auto [entry, is_new] = found_.try_emplace(&backend);
  if (is_new && !file_->empty()) {
    const auto measured = file_->find(tuning_key(backend));
    if (measured != file_->end()) entry->second = measured->second;
  }
  return entry->second;
}

double Corrections::ratio(const Backend& backend, const backend::Call& call) {
  const auto& ratios = of(backend).ratios;
  if (ratios.empty()) return 1;
  const auto found =
      ratios.find({ops::family_of(call.operation), is_single(call.type), call.count > 1});
  return found != ratios.end() ? found->second : 1;
}

double Corrections::link_bytes_per_second(const Backend& device) {
  const double measured = of(device).link_bytes_per_second;
  return measured > 0 ? measured : device.file().plugin->transfer_bytes_per_second;
}

}  // namespace plinalg::detail
