// The in-place glue between BLAS and LAPACK calls. An output may be the very same view as an input.
#pragma once

#include <plinalg/detail/submit.hpp>
#include <plinalg/status.hpp>

namespace plinalg {
namespace detail {

template <class From, class To>
concept ConvertsTo = std::same_as<From, To> ||(Element<From>&& ComplexElement<To>) ||
                     (RealElement<From> && RealElement<To>);

/// The elements of X, or their real counterpart.
template <class D, class X>
concept FactorsFor = Holding<D, ElementOf<X>> || Holding<D, Real<ElementOf<X>>>;

template <class Op>
ops::Mismatch same_shapes(const Op& op) {
  return ops::require(op.a.sides() == op.c.sides(), "they must agree", op.a, op.c) |
         ops::require(op.b.sides() == op.c.sides(), "they must agree", op.b, op.c);
}

inline void scale_rows(Context& context, const Operand& d, const Operand& a, const Caller& caller) {
  run(context, ops::Multiply{number_like(a, 1), a, as_column(d), a}, caller,
      [](const ops::Multiply& op) {
        return ops::require(op.b.sides() == backend::Sides{op.a.height(), 1},
                            "d must be a vector with an entry per row of the latter", op.b, op.a);
      });
}

}  // namespace detail

/// B = A, between any places and layouts, and converting the type except from complex to real.
template <Input A, Output B>
requires detail::ConvertsTo<ElementOf<A>, ElementOf<B>>
void copy(Context& context, const A& a, B&& b) {
  detail::run(context, detail::ops::Copy{detail::operand_of(a), detail::operand_of(b)});
}

/// Copies one triangle, with the diagonal, and leaves the rest of B.
template <Output B>
void copy_triangle(Context& context, Triangle triangle, InputLike<B> a, B&& b) {
  detail::run(context, detail::ops::Copy{a, detail::operand_of(b), detail::ops::part_of(triangle)},
              {"copy_triangle"});
}

template <Output A>
void fill(Context& context, A&& a, ScalarLike<A> value) {
  detail::run(context, detail::ops::Fill{value, value, detail::operand_of(a)});
}

template <Output A>
void set_identity(Context& context, A&& a) {
  using Number = detail::Scalar<ElementOf<A>>;
  detail::run(context, detail::ops::Fill{Number(0), Number(1), detail::operand_of(a)},
              {"set_identity"});
}

/// C = alpha A + beta B. A term whose scalar is zero is not read.
template <Output C>
void geam(Context& context, ScalarLike<C> alpha, InputLike<C> a, ScalarLike<C> beta, InputLike<C> b,
          C&& c) {
  detail::run(context, detail::ops::Add{alpha, a, beta, b, detail::operand_of(c)}, {"geam"},
              detail::same_shapes);
}

/// C = A B, element by element.
template <Output C>
void hadamard(Context& context, InputLike<C> a, InputLike<C> b, C&& c) {
  detail::run(context,
              detail::ops::Multiply{detail::number_like(a, 1), a, b, detail::operand_of(c)},
              {"hadamard"}, detail::same_shapes);
}

/// C = A / B, element by element. Either may be a number, or one row or column that is repeated.
template <Output C>
void divide(Context& context, ScalarLike<C> a, ScalarLike<C> b, C&& c) {
  detail::run(context,
              detail::ops::Multiply{detail::number_like(a, 1), a, b, detail::operand_of(c), true},
              {"divide"});
}

/// A = diag(d) A. The vector d may be real.
template <Output A, detail::FactorsFor<A> D>
void scale_rows(Context& context, const D& d, A&& a) {
  detail::scale_rows(context, detail::operand_of(d), detail::operand_of(a),
                     {"scale_rows", {"", "A", "d", "A"}});
}

/// A = A diag(d). The vector d may be real.
template <Output A, detail::FactorsFor<A> D>
void scale_cols(Context& context, const D& d, A&& a) {
  detail::scale_rows(context, detail::operand_of(d), detail::operand_of(a).t(),
                     {"scale_cols", {"", "A's transpose", "d", "A's transpose"}});
}

/// A += alpha I.
template <Output A>
void add_to_diagonal(Context& context, ScalarLike<A> alpha, A&& a) {
  const detail::Array diagonal = detail::diagonal_of(context, detail::operand_of(a));
  const detail::Operand one = detail::number_like(alpha, 1);
  detail::run(context, detail::ops::Add{alpha, one, one, diagonal, diagonal}, {"add_to_diagonal"});
}

/// A += alpha diag(d).
template <Output A>
void add_to_diagonal(Context& context, ScalarLike<A> alpha, InputLike<A> d, A&& a) {
  const detail::Array diagonal = detail::diagonal_of(context, detail::operand_of(a));
  detail::run(
      context,
      detail::ops::Add{alpha, detail::as_column(d), detail::number_like(d, 1), diagonal, diagonal},
      {"add_to_diagonal", {"alpha", "d", "", "A's diagonal", "A's diagonal"}}, detail::same_shapes);
}

/// Copies A's diagonal into the vector d.
template <Output D>
void copy_diagonal(Context& context, InputLike<D> a, D&& d) {
  detail::run(
      context,
      detail::ops::Copy{detail::diagonal_of(context, a), detail::as_column(detail::operand_of(d))},
      {"copy_diagonal", {"A's diagonal", "d"}});
}

/// The sum of each row into a column, and of each column into a row.
template <Input A>
void row_sums(Context& context, const A& a, OutputLike<A> sums) {
  detail::run(context, detail::ops::SumColumns{detail::operand_of(a).t(), {}, sums.t()},
              {"row_sums", {"A's transpose", "", "the result's transpose"}});
}
template <Input A>
void col_sums(Context& context, const A& a, OutputLike<A> sums) {
  detail::run(context, detail::ops::SumColumns{detail::operand_of(a), {}, sums}, {"col_sums"});
}

// A `result` is a 1x1 matrix or, for a batch, a vector with an entry per item.

template <Input A>
void sum(Context& context, const A& a, OutputLike<A> result) {
  detail::run(context,
              detail::ops::Dot{detail::operand_of(a), detail::number_like(result, 1), result},
              {"sum", {"A"}});
}

template <Input A>
void trace(Context& context, const A& a, OutputLike<A> result) {
  detail::run(context,
              detail::ops::Dot{detail::diagonal_of(context, detail::operand_of(a)),
                               detail::number_like(result, 1), result},
              {"trace", {"A"}});
}

template <Input A>
void lange(Context& context, Norm norm, const A& a, RealOutputLike<A> result) {
  detail::run(
      context,
      detail::ops::Nrm{detail::operand_of(a), result, static_cast<detail::ops::NormKind>(norm)},
      {"lange"});
}

/// Marks as `not_finite` each item that holds a NaN or an infinity.
template <Input A>
void check_finite(Context& context, const A& a, Status& status) {
  const detail::Operand matrix = detail::operand_of(a);
  detail::run(context, detail::ops::CheckFinite{matrix, status.prepare(context, matrix)});
}

}  // namespace plinalg
