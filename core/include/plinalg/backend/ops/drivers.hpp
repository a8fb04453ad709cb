// Value functions as single operations, checks included. A backend may fuse any of them. Where none
// has, the core composes the function from other operations, so the CPU needs no version of these.
// They leave their inputs as they are. With `only_undecided`, they redo just the items whose status
// is `undecided`, and leave the others' outputs as they are too. A backend on the host may itself
// give that status to a doubtful item of `Solve`, `Det`, `JudgeCholesky` or `Lstsq`, and the core
// then redoes it.
#pragma once

#include <cmath>
#include <plinalg/backend/ops/rank_rules.hpp>
#include <plinalg/backend/ops/spectral.hpp>

namespace plinalg::backend::ops {

template <class Op>
concept FusedDriver = Op::is_driver;

/// How far elimination may let a row's elements grow before its factors are distrusted. Those of
/// random matrices grow by about side^(2/3) (Trefethen and Schreiber).
PLINALG_HOST_DEVICE inline double most_growth(Index side) {
  return 16 * std::cbrt(static_cast<double>(side) * static_cast<double>(side));
}

constexpr Slot redone(Slot slot, bool only_undecided) {
  if (only_undecided) slot.role = Role::both;
  slot.may_be_kept = only_undecided;
  return slot;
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
  bool only_undecided = false;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(b, in("B", layout::any));
    v(x, redone(out("X"), only_undecided));
    v(status, redone(scalar_out("status"), only_undecided));
    v(allows_near_singular);
    v(only_undecided);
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
  bool only_undecided = false;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(status, redone(scalar_out("status"), only_undecided));
    v(log_abs, redone(scalar_out("the logarithm"), only_undecided));
    v(sign, redone(scalar_out("the sign"), only_undecided));
    v(value, redone(scalar_out("the determinant"), only_undecided));
    v(only_undecided);
  }
  Mismatch mismatch() const { return require_square(a); }
  double flops() const { return 2 * volume(a.rows, a.rows, a.rows) / 3; }
};

/// `Potrf` of A's lower triangle into `factor`, with zeros above, and a copy of A's diagonal.
/// `determinant` is real, and that of A scaled to a unit diagonal, which is at most e times that
/// matrix's least eigenvalue. A larger number of which this is true may take its place.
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

/// X = inv(A) B from a lower Cholesky factor and A's `diagonal`. An item fails, and is NaN, by its
/// `verdict` or if X is not finite.
///
/// An unknown that underflows would spoil those that follow from it. So a column of B is first
/// scaled up, until some element is about 2^-24 times the root of its row's diagonal, or more.
struct SolveCholesky {
  static constexpr std::uint32_t id = 111;
  static constexpr const char* name = "solve_cholesky";
  static constexpr Family family = Family::cholesky;
  static constexpr bool is_driver = true;
  Operand factor, b, diagonal, verdict, x, status;

  void fields(auto& v) {
    v(factor, in("the factor"));
    v(b, in("B", layout::any));
    v(diagonal, in("the diagonal"));
    v(verdict, scalar_in("the verdict"));
    v(x, out("X"));
    v(status, scalar_out("status"));
  }
  Mismatch mismatch() const {
    return require_factor(Side::left, factor, b) | require_diagonal_length(factor, diagonal) |
           require(x.sides() == b.sides(), "they must agree", b, x);
  }
  double flops() const { return 2 * volume(b.rows, b.rows, b.cols); }
};

/// `verdict` is the `status` of the QR of an A that is not wide, or else its first zero on R's
/// diagonal, or `status::near_singular` if R is singular to working precision with its columns
/// scaled, or if a tall A has a negligible column. Only `factor`'s number of rows counts below R.
struct JudgeQr {
  static constexpr std::uint32_t id = 108;
  static constexpr const char* name = "judge_qr";
  static constexpr Family family = Family::triangular;
  static constexpr bool is_driver = true;
  Operand factor, status, verdict;
  bool allows_near_singular = false;

  void fields(auto& v) {
    v(factor, in("the factor"));
    v(status, scalar_in("status"));
    v(verdict, scalar_out("the verdict"));
    v(allows_near_singular);
  }
  Mismatch mismatch() const {
    return require(factor.height() >= factor.width(), "it must not be wider than tall", factor);
  }
  double flops() const { return volume(factor.cols, factor.cols); }
};

