// Quick tests that let the usual system past the solver's careful checks. They take a few calls
// and one small download, whatever the length of the batch. What they do not pass is only in doubt.
//
// Solving for pseudo-random vectors shows how large the inverse is, unless all of them are nearly
// orthogonal to the direction that it stretches. The limits leave room for that.
#pragma once

#include "drivers/driver.hpp"

namespace plinalg::detail {

/// Random matrices grow by about side^(2/3) under elimination (Trefethen and Schreiber).
double most_growth(Index side);

/// Overwrites X with inv(A) X and fills the status, for all but the items that it returns. If one A
/// serves many items, it returns all of them or none.
Items solve_if_plain(const Driver& work, const Operand& a, const Operand& x,
                     NearSingular near_singular, Status& status);

/// Whether every item has been factored and is far from singular. `diagonal` is that of A.
bool is_plainly_definite(const Driver& work, const Operand& factor, const Operand& diagonal,
                         const Operand& status);

}  // namespace plinalg::detail
