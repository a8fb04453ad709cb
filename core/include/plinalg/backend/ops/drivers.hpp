// Value functions as single operations, checks included. A backend may fuse any of them. Where none
// has, the core composes the function from other operations, so the CPU needs no version of these.
// They leave their inputs as they are.
#pragma once

#include <cmath>
#include <plinalg/backend/ops/declaration.hpp>

namespace plinalg::backend::ops {

template <class Op>
concept FusedDriver = Op::is_driver;

/// How far elimination may let a row's elements grow before its factors are distrusted. Those of
/// random matrices grow by about side^(2/3) (Trefethen and Schreiber).
PLINALG_HOST_DEVICE inline double most_growth(Index side) {
  return 16 * std::cbrt(static_cast<double>(side) * static_cast<double>(side));
}

/// X = inv(A) B, or without B the inverse. An item fails, and is NaN, if it is not finite, has a
/// zero pivot, or is singular to working precision however its rows and columns are scaled.
struct Solve {
  static constexpr std::uint32_t id = 100;
  static constexpr const char* name = "solve";
  static constexpr Family family = Family::lu;
  static constexpr bool is_driver = true;
  Operand a, b, x, status;
  bool allows_near_singular = false;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(b, in("B", layout::any));
    v(x, out("X"));
    v(status, scalar_out("status"));
    v(allows_near_singular);
  }
  Mismatch mismatch() const {
    return require_factor(Side::left, a, x) |
           require(x.sides() == (b.present() ? b : a).sides(), "they must agree", b, x);
  }
  double flops() const {
    return 2 * volume(a.rows, a.rows, a.rows + 3 * (b.present() ? b : a).cols) / 3;
  }
};

/// Each output is optional, and `log_abs` is real. An exactly singular item has the sign 0. An item
/// fails, and is NaN, if it is not finite or its `value` is out of range.
struct Det {
  static constexpr std::uint32_t id = 101;
  static constexpr const char* name = "det";
  static constexpr Family family = Family::lu;
  static constexpr bool is_driver = true;
  Operand a, status, log_abs, sign, value;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(status, scalar_out("status"));
    v(log_abs, scalar_out("the logarithm"));
    v(sign, scalar_out("the sign"));
    v(value, scalar_out("the determinant"));
  }
  Mismatch mismatch() const { return require_square(a); }
  double flops() const { return 2 * volume(a.rows, a.rows, a.rows) / 3; }
};

/// `Potrf` of A's lower triangle into `factor`, with zeros above, and a copy of A's diagonal.
/// `determinant` is real, and that of A scaled to a unit diagonal.
struct Cholesky {
  static constexpr std::uint32_t id = 102;
  static constexpr const char* name = "cholesky";
  static constexpr Family family = Family::cholesky;
  static constexpr bool is_driver = true;
  Operand a, factor, diagonal, determinant, status;
  /// `CheckHermitian` follows.
  bool checks_symmetry = false;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(factor, out("the factor"));
    v(diagonal, out("the diagonal"));
    v(determinant, scalar_out("the determinant"));
    v(status, scalar_out("status"));
    v(checks_symmetry);
  }
  Mismatch mismatch() const {
    return require_square(a) | require(a.sides() == factor.sides(), "they must agree", a, factor) |
           require_diagonal_length(a, diagonal);
  }
  double flops() const { return volume(a.rows, a.rows, a.rows) / 3; }
};

/// `verdict` is the `status` of a lower Cholesky factor, or `status::near_singular` if its matrix,
/// scaled by its own `diagonal`, is singular to working precision. `determinant` is that of
/// `Cholesky`, or absent.
struct JudgeCholesky {
  static constexpr std::uint32_t id = 103;
  static constexpr const char* name = "judge_cholesky";
  static constexpr Family family = Family::triangular;
  static constexpr bool is_driver = true;
  Operand factor, diagonal, determinant, status, verdict;

