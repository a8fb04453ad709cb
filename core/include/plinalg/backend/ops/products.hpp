// Matrix products and triangular solves. With alpha = 0 the factors are not read, and with
// beta = 0 the output is not. A triangle is that of the view as given. Vectors are matrices of one
// column, so gemv, ger, symv and trsv arrive here too.
#pragma once

#include <plinalg/backend/ops/declaration.hpp>

namespace plinalg::backend::ops {

inline Slot scaled_output(const Operand& beta) {
  return beta.is_number(0) ? out("C") : in_out("C");
}

/// The one way besides plain in which BLAS's rank updates can read a factor.
constexpr Layouts mirrored_layout(bool hermitian) {
  return hermitian ? layout::adjoint : layout::transposed;
}

/// C = alpha A B + beta C.
struct Gemm {
  static constexpr std::uint32_t id = 40;
  static constexpr const char* name = "gemm";
  static constexpr Family family = Family::product;
  Operand alpha, a, b, beta, c;
  /// The bits may not depend on what other contexts are doing meanwhile.
  bool repeats_bits = false;

  void fields(auto& v) {
    v(alpha, scalar_in("alpha"));
    v(a, in("A", layout::blas));
    v(b, in("B", layout::blas));
    v(beta, scalar_in("beta"));
    v(c, scaled_output(beta));
    v(repeats_bits);
  }
  Mismatch mismatch() const {
    return require(a.width() == b.height(), "A's columns must equal B's rows", a, b) |
           require(a.height() == c.height(), "C must have A's rows", a, c) |
           require(b.width() == c.width(), "C must have B's columns", b, c);
  }
  double flops() const { return 2 * volume(a.rows, a.cols, b.cols); }
};

/// C = alpha A B + beta C, or alpha B A + beta C, where one triangle holds the symmetric or
/// Hermitian A. The imaginary parts of a Hermitian diagonal are not read.
struct Symm {
  static constexpr std::uint32_t id = 41;
  static constexpr const char* name = "symm";
  static constexpr Family family = Family::product;
  Operand alpha, a, b, beta, c;
  Side side = Side::left;
  Triangle triangle = Triangle::lower;
  bool hermitian = false;

  void fields(auto& v) {
    v(alpha, scalar_in("alpha"));
    v(a, in("A"));
    v(b, in("B"));
    v(beta, scalar_in("beta"));
    v(c, scaled_output(beta));
    v(side);
    v(triangle);
    v(hermitian);
  }
  Mismatch mismatch() const {
    return require_factor(side, a, b) | require(b.sides() == c.sides(), "they must agree", b, c);
  }
  double flops() const { return 2 * volume(a.rows, b.rows, b.cols); }
};

/// One triangle of C = alpha A A^T + beta C. If `hermitian`, which is set for complex types alone,
/// it is A A^H, both scalars have the real type, and C's diagonal comes out real.
struct Syrk {
  static constexpr std::uint32_t id = 42;
  static constexpr const char* name = "syrk";
  static constexpr Family family = Family::product;
  Operand alpha, a, beta, c;
  Triangle triangle = Triangle::lower;
  bool hermitian = false;

  void fields(auto& v) {
    v(alpha, scalar_in("alpha"));
    v(a, in("A", layout::plain | mirrored_layout(hermitian)));
    v(beta, scalar_in("beta"));
    v(c, in_out("C"));
    v(triangle);
    v(hermitian);
  }
  Mismatch mismatch() const {
    return require_square(c) | require(a.height() == c.height(), "C must have A's rows", a, c);
  }
  double flops() const { return volume(a.rows, a.rows, a.cols); }
};

/// One triangle of C = alpha (A B^T + B A^T) + beta C. If `hermitian`, it is
/// alpha A B^H + conj(alpha) B A^H + beta C, beta has the real type, and the diagonal is real.
struct Syr2k {
  static constexpr std::uint32_t id = 43;
  static constexpr const char* name = "syr2k";
  static constexpr Family family = Family::product;
  Operand alpha, a, b, beta, c;
  Triangle triangle = Triangle::lower;
  bool hermitian = false;

  /// BLAS reads both factors the same way.
  bool mirrored() const { return (a.layouts() & b.layouts() & mirrored_layout(hermitian)) != 0; }

  void fields(auto& v) {
    const Layouts factors = mirrored() ? mirrored_layout(hermitian) : layout::plain;
    v(alpha, scalar_in("alpha"));
    v(a, in("A", factors));
    v(b, in("B", factors));
    v(beta, scalar_in("beta"));
    v(c, in_out("C"));
    v(triangle);
    v(hermitian);
  }
  Mismatch mismatch() const {
    return require_square(c) | require(a.sides() == b.sides(), "they must agree", a, b) |
           require(a.height() == c.height(), "C must have A's rows", a, c);
  }
  double flops() const { return 2 * volume(a.rows, a.rows, a.cols); }
};

/// The operands of an operation with a triangular A, whose other triangle is not read.
struct Triangular {
  Operand alpha, a, b;
  Side side = Side::left;
  Triangle triangle = Triangle::lower;
  Diagonal diagonal = Diagonal::stored;

  void fields(auto& v) {
    v(alpha, scalar_in("alpha"));
    v(a, in("A", layout::blas));
    v(b, in_out("B"));
    v(side);
    v(triangle);
    v(diagonal);
  }
  Mismatch mismatch() const { return require_factor(side, a, b); }
  double flops() const { return volume(a.rows, b.rows, b.cols); }
};

/// B = alpha A B, or alpha B A.
struct Trmm : Triangular {
  static constexpr std::uint32_t id = 44;
  static constexpr const char* name = "trmm";
  static constexpr Family family = Family::product;
};

/// B = alpha inv(A) B, or alpha B inv(A). Singularity is not checked.
struct Trsm : Triangular {
  static constexpr std::uint32_t id = 45;
  static constexpr const char* name = "trsm";
  static constexpr Family family = Family::triangular;
};

using Products = List<Gemm, Symm, Syrk, Syr2k, Trmm, Trsm>;

}  // namespace plinalg::backend::ops
