// Eigenvalues and singular values. Each destroys A and always writes its status. The values and
// vectors of a failed item are NaN.
#pragma once

#include <plinalg/backend/ops/declaration.hpp>

namespace plinalg::backend::ops {

/// The real, ascending eigenvalues of the Hermitian matrix in one triangle of A. Eigenvectors
/// replace all of A, by columns; without them the other triangle is untouched.
struct Syevd {
  static constexpr std::uint32_t id = 80;
  static constexpr const char* name = "syevd";
  static constexpr Family family = Family::spectral;
  Operand a, values, status;
  Triangle triangle = Triangle::lower;
  Vectors vectors = Vectors::compute;

  void fields(auto& v) {
    v(a, in_out("A"));
    v(values, out("the values"));
    v(status, scalar_out("status"));
    v(triangle);
    v(vectors);
  }
  Mismatch mismatch() const { return require_square(a) | require_diagonal_length(a, values); }
  double flops() const {
    return (vectors == Vectors::none ? 8 : 16) * volume(a.rows, a.rows, a.rows);
  }
};

/// A = U diag(values) Vh for any shape, with real, descending values. U and Vh are both absent,
/// both thin or both square, and are orthonormal whatever A's rank.
struct Gesvd {
  static constexpr std::uint32_t id = 81;
  static constexpr const char* name = "gesvd";
  static constexpr Family family = Family::spectral;
  Operand a, values, u, vh, status;

  void fields(auto& v) {
    v(a, in_out("A"));
    v(values, out("the values"));
    v(u, out("U"));
    v(vh, out("Vh"));
    v(status, scalar_out("status"));
  }
  Mismatch mismatch() const {
    const Length k = least_of(a.height(), a.width());
    const bool thin = u.sides() == Sides{a.height(), k} && vh.sides() == Sides{k, a.width()};
    const bool full =
        u.sides() == Sides{a.height(), a.height()} && vh.sides() == Sides{a.width(), a.width()};
    return require_diagonal_length(a, values) |
           require(!u.present() || thin || full,
                   "for an m x n A with k = min(m, n) they must be m x k and k x n, or m x m and "
                   "n x n",
                   u, vh);
  }
  double flops() const { return 30 * volume(a.rows, a.cols, std::min(a.rows, a.cols)); }
};

/// The complex eigenvalues of a general A, in any order, and if `vectors` is present its complex
/// right eigenvectors, of 2-norm 1, by columns.
struct Geev {
  static constexpr std::uint32_t id = 82;
  static constexpr const char* name = "geev";
  static constexpr Family family = Family::spectral;
  Operand a, values, vectors, status;

  void fields(auto& v) {
    v(a, in_out("A"));
    v(values, out("the values"));
    v(vectors, out("the vectors"));
    v(status, scalar_out("status"));
  }
  Mismatch mismatch() const {
    return require_square(a) | require_diagonal_length(a, values) |
           require(!vectors.present() || vectors.sides() == a.sides(), "they must agree", a,
                   vectors);
  }
  double flops() const { return 60 * volume(a.rows, a.rows, a.rows); }
};

using Spectral = List<Syevd, Gesvd, Geev>;

}  // namespace plinalg::backend::ops
