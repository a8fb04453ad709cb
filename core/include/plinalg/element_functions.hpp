// Functions of each element, comparisons and distances. Each returns its result, or writes it to a
// last argument, which may be the very same view as an input. They follow IEEE arithmetic, as
// NumPy's do: the logarithm of -1 is NaN, and no failure.
#pragma once

#include <plinalg/detail/drivers.hpp>

namespace plinalg {

enum class Relation { less, less_equal, equal, not_equal, greater_equal, greater };
enum class Distance { euclidean, squared };

/// Of r = distance / range: exp(-r); (1 + s) exp(-s) for s = sqrt(3) r; (1 + s + s^2 / 3) exp(-s)
/// for s = sqrt(5) r; and exp(-r^2 / 2).
enum class KernelShape { exponential, matern32, matern52, gaussian };

/// A Gaussian process's covariance: the variance times the shape.
struct CovarianceKernel {
  KernelShape shape = KernelShape::exponential;
  double range = 1;
  double variance = 1;
  /// The variance of independent noise, which each point has with itself alone.
  double nugget = 0;
};

namespace detail {

// An absent `result` is made and returned.
PLINALG_API Array map(Context& context, ops::Function function, const Operand& a, double parameter,
                      const Operand& result);
/// `a` where X and Y stand in the relation, and `b` elsewhere.
PLINALG_API Array select(Context& context, const char* name, const Operand& x, Relation relation,
                         const Operand& y, const Operand& a, const Operand& b,
                         const Operand& result);
PLINALG_API Array cdist(Context& context, const Operand& x, const Operand& y, Distance distance,
                        const Operand& result);
/// Without Y, of X with itself.
PLINALG_API Array kernel_matrix(Context& context, const Operand& x, const Operand& y,
                                const CovarianceKernel& kernel, const Operand& result);

template <ops::Function F, class A>
auto mapped(Context& context, const A& a, double parameter = 1) {
  using T = std::conditional_t<gives_reals(F), Real<ElementOf<A>>, ElementOf<A>>;
  return Result<T, A>(map(context, F, operand_of(a), parameter, {}));
}

}  // namespace detail

/// With a factor, exp(factor A), in one pass.
template <Input A>
auto exp(Context& context, const A& a, double factor = 1) {
  return detail::mapped<detail::ops::Function::exp>(context, a, factor);
}
template <Input A>
void exp(Context& context, const A& a, OutputLike<A> result, double factor = 1) {
  detail::map(context, detail::ops::Function::exp, detail::operand_of(a), factor, result);
}

template <Input A>
auto log(Context& context, const A& a) {
  return detail::mapped<detail::ops::Function::log>(context, a);
}
template <Input A>
void log(Context& context, const A& a, OutputLike<A> result) {
  detail::map(context, detail::ops::Function::log, detail::operand_of(a), 1, result);
}

template <Input A>
auto sqrt(Context& context, const A& a) {
  return detail::mapped<detail::ops::Function::sqrt>(context, a);
}
template <Input A>
void sqrt(Context& context, const A& a, OutputLike<A> result) {
  detail::map(context, detail::ops::Function::sqrt, detail::operand_of(a), 1, result);
}

template <Input A>
auto pow(Context& context, const A& a, double exponent) {
  return detail::mapped<detail::ops::Function::pow>(context, a, exponent);
}
template <Input A>
void pow(Context& context, const A& a, double exponent, OutputLike<A> result) {
  detail::map(context, detail::ops::Function::pow, detail::operand_of(a), exponent, result);
}

// These three give real elements.

template <Input A>
auto abs(Context& context, const A& a) {
  return detail::mapped<detail::ops::Function::abs>(context, a);
}
template <Input A>
void abs(Context& context, const A& a, RealOutputLike<A> result) {
  detail::map(context, detail::ops::Function::abs, detail::operand_of(a), 1, result);
}

template <Input A>
auto real(Context& context, const A& a) {
  return detail::mapped<detail::ops::Function::real>(context, a);
}
template <Input A>
void real(Context& context, const A& a, RealOutputLike<A> result) {
  detail::map(context, detail::ops::Function::real, detail::operand_of(a), 1, result);
}

template <Input A>
auto imag(Context& context, const A& a) {
  return detail::mapped<detail::ops::Function::imag>(context, a);
}
template <Input A>
void imag(Context& context, const A& a, RealOutputLike<A> result) {
  detail::map(context, detail::ops::Function::imag, detail::operand_of(a), 1, result);
}

// In these two, a number stands for every element, and one row or one column is repeated.

/// 1 where the real X and Y stand in the relation, and 0 elsewhere. NaN is only `not_equal`.
template <Input X, detail::Term<ElementOf<X>> Y>
requires RealElement<ElementOf<X>>
auto compare(Context& context, const X& x, Relation relation, const Y& y) {
  using Term = detail::Scalar<ElementOf<X>>;
  return Result<ElementOf<X>, X, Y>(
      detail::select(context, "compare", Term(x), relation, Term(y), Term(1), Term(0), {}));
}
template <Input X>
requires RealElement<ElementOf<X>>
void compare(Context& context, const X& x, Relation relation, ScalarLike<X> y,
             OutputLike<X> result) {
  using Term = detail::Scalar<ElementOf<X>>;
  detail::select(context, "compare", Term(x), relation, y, Term(1), Term(0), result);
}

/// A where the mask is not zero, and B elsewhere. The mask is real, in their precision.
template <Input M, class A, class B, class T = detail::ElementOfFirst<A, B, M>>
requires detail::Holding<M, Real<T>> && detail::Term<A, T> && detail::Term<B, T>
auto where(Context& context, const M& mask, const A& a, const B& b) {
  return Result<T, M, A, B>(detail::select(context, "where", detail::operand_of(mask),
                                           Relation::not_equal, detail::Scalar<Real<T>>(0),
                                           detail::Scalar<T>(a), detail::Scalar<T>(b), {}));
}
template <Input M, Output C>
requires detail::Holding<M, Real<ElementOf<C>>>
void where(Context& context, const M& mask, ScalarLike<C> a, ScalarLike<C> b, C&& result) {
  detail::select(context, "where", detail::operand_of(mask), Relation::not_equal,
                 detail::Scalar<ElementOf<M>>(0), a, b, detail::operand_of(result));
}

/// The distance between each row of X and each row of Y. It is real, and exactly 0 for equal rows.
/// Its result may not overlap them.
template <Input X, detail::Holding<ElementOf<X>> Y>
auto cdist(Context& context, const X& x, const Y& y, Distance distance = Distance::euclidean) {
  return Result<Real<ElementOf<X>>, X, Y>(
      detail::cdist(context, detail::operand_of(x), detail::operand_of(y), distance, {}));
}
template <Input X>
void cdist(Context& context, const X& x, InputLike<X> y, RealOutputLike<X> result,
           Distance distance = Distance::euclidean) {
  detail::cdist(context, detail::operand_of(x), y, distance, result);
}

/// The covariances among X's rows, in one pass, with the nugget on the diagonal.
template <Input X>
auto kernel_matrix(Context& context, const X& x, const CovarianceKernel& kernel) {
  return Result<Real<ElementOf<X>>, X>(
      detail::kernel_matrix(context, detail::operand_of(x), {}, kernel, {}));
}
template <Input X>
void kernel_matrix(Context& context, const X& x, const CovarianceKernel& kernel,
                   RealOutputLike<X> result) {
  detail::kernel_matrix(context, detail::operand_of(x), {}, kernel, result);
}

/// Those between the rows of X and of Y, which have no nugget.
template <Input X, detail::Holding<ElementOf<X>> Y>
auto kernel_matrix(Context& context, const X& x, const Y& y, const CovarianceKernel& kernel) {
  return Result<Real<ElementOf<X>>, X, Y>(
      detail::kernel_matrix(context, detail::operand_of(x), detail::operand_of(y), kernel, {}));
}
template <Input X, detail::Holding<ElementOf<X>> Y>
void kernel_matrix(Context& context, const X& x, const Y& y, const CovarianceKernel& kernel,
                   RealOutputLike<X> result) {
  detail::kernel_matrix(context, detail::operand_of(x), detail::operand_of(y), kernel, result);
}

}  // namespace plinalg
