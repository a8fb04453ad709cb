// A context's share of what `plinalg tune` has measured. The file is read at first need, which a
// tiny call never has.
#pragma once

#include <plinalg/detail/tuning.hpp>

#include "routing/backend.hpp"

namespace plinalg::detail {

std::string tuning_key(const Backend& backend);

class Corrections {
 public:
  /// Measured over estimated time; 1 for what has not been measured.
  double ratio(const Backend& backend, const backend::Call& call);
  /// As measured, or else as the plugin declares it.
  double link_bytes_per_second(const Backend& device);

 private:
  const BackendTuning& of(const Backend& backend);

  std::optional<Tuning> file_;
  std::map<const Backend*, BackendTuning> found_;
};

}  // namespace plinalg::detail
