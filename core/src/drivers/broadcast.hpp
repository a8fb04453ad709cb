#pragma once

#include "drivers/driver.hpp"

namespace plinalg::detail {

/// A new array to which each operand can be repeated: its sides are theirs, where those are not 1.
/// Throws if two of them disagree.
Array broadcast_result(const Driver& work, DType type, std::initializer_list<Operand> operands);

}  // namespace plinalg::detail
