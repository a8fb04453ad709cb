// Householder QR in one thread's registers, with LAPACK's reflectors H = I - tau v v^H.
#pragma once

#include "registers.cuh"

namespace plinalg::kernels::tiny {

/// Replaces x from entry j on with beta and the rest of v, and gives tau.
template <class T>
__device__ __forceinline__ T make_reflector(Column<T>& x, int j) {
  using Real = RealOf<T>;
  bool is_done = gpu::imaginary_part(x[j]) == 0;
  each(j + 1, side, [&](int i) { is_done = is_done && x[i] == T(0); });
  if (is_done) return 0;
  // These entries may all be far smaller than those above them.
  const int exponent = Exponents<Real>::safe_of(x.largest(j));
  Real squares = 0;
  each(j, side, [&](int i) {
    x[i] = x[i] * Exponents<Real>::power(-exponent);
    squares += squared_size(x[i]);
  });
  const Real beta = -copysign(sqrt(squares), gpu::real_part(x[j]));
  const T gap = x[j] - T(beta);
  const T reciprocal = T(1) / gap;
  each(j + 1, side, [&](int i) { x[i] = x[i] * reciprocal; });
  x[j] = beta * Exponents<Real>::power(exponent);
  return -gap / beta;
}

/// x = (I - tau v v^H) x, where v has a 1 at j and zeros above.
template <class T>
__device__ __forceinline__ void reflect(const Column<T>& v, int j, T tau, Column<T>& x) {
  T sum = x[j];
  each(j + 1, side, [&](int i) { sum += conjugate(v[i]) * x[i]; });
  sum = tau * sum;
  x[j] -= sum;
  each(j + 1, side, [&](int i) { x[i] = minus_product(x[i], sum, v[i]); });
}

/// No column's length may be near overflow. Gives the taus.
template <class T>
__device__ __forceinline__ Column<T> factor_qr(Square<T>& a) {
  Column<T> taus;
  each(0, min(a.rows, a.cols), [&](int j) {
    taus[j] = make_reflector(a.column[j], j);
    each(j + 1, a.cols,
         [&](int col) { reflect(a.column[j], j, conjugate(taus[j]), a.column[col]); });
  });
  return taus;
}

/// Column `col` of the product of the first `count` reflectors.
template <class T>
__device__ __forceinline__ Column<T> column_of_q(const Square<T>& reflectors, const Column<T>& taus,
                                                 int count, int col) {
  Column<T> x = Column<T>::unit(col);
  each_down(0, min(count, col + 1), [&](int j) { reflect(reflectors.column[j], j, taus[j], x); });
  return x;
}

}  // namespace plinalg::kernels::tiny
