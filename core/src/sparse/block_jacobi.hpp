#pragma once

#include "drivers/driver.hpp"
#include "sparse/sparse.hpp"

namespace plinalg::detail {

/// Multiplies by the inverses of A's diagonal blocks, which have these sides. A plain number cuts
/// equal blocks, but for a shorter last one. Throws `NumericalError` if a block is singular.
Application block_jacobi(const Driver& work, const SparseOperand& a, const Sizes& sides);

}  // namespace plinalg::detail
