// The steps that the factorizations and the solves share. Each takes ranges that suit the largest
// item, and cuts them to every item's own size.
#pragma once

#include <cuda_kernels/solvers/panel.cuh>

#include "panels.hpp"

namespace plinalg::kernels::panels {

using backend::Operand;
using gpu::conjugate;
using gpu::warp_size;

inline constexpr int width = 32;
/// The rest of a matrix is updated once for this many columns, which saves passes over it.
inline constexpr int outer_width = 128;

/// An operand as a step sees it. Reading a triangle from its last element turns upper into lower.
struct Matrices {
  Operand operand;
  bool reverses_rows = false;
  bool reverses_cols = false;

  [[nodiscard]] Matrices t() const { return {operand.t(), reverses_cols, reverses_rows}; }
  [[nodiscard]] Matrices conj() const { return {operand.conj(), reverses_rows, reverses_cols}; }
};

struct Range {
  int first, end;

  [[nodiscard]] int length() const { return std::max(end - first, 0); }
};

/// C -= X Y within these rows, columns and terms, and with `only_lower` on and below the diagonal.
void subtract_product(const Matrices& c, const Matrices& x, const Matrices& y, Range rows,
                      Range cols, Range terms, bool only_lower, const Group& group);

/// Solves the rows of X from `first` with L's diagonal block there, in the columns from
/// `first_col`.
void solve_block(const Matrices& l, bool unit, const Matrices& x, int first, Index first_col,
                 Index end_col, const Group& group);

/// Solves all of X with L in one launch, which pays for a few columns.
void solve_few_columns(const Matrices& l, bool unit, const Matrices& x, const Group& group);

/// Takes A's rows through these of the swaps, or backwards, except in the columns `spared`.
void swap_rows(const Operand& a, const Operand& pivots, Range swaps, bool backwards, Range spared,
               Index most_cols, const Group& group);

/// Sets the status to whether A, or the Hermitian matrix in its lower triangle, is finite.
void check_input(const Operand& a, bool only_lower, const Operand& status, const Group& group);

}  // namespace plinalg::kernels::panels
