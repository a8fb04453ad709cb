// Least squares of any rank, composed of other operations.
#pragma once

#include "drivers/rank_cutoff.hpp"

namespace plinalg::detail {

/// X is in its `values`. It throws if a single matrix fails.
Decomposition solve_least_squares(const Driver& work, const Operand& a, const Operand& b,
                                  const Cutoff& cutoff);

/// The solution for full column rank, with the factors from which `ops::Lstsq` can judge it.
struct FullRankFit {
  Array x;
  Array factor;
  Array scales;
};

/// `status` receives that of the QR.
FullRankFit fit_full_rank(const Driver& work, const Operand& a, const Operand& b, Status& status);

}  // namespace plinalg::detail
