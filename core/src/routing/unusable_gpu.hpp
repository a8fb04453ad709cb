// Tells a machine that has no GPU from one whose GPU cannot be used, which deserves a warning.
#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace plinalg::detail {

/// Whether the machine has an NVIDIA GPU that is meant for this process, with or without a driver.
/// It loads no library. `root` stands for "/".
bool has_nvidia_gpu(const std::filesystem::path& root);

/// A GPU backend that did not load or start.
struct GpuRefusal {
  std::string backend;
  std::string reason;
  /// It is known to have had a GPU to work on.
  bool had_gpu = false;
};

/// The warning for a context in which no GPU backend works; empty if there is simply no GPU.
std::string unusable_gpu_warning(std::span<const GpuRefusal> refusals, bool has_gpu);

inline constexpr const char* missing_plugins_advice =
    "build plinalg with CUDA 12.4 or later, or install its CUDA package";

}  // namespace plinalg::detail
