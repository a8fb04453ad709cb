// The speed of copies between the host and the GPU, which `auto` needs before CUDA has started.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <locale>

namespace plinalg::gpu {

/// Over PCIe 5.0 x16, where the host's copies to and from pinned memory are the limit.
inline constexpr double transfer_bytes_per_second = 4e10;

inline double link_bytes_per_second(double gigatransfers_per_second, double lanes) {
  // No card is built with one lane. A GPU that claims so, as a GH200 does, has another link.
  if (gigatransfers_per_second <= 0 || lanes <= 1) return transfer_bytes_per_second;
  // The rest goes to the encoding and the packets' headers.
  constexpr double payload = 0.77;
  return std::min(transfer_bytes_per_second, payload * 1e9 * gigatransfers_per_second * lanes / 8);
}

/// Of the fastest link, since only CUDA knows which card has which ordinal. It goes by the most
/// that the card can do, since an idle link slows down. `root` stands for "/".
inline double link_bytes_per_second(const std::filesystem::path& root) {
  namespace fs = std::filesystem;
  const auto number_in = [](const fs::path& path) {
    std::ifstream file(path);
    file.imbue(std::locale::classic());
    double number = 0;
    file >> number;
    return number;
  };
  double fastest = 0;
  std::error_code error;
  for (fs::directory_iterator entry(root / "sys/bus/pci/drivers/nvidia", error), end; entry != end;
       entry.increment(error)) {
    // The cards are named by their addresses, as in 0000:3b:00.0.
    if (entry->path().filename().string().find(':') == std::string::npos) continue;
    fastest = std::max(fastest, link_bytes_per_second(number_in(entry->path() / "max_link_speed"),
                                                      number_in(entry->path() / "max_link_width")));
  }
  return fastest > 0 ? fastest : transfer_bytes_per_second;
}

}  // namespace plinalg::gpu
