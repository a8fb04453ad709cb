// Weights of at least 0 that make the least squares of the logarithm of estimate over time.
#pragma once

#include <plinalg/detail/work.hpp>
#include <string>
#include <vector>

namespace plinalg::fit {

struct Sample {
  detail::Work work;
  detail::Terms amounts;
  double seconds = 0;
  /// The part of the estimate that is not fitted.
  double known_seconds = 0;
  double importance = 1;
};

/// One for each family that has samples, and one for each operation that its family's fits badly.
std::vector<detail::Fit> fit_families(const std::vector<Sample>& samples);

/// The C++ definition of a table.
std::string definition(const std::string& name, const std::vector<detail::Fit>& fits);

}  // namespace plinalg::fit
