// Operations that reduce each item to a few numbers. They take any strides.
#pragma once

#include <plinalg/backend/ops/declaration.hpp>

namespace plinalg::backend::ops {

/// The sum of x y over all elements. y may be a number.
struct Dot {
  static constexpr std::uint32_t id = 20;
  static constexpr const char* name = "dot";
  static constexpr Family family = Family::reduction;
  Operand x, y, result;

  void fields(auto& v) {
    v(x, in("x", layout::any));
    v(y, in("y", layout::any));
    v(result, scalar_out("the result"));
  }
  Mismatch mismatch() const {
    return require(y.is_number() || x.sides() == y.sides(), "they must agree", x, y);
  }
  double flops() const { return 2 * volume(x.rows, x.cols); }
};

/// The sum down each column of A, less B if that is present; or the real sum of their squares. The
/// order of a sum depends on the shapes alone.
struct SumColumns {
  static constexpr std::uint32_t id = 32;
  static constexpr const char* name = "sum_columns";
  static constexpr Family family = Family::reduction;
  Operand a, b, sums;
  bool of_squares = false;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(b, in("B", layout::any));
    v(sums, out("the result", layout::any));
    v(of_squares);
  }
  Mismatch mismatch() const {
    return require(!b.present() || a.sides() == b.sides(), "they must agree", a, b) |
           require(sums.sides() == Sides{1, a.width()}, "the latter must have a place for each sum",
                   a, sums);
  }
  double flops() const { return volume(a.rows, a.cols); }
};

/// The first four equal `Norm`'s. `absolute_sum` adds |re| + |im|, as BLAS's asum does.
enum class NormKind : std::int32_t { one, infinity, frobenius, max, absolute_sum };

/// A real norm of A, free of needless overflow and underflow. It is NaN if any element is, and 0
/// for an empty A.
struct Nrm {
  static constexpr std::uint32_t id = 21;
  static constexpr const char* name = "norm";
  static constexpr Family family = Family::reduction;
  Operand a, result;
  NormKind kind = NormKind::frobenius;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(result, scalar_out("the result"));
    v(kind);
  }
  static Mismatch mismatch() { return {}; }
  double flops() const { return 2 * volume(a.rows, a.cols); }
};

/// The i64 position, from 0, of the first NaN or else the first largest |re| + |im|; -1 if empty.
struct Iamax {
  static constexpr std::uint32_t id = 22;
  static constexpr const char* name = "iamax";
  static constexpr Family family = Family::reduction;
  Operand x, result;

  void fields(auto& v) {
    v(x, in("x", layout::any));
    v(result, scalar_out("the result"));
  }
  Mismatch mismatch() const {
    return require(x.height() <= 1 || x.width() <= 1, "it must be one row or one column", x);
  }
  double flops() const { return volume(x.rows, x.cols); }
};

/// Sets the status to `not_finite` if A holds a NaN or an infinity, and otherwise to `ok`. With
/// `merge`, a failure that the status already holds is kept.
struct CheckFinite {
  static constexpr std::uint32_t id = 23;
  static constexpr const char* name = "check_finite";
  static constexpr Family family = Family::reduction;
  Operand a, status;
  bool merge = false;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(status, {"status", merge ? Role::both : Role::written, layout::any, true});
    v(merge);
  }
  static Mismatch mismatch() { return {}; }
  double flops() const { return volume(a.rows, a.cols); }
};

/// Sets a status that is ok to `code` if an element's real or imaginary part is larger in size than
/// the f64 number `most`. A NaN never counts, and an infinity only with `counts_infinity`.
struct CheckRange {
  static constexpr std::uint32_t id = 27;
  static constexpr const char* name = "check_range";
  static constexpr Family family = Family::reduction;
  Operand a, most, status;
  std::int32_t code = backend::status::out_of_range;
  bool counts_infinity = false;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(most, scalar_in("the limit"));
    v(status, {"status", Role::both, layout::any, true});
    v(code);
    v(counts_infinity);
  }
  static Mismatch mismatch() { return {}; }
  double flops() const { return volume(a.rows, a.cols); }
};

/// For each column of A, the real power of two at or just below its largest |re| or |im|, and no
/// less than the smallest normal number. It is 1 for a column that is not finite.
struct ColumnScales {
  static constexpr std::uint32_t id = 24;
  static constexpr const char* name = "column_scales";
  static constexpr Family family = Family::reduction;
  Operand a, scales;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(scales, out("the scales", layout::any));
  }
  Mismatch mismatch() const {
    return require(scales.sides() == Sides{a.width(), 1}, "there must be a scale per column", a,
                   scales);
  }
  double flops() const { return volume(a.rows, a.cols); }
};

/// The determinant from a Cholesky factor, from LU factors if there are pivots, or from QR's if
/// there is a tau. Each output is optional; `log_abs` is real. All are NaN for a failed item,
/// except that the `value` of a singular LU is 0. A zero on R's diagonal gives the sign 0.
/// `outcome` is the status, or `status::out_of_range` with a NaN for a `value` that its type cannot
/// hold.
struct Determinant {
  static constexpr std::uint32_t id = 25;
  static constexpr const char* name = "determinant";
  static constexpr Family family = Family::reduction;
  Operand factor, pivots, status, log_abs, sign, value, tau, outcome;

  void fields(auto& v) {
    v(factor, in("the factor", layout::any));
    v(pivots, in("pivots"));
    v(status, scalar_in("status"));
    v(log_abs, scalar_out("the logarithm"));
    v(sign, scalar_out("the sign"));
    v(value, scalar_out("the determinant"));
    v(tau, in("tau"));
    v(outcome, scalar_out("the outcome"));
  }
  Mismatch mismatch() const {
    return require_square(factor) |
           (pivots.present() ? require_diagonal_length(factor, pivots) : Mismatch{}) |
           (tau.present() ? require_diagonal_length(factor, tau) : Mismatch{});
  }
  double flops() const { return volume(factor.rows, 1); }
};

using Reductions =
    List<Dot, SumColumns, Nrm, Iamax, CheckFinite, CheckRange, ColumnScales, Determinant>;

}  // namespace plinalg::backend::ops
