// Which calls give each item a single thread.
#pragma once

#include <plinalg/backend/operations.hpp>

namespace plinalg::kernels::tiny {

inline constexpr int side = 4;

/// The thread takes the columns of `b`, which may be absent, in turn.
inline bool holds(const backend::Operand& a, const backend::Operand& b = {}) {
  constexpr Index most_columns = 8;
  return std::max(a.largest().rows, a.largest().cols) <= side && b.largest().cols <= most_columns;
}

inline bool holds(const backend::ops::Ormqr& op) {
  return holds(op.factor, op.side == Side::left ? op.c : op.c.t());
}
template <class Op>
requires requires(Op op) { op.a; }
bool holds(const Op& op) { return holds(op.a); }

}  // namespace plinalg::kernels::tiny
