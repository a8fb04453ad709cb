// Cholesky, LU and QR, stored as LAPACK stores them. A factorization always writes its status;
// `not_finite`, for a NaN or an infinity in the part of A that it reads, comes before any other
// failure. A failed item's factor is unspecified, but its pivots stay within range. Solving with a
// failed item fills its B with NaN.
#pragma once

#include <plinalg/backend/ops/declaration.hpp>

namespace plinalg::backend::ops {

/// A = L L^H, or U^H U. The other triangle is ignored and never written, and the imaginary parts
/// of the diagonal are ignored.
struct Potrf {
  static constexpr std::uint32_t id = 60;
  static constexpr const char* name = "potrf";
  static constexpr Family family = Family::cholesky;
  Operand a, status;
  Triangle triangle = Triangle::lower;

  void fields(auto& v) {
    v(a, in_out("A"));
    v(status, scalar_out("status"));
    v(triangle);
  }
  Mismatch mismatch() const { return require_square(a); }
  double flops() const { return volume(a.rows, a.rows, a.rows) / 3; }
};

/// B = inv(A) B from `Potrf`'s factor.
struct Potrs {
  static constexpr std::uint32_t id = 61;
  static constexpr const char* name = "potrs";
  static constexpr Family family = Family::cholesky;
  Operand factor, b, status;
  Triangle triangle = Triangle::lower;

  void fields(auto& v) {
    v(factor, in("the factor"));
    v(b, in_out("B"));
    v(status, scalar_in("status"));
    v(triangle);
  }
  Mismatch mismatch() const { return require_factor(Side::left, factor, b); }
  double flops() const { return 2 * volume(b.rows, b.rows, b.cols); }
};

/// `Potrf` and `Potrs` in one, with A's real log-determinant if `logdet` is present.
struct Posv {
  static constexpr std::uint32_t id = 62;
  static constexpr const char* name = "posv";
  static constexpr Family family = Family::cholesky;
  Operand a, b, status, logdet;
  Triangle triangle = Triangle::lower;

  void fields(auto& v) {
    v(a, in_out("A"));
    v(b, in_out("B"));
    v(status, scalar_out("status"));
    v(logdet, scalar_out("the log-determinant"));
    v(triangle);
  }
  Mismatch mismatch() const { return require_factor(Side::left, a, b); }
  double flops() const { return volume(a.rows, a.rows, a.rows + 6 * b.cols) / 3; }
};

/// X = inv(A) B for the positive definite matrix in one triangle of A, by any means that is as
/// accurate as `Posv`. The real `error` is the largest |b - A x| / (|A| |x| + |b|) of any column,
/// in the 1-norm; it is NaN for a failed item, or if it overflows. The optional i32 `steps` counts
/// the refinements of a solution from a lower precision, and is 0 if A was factored in its own.
/// Only then does the optional `factor` get, in its lower triangle, the L of A = L L^H.
struct RefinedPosv {
  static constexpr std::uint32_t id = 69;
  static constexpr const char* name = "refined_posv";
  static constexpr Family family = Family::cholesky;
  Operand a, b, x, status, error, steps, factor;
  Triangle triangle = Triangle::lower;

  void fields(auto& v) {
    v(a, in("A"));
    v(b, in("B"));
    v(x, out("X"));
    v(status, scalar_out("status"));
    v(error, scalar_out("the backward error"));
    v(steps, scalar_out("the steps"));
    v(factor, sometimes_out("the factor"));
    v(triangle);
  }
  Mismatch mismatch() const {
    return require_factor(Side::left, a, b) |
           require(b.sides() == x.sides(), "they must agree", b, x) |
           require(!factor.present() || factor.sides() == a.sides(), "they must agree", a, factor);
  }
  double flops() const { return volume(a.rows, a.rows, a.rows + 12 * b.cols) / 3; }
};

/// P A = L U for any shape, with partial pivoting on the first largest |re| + |im|. The i32 pivots
/// are a sequence of swaps, counted from 1. A zero pivot is reported and the factors completed.
struct Getrf {
  static constexpr std::uint32_t id = 63;
  static constexpr const char* name = "getrf";
  static constexpr Family family = Family::lu;
  Operand a, pivots, status;

  void fields(auto& v) {
    v(a, in_out("A"));
    v(pivots, out("pivots"));
    v(status, scalar_out("status"));
  }
  Mismatch mismatch() const { return require_diagonal_length(a, pivots); }
  double flops() const { return 2 * volume(a.rows, a.cols, std::min(a.rows, a.cols)) / 3; }
};

/// B = inv(op(A)) B from `Getrf`'s factors.
struct Getrs {
  static constexpr std::uint32_t id = 64;
  static constexpr const char* name = "getrs";
  static constexpr Family family = Family::lu;
  Operand factor, pivots, b, status;
  Apply apply = Apply::plain;

