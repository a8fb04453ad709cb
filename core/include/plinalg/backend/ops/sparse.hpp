// The product with a sparse matrix, and the step of the solver that is built on it. Neither takes
// batches.
#pragma once

#include <cmath>
#include <plinalg/backend/operations.hpp>

namespace plinalg::backend::ops {

/// How to read a sparse matrix's pattern: see <plinalg/backend/sparse_layout.hpp>.
struct SparseForm {
  /// The side of ELL's blocks, from 1 to 4; 0 for CSR.
  Index block = 0;
  Index slices = 0;
  Index long_rows = 0;
  Index pieces = 0;
};

/// Y = alpha A X + beta Y, where A has Y's rows and a column per row of X. A's `values`, which may
/// be conjugated, and its i32 `pattern` are contiguous columns. With alpha = 0 neither A nor X
/// counts, and with beta = 0 Y is not read. `Call::plan`, unless null, lives as long as the
/// pattern, and this plan may rely on the pattern's content and on both arrays' addresses.
struct Spmm {
  static constexpr std::uint32_t id = 50;
  static constexpr const char* name = "spmm";
  static constexpr Family family = Family::sparse;
  Operand alpha, values, pattern, x, beta, y;
  SparseForm form;

  void fields(auto& v) {
    v(alpha, scalar_in("alpha"));
    v(values, in("A", layout::any));
    v(pattern, in("A", layout::any));
    v(x, in("X", layout::any));
    v(beta, scalar_in("beta"));
    v(y, beta.is_number(0) ? out("Y", layout::any) : in_out("Y", layout::any));
    v(form.block);
    v(form.slices);
    v(form.long_rows);
    v(form.pieces);
  }
  Mismatch mismatch() const {
    return require(x.width() == y.width(), "Y must have X's columns", x, y);
  }
  double flops() const { return 2 * volume(values.rows, x.cols); }
};

/// Where conjugate gradients stand. It is kept as a column of f64, whatever the vectors' type.
struct CgState {
  static constexpr double running = 0, converged = 1, indefinite = 2, not_finite = 3;

  /// r^H D r, and r^H r with the value at which it is small enough.
  double rho = 0;
  double squared_residual = 0;
  double squared_target = 0;
  double steps = 0;
  double outcome = running;

  /// Takes p^H q, and tells whether a step is to be made.
  PLINALG_HOST_DEVICE bool admits(double curvature) {
    if (outcome == running && !std::isfinite(curvature)) outcome = not_finite;
    if (outcome == running && (curvature <= 0 || rho <= 0)) outcome = indefinite;
    return outcome == running;
  }
  /// Takes the sums over the new r.
  PLINALG_HOST_DEVICE void advance(double new_rho, double new_squared_residual) {
    rho = new_rho;
    squared_residual = new_squared_residual;
    steps += 1;
    if (squared_residual <= squared_target) outcome = converged;
  }
};

/// A preconditioner that is no diagonal comes between the two halves of a step.
enum class CgPart : std::int32_t {
  whole,
  /// All but the new p and rho, with no D.
  residual,
  /// With z = D r in place of q: while the state is running, p = z + (r^H z / rho) p, and rho is
  /// new.
  direction,
};

/// All of a conjugate-gradient step but q = A p. If the state admits a step, then with
/// a = rho / p^H q:  x += a p,  r -= a q,  p = D r + (r^H D r / rho) p,  and the state advances.
/// D is the diagonal `weights`, or the identity without them. Sums keep their real parts, in f64.
struct CgStep {
  static constexpr std::uint32_t id = 30;
  static constexpr const char* name = "cg_step";
  static constexpr Family family = Family::sparse;
  static constexpr Shape state_shape{sizeof(CgState) / sizeof(double), 1};
  Operand q, weights, p, r, x, state;
  CgPart part = CgPart::whole;

  void fields(auto& v) {
    v(q, in("q"));
    v(weights, in("the weights"));
    v(p, in_out("p"));
    v(r, in_out("r"));
    v(x, in_out("x"));
    v(state, in_out("the state"));
    v(part);
  }
  Mismatch mismatch() const {
    const auto like_q = [this](const Operand& other) {
      return require(!other.present() || other.sides() == Sides{q.height(), 1},
                     "they must be columns of one length", q, other);
    };
    return like_q(q) | like_q(weights) | like_q(p) | like_q(r) | like_q(x) |
           require(state.shape() == state_shape, "it must hold a CgState", state);
  }
  double flops() const { return 12 * volume(q.rows, 1); }
};

}  // namespace plinalg::backend::ops
