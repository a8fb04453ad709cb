// Quick tests that let the usual system past the solver's careful checks. They take a few calls
// and one small download, whatever the length of the batch. What they do not pass is only in doubt.
//
// Solving for pseudo-random vectors shows how large the inverse is, unless all of them are nearly
// orthogonal to the direction that it stretches. The limits leave room for that.
#pragma once

#include "drivers/driver.hpp"

namespace plinalg::detail {

inline constexpr Index probe_count = 2;

/// Overwrites X with inv(A) X and fills the status, for all but the items that it returns. If one A
/// serves many items, it returns all of them or none.
Items solve_if_plain(const Driver& work, const Operand& a, const Operand& x,
                     NearSingular near_singular, Status& status);

/// Runs `op`, or its steps where the backend has only those or the vendor factors faster.
void factor_and_screen(const Driver& work, const ops::ScreenedGetrf& op);

/// Fails the items whose unscaled LU factors leave more than `ops::SettleLu::most_residual`.
void fail_unstable_lu(const Driver& work, const Operand& a, const Operand& factor,
                      const Operand& pivots, const Operand& status);

/// The items whose unscaled LU factors may have grown, be out of range or be singular.
Items doubtful_lu(const Driver& work, const Operand& factor, const Operand& pivots,
                  const Operand& status, const Operand& row_scales);

/// The items whose rows may differ too much in size for QR, or may be out of range.
Items graded_items(const Driver& work, const Operand& row_scales);

/// Whether every R, from the QR of columns that were divided by `scales`, is far from singular, and
/// none of those columns may be rounding noise. No item is wider than tall, or larger than `shape`.
bool is_plainly_of_full_rank(const Driver& work, const Operand& factor, const Operand& scales,
                             Shape shape);

/// Whether every item has been factored and is far from singular. `diagonal` is that of A.
bool is_plainly_definite(const Driver& work, const Operand& factor, const Operand& diagonal,
                         const Operand& status);

}  // namespace plinalg::detail
