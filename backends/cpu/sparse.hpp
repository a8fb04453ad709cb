#pragma once

#include <plinalg/backend/ops/sparse.hpp>

namespace plinalg::cpu {

/// Shares one product between the threads.
void run(const backend::ops::Spmm& op, const backend::Call& call, int threads);

}  // namespace plinalg::cpu
