// A matrix of up to 4x4 in one thread's registers, padded with zeros. Registers cannot be indexed
// at run time, so every loop runs over all four places and passes over those that it does not need.
#pragma once

#include "../exponents.cuh"
#include "../launch.cuh"
#include "../solvers/elements.cuh"
#include "tiny.hpp"

namespace plinalg::kernels::tiny {

using gpu::conjugate;
using gpu::RealOf;
using gpu::Scalars;
using solvers::minus_product;

/// Calls `visit(i)` for i from `begin` up to `end`, which is at most `Length`.
template <int Length = side, class Visit>
__device__ __forceinline__ void each(int begin, int end, Visit visit) {
#pragma unroll
  for (int i = 0; i < Length; ++i) {
    if (i >= begin && i < end) visit(i);
  }
}

/// The same, from the last down.
template <int Length = side, class Visit>
__device__ __forceinline__ void each_down(int begin, int end, Visit visit) {
#pragma unroll
  for (int i = Length - 1; i >= 0; --i) {
    if (i >= begin && i < end) visit(i);
  }
}

template <class T>
__device__ __forceinline__ void swap_if(bool wanted, T& first, T& second) {
  const T kept = first;
  first = wanted ? second : first;
  second = wanted ? kept : second;
}

template <class T>
struct Column {
  Column() = default;
  __device__ __forceinline__ Column(const Item<const T>& a, Index col, bool conjugated = false) {
    each(0, static_cast<int>(a.rows), [&](int i) { at[i] = conjugate(a(i, col), conjugated); });
  }

  __device__ __forceinline__ static Column unit(int place) {
    Column column;
    each(0, side, [&](int i) { column[i] = i == place ? 1 : 0; });
    return column;
  }

  __device__ __forceinline__ T& operator[](int i) { return at[i]; }
  __device__ __forceinline__ const T& operator[](int i) const { return at[i]; }

  __device__ __forceinline__ void store(const Item<T>& a, Index col,
                                        bool conjugated = false) const {
    each(0, static_cast<int>(a.rows), [&](int i) { a(i, col) = conjugate(at[i], conjugated); });
  }
  __device__ __forceinline__ void scale(RealOf<T> factor) {
    each(0, side, [&](int i) { at[i] = at[i] * factor; });
  }
  __device__ __forceinline__ void poison_if(bool failed) {
    each(0, side, [&](int i) { at[i] = failed ? gpu::not_a_number<T>() : at[i]; });
  }
  /// Swaps entry `first` with a later one, or with itself.
  __device__ __forceinline__ void swap_with_later(int first, int later) {
    each(first + 1, side, [&](int i) { swap_if(i == later, at[first], at[i]); });
  }
  /// The `size_bits` of the largest entry from `begin` up to `end`.
  __device__ __forceinline__ unsigned largest(int begin = 0, int end = side) const {
    unsigned bits = 0;
    each(begin, end, [&](int i) { bits = max(bits, size_bits(at[i])); });
    return bits;
  }

  T at[side] = {};
};

template <class T>
__device__ __forceinline__ Item<const T> as_const(const Item<T>& a) {
  return {a.data, a.rows, a.cols, a.row_stride, a.col_stride};
}

template <class T>
__device__ __forceinline__ Item<T> transposed(const Item<T>& a) {
  return {a.data, a.cols, a.rows, a.col_stride, a.row_stride};
}

template <class T>
struct Square {
  __device__ __forceinline__ Square(int height, int width) : rows(height), cols(width) {}
  __device__ __forceinline__ explicit Square(const Item<const T>& a, bool conjugated = false)
      : Square(static_cast<int>(a.rows), static_cast<int>(a.cols)) {
    each(0, cols, [&](int j) { column[j] = Column<T>(a, j, conjugated); });
  }

  /// The lower triangle alone, with a real diagonal.
  __device__ __forceinline__ static Square lower_of(const Item<const T>& a,
                                                    bool conjugated = false) {
    Square lower(static_cast<int>(a.rows), static_cast<int>(a.cols));
    each(0, side, [&](int j) {
      each(j, lower.rows, [&](int i) {
        lower(i, j) = i == j ? T(gpu::real_part(a(i, j))) : conjugate(a(i, j), conjugated);
      });
    });
    return lower;
  }

  __device__ __forceinline__ T& operator()(int row, int col) { return column[col][row]; }
  __device__ __forceinline__ const T& operator()(int row, int col) const {
    return column[col][row];
  }

  __device__ __forceinline__ void store(const Item<T>& a, bool conjugated = false) const {
    each(0, static_cast<int>(a.cols), [&](int j) { column[j].store(a, j, conjugated); });
  }
  __device__ __forceinline__ unsigned largest() const {
    unsigned bits = 0;
    each(0, side, [&](int j) { bits = max(bits, column[j].largest()); });
    return bits;
  }
  __device__ __forceinline__ bool is_finite() const { return ExponentsOf<T>::is_finite(largest()); }

  int rows;
  int cols;
  Column<T> column[side];
};

}  // namespace plinalg::kernels::tiny
