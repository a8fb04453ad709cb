// Saves the inputs of a call that differed, so that it can be repeated.
#pragma once

#include <plinalg/detail/submit.hpp>

namespace plinalg::conformance {

void save_inputs(const detail::Request& item, const std::string& folder);

}  // namespace plinalg::conformance
