// What routing sees of a call that the auto suite has drawn.
#pragma once

#include <plinalg/detail/work.hpp>

#include "sweep.hpp"

namespace plinalg::fit {

struct RoutedCall {
  detail::Work work;
  double transfer_seconds = 0;
  /// Whether `cuda-kernels` runs all of the work itself on an H100.
  bool has_kernels = false;
};

/// For a draw on the host.
RoutedCall call_of(const bench::Draw& draw);

}  // namespace plinalg::fit
