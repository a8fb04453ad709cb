// OpenBLAS and LAPACKE, with their four names per routine folded into one.
#pragma once

#include <complex>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <cblas.h>
#include <lapacke.h>

#include <tuple>

#include "elements.hpp"

namespace plinalg::cpu {

/// The routine for T, of those for float, double and their complex types.
template <class T>
constexpr auto pick(auto s, auto d, auto c, auto z) {
  return std::get<static_cast<int>(dtype_of<T>) - static_cast<int>(DType::f32)>(
      std::tuple(s, d, c, z));
}

#define PLINALG_BLAS(T, name) pick<T>(cblas_s##name, cblas_d##name, cblas_c##name, cblas_z##name)
#define PLINALG_LAPACK_AS(T, real, complex)                                          \
  pick<T>(LAPACKE_s##real##_work, LAPACKE_d##real##_work, LAPACKE_c##complex##_work, \
          LAPACKE_z##complex##_work)
#define PLINALG_LAPACK(T, name) PLINALG_LAPACK_AS(T, name, name)

/// CBLAS takes real scalars by value and complex ones by address.
template <class T>
auto blas_scalar(const T& value) {
  if constexpr (ComplexElement<T>) {
    return &value;
  } else {
    return value;
  }
}

template <class T>
T* data(const Operand& operand) {
  return static_cast<T*>(operand.data);
}

inline char letter_of(Triangle triangle) { return triangle == Triangle::lower ? 'L' : 'U'; }

/// A negative info means that we broke LAPACK's rules, which no input should bring about.
inline lapack_int checked(lapack_int info) {
  if (info >= 0) return info;
  throw std::logic_error("LAPACK refused argument " + std::to_string(-info));
}

/// An operation may hold one scratch array of each purpose at a time.
enum class Scratch { work, real_work, integer_work, values, left, right, matrix };

/// This thread's memory for `purpose`. It allocates only to grow.
void* scratch_bytes(Scratch purpose, Index bytes);
void release_scratch();

template <class T>
T* scratch(Scratch purpose, Index count) {
  return static_cast<T*>(scratch_bytes(purpose, count * static_cast<Index>(sizeof(T))));
}

/// A packed matrix of A's shape and type in scratch memory, with the room that `padded` leaves.
Operand scratch_like(Operand a, Scratch purpose);
Operand scratch_copy(const Operand& a, Scratch purpose);

/// OpenBLAS's complex gemv reads x one stride past its end, which faults at the end of a mapping,
/// and LAPACK passes it rows as well as columns. So a complex operand that may become such an x
/// is copied to where one more stride follows. Any other is returned as it is.
Operand padded(const Operand& operand, Scratch purpose);
/// Copies what `padded` returned back to its operand.
void unpad(const Operand& copy, const Operand& operand);

/// Asks `routine(work, length)` for its workspace, then runs it with `least` elements or more.
/// `spare` more follow them, for the reason given at `padded`.
template <class T, class Routine>
lapack_int with_workspace(Routine routine, Index least = 1, Index spare = 1) {
  T answer{};
  checked(routine(&answer, -1));
  // The answer is a floating-point number, which may have been rounded down.
  const double wanted = std::real(answer) * (1.0 + 2 * std::numeric_limits<Real<T>>::epsilon());
  const auto length = static_cast<lapack_int>(std::min<double>(
      std::max(wanted, static_cast<double>(least)), std::numeric_limits<lapack_int>::max()));
  return checked(routine(scratch<T>(Scratch::work, length + spare), length));
}

}  // namespace plinalg::cpu
