// Operations that visit each element once. They take any strides.
#pragma once

#include <plinalg/backend/ops/rank_rules.hpp>

namespace plinalg::backend::ops {

enum class Part : std::int32_t { all = 0, lower = 1, upper = 2 };

constexpr Part part_of(Triangle triangle) {
  return triangle == Triangle::lower ? Part::lower : Part::upper;
}
PLINALG_HOST_DEVICE constexpr bool contains(Part part, Index row, Index col) {
  return part == Part::all || (part == Part::lower ? row >= col : row <= col);
}

/// An input of one row or one column is repeated to the output's shape.
inline Mismatch require_broadcast(const Operand& input, const Operand& output) {
  return require((input.height() == output.height() || input.height() == 1) &&
                     (input.width() == output.width() || input.width() == 1),
                 "each side of the former must equal the latter's or be 1", input, output);
}

/// B = A within `part`. The types may differ, except from complex to real. Both may be i32 or i64.
struct Copy {
  static constexpr std::uint32_t id = 1;
  static constexpr const char* name = "copy";
  static constexpr Family family = Family::elementwise;
  static constexpr bool takes_integers = true;
  Operand a, b;
  Part part = Part::all;

  void fields(auto& v) {
    v(a, elementwise_in("the source"));
    v(b, {"the destination", part == Part::all ? Role::written : Role::both});
    v(part);
  }
  Mismatch mismatch() const { return require(a.sides() == b.sides(), "they must agree", a, b); }
  double flops() const { return volume(a.rows, a.cols); }
};

/// Sets A's diagonal to `diagonal` and the rest to `value`. A may be i32 or i64.
struct Fill {
  static constexpr std::uint32_t id = 2;
  static constexpr const char* name = "fill";
  static constexpr Family family = Family::elementwise;
  static constexpr bool takes_integers = true;
  Operand value, diagonal, a;

  void fields(auto& v) {
    v(value, scalar_in("value"));
    v(diagonal, scalar_in("diagonal"));
    v(a, out("A", layout::any));
  }
  static Mismatch mismatch() { return {}; }
  double flops() const { return volume(a.rows, a.cols); }
};

/// C = alpha A + beta B. A term whose scalar is zero is not read. A and B broadcast, and either
/// may be a number.
struct Add {
  static constexpr std::uint32_t id = 3;
  static constexpr const char* name = "add";
  static constexpr Family family = Family::elementwise;
  Operand alpha, a, beta, b, c;

  void fields(auto& v) {
    v(alpha, scalar_in("alpha"));
    v(a, elementwise_in("A"));
    v(beta, scalar_in("beta"));
    v(b, elementwise_in("B"));
    v(c, out("C", layout::any));
  }
  Mismatch mismatch() const { return require_broadcast(a, c) | require_broadcast(b, c); }
  double flops() const { return 3 * volume(a.rows, a.cols); }
};

/// C = alpha A B, or alpha A / B, element by element. A and B broadcast, and either may be a
/// number. B may be real beside a complex A.
struct Multiply {
  static constexpr std::uint32_t id = 4;
  static constexpr const char* name = "multiply";
  static constexpr Family family = Family::elementwise;
  Operand alpha, a, b, c;
  bool divide = false;

  void fields(auto& v) {
    v(alpha, scalar_in("alpha"));
    v(a, elementwise_in("A"));
    v(b, elementwise_in("B"));
    v(c, out("C", layout::any));
    v(divide);
  }
  Mismatch mismatch() const { return require_broadcast(a, c) | require_broadcast(b, c); }
  double flops() const { return 2 * volume(a.rows, a.cols); }
};

enum class Comparison : std::int32_t { greater, greater_equal, equal };

template <class R>
PLINALG_HOST_DEVICE constexpr bool holds(R x, Comparison comparison, R y) {
  return (comparison != Comparison::equal && x > y) ||
         (comparison != Comparison::greater && x == y);
}

/// C = A where the comparison of X with Y holds, and B elsewhere. X and Y are real. All four
/// broadcast, and may be numbers.
struct Select {
  static constexpr std::uint32_t id = 11;
  static constexpr const char* name = "select";
  static constexpr Family family = Family::elementwise;
  Operand x, y, a, b, c;
  Comparison comparison = Comparison::greater;

