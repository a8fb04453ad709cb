// What the functions accept. Wherever one takes a matrix it also takes a batch, and a single
// matrix among batches stands for every item.
#pragma once

#include <plinalg/batch.hpp>

namespace plinalg {

/// A Matrix, HostMatrix, MatrixView, Batch or BatchView.
template <class X>
concept Input = requires(const X& x) {
  { x.operand() } -> std::convertible_to<detail::Operand>;
  { x.view().operand() } -> std::same_as<const detail::Operand&>;
};

template <class X>
using ElementOf = typename std::remove_cvref_t<X>::value_type;

template <class X>
using ViewOf = decltype(std::declval<X&>().view());

/// An input that can be written.
template <class X>
concept Output = Input<X> &&(std::same_as<ViewOf<X>, MatrixView<ElementOf<X>>> ||
                             std::same_as<ViewOf<X>, BatchView<ElementOf<X>>>);

template <class X>
concept Batched = Input<X> && std::convertible_to<ViewOf<X>, BatchView<const ElementOf<X>>>;

/// A Batch of T if any of the inputs is a batch, and otherwise a Matrix.
template <class T, class... Inputs>
using Result = std::conditional_t<(Batched<Inputs> || ...), Batch<T>, Matrix<T>>;

/// A std::vector of T if any of the inputs is a batch, and otherwise one T.
template <class T, class... Inputs>
using PerItem = std::conditional_t<(Batched<Inputs> || ...), std::vector<T>, T>;

/// Passed to a function that gives a `PerItem`, it asks for a `Matrix` instead, with a row per
/// item. That stays where it was computed, and serves as a scalar per item in later calls.
struct Resident {
  /// Without a default constructor, an argument of {} never stands for it.
  explicit constexpr Resident(std::nullptr_t /*unused*/) {}
};
inline constexpr Resident resident(nullptr);

namespace detail {

template <Input X>
Operand operand_of(const X& x) {
  return x.operand();
}

template <class X, class T>
concept Holding = Input<X> && std::same_as<ElementOf<X>, T>;

template <class T>
struct In : Operand {
  template <Holding<T> X>
  In(const X& x) : Operand(operand_of(x)) {}
};

template <class T>
struct Out : Operand {
  template <Output X>
  requires Holding<X, T> Out(X&& x) : Operand(operand_of(x)) {}  // NOLINT(bugprone-forwarding-*)
};

template <class T>
struct Scalar : Operand {
  template <class Number>
  requires std::is_arithmetic_v<Number> Scalar(Number value)
      : Operand(from_number(static_cast<double>(value), dtype_of<T>)) {}
  template <class R>
  requires ComplexElement<T> Scalar(std::complex<R> value)
      : Operand(from_number(std::complex<double>(value), dtype_of<T>)) {}
  template <Holding<T> X>
  Scalar(const X& x) : Operand(operand_of(x)) {}
};

/// A number, or an input of T.
template <class X, class T>
concept Term = std::constructible_from < Scalar<T>,
const X& > ;

template <class First, class... Rest>
auto first_input() {
  if constexpr (Input<First>) {
    return Type<ElementOf<First>>{};
  } else if constexpr (sizeof...(Rest) > 0) {
    return first_input<Rest...>();
  }
}

/// The elements of the first of these that is no number.
template <class... Terms>
using ElementOfFirst = typename decltype(first_input<Terms...>())::type;

}  // namespace detail

/// An input or an output with the elements of X, or with their real or complex counterparts.
template <class X>
using InputLike = const detail::In<ElementOf<X>>&;
template <class X>
using OutputLike = const detail::Out<ElementOf<X>>&;
template <class X>
using RealOutputLike = const detail::Out<Real<ElementOf<X>>>&;
template <class X>
using ComplexOutputLike = const detail::Out<Complex<ElementOf<X>>>&;

/// A number, a 1x1 matrix or, in a batched call, a vector with an entry per item. A matrix is read
/// when the work runs, so the host never waits for it.
template <class X>
using ScalarLike = const detail::Scalar<ElementOf<X>>&;
template <class X>
using RealScalarLike = const detail::Scalar<Real<ElementOf<X>>>&;

/// LU's row swaps: a column of std::int32_t, counted from 1 as in LAPACK.
using PivotsInput = const detail::In<std::int32_t>&;
using PivotsOutput = const detail::Out<std::int32_t>&;

}  // namespace plinalg
