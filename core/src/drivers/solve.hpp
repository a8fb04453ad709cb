#pragma once

#include "drivers/solver.hpp"

namespace plinalg::detail {

/// The solution for the right sides `b`, which it may overwrite. A failed item is NaN, and a single
/// matrix throws. `outcome` may be null.
Array checked_solution(const Driver& work, const Solver& solver, const Array& b, Apply apply,
                       NearSingular near_singular, Status* outcome);

/// One part of each determinant. A value beyond the type's range is a failure.
Numbers checked_determinants(const Driver& work, const Solver& solver, DeterminantPart part,
                             Status* outcome);

}  // namespace plinalg::detail
