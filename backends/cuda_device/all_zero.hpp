#pragma once

#include "copies.hpp"

namespace plinalg::gpu {

/// Whether the source of a download of whole words is known to hold only zeros. It waits for the
/// stream if it is true.
bool is_all_zero(const StreamTransfer& download);

}  // namespace plinalg::gpu