  void fields(auto& v) {
    v(factor, in("the factor"));
    v(pivots, in("pivots"));
    v(b, in_out("B"));
    v(status, scalar_in("status"));
    v(apply);
  }
  Mismatch mismatch() const {
    return require_factor(Side::left, factor, b) | require_diagonal_length(factor, pivots);
  }
  double flops() const { return 2 * volume(b.rows, b.rows, b.cols); }
};

/// `Getrf` and `Getrs` in one.
struct Gesv {
  static constexpr std::uint32_t id = 65;
  static constexpr const char* name = "gesv";
  static constexpr Family family = Family::lu;
  Operand a, pivots, b, status;

  void fields(auto& v) {
    v(a, in_out("A"));
    v(pivots, out("pivots"));
    v(b, in_out("B"));
    v(status, scalar_out("status"));
  }
  Mismatch mismatch() const {
    return require_factor(Side::left, a, b) | require_diagonal_length(a, pivots);
  }
  double flops() const { return 2 * volume(a.rows, a.rows, a.rows + 3 * b.cols) / 3; }
};

/// A = Q R for any shape: R on and above the diagonal, Householder vectors below it.
struct Geqrf {
  static constexpr std::uint32_t id = 66;
  static constexpr const char* name = "geqrf";
  static constexpr Family family = Family::qr;
  Operand a, tau, status;
  /// A's rows are sorted by size, and each must keep its own accuracy, as in Householder's method.
  bool graded = false;

  void fields(auto& v) {
    v(a, in_out("A"));
    v(tau, out("tau"));
    v(status, scalar_out("status"));
    v(graded);
  }
  Mismatch mismatch() const { return require_diagonal_length(a, tau); }
  double flops() const { return 2 * volume(a.rows, a.cols, std::min(a.rows, a.cols)); }
};

/// `Geqrf` of A's columns in the order that takes the longest remaining one at each step. The i32
/// `columns` say which of A's each one was, counted from 1, also for a failed item.
struct Geqp3 {
  static constexpr std::uint32_t id = 70;
  static constexpr const char* name = "geqp3";
  static constexpr Family family = Family::qr;
  Operand a, columns, tau, status;

  void fields(auto& v) {
    v(a, in_out("A"));
    v(columns, out("the columns"));
    v(tau, out("tau"));
    v(status, scalar_out("status"));
  }
  Mismatch mismatch() const {
    return require(columns.sides() == Sides{a.width(), 1},
                   "the latter must be a column with an entry per column of the former", a,
                   columns) |
           require_diagonal_length(a, tau);
  }
  double flops() const { return 4 * volume(a.rows, a.cols, std::min(a.rows, a.cols)); }
};

/// Replaces A, whose first columns hold tau's reflectors, with as many columns of Q as it has.
struct Orgqr {
  static constexpr std::uint32_t id = 67;
  static constexpr const char* name = "orgqr";
  static constexpr Family family = Family::qr;
  Operand a, tau;

  void fields(auto& v) {
    v(a, in_out("A"));
    v(tau, in("tau"));
  }
  Mismatch mismatch() const {
    return require(a.height() >= a.width(), "it must not be wider than tall", a) |
           require(tau.width() == 1 && tau.height() <= a.width(),
                   "tau must be a column of at most one entry per column of A", a, tau);
  }
  double flops() const { return 2 * volume(a.rows, a.cols, tau.rows); }
};

/// C = Q C or C Q, or the same with Q^H, from `Geqrf`'s output, which is left as it is.
struct Ormqr {
  static constexpr std::uint32_t id = 68;
  static constexpr const char* name = "ormqr";
  static constexpr Family family = Family::qr;
  Operand factor, tau, c;
  Side side = Side::left;
  bool adjoint = false;

  void fields(auto& v) {
    v(factor, in("the factor"));
    v(tau, in("tau"));
    v(c, in_out("C"));
    v(side);
    v(adjoint);
  }
  Mismatch mismatch() const {
    return require_diagonal_length(factor, tau) |
           require(factor.height() == (side == Side::left ? c.height() : c.width()),
                   "the side of C that meets Q must equal the factor's rows", factor, c);
  }
  double flops() const { return 4 * volume(c.rows, c.cols, tau.rows); }
};

using Factorizations =
    List<Potrf, Potrs, Posv, RefinedPosv, Getrf, Getrs, Gesv, Geqrf, Geqp3, Orgqr, Ormqr>;

}  // namespace plinalg::backend::ops
