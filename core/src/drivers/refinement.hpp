// Scaled factors give a solution that is accurate in the scaled unknowns. One that is small among
// those may have no digit, and yet be the largest of all once its scale is undone. Then the
// solution is refined until each equation holds to its own rounding.
#pragma once

#include "drivers/driver.hpp"

namespace plinalg::detail {

/// Whether errors that are magnified so much by the scales alone can reach a solution's first
/// digits.
bool may_lose_unknowns(double magnification, double rcond, DType type);

/// op(A) = diag(`equations`) S diag(`unknowns`).
struct ScaledSystems {
  Operand a;
  Apply apply = Apply::plain;
  Operand equations;
  Operand unknowns;
  /// Of each S.
  std::span<const double> rconds;
  /// inv(S) times its argument, which it may overwrite.
  std::function<Array(const Array&)> solve;
};

/// Improves those columns of X that need it. `b` has the right sides of each item. It waits.
void refine(const Driver& work, const ScaledSystems& systems, const std::vector<Numbers>& b,
            const Operand& x);

}  // namespace plinalg::detail
