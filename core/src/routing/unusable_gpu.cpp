#include "routing/unusable_gpu.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>

namespace plinalg::detail {
namespace {

namespace fs = std::filesystem;

bool any_in(const fs::path& folder, bool (*holds)(const fs::path&)) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (holds(entry->path())) return true;
  }
  return false;
}

/// A container has only the nodes of its own GPUs. A job's cgroup denies the others with EPERM,
/// while EACCES means that the user lacks a permission, which is worth a warning.
bool is_granted_node(const fs::path& node) {
  constexpr std::string_view prefix = "nvidia";
  const std::string name = node.filename();
  return name.starts_with(prefix) && name.size() > prefix.size() &&
         name.find_first_not_of("0123456789", prefix.size()) == std::string::npos &&
         (access(node.c_str(), R_OK | W_OK) == 0 || errno == EACCES);
}

bool is_card_without_driver(const fs::path& device) {
  const auto word_in = [&](const char* name) {
    std::string word;
    std::ifstream(device / name) >> word;
    return word;
  };
  // NVIDIA's vendor number, and the class of display controllers.
  if (word_in("vendor") != "0x10de" || !word_in("class").starts_with("0x03")) return false;
  std::error_code ignored;
  const fs::path driver = fs::read_symlink(device / "driver", ignored).filename();
  // Any other driver is NVIDIA's, or keeps the card for a virtual machine.
  return driver.empty() || driver == "nouveau";
}

bool are_hidden_on_purpose() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr &&
         (*visible == '\0' || *visible == '-' || visible == std::string_view("NoDevFiles"));
}

}  // namespace

bool has_nvidia_gpu(const fs::path& root) {
  if (are_hidden_on_purpose()) return false;
  std::error_code ignored;
  // Under WSL, Windows supplies this library if it has such a GPU.
  return any_in(root / "dev", is_granted_node) ||
         fs::exists(root / "usr/lib/wsl/lib/libcuda.so.1", ignored) ||
         any_in(root / "sys/bus/pci/devices", is_card_without_driver);
}

std::string unusable_gpu_warning(std::span<const GpuRefusal> refusals, bool has_gpu) {
  auto cause = std::ranges::find_if(refusals, &GpuRefusal::had_gpu);
  if (cause == refusals.end()) {
    if (!has_gpu) return "";
    cause = refusals.begin();
  }
  if (cause != refusals.end()) {
    return fmt::format("this machine has a GPU, but backend {} cannot use it: {}; using the CPU",
                       cause->backend, cause->reason);
  }
  return fmt::format(
      "this machine has an NVIDIA GPU, but no plugin for it was found; {} (or hide the GPU with "
      "CUDA_VISIBLE_DEVICES=); using the CPU",
      missing_plugins_advice);
}

}  // namespace plinalg::detail