/// The X of least norm that minimises |A X - B|, and A's i32 rank, as `plinalg::lstsq` defines
/// them. `cutoff` is an f64 number, or absent. If `factor` is present, it is the QR of A's columns
/// over their `scales`, `status` is that QR's, and X holds the solution for full column rank. Only
/// the items that may lack it are then solved again. Without a factor, the real row `squares` may
/// receive the residual sum of squares of each column.
struct Lstsq {
  static constexpr std::uint32_t id = 104;
  static constexpr const char* name = "lstsq";
  static constexpr Family family = Family::qr;
  static constexpr bool is_driver = true;
  Operand a, b, x, status, rank, cutoff, factor, scales, squares;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(b, in("B", layout::any));
    v(x, redone(out("X"), factor.present()));
    v(status, redone(scalar_out("status"), factor.present()));
    v(rank, scalar_out("the rank"));
    v(cutoff, scalar_in("the cutoff"));
    v(factor, in("the factor"));
    v(scales, in("the scales"));
    v(squares, out("the squares", layout::any));
  }
  Mismatch mismatch() const {
    return require(a.height() == b.height(), "they must have as many rows", a, b) |
           require(x.sides() == Sides{a.width(), b.width()}, "X must fit A and B", a, x);
  }
  double flops() const { return 2 * volume(a.rows, a.cols, a.cols + 2 * b.cols); }
};

/// Up to this many columns of A and B together, `Lstsq` is quick by itself on short items. Others
/// should be given a factor.
constexpr int most_small_lstsq_columns(Index element_bytes) { return element_bytes > 8 ? 48 : 64; }
inline bool is_small_lstsq(const Operand& a, const Operand& b) {
  return a.largest().rows <= 128 &&
         a.largest().cols + b.largest().cols <= most_small_lstsq_columns(size_of(a.type));
}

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

/// `ScreenRows`, `Getrf` into `factor`, and `ScreenLu`. `status` and the real `norm` are optional.
/// An item whose factor is not finite is undecided too. A backend on the host gets no `status`, and
/// need not write an undecided item's other outputs.
struct ScreenedGetrf {
  static constexpr std::uint32_t id = 112;
  static constexpr const char* name = "screened_getrf";
  static constexpr Family family = Family::lu;
  static constexpr bool is_driver = true;
  Operand a, factor, pivots, screen, status, norm;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(factor, out("the factor"));
    v(pivots, out("pivots"));
    v(screen, scalar_out("the screen"));
    v(status, scalar_out("status"));
    v(norm, scalar_out("the norm"));
  }
  Mismatch mismatch() const {
    return require_square(a) | require(a.sides() == factor.sides(), "they must agree", a, factor) |
           require_diagonal_length(a, pivots);
  }
  double flops() const { return 2 * volume(a.rows, a.rows, a.rows) / 3; }
};

/// Readies the results of `ScreenedGetrf` to leave the library, with pivots that count from 0. Each
/// item whose `status` is undecided gets the status that `Solve` would give it. It also fails if
/// its factor is not finite, or is unstable. A failed item's factor is NaN.
struct SettleLu {
  static constexpr std::uint32_t id = 113;
  static constexpr const char* name = "settle_lu";
  static constexpr Family family = Family::reduction;
  static constexpr bool is_driver = true;
  Operand a, factor, pivots, status;

  /// Factors are unstable if they have a zero pivot, or if their solution for a probe leaves a
  /// larger residual than this, over the row's scale and the largest unknown. Random matrices leave
  /// up to half of epsilon side^1.5, and a row that is wholly lost leaves about 1.
  PLINALG_HOST_DEVICE static double most_residual(Index side, double epsilon) {
    const auto n = static_cast<double>(side);
    return std::fmin(std::fmax(1e-3, 3 * epsilon * n * std::sqrt(n)), 0.2);
  }

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(factor, in_out("the factor"));
    v(pivots, in_out("pivots"));
    v(status, redone(scalar_out("status"), true));
  }
  Mismatch mismatch() const {
    return require_square(a) | require(a.sides() == factor.sides(), "they must agree", a, factor) |
           require_diagonal_length(a, pivots);
  }
  double flops() const { return volume(a.rows, 1); }
};

