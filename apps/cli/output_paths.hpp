// Where results go, and the check that none goes where it would destroy an input.
#pragma once

#include "inputs.hpp"

namespace plinalg::cli {

/// What an output option names.
struct Destination {
  /// The number of the result.
  std::size_t result = 0;
  std::filesystem::path path;
  bool folder = false;

  [[nodiscard]] std::filesystem::path file_for(const std::string& item) const {
    return path / (item + ".npy");
  }
};

/// Where a failed item's old file goes, so that nobody takes it for a new result.
std::filesystem::path set_aside(std::filesystem::path file);

/// Refuses output paths that cannot work, before anything is computed.
std::vector<Destination> find_destinations(const ComputeOptions& options, const Inputs& inputs);

/// One matrix may replace an input that holds nothing else, if both have the same spelling.
/// Refuses every other way of writing over `input`.
void check_replacement(const std::string& output, const std::string& input, FileFormat format);

}  // namespace plinalg::cli
