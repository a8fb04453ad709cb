// Every solve as one or two triangular sweeps over a square matrix.
#pragma once

#include <plinalg/backend/operand.hpp>

namespace plinalg::kernels::solvers {

struct Sweep {
  bool transposed = false;
  /// Whether the triangle is the upper one, after any transposition.
  bool backward = false;
  bool unit = false;
  bool conjugated = false;
};

struct Sweeps {
  int count = 1;
  Sweep first;
  Sweep second;
};

/// B = alpha inv(A) B, where `sweeps` say how A is stored. `pivots` and `status` may be absent.
struct Solve {
  backend::Operand a, b, pivots, status;
  backend::Operand alpha = backend::Operand::from_number(1, DType::f64);
  Sweeps sweeps;
  /// A blocked factorization without B passes over this many rows and columns of A.
  int first = 0;
};

/// For L L^H, with L in the lower triangle.
constexpr Sweeps cholesky_sweeps(bool conjugated) {
  return {2,
          {.conjugated = conjugated},
          {.transposed = true, .backward = true, .conjugated = !conjugated}};
}

/// For L U, or for its transpose.
constexpr Sweeps lu_sweeps(bool transposed, bool conjugated) {
  return {
      2, {transposed, false, !transposed, conjugated}, {transposed, true, transposed, conjugated}};
}

}  // namespace plinalg::kernels::solvers
