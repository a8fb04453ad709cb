// The steps around the factorizations. They are plain loops, with next to no cost for each item.
#pragma once

#include <plinalg/backend/ops/decompositions.hpp>

#include "kernels.hpp"

namespace plinalg::simd {

// Each runs the items from `first` up to `end`.
void run_items(const ops::Copy& op, Index first, Index end);
void run_items(const ops::Fill& op, Index first, Index end);
void run_items(const ops::Add& op, Index first, Index end);
void run_items(const ops::Multiply& op, Index first, Index end);
void run_items(const ops::Poison& op, Index first, Index end);
void run_items(const ops::CheckFinite& op, Index first, Index end);
void run_items(const ops::CheckHermitian& op, Index first, Index end);
void run_items(const ops::UpperFactor& op, Index first, Index end);
/// An item that is not plainly far from singular is undecided.
void run_items(const ops::JudgeCholesky& op, Index first, Index end);

}  // namespace plinalg::simd