  void fields(auto& v) {
    v(x, elementwise_in("X"));
    v(y, elementwise_in("Y"));
    v(a, elementwise_in("A"));
    v(b, elementwise_in("B"));
    v(c, out("C", layout::any));
    v(comparison);
  }
  Mismatch mismatch() const {
    return require_broadcast(x, c) | require_broadcast(y, c) | require_broadcast(a, c) |
           require_broadcast(b, c);
  }
  double flops() const { return volume(x.rows, x.cols); }
};

/// Copies A's descending singular values, with infinity for those up to `fraction` of the first, so
/// that dividing by them drops them. The fraction is an f64 number, or absent for `rank_cutoff`.
/// A is not read.
struct DropValues {
  static constexpr std::uint32_t id = 12;
  static constexpr const char* name = "drop_values";
  static constexpr Family family = Family::elementwise;
  Operand values, a, fraction, divisors;

  void fields(auto& v) {
    v(values, in("the values"));
    v(a, in("A", layout::any));
    v(fraction, scalar_in("the fraction"));
    v(divisors, out("the divisors"));
  }
  Mismatch mismatch() const {
    return require_diagonal_length(a, values) | require_diagonal_length(a, divisors);
  }
  double flops() const { return volume(values.rows, 1); }
};

/// Fills with NaN each item of A whose status is not ok.
struct Poison {
  static constexpr std::uint32_t id = 5;
  static constexpr const char* name = "poison";
  static constexpr Family family = Family::elementwise;
  Operand status, a;

  void fields(auto& v) {
    v(status, scalar_in("status"));
    v(a, sometimes_out("A", layout::any));
  }
  static Mismatch mismatch() { return {}; }
  static double flops() { return 1; }
};

/// Swaps row i of A with row pivots[i] - 1 for each i in turn, or for the last i first.
struct Laswp {
  static constexpr std::uint32_t id = 6;
  static constexpr const char* name = "laswp";
  static constexpr Family family = Family::elementwise;
  Operand a, pivots;
  bool reverse = false;

  void fields(auto& v) {
    v(a, in_out("A", layout::any));
    v(pivots, in("pivots"));
    v(reverse);
  }
  Mismatch mismatch() const {
    return require(pivots.width() == 1 && pivots.height() <= a.height(),
                   "the pivots must be a column no longer than A's", a, pivots);
  }
  double flops() const { return volume(pivots.rows, a.cols); }
};

enum class ProbeStep : std::int32_t {
  uniform = 0,      ///< x_i = 1 / n
  signs = 1,        ///< x_i = x_i / |x_i|, or 1 where that is undefined
  peak = 2,         ///< the unit vector at the first largest |re| + |im|
  alternating = 3,  ///< x_i = (-1)^i (1 + i / max(n - 1, 1)) 2 / (3 n)
};

/// Turns the column x into the next trial vector of Hager and Higham's 1-norm estimator.
struct Probe {
  static constexpr std::uint32_t id = 7;
  static constexpr const char* name = "probe";
  static constexpr Family family = Family::elementwise;
  Operand x;
  ProbeStep step = ProbeStep::uniform;

  void fields(auto& v) {
    v(x, in_out("x", layout::any));
    v(step);
  }
  Mismatch mismatch() const { return require(x.width() == 1, "it must be one column", x); }
  double flops() const { return volume(x.rows, 1); }
};

using Elementwise = List<Copy, Fill, Add, Multiply, Select, DropValues, Poison, Laswp, Probe>;

}  // namespace plinalg::backend::ops
