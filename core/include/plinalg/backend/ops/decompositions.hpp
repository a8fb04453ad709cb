// The value functions `qr`, `eigh` and `svd` as single operations, checks included. They are fused
// drivers like those of drivers.hpp, and leave their inputs as they are. The core offers those of
// `qr` only to backends on the host.
#pragma once

#include <plinalg/backend/operations.hpp>
#include <plinalg/backend/ops/drivers.hpp>

namespace plinalg::backend::ops {

/// `Syevd` of one triangle of A, with optional `vectors`. An item also fails if a value overflows.
struct Eigh {
  static constexpr std::uint32_t id = 120;
  static constexpr const char* name = "eigh";
  static constexpr Family family = Family::spectral;
  static constexpr bool is_driver = true;
  Operand a, values, vectors, status;
  Triangle triangle = Triangle::lower;
  /// `CheckHermitian` follows.
  bool checks_symmetry = false;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(values, out("the values"));
    v(vectors, out("the vectors"));
    v(status, scalar_out("status"));
    v(triangle);
    v(checks_symmetry);
  }
  Mismatch mismatch() const {
    return require_square(a) | require_diagonal_length(a, values) |
           require(!vectors.present() || vectors.sides() == a.sides(), "they must agree", a,
                   vectors);
  }
  double flops() const { return (vectors.present() ? 16 : 8) * volume(a.rows, a.rows, a.rows); }
};

/// `Gesvd`, except that an item also fails if a value overflows.
struct Svd {
  static constexpr std::uint32_t id = 121;
  static constexpr const char* name = "svd";
  static constexpr Family family = Family::spectral;
  static constexpr bool is_driver = true;
  /// Not a base, or a backend's overload for `Gesvd` would claim this operation too.
  Gesvd problem;

  void fields(auto& v) {
    v(problem.a, in("A", layout::any));
    v(problem.values, out("the values"));
    v(problem.u, out("U"));
    v(problem.vh, out("Vh"));
    v(problem.status, scalar_out("status"));
  }
  Mismatch mismatch() const { return problem.mismatch(); }
  double flops() const { return problem.flops(); }
};

/// `Geqrf` of A into `factor`. An item also fails if its factor is not finite.
///
/// The optional `screen` is a status for square items, in which a row's scale is that of
/// `ScreenRows`. It is `status::undecided` at least if the item is not finite, if its scales differ
/// by more than `most_growth`, or if a scale or its reciprocal is below the least normal number
/// over epsilon squared.
struct Qr {
  static constexpr std::uint32_t id = 122;
  static constexpr const char* name = "qr";
  static constexpr Family family = Family::qr;
  static constexpr bool is_driver = true;
  Operand a, factor, tau, status, screen;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(factor, out("the factor"));
    v(tau, out("tau"));
    v(status, scalar_out("status"));
    v(screen, scalar_out("the screen"));
  }
  Mismatch mismatch() const {
    return require(a.sides() == factor.sides(), "they must agree", a, factor) |
           require_diagonal_length(a, tau);
  }
  double flops() const { return Geqrf{a}.flops(); }
};

/// `Orgqr` into Q, which is thin or square. An item is NaN if its `status` is a failure.
struct FormQ {
  static constexpr std::uint32_t id = 123;
  static constexpr const char* name = "form_q";
  static constexpr Family family = Family::qr;
  static constexpr bool is_driver = true;
  Operand q, factor, tau, status;

  void fields(auto& v) {
    v(q, out("Q"));
    v(factor, in("the factor"));
    v(tau, in("tau"));
    v(status, scalar_in("status"));
  }
  Mismatch mismatch() const {
    return require(q.height() == factor.height(), "they must have as many rows", q, factor) |
           require(q.width() == q.height() || q.width() == tau.height(),
                   "Q must be square, or have a column per reflector", q, tau) |
           require_diagonal_length(factor, tau);
  }
  double flops() const { return Orgqr{q, tau}.flops(); }
};

/// QR's R or LU's U: the factor's upper triangle, with zeros below it and a row per diagonal
/// element. An item is NaN if its `status` is a failure.
struct UpperFactor {
  static constexpr std::uint32_t id = 124;
  static constexpr const char* name = "upper_factor";
  static constexpr Family family = Family::elementwise;
  static constexpr bool is_driver = true;
  Operand factor, status, upper;

  void fields(auto& v) {
    v(factor, in("the factor"));
    v(status, scalar_in("status"));
    v(upper, out("the result"));
  }
  Mismatch mismatch() const {
    return require(
        upper.sides() == Sides{least_of(factor.height(), factor.width()), factor.width()},
        "the latter must have the former's columns, and a row per diagonal element", factor, upper);
  }
  double flops() const { return volume(factor.rows, factor.cols); }
};

using Decompositions = List<Eigh, Svd, Qr, FormQ, UpperFactor>;

}  // namespace plinalg::backend::ops
