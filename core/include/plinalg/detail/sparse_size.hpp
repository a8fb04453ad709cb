#pragma once

#include <plinalg/types.hpp>

namespace plinalg::detail {

/// Throws for a negative side, and for sizes beyond 32-bit indices or this machine's memory.
PLINALG_API void check_sparse_size(const char* operation, Shape shape, Index entries);

}  // namespace plinalg::detail
