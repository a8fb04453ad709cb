#pragma once

#include <plinalg/detail/submit.hpp>

namespace plinalg::detail {

/// Where the context would run the request. No element of its operands is read.
PLINALG_API Location placement(Context& context, const Request& request);

}  // namespace plinalg::detail
