// What routing sees of a call that the auto suite has drawn.
#pragma once

#include <bench/sweep.hpp>
#include <plinalg/detail/work.hpp>

namespace plinalg::fit {

struct Outline {
  detail::Work work;
  double transfer_seconds = 0;
};

/// For a draw on the host.
Outline outline_of(const bench::Draw& draw);

}  // namespace plinalg::fit
