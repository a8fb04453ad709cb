// What the in-place factorizations and the factorization objects are both given and held to.
#pragma once

#include "conformance/function.hpp"

namespace plinalg::conformance {

/// One triangle of a positive definite matrix, unless the item is flawed.
Dense cholesky_input(Problem& p);
/// A matrix of full rank, unless the item is flawed.
Dense lu_input(Problem& p, Index rows, Index cols);
/// Zeroes the column at which an item flawed as singular is to fail.
Dense with_zero_column(Problem& p, Dense a, Failure failure);

/// The Hermitian matrix that the argument's triangle stands for.
Dense whole(const Problem& p, const char* name);

void require_cholesky(const Problem& p, const Dense& l, const Dense& a);
void require_lu(const Problem& p, const Dense& l, const Dense& u, const Dense& pivots,
                const Dense& a);

}  // namespace plinalg::conformance
