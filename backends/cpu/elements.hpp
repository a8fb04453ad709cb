// Typed access to the elements of one item.
#pragma once

#include <cmath>
#include <limits>
#include <plinalg/backend/typed_backend.hpp>

#include "operations.hpp"

namespace plinalg::cpu {

template <class T>
T conjugate(T x, bool wanted = true) {
  if constexpr (ComplexElement<T>) return wanted ? std::conj(x) : x;
  return x;
}

/// T's counterpart in double precision.
template <class T>
using Wide = std::conditional_t<ComplexElement<T>, std::complex<double>, double>;

/// The standard complex product takes care over infinities, and so is never vectorized.
template <class T>
T times(T x, T y) {
  if constexpr (ComplexElement<T>) {
    return {x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real()};
  } else {
    return x * y;
  }
}

/// |re| + |im|, by which BLAS and LAPACK choose pivots.
template <class T>
Real<T> abs1(T x) {
  return std::abs(std::real(x)) + std::abs(std::imag(x));
}

template <class T>
bool is_finite(T x) {
  return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
}

template <class T>
bool is_nan(T x) {
  return std::isnan(std::real(x)) || std::isnan(std::imag(x));
}

/// Drops `imaginary` for a type that is not complex.
template <class T>
T from_parts(double real, double imaginary) {
  if constexpr (ComplexElement<T>) {
    return {static_cast<Real<T>>(real), static_cast<Real<T>>(imaginary)};
  } else {
    return static_cast<T>(real);
  }
}

/// Reads an input as the operations define it: a number stands for every element, a side of 1 is
/// repeated, and conjugation is applied. An absent operand reads as zero.
template <class T>
class Reader {
 public:
  explicit Reader(const Operand& operand)
      : number_(from_parts<T>(operand.number[0], operand.number[1])),
        item_(operand.as<const T>()),
        conjugated_(operand.conjugated) {
    if (operand.kind != backend::OperandKind::memory) item_ = {&number_, 1, 1, 0, 0};
    if (item_.rows == 1) item_.row_stride = 0;
    if (item_.cols == 1) item_.col_stride = 0;
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  T operator()(Index row, Index col) const { return conjugate(item_(row, col), conjugated_); }

 private:
  T number_;
  Item<const T> item_;
  bool conjugated_;
};

template <class T>
T scalar(const Operand& operand) {
  return Reader<T>(operand)(0, 0);
}

/// Does nothing for an absent operand.
template <class T>
void store(const Operand& operand, std::type_identity_t<T> value) {
  if (operand.present()) *static_cast<T*>(operand.data) = value;
}

/// Calls `visit(row, col)` for each element of `part`, column by column.
template <class Visit>
void for_each_element(const Operand& a, ops::Part part, Visit visit) {
  for (Index col = 0; col < a.cols && a.rows > 0; ++col) {
    const Index first = part == ops::Part::lower ? col : 0;
    const Index end = part == ops::Part::upper ? std::min(col + 1, a.rows) : a.rows;
    for (Index row = first; row < end; ++row) visit(row, col);
  }
}

/// Sets every element of `c` to `value(row, col)`.
template <class T, class Value>
void assign(const Operand& c, Value value) {
  const Item<T> item = c.as<T>();
  for_each_element(c, ops::Part::all,
                   [&](Index row, Index col) { item(row, col) = value(row, col); });
}

template <class Function>
void with_storable(DType type, Function function) {
  if (type == DType::i32) return function(Type<std::int32_t>{});
  if (type == DType::i64) return function(Type<std::int64_t>{});
  with_element(type, function);
}

/// An element of an i32 or i64 operand, which may be a number. An absent one reads as zero.
inline Index integer_at(const Operand& a, Index row = 0, Index col = 0) {
  if (a.kind != backend::OperandKind::memory) return static_cast<Index>(a.number[0]);
  return a.type == DType::i32 ? a.as<std::int32_t>()(row, col) : a.as<Index>()(row, col);
}

/// The same elements, in the orientation that is quicker to walk by columns.
inline Operand in_memory_order(const Operand& a) {
  return a.rows == 1 || (a.cols > 1 && a.col_stride < a.row_stride) ? a.t() : a;
}

/// For one triangle, which holds a Hermitian matrix, the diagonal's imaginary parts do not count.
bool all_finite(const Operand& a, ops::Part part = ops::Part::all);

void fill(const Operand& a, double value);
void fill_with_nan(const Operand& a);

}  // namespace plinalg::cpu
