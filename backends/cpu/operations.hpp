// Every operation, on one item in host memory.
#pragma once

#include <plinalg/backend/ops/every.hpp>

namespace plinalg::cpu {

namespace ops = backend::ops;
using backend::Operand;

/// Each operation specialises it, in its family's file. The plugin does not link if one is missing.
template <class Op>
[[gnu::visibility("hidden")]] void run(const Op& op);

}  // namespace plinalg::cpu
