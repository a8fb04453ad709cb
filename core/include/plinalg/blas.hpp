// BLAS, in place. On resident data these return at once, and allocate nothing once warm.
// Transposes are views: pass `a.t()` or `a.h()`. A vector is one column or one row. With alpha = 0
// the factors of a product are not read, and with beta = 0 its output is not.
#pragma once

#include <plinalg/elementwise.hpp>

namespace plinalg {
namespace detail {

inline ops::Mismatch require_column(const Operand& x) {
  return ops::require(x.width() == 1, "it must be a vector", x);
}

template <class Op>
ops::Mismatch matrix_times_vector(const Op& op) {
  return ops::require(op.b.sides() == backend::Sides{op.a.width(), 1},
                      "x must be a vector with an entry per column of A", op.a, op.b) |
         ops::require(op.c.sides() == backend::Sides{op.a.height(), 1},
                      "y must be a vector with an entry per row of A", op.a, op.c);
}

inline void symv(Context& context, const char* name, ops::Symm op) {
  op.b = as_column(op.b);
  op.c = as_column(op.c);
  run(context, op, {name, {"alpha", "A", "x", "beta", "y"}}, matrix_times_vector);
}

}  // namespace detail

/// y += alpha x, for vectors or for matrices of one shape.
template <Output Y>
void axpy(Context& context, ScalarLike<Y> alpha, InputLike<Y> x, Y&& y) {
  const detail::Operand sum = detail::as_column(detail::operand_of(y));
  detail::run(context,
              detail::ops::Add{alpha, detail::as_column(x), detail::number_like(x, 1), sum, sum},
              {"axpy", {"alpha", "x", "", "y", "y"}}, detail::same_shapes);
}

/// x *= alpha, for a vector or a matrix. It multiplies even by zero, so a NaN stays.
template <Output X>
void scal(Context& context, ScalarLike<X> alpha, X&& x) {
  const detail::Operand scaled = detail::operand_of(x);
  detail::run(context, detail::ops::Multiply{alpha, scaled, detail::number_like(scaled, 1), scaled},
              {"scal", {"alpha", "x", "", "x"}});
}

// A `result` is a 1x1 matrix or, for a batch, a vector with an entry per item.

/// The sum of x y.
template <Input X>
void dot(Context& context, const X& x, InputLike<X> y, OutputLike<X> result) {
  detail::run(context, detail::ops::Dot{detail::as_column(detail::operand_of(x)),
                                        detail::as_column(y), result});
}

/// The sum of conj(x) y.
template <Input X>
void dotc(Context& context, const X& x, InputLike<X> y, OutputLike<X> result) {
  detail::run(context,
              detail::ops::Dot{detail::as_column(detail::operand_of(x)).conj(),
                               detail::as_column(y), result},
              {"dotc"});
}

template <Input X>
void nrm2(Context& context, const X& x, RealOutputLike<X> result) {
  detail::run(context,
              detail::ops::Nrm{detail::operand_of(x), result, detail::ops::NormKind::frobenius},
              {"nrm2", {"x"}});
}

/// The sum of |re| + |im|.
template <Input X>
void asum(Context& context, const X& x, RealOutputLike<X> result) {
  detail::run(context,
              detail::ops::Nrm{detail::operand_of(x), result, detail::ops::NormKind::absolute_sum},
              {"asum", {"x"}});
}

/// The position, from 0, of the first NaN or else the first largest |re| + |im|; -1 if x is empty.
template <Input X>
void iamax(Context& context, const X& x, const detail::Out<Index>& result) {
  detail::run(context, detail::ops::Iamax{detail::operand_of(x), result});
}

/// y = alpha A x + beta y.
template <Output Y>
void gemv(Context& context, ScalarLike<Y> alpha, InputLike<Y> a, InputLike<Y> x, ScalarLike<Y> beta,
          Y&& y) {
  detail::run(context,
              detail::ops::Gemm{alpha, a, detail::as_column(x), beta,
                                detail::as_column(detail::operand_of(y))},
              {"gemv", {"alpha", "A", "x", "beta", "y"}}, detail::matrix_times_vector);
}

/// A += alpha x y^T. Pass `y.conj()` for x y^H.
template <Output A>
void ger(Context& context, ScalarLike<A> alpha, InputLike<A> x, InputLike<A> y, A&& a) {
  detail::run(context,
              detail::ops::Gemm{alpha, detail::as_column(x), detail::as_column(y).t(),
                                detail::number_like(x, 1), detail::operand_of(a)},
              {"ger", {"alpha", "x", "y's transpose", "", "A"}}, [](const detail::ops::Gemm& op) {
                using detail::ops::require;
                return require(op.a.sides() == backend::Sides{op.c.height(), 1},
                               "x must be a vector with an entry per row of A", op.c, op.a) |
                       require(op.b.sides() == backend::Sides{1, op.c.width()},
                               "y must be a vector with an entry per column of A", op.c, op.b);
              });
}

/// y = alpha A x + beta y, where `triangle` holds the symmetric A.
template <Output Y>
void symv(Context& context, Triangle triangle, ScalarLike<Y> alpha, InputLike<Y> a, InputLike<Y> x,
          ScalarLike<Y> beta, Y&& y) {
  detail::symv(context, "symv", {alpha, a, x, beta, detail::operand_of(y), Side::left, triangle});
}

/// `symv` for a Hermitian A.
template <Output Y>
void hemv(Context& context, Triangle triangle, ScalarLike<Y> alpha, InputLike<Y> a, InputLike<Y> x,
          ScalarLike<Y> beta, Y&& y) {
  detail::symv(
      context, "hemv",
      {alpha, a, x, beta, detail::operand_of(y), Side::left, triangle, is_complex(a.type)});
}

/// x = inv(A) x. `triangle` is that of the view: `l.t()` is upper. Singularity is not checked.
template <Output X>
void trsv(Context& context, Triangle triangle, InputLike<X> a, X&& x,
          Diagonal diagonal = Diagonal::stored) {
  detail::run(
      context,
      detail::ops::Trsm{{detail::number_like(a, 1), a, detail::as_column(detail::operand_of(x)),
                         Side::left, triangle, diagonal}},
      {"trsv", {"", "A", "x"}},
      [](const detail::ops::Trsm& op) { return detail::require_column(op.b); });
}

/// C = alpha A B + beta C.
template <Output C>
void gemm(Context& context, ScalarLike<C> alpha, InputLike<C> a, InputLike<C> b, ScalarLike<C> beta,
          C&& c) {
  detail::run(context, detail::ops::Gemm{alpha, a, b, beta, detail::operand_of(c)});
}

/// C = alpha A B + beta C, or alpha B A + beta C, where `triangle` holds the symmetric A.
template <Output C>
void symm(Context& context, Side side, Triangle triangle, ScalarLike<C> alpha, InputLike<C> a,
          InputLike<C> b, ScalarLike<C> beta, C&& c) {
  detail::run(context, detail::ops::Symm{alpha, a, b, beta, detail::operand_of(c), side, triangle});
}

/// `symm` for a Hermitian A.
template <Output C>
void hemm(Context& context, Side side, Triangle triangle, ScalarLike<C> alpha, InputLike<C> a,
          InputLike<C> b, ScalarLike<C> beta, C&& c) {
  detail::run(context,
              detail::ops::Symm{alpha, a, b, beta, detail::operand_of(c), side, triangle,
                                is_complex(a.type)},
              {"hemm"});
}

/// One triangle of C = alpha A A^T + beta C.
template <Output C>
void syrk(Context& context, Triangle triangle, ScalarLike<C> alpha, InputLike<C> a,
          ScalarLike<C> beta, C&& c) {
  detail::run(context, detail::ops::Syrk{alpha, a, beta, detail::operand_of(c), triangle});
}

/// One triangle of C = alpha A A^H + beta C, whose diagonal comes out real.
template <Output C>
void herk(Context& context, Triangle triangle, RealScalarLike<C> alpha, InputLike<C> a,
          RealScalarLike<C> beta, C&& c) {
  detail::run(
      context,
      detail::ops::Syrk{alpha, a, beta, detail::operand_of(c), triangle, is_complex(a.type)},
      {"herk"});
}

/// One triangle of C = alpha (A B^T + B A^T) + beta C.
template <Output C>
void syr2k(Context& context, Triangle triangle, ScalarLike<C> alpha, InputLike<C> a, InputLike<C> b,
           ScalarLike<C> beta, C&& c) {
  detail::run(context, detail::ops::Syr2k{alpha, a, b, beta, detail::operand_of(c), triangle});
}

/// One triangle of C = alpha A B^H + conj(alpha) B A^H + beta C, whose diagonal comes out real.
template <Output C>
void her2k(Context& context, Triangle triangle, ScalarLike<C> alpha, InputLike<C> a, InputLike<C> b,
           RealScalarLike<C> beta, C&& c) {
  detail::run(
      context,
      detail::ops::Syr2k{alpha, a, b, beta, detail::operand_of(c), triangle, is_complex(a.type)},
      {"her2k"});
}

/// B = alpha A B, or alpha B A, for a triangular A. `triangle` is that of the view.
template <Output B>
void trmm(Context& context, Side side, Triangle triangle, ScalarLike<B> alpha, InputLike<B> a,
          B&& b, Diagonal diagonal = Diagonal::stored) {
  detail::run(context,
              detail::ops::Trmm{{alpha, a, detail::operand_of(b), side, triangle, diagonal}});
}

/// B = alpha inv(A) B, or alpha B inv(A), for a triangular A. Singularity is not checked.
template <Output B>
void trsm(Context& context, Side side, Triangle triangle, ScalarLike<B> alpha, InputLike<B> a,
          B&& b, Diagonal diagonal = Diagonal::stored) {
  detail::run(context,
              detail::ops::Trsm{{alpha, a, detail::operand_of(b), side, triangle, diagonal}});
}

}  // namespace plinalg
