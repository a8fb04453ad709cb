// Products with a sparse matrix of either format. Every sum has a fixed order.
#pragma once

#include <plinalg/backend/ops/sparse.hpp>

#include "../terms.hpp"

namespace plinalg::kernels {

inline Terms terms(const ops::Spmm&, const backend::Call&, const gpu::Properties&) { return {}; }
void run(const ops::Spmm& op, const backend::Call& call, gpu::Device& device);

}  // namespace plinalg::kernels
