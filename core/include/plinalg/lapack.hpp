// LAPACK, in place and in LAPACK's storage, for real and complex types under the real names.
// A numerical failure never throws: it goes into `status`, and whatever is then computed from the
// failed item is NaN. For an m x n A, pivots, tau and values are columns of min(m, n) entries.
#pragma once

#include <plinalg/elementwise.hpp>

namespace plinalg {
namespace detail {

PLINALG_API void sygvd(Context& context, ops::Syevd problem, const Operand& b);
PLINALG_API void geev(Context& context, const ops::Geev& op);
PLINALG_API void gels(Context& context, const ops::Geqrf& op, const Operand& b);

template <class Solve>
void invert(Context& context, const Caller& caller, const Solve& op) {
  const ShapeRule<Solve> square = [](const Solve& item) { return ops::require_square(item.b); };
  preflight(context, Request(op, caller, square));
  run(context, ops::Fill{number_like(op.b, 0), number_like(op.b, 1), op.b}, {caller.name});
  run(context, op, caller);
}

}  // namespace detail

/// Cholesky: A = L L^H, or U^H U. The other triangle is ignored and never written.
template <Output A>
void potrf(Context& context, A&& a, Status& status, Triangle triangle = Triangle::lower) {
  const detail::Operand matrix = detail::operand_of(a);
  detail::run(context, detail::ops::Potrf{
                           matrix, status.prepare(context, matrix, Failure::not_positive_definite),
                           triangle});
}

/// B = inv(A) B, from `potrf`'s factor and status.
template <Output B>
void potrs(Context& context, InputLike<B> factor, B&& b, const Status& status,
           Triangle triangle = Triangle::lower) {
  detail::run(context,
              detail::ops::Potrs{factor, detail::operand_of(b), status.operand(), triangle});
}

/// All of inv(A), from `potrf`'s factor and status, into another matrix.
template <Output X>
void potri(Context& context, InputLike<X> factor, X&& inverse, const Status& status,
           Triangle triangle = Triangle::lower) {
  detail::invert(
      context, {"potri", {nullptr, "the inverse"}},
      detail::ops::Potrs{factor, detail::operand_of(inverse), status.operand(), triangle});
}

/// log det A, from `potrf`'s factor and status, into a 1x1 matrix or a vector over the batch.
template <Input A>
void logdet(Context& context, const A& factor, RealOutputLike<A> result, const Status& status) {
  detail::run(context,
              detail::ops::Determinant{detail::operand_of(factor), {}, status.operand(), result},
              {"logdet"});
}

/// `potrf` and `potrs` in one pass.
template <Output A>
void posv(Context& context, A&& a, OutputLike<A> b, Status& status,
          Triangle triangle = Triangle::lower) {
  const detail::Operand matrix = detail::operand_of(a);
  const detail::Operand& codes = status.prepare(context, matrix, Failure::not_positive_definite);
  detail::run(context, detail::ops::Posv{matrix, b, codes, {}, triangle});
}

/// `potrf`, `potrs` and `logdet` in one pass.
template <Output A>
void posv(Context& context, A&& a, OutputLike<A> b, RealOutputLike<A> logdet, Status& status,
          Triangle triangle = Triangle::lower) {
  const detail::Operand matrix = detail::operand_of(a);
  const detail::Operand& codes = status.prepare(context, matrix, Failure::not_positive_definite);
  detail::run(context, detail::ops::Posv{matrix, b, codes, logdet, triangle});
}

/// X = inv(A) B for a positive definite A, leaving A and B as they are. Under `Math::emulated` a
/// GPU refines the solution from a factor in low precision, and waits. `error`, a 1x1 matrix or a
/// vector over the batch, gets the largest |b - A x| / (|A| |x| + |b|) of any column, in the
/// 1-norm.
template <Output X>
void refined_posv(Context& context, InputLike<X> a, InputLike<X> b, X&& x, RealOutputLike<X> error,
                  Status& status, Triangle triangle = Triangle::lower) {
  const detail::Operand solution = detail::operand_of(x);
  const detail::Operand& codes = status.prepare(context, solution, Failure::not_positive_definite);
  detail::run(context, detail::ops::RefinedPosv{a, b, solution, codes, error, {}, {}, triangle});
}

/// LU with partial pivoting, for any shape: P A = L U. Only an exactly zero pivot is a failure.
template <Output A>
void getrf(Context& context, A&& a, PivotsOutput pivots, Status& status) {
  const detail::Operand matrix = detail::operand_of(a);
  detail::run(context, detail::ops::Getrf{matrix, pivots, status.prepare(context, matrix)});
}

/// B = inv(A) B, or the same with A's transpose or adjoint, from `getrf`'s outputs.
template <Output B>
void getrs(Context& context, InputLike<B> factor, PivotsInput pivots, B&& b, const Status& status,
           Apply apply = Apply::plain) {
  detail::run(context,
              detail::ops::Getrs{factor, pivots, detail::operand_of(b), status.operand(), apply});
}

/// inv(A), from `getrf`'s outputs, into another matrix.
template <Output X>
void getri(Context& context, InputLike<X> factor, PivotsInput pivots, X&& inverse,
           const Status& status) {
  detail::invert(context, {"getri", {nullptr, nullptr, "the inverse"}},
                 detail::ops::Getrs{factor, pivots, detail::operand_of(inverse), status.operand()});
}

/// det A as a sign, of magnitude 1, and log |det A|, from `getrf`'s outputs.
template <Input A>
void slogdet(Context& context, const A& factor, PivotsInput pivots, OutputLike<A> sign,
             RealOutputLike<A> log_abs, const Status& status) {
  detail::run(
      context,
      detail::ops::Determinant{detail::operand_of(factor), pivots, status.operand(), log_abs, sign},
      {"slogdet"});
}

/// `getrf` and `getrs` in one pass.
template <Output A>
void gesv(Context& context, A&& a, PivotsOutput pivots, OutputLike<A> b, Status& status) {
  const detail::Operand matrix = detail::operand_of(a);
  detail::run(context, detail::ops::Gesv{matrix, pivots, b, status.prepare(context, matrix)});
}

/// A = P A for `getrf`'s pivots, or A = P^T A. A pivot outside A's rows is passed over.
template <Output A>
void laswp(Context& context, A&& a, PivotsInput pivots, Apply apply = Apply::plain) {
  detail::run(context, detail::ops::Laswp{detail::operand_of(a), pivots, apply != Apply::plain});
}

/// Householder QR, for any shape: R on and above the diagonal, the reflectors below it.
template <Output A>
void geqrf(Context& context, A&& a, OutputLike<A> tau, Status& status) {
  const detail::Operand matrix = detail::operand_of(a);
  detail::run(context, detail::ops::Geqrf{matrix, tau, status.prepare(context, matrix)});
}

/// `geqrf` with the longest remaining column taken at each step. `columns` says which of A's each
/// one was, counted from 1.
template <Output A>
void geqp3(Context& context, A&& a, PivotsOutput columns, OutputLike<A> tau, Status& status) {
  const detail::Operand matrix = detail::operand_of(a);
  detail::run(context, detail::ops::Geqp3{matrix, columns, tau, status.prepare(context, matrix)});
}

/// Replaces A, whose first columns hold tau's reflectors, with as many columns of Q as it has.
template <Output A>
void orgqr(Context& context, A&& a, InputLike<A> tau) {
  detail::run(context, detail::ops::Orgqr{detail::operand_of(a), tau});
}

/// C = Q C or C Q, or the same with Q's adjoint, from `geqrf`'s outputs.
template <Output C>
void ormqr(Context& context, Side side, Apply apply, InputLike<C> factor, InputLike<C> tau, C&& c) {
  if (apply == Apply::transpose && ComplexElement<ElementOf<C>>) {
    throw ArgumentError("ormqr: a complex Q cannot be applied transposed; use Apply::adjoint");
  }
  detail::run(context,
              detail::ops::Ormqr{factor, tau, detail::operand_of(c), side, apply != Apply::plain});
}

/// Least squares for a tall A of full rank: A becomes `geqrf`'s output, and B's first rows the
/// solution. A solution that is not finite is a failure. `lstsq` takes any shape and rank.
template <Output A>
void gels(Context& context, A&& a, OutputLike<A> tau, OutputLike<A> b, Status& status) {
  const detail::Operand matrix = detail::operand_of(a);
  detail::gels(context, {matrix, tau, status.prepare(context, matrix)}, b);
}

/// The ascending eigenvalues of the Hermitian matrix in one triangle of A, which is destroyed or
/// replaced by the eigenvectors.
template <Output A>
void syevd(Context& context, A&& a, RealOutputLike<A> values, Status& status,
           Vectors vectors = Vectors::compute, Triangle triangle = Triangle::lower) {
  const detail::Operand matrix = detail::operand_of(a);
  detail::run(context, detail::ops::Syevd{matrix, values, status.prepare(context, matrix), triangle,
                                          vectors});
}

/// `syevd` for A z = lambda B z with B positive definite, and Z^H B Z = I. All of A is overwritten,
/// and B becomes its Cholesky factor.
template <Output A>
void sygvd(Context& context, A&& a, OutputLike<A> b, RealOutputLike<A> values, Status& status,
           Vectors vectors = Vectors::compute, Triangle triangle = Triangle::lower) {
  const detail::Operand matrix = detail::operand_of(a);
  const detail::Operand& codes = status.prepare(context, b, Failure::not_positive_definite);
  detail::sygvd(context, {matrix, values, codes, triangle, vectors}, b);
}

/// The descending singular values of A, which is destroyed.
template <Output A>
void gesvd(Context& context, A&& a, RealOutputLike<A> values, Status& status) {
  const detail::Operand matrix = detail::operand_of(a);
  detail::run(context, detail::ops::Gesvd{matrix, values, {}, {}, status.prepare(context, matrix)});
}

/// A = U diag(values) Vh. U and Vh are both thin or both square.
template <Output A>
void gesvd(Context& context, A&& a, RealOutputLike<A> values, OutputLike<A> u, OutputLike<A> vh,
           Status& status) {
  const detail::Operand matrix = detail::operand_of(a);
  detail::run(context, detail::ops::Gesvd{matrix, values, u, vh, status.prepare(context, matrix)});
}

/// The eigenvalues of A, which is destroyed: by ascending real part, and by imaginary part where
/// real parts agree to rounding. Beyond our own kernels it waits, to sort them.
template <Output A>
void geev(Context& context, A&& a, ComplexOutputLike<A> values, Status& status) {
  const detail::Operand matrix = detail::operand_of(a);
  detail::geev(context, {matrix, values, {}, status.prepare(context, matrix)});
}

/// With the right eigenvectors, of 2-norm 1, by columns.
template <Output A>
void geev(Context& context, A&& a, ComplexOutputLike<A> values, ComplexOutputLike<A> vectors,
          Status& status) {
  const detail::Operand matrix = detail::operand_of(a);
  detail::geev(context, {matrix, values, vectors, status.prepare(context, matrix)});
}

}  // namespace plinalg