  void fields(auto& v) {
    v(factor, in("the factor"));
    v(diagonal, in("the diagonal"));
    v(determinant, scalar_in("the determinant"));
    v(status, scalar_in("status"));
    v(verdict, scalar_out("the verdict"));
  }
  Mismatch mismatch() const {
    return require_square(factor) | require_diagonal_length(factor, diagonal);
  }
  double flops() const { return volume(factor.rows, factor.rows); }
};

/// The X that minimises |A X - B|. An item is `status::undecided` unless it is finite, has no
/// column that may be rounding noise, and with its columns scaled is plainly of full column rank.
struct Lstsq {
  static constexpr std::uint32_t id = 104;
  static constexpr const char* name = "lstsq";
  static constexpr Family family = Family::qr;
  static constexpr bool is_driver = true;
  Operand a, b, x, status;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(b, in("B", layout::any));
    v(x, out("X"));
    v(status, scalar_out("status"));
  }
  Mismatch mismatch() const {
    return require(a.height() == b.height(), "they must have as many rows", a, b) |
           require(x.sides() == Sides{a.width(), b.width()}, "X must fit A and B", a, x);
  }
  double flops() const { return 2 * volume(a.rows, a.cols, a.cols + 2 * b.cols); }
};

/// Copies a square A for LU or QR, and finds the real `scales`: for each row, the power of two at
/// or below its largest part. An item is `status::undecided` if one of them is far from 1. For LU
/// it also gives A's 1-norm, and fills `probes` with pseudo-random multiples of the scales. For QR,
/// which has neither, the scales must also lie within `most_growth` of each other.
struct ScreenRows {
  static constexpr std::uint32_t id = 105;
  static constexpr const char* name = "screen_rows";
  static constexpr Family family = Family::reduction;
  static constexpr bool is_driver = true;
  Operand a, copy, scales, status, norm, probes;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(copy, out("the copy"));
    v(scales, out("the scales"));
    v(status, scalar_out("status"));
    v(norm, scalar_out("the norm"));
    v(probes, out("the probes"));
  }
  Mismatch mismatch() const {
    return require_square(a) | require(a.sides() == copy.sides(), "they must agree", a, copy) |
           require_diagonal_length(a, scales) |
           require(!probes.present() || probes.height() == a.height(),
                   "they must have as many rows", a, probes);
  }
  double flops() const { return volume(a.rows, a.cols); }
};

/// Makes an item's status `undecided` if its U has grown beyond its least row scale, or if the
/// probes of `ScreenRows` have been stretched far by solving for them. Single precision has less
/// room, so there they must have been solved for with A and then with its adjoint.
struct ScreenLu {
  static constexpr std::uint32_t id = 106;
  static constexpr const char* name = "screen_lu";
  static constexpr Family family = Family::reduction;
  static constexpr bool is_driver = true;
  Operand factor, scales, probes, status;

  void fields(auto& v) {
    v(factor, in("the factor"));
    v(scales, in("the scales"));
    v(probes, in("the probes"));
    v(status, {"status", Role::both, layout::any, true});
  }
  Mismatch mismatch() const {
    return require_factor(Side::left, factor, probes) | require_diagonal_length(factor, scales);
  }
  double flops() const { return volume(factor.rows, factor.cols); }
};

/// Counts the undecided items in a column of statuses, so that the host need not read them all.
struct CountUndecided {
  static constexpr std::uint32_t id = 107;
  static constexpr const char* name = "count_undecided";
  static constexpr Family family = Family::reduction;
  static constexpr bool is_driver = true;
  static constexpr bool takes_integers = true;
  Operand statuses, count;

  void fields(auto& v) {
    v(statuses, in("the statuses"));
    v(count, scalar_out("the count"));
  }
  Mismatch mismatch() const {
    return require(statuses.width() == 1, "it must be a column", statuses);
  }
  double flops() const { return volume(statuses.rows, 1); }
};

using Drivers =
    List<Solve, Det, Cholesky, JudgeCholesky, Lstsq, ScreenRows, ScreenLu, CountUndecided>;

}  // namespace plinalg::backend::ops
