// Householder's reflectors, as LAPACK defines and stores them. Padding with zeros changes none.
#if defined(PLINALG_REFLECTORS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PLINALG_REFLECTORS_HPP
#undef PLINALG_REFLECTORS_HPP
#else
#define PLINALG_REFLECTORS_HPP
#endif

#include "elimination.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// Turns a column into beta and the reflector's vector, and gives tau.
template <class T>
HWY_INLINE Lanes<T> make_reflector(Tile<T> x, int length) {
  using R = Real<T>;
  const Reals<R> tail = largest_in(x.from(1, 0), length - 1, 1);
  const Flags<R> is_identity = equal(larger(tail, abs1(imaginary_part(x(0, 0)))), all<R>(0));
  // In this unit no square that matters overflows or underflows.
  const Reals<R> unit = power_below(larger(tail, largest_part(x(0, 0))));
  const Reals<R> per_unit = reciprocal_of_power(unit);
  const Lanes<T> alpha = x(0, 0) * per_unit;
  Reals<R> squares = all<R>(0);
  for (int i = 0; i < length; ++i) squares = plus_square(squares, x(i, 0) * per_unit);
  const Reals<R> beta = -with_sign(root(squares), real_part(alpha));
  const Lanes<T> head = alpha - from_real<T>(beta);
  const Lanes<T> over_head =
      select(is_identity, constant<T>(0), conjugate(head) / plus_square(all<R>(0), head));
  for (int i = 1; i < length; ++i) x(i, 0) = x(i, 0) * per_unit * over_head;
  x(0, 0) = select(is_identity, x(0, 0), from_real<T>(beta * unit));
  return select(is_identity, constant<T>(0), -head / beta);
}

template <int Cols, class T>
HWY_INLINE void reflect_columns(Tile<T> v, Lanes<T> tau, Tile<T> c, int length) {
  Lanes<T> sums[Cols];
  for (int j = 0; j < Cols; ++j) sums[j] = c(0, j);
  for (int i = 1; i < length; ++i) {
    const Lanes<T> factor = conjugate(v(i, 0));
    for (int j = 0; j < Cols; ++j) sums[j] = plus_product(sums[j], factor, c(i, j));
  }
  for (int j = 0; j < Cols; ++j) {
    sums[j] = sums[j] * tau;
    c(0, j) = c(0, j) - sums[j];
  }
  for (int i = 1; i < length; ++i) {
    const Lanes<T> factor = v(i, 0);
    for (int j = 0; j < Cols; ++j) c(i, j) = minus_product(c(i, j), factor, sums[j]);
  }
}

/// C = (I - tau v v^H) C. The vector's first entry is 1, and is not read.
template <class T>
HWY_NOINLINE void reflect(Tile<T> v, const Lanes<T>& tau, Tile<T> c, int length, int cols) {
  int col = 0;
  for (; col + 4 <= cols; col += 4) reflect_columns<4>(v, tau, c.from(0, col), length);
  for (; col < cols; ++col) reflect_columns<1>(v, tau, c.from(0, col), length);
}

template <class T>
HWY_NOINLINE void factor_qr(Tile<T> a, Tile<T> tau, int rows, int cols) {
  for (int j = 0; j < std::min(rows, cols); ++j) {
    tau(j, 0) = make_reflector(a.from(j, j), rows - j);
    reflect(a.from(j, j), conjugate(tau(j, 0)), a.from(j, j + 1), rows - j, cols - j - 1);
  }
}

/// C = Q C or Q^H C, for the Q of `count` reflectors.
template <class T>
HWY_INLINE void apply_q(Tile<T> factor, Tile<T> tau, int rows, int count, bool adjoint, Tile<T> c,
                        int cols) {
  for (int step = 0; step < count; ++step) {
    const int j = adjoint ? step : count - 1 - step;
    reflect(factor.from(j, j), conjugate(tau(j, 0), adjoint), c.from(j, 0), rows - j, cols);
  }
}

/// Replaces A, whose first columns hold `count` reflectors, with as many columns of Q as it has.
template <class T>
HWY_NOINLINE void form_q(Tile<T> a, Tile<T> tau, int rows, int cols, int count) {
  for (int j = cols - 1; j >= 0; --j) {
    const bool reflects = j < count;
    if (reflects) reflect(a.from(j, j), tau(j, 0), a.from(j, j + 1), rows - j, cols - j - 1);
    for (int i = 0; i < rows; ++i)
      a(i, j) = i > j && reflects ? -(a(i, j) * tau(j, 0)) : constant<T>(0);
    a(j, j) = reflects ? constant<T>(1) - tau(j, 0) : constant<T>(1);
  }
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
