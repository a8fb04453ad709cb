// What `plinalg tune` has measured, and `auto` corrects its estimates by.
#pragma once

#include <filesystem>
#include <map>
#include <plinalg/detail/submit.hpp>
#include <tuple>

namespace plinalg::detail {

/// Calls that share a correction. Complex numbers go with their precision.
struct CallClass {
  ops::Family family{};
  bool is_single_precision = false;
  bool is_batch = false;

  bool operator<(const CallClass& other) const {
    return std::tie(family, is_single_precision, is_batch) <
           std::tie(other.family, other.is_single_precision, other.is_batch);
  }
};

/// The families that are measured, with their names in the file. The others never repay a transfer.
inline constexpr std::array<std::pair<ops::Family, std::string_view>, 6> tuned_families{
    {{ops::Family::product, "product"},
     {ops::Family::triangular, "triangular"},
     {ops::Family::cholesky, "cholesky"},
     {ops::Family::lu, "lu"},
     {ops::Family::qr, "qr"},
     {ops::Family::spectral, "spectral"}}};

struct BackendTuning {
  /// Of large copies to and from its memory; 0 for a backend on the host.
  double link_bytes_per_second = 0;
  /// Measured over estimated time, for calls on host data with their transfers.
  std::map<CallClass, double> ratios;
};

/// By `tuning_key`.
using Tuning = std::map<std::string, BackendTuning>;

/// The variable PLINALG_TUNING, or else plinalg/tuning in the user's cache folder. Empty if the
/// variable is "off", or the user has no home.
PLINALG_API std::filesystem::path tuning_path();

/// Empty unless the file is whole, of this version, and has plausible numbers throughout.
PLINALG_API Tuning read_tuning(const std::filesystem::path& path);
/// Replaces the file in one step, with each number brought into the plausible range. Throws
/// `FileError`.
PLINALG_API void write_tuning(const std::filesystem::path& path, const Tuning& tuning);

/// For a context that names its backend: that name, its description and the host's processor.
PLINALG_API std::string tuning_key(Context& context);

/// What such a context expects of a request on host data, with transfers and without corrections.
/// Infinite for a call that the backend takes only as a last resort.
PLINALG_API double untuned_seconds(Context& context, Request request, double link_bytes_per_second);

}  // namespace plinalg::detail
