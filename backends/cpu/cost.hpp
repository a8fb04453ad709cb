#pragma once

#include <plinalg/backend/abi.hpp>

namespace plinalg::cpu {

/// What a call is expected to take. `lead` is the largest of its first matrices.
double seconds_for(const backend::Call& call, Shape lead);

}  // namespace plinalg::cpu
