#pragma once

#include <plinalg/backend/ops/sparse.hpp>

#include "device.hpp"

namespace plinalg::gpu {

PLINALG_API void run(const backend::ops::CgStep& op, Index count, const Queue& queue);

}  // namespace plinalg::gpu