/// Copies the items whose `screen` is undecided from A to `kept`. `failure` says whether their A
/// and factor are finite, and so does `status` if they are not. `unit` is the power of two at or
/// below their largest part, and the real `norm` becomes their 1-norm in that unit. Other items
/// have no failure, and the unit 1.
struct KeepUndecided {
  static constexpr std::uint32_t id = 107;
  static constexpr const char* name = "keep_undecided";
  static constexpr Family family = Family::reduction;
  static constexpr bool is_driver = true;
  Operand a, factor, screen, kept, status, failure, unit, norm;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(factor, in("the factor"));
    v(screen, scalar_in("the screen"));
    v(kept, sometimes_out("the copy"));
    v(status, redone(scalar_out("status"), true));
    v(failure, scalar_out("the failure"));
    v(unit, scalar_out("the unit"));
    v(norm, redone(scalar_out("the norm"), true));
  }
  Mismatch mismatch() const {
    return require_square(a) | require(a.sides() == factor.sides(), "they must agree", a, factor) |
           require(a.sides() == kept.sides(), "they must agree", a, kept);
  }
  double flops() const { return volume(a.rows, 1); }
};

/// `Geev` with the values in order: by real part, and by imaginary part within each run whose real
/// parts lie within `noise` of its first. A plain sort would order a skew matrix's values, whose
/// real parts are noise, differently on every backend.
struct Eig {
  static constexpr std::uint32_t id = 109;
  static constexpr const char* name = "eig";
  static constexpr Family family = Family::spectral;
  static constexpr bool is_driver = true;
  /// Not a base, or a backend's overload for `Geev` would claim this operation too.
  Geev problem;

  void fields(auto& v) { problem.fields(v); }
  Mismatch mismatch() const { return problem.mismatch(); }
  double flops() const { return problem.flops(); }

  /// For `count` values, of which none is larger in size than `largest`.
  PLINALG_HOST_DEVICE static double noise(Index count, double epsilon, double largest) {
    constexpr double rounding_errors = 16;
    return rounding_errors * std::sqrt(static_cast<double>(count)) * epsilon * largest;
  }
};

/// The exponential's Taylor polynomial, which Horner's rule in A^4 evaluates with six products
/// (Paterson and Stockmeyer). A is first halved until the polynomial is exact in double precision,
/// and the result is squared as often.
struct Taylor {
  static constexpr int degree = 16;
  /// Each squaring doubles the error, so beyond these no digit may be left.
  static constexpr int most_squarings = 46;
  /// With an element from 2 to this power on, the squares of A^4 could overflow.
  static constexpr int most_exponent = 100;

  static constexpr double factorial(int k) { return k == 0 ? 1 : k * factorial(k - 1); }
  template <int K>
  static constexpr double coefficient = 1 / factorial(K);

  /// From the sums of the squares of A^3 and A^4. Their roots bound those of all higher powers, and
  /// may be far below A's own norm (Al-Mohy and Higham).
  PLINALG_HOST_DEVICE static int squarings(double of_cube, double of_fourth) {
    const auto log2_of = [](double squares) {
      int exponent = 0;
      const auto mantissa = static_cast<float>(std::frexp(squares + 0x1p-100, &exponent));
      return static_cast<float>(exponent) + std::log2(mantissa);
    };
    // The polynomial is exact up to a norm of 3/4.
    constexpr float log2_of_limit = -0.415F;
    const float needed = std::fmax(log2_of(of_cube) / 6, log2_of(of_fourth) / 8) - log2_of_limit;
    return static_cast<int>(std::ceil(std::fmax(needed, 0.0F)));
  }
};

/// The exponential, by `Taylor` in double precision. An item fails, and is NaN, if it or its result
/// is not finite, or as `status::ill_conditioned` if it is beyond `Taylor`'s limits.
struct Expm {
  static constexpr std::uint32_t id = 110;
  static constexpr const char* name = "expm";
  static constexpr Family family = Family::product;
  static constexpr bool is_driver = true;
  Operand a, result, status;

  void fields(auto& v) {
    v(a, elementwise_in("A"));
    v(result, out("the result", layout::any));
    v(status, scalar_out("status"));
  }
  Mismatch mismatch() const {
    return require_square(a) | require(a.sides() == result.sides(), "they must agree", a, result);
  }
  double flops() const { return 20 * volume(a.rows, a.rows, a.rows); }
};

using Drivers = List<Solve, Det, Cholesky, JudgeCholesky, JudgeQr, Lstsq, ScreenRows, ScreenLu,
                     KeepUndecided, Eig, Expm, SolveCholesky, ScreenedGetrf, SettleLu>;

}  // namespace plinalg::backend::ops
