// What our own plugins must cover. Without this, an operation or a size class that one of them
// lost would only count as unsupported, or would go to another backend.
#pragma once

#include "conformance/function.hpp"

namespace plinalg::conformance {

/// The sides up to which the backend must run the function itself, on any hardware. Nothing if it
/// need not have the function in this type, as other people's plugins never do.
std::optional<Index> promised_side(std::string_view backend, const Function& function, DType type);

}  // namespace plinalg::conformance
