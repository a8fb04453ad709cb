// A call in words, and its options by their kind, whatever the operation.
#pragma once

#include <plinalg/detail/shadow_judge.hpp>

#include "calls/inspect.hpp"

namespace plinalg::detail {

Settings settings_of(const Request& request);

/// "gemm", or for a step of another function "solve (getrf)".
std::string title_of(const Request& request);
/// "f64 A 4x3, B 3x2, C 4x2", and the options.
std::string shapes_of(const Request& request);
/// "item 3: " in a batch, and otherwise nothing.
std::string item_prefix(const Request& request, Index item);

}  // namespace plinalg::detail
