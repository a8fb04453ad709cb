// Arithmetic that returns its result. A returned matrix lives where the call ran. A returned
// number is a std::vector for a batch, and waits for the work queued so far; see `Resident`.
#pragma once

#include <plinalg/detail/drivers.hpp>

namespace plinalg {

template <Input A, detail::Holding<ElementOf<A>> B>
auto matmul(Context& context, const A& a, const B& b) {
  return Result<ElementOf<A>, A, B>(
      detail::matmul(context, detail::operand_of(a), detail::operand_of(b)));
}

// In these four, either operand may be a number, and one of a single row or column is repeated to
// match the other.

template <class A, class B, class T = detail::ElementOfFirst<A, B>>
requires detail::Term<A, T> && detail::Term<B, T>
auto add(Context& context, const A& a, const B& b) {
  return Result<T, A, B>(detail::add(context, detail::Scalar<T>(a), 1, detail::Scalar<T>(b)));
}

template <class A, class B, class T = detail::ElementOfFirst<A, B>>
requires detail::Term<A, T> && detail::Term<B, T>
auto subtract(Context& context, const A& a, const B& b) {
  return Result<T, A, B>(detail::add(context, detail::Scalar<T>(a), -1, detail::Scalar<T>(b)));
}

/// The product element by element.
template <class A, class B, class T = detail::ElementOfFirst<A, B>>
requires detail::Term<A, T> && detail::Term<B, T>
auto multiply(Context& context, const A& a, const B& b) {
  return Result<T, A, B>(detail::multiply(context, detail::Scalar<T>(a), detail::Scalar<T>(b)));
}

template <class A, class B, class T = detail::ElementOfFirst<A, B>>
requires detail::Term<A, T> && detail::Term<B, T>
auto divide(Context& context, const A& a, const B& b) {
  return Result<T, A, B>(
      detail::multiply(context, detail::Scalar<T>(a), detail::Scalar<T>(b), true));
}

/// A column-major copy with elements of type T. A complex matrix cannot become real, and a finite
/// element that T cannot hold is a failure.
template <Element T, Input A>
requires Element<ElementOf<A>> &&
    (ComplexElement<T> || RealElement<ElementOf<A>>)auto astype(Context& context, const A& a,
                                                                Status* status = nullptr) {
  return Result<T, A>(detail::astype(context, detail::operand_of(a), dtype_of<T>, status));
}

/// A column-major copy.
template <Input A>
auto copy(Context& context, const A& a) {
  return Result<ElementOf<A>, A>(
      detail::copied(context, detail::operand_of(a), detail::ops::Part::all, "copy"));
}

/// The lower or the upper triangle, with zeros elsewhere.
template <Input A>
auto tril(Context& context, const A& a) {
  return Result<ElementOf<A>, A>(
      detail::copied(context, detail::operand_of(a), detail::ops::Part::lower, "tril"));
}
template <Input A>
auto triu(Context& context, const A& a) {
  return Result<ElementOf<A>, A>(
      detail::copied(context, detail::operand_of(a), detail::ops::Part::upper, "triu"));
}

/// The diagonal, as a column.
template <Input A>
auto diagonal(Context& context, const A& a) {
  return Result<ElementOf<A>, A>(detail::copied(context,
                                                detail::diagonal_of(context, detail::operand_of(a)),
                                                detail::ops::Part::all, "diagonal"));
}

template <Input A>
Matrix<ElementOf<A>> trace(Context& context, const A& a, Resident /*form*/) {
  return Matrix<ElementOf<A>>(detail::trace(context, detail::operand_of(a)));
}
template <Input A>
auto trace(Context& context, const A& a) {
  return detail::per_item<ElementOf<A>, A>(detail::trace(context, detail::operand_of(a)));
}

/// Of all elements.
template <Input A>
Matrix<ElementOf<A>> sum(Context& context, const A& a, Resident /*form*/) {
  return Matrix<ElementOf<A>>(
      detail::dot(context, detail::operand_of(a), detail::Scalar<ElementOf<A>>(1), "sum"));
}
template <Input A>
auto sum(Context& context, const A& a) {
  return detail::per_item<ElementOf<A>, A>(
      detail::dot(context, detail::operand_of(a), detail::Scalar<ElementOf<A>>(1), "sum"));
}

/// A column with the sum of each row.
template <Input A>
auto row_sums(Context& context, const A& a) {
  return Result<ElementOf<A>, A>(detail::line_sums(context, detail::operand_of(a), true));
}
/// A row with the sum of each column.
template <Input A>
auto col_sums(Context& context, const A& a) {
  return Result<ElementOf<A>, A>(detail::line_sums(context, detail::operand_of(a), false));
}

template <Input X, detail::Holding<ElementOf<X>> Y>
Matrix<ElementOf<X>> dot(Context& context, const X& x, const Y& y, Resident /*form*/) {
  return Matrix<ElementOf<X>>(
      detail::dot(context, detail::operand_of(x), detail::operand_of(y), "dot"));
}
template <Input X, detail::Holding<ElementOf<X>> Y>
auto dot(Context& context, const X& x, const Y& y) {
  return detail::per_item<ElementOf<X>, X, Y>(
      detail::dot(context, detail::operand_of(x), detail::operand_of(y), "dot"));
}

/// The sum of conj(x) y.
template <Input X, detail::Holding<ElementOf<X>> Y>
Matrix<ElementOf<X>> dotc(Context& context, const X& x, const Y& y, Resident /*form*/) {
  return Matrix<ElementOf<X>>(
      detail::dot(context, detail::operand_of(x).conj(), detail::operand_of(y), "dotc"));
}
template <Input X, detail::Holding<ElementOf<X>> Y>
auto dotc(Context& context, const X& x, const Y& y) {
  return detail::per_item<ElementOf<X>, X, Y>(
      detail::dot(context, detail::operand_of(x).conj(), detail::operand_of(y), "dotc"));
}

template <Input A>
Matrix<Real<ElementOf<A>>> norm(Context& context, const A& a, Resident /*form*/,
                                Norm kind = Norm::frobenius) {
  return Matrix<Real<ElementOf<A>>>(
      detail::norm(context, detail::operand_of(a), static_cast<detail::ops::NormKind>(kind)));
}
template <Input A>
auto norm(Context& context, const A& a, Norm kind = Norm::frobenius) {
  return detail::per_item<Real<ElementOf<A>>, A>(
      detail::norm(context, detail::operand_of(a), static_cast<detail::ops::NormKind>(kind)));
}

template <Input X>
auto nrm2(Context& context, const X& x) {
  return norm(context, x, Norm::frobenius);
}

template <Input X>
auto asum(Context& context, const X& x) {
  return detail::per_item<Real<ElementOf<X>>, X>(
      detail::norm(context, detail::operand_of(x), detail::ops::NormKind::absolute_sum));
}

template <Input X>
auto iamax(Context& context, const X& x) {
  return detail::per_item<Index, X>(detail::iamax(context, detail::operand_of(x)));
}

template <Input A>
auto all_finite(Context& context, const A& a) {
  return detail::per_item<bool, A>(detail::all_finite(context, detail::operand_of(a)));
}

}  // namespace plinalg
