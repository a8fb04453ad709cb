// LAPACK's reflector, real or complex.
#pragma once

#include "../exponents.cuh"
#include "../orthogonal/transforms.cuh"

namespace plinalg::kernels::reflectors {

/// The adjoint of I - tau v v^H turns (alpha, x) into (beta, 0), with v = (1, scale x).
template <class T>
struct Reflector {
  using Real = gpu::RealOf<T>;

  /// `tail` is the sum of x's squares, which must not overflow. Parts whose squares underflow count
  /// as zeros.
  __device__ Reflector(T alpha, Real tail) : beta(gpu::real_part(alpha)) {
    using orthogonal::least_square;
    const Real imaginary = gpu::imaginary_part(alpha);
    if (!(fma(imaginary, imaginary, tail) >= least_square<Real>)) return;
    const Real square = squared_size(alpha) + tail;
    const Real inverse_norm = orthogonal::reciprocal_root(square);
    const Real rough = square * inverse_norm;
    const Real norm = fma(fma(-rough, rough, square), inverse_norm / 2, rough);
    beta = -copysign(norm, beta);
    tau = T(1) - alpha * copysign(inverse_norm, beta);
    // 1 / (alpha - beta), which is -1 / (beta tau), and tau is at least 1 in size.
    scale = gpu::conjugate(tau) *
            (-copysign(inverse_norm, beta) * orthogonal::reciprocal(squared_size(tau)));
  }

  Real beta;
  T tau = 0;
  T scale = 0;
};

/// Multiplies by a power of two that need not be in range itself.
template <class Real>
struct PowerOfTwo {
  __device__ explicit PowerOfTwo(int exponent)
      : first(Exponents<Real>::power(exponent / 2)),
        second(Exponents<Real>::power(exponent - exponent / 2)) {}

  template <class T>
  __device__ T operator()(T x) const {
    return x * first * second;
  }

  Real first, second;
};

/// The exponent of the largest of some elements, from their largest `size_bits`. Subnormal numbers
/// and those that are not finite get the nearest that is in range.
template <class T>
__device__ int exponent_of(unsigned bits) {
  return min(max(ExponentsOf<T>::of(bits), 1 - ExponentsOf<T>::most), ExponentsOf<T>::most);
}

}  // namespace plinalg::kernels::reflectors
