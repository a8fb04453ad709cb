// Products and triangular solves in which a vector holds neighbouring elements of a row. The solves
// halve their matrix down to a vector's width, which leaves nearly all the work to the product.
#if defined(PLINALG_ROWS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PLINALG_ROWS_HPP
#undef PLINALG_ROWS_HPP
#else
#define PLINALG_ROWS_HPP
#endif

#include "lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// A matrix by rows. Its columns are counted in vectors, except by `at`.
template <class T>
struct Rows {
  HWY_INLINE Lanes<T>& operator()(Index row, Index vector) const {
    return data[row * pitch + vector];
  }
  [[nodiscard]] HWY_INLINE T at(Index row, unsigned col) const {
    return lane((*this)(row, col / width<T>), col % width<T>);
  }
  HWY_INLINE void set(Index row, unsigned col, T value) const {
    set_lane((*this)(row, col / width<T>), col % width<T>, value);
  }
  /// From a square of a vector's width on.
  [[nodiscard]] HWY_INLINE Rows from(Index down, Index across) const {
    return {&(*this)(down * width<T>, across), pitch};
  }

  Lanes<T>* data;
  Index pitch;
};

template <class T>
HWY_INLINE Lanes<T> spread(T value) {
  if constexpr (ComplexElement<T>) {
    return {all<Real<T>>(value.real()), all<Real<T>>(value.imag())};
  } else {
    return all<T>(value);
  }
}

template <int Height, int Length, class T>
HWY_INLINE void subtract_block(Rows<T> c, Rows<T> a, Rows<T> b, int depth) {
  Lanes<T> sums[Height][Length];
  for (int i = 0; i < Height; ++i) {
    for (int j = 0; j < Length; ++j) sums[i][j] = c(i, j);
  }
  for (int k = 0; k < depth * width<T>; ++k) {
    for (int i = 0; i < Height; ++i) {
      const Lanes<T> factor = spread(a.at(i, k));
      for (int j = 0; j < Length; ++j) sums[i][j] = minus_product(sums[i][j], factor, b(k, j));
    }
  }
  for (int i = 0; i < Height; ++i) {
    for (int j = 0; j < Length; ++j) c(i, j) = sums[i][j];
  }
}

/// C = C - A B, with all three sizes in vectors.
template <class T>
HWY_NOINLINE void subtract_product(Rows<T> c, Rows<T> a, Rows<T> b, int rows, int cols, int depth) {
  // The sums must fit in 16 registers.
  constexpr int height = std::min(width<T>, ComplexElement<T> ? 2 : 4);
  constexpr int length = ComplexElement<T> ? 2 : 3;
  // So much of B stays in the first cache.
  constexpr int most_depth = 128 / width<T>;
  for (int k = 0; k < depth; k += most_depth) {
    const int part = std::min(most_depth, depth - k);
    for (int col = 0; col < cols; col += length) {
      for (int row = 0; row < rows * width<T>; row += height) {
        const Rows<T> to{&c(row, col), c.pitch};
        const Rows<T> left{&a(row, k), a.pitch};
        if (cols - col >= length) {
          subtract_block<height, length>(to, left, b.from(k, col), part);
        } else if (length > 2 && cols - col == 2) {
          subtract_block<height, 2>(to, left, b.from(k, col), part);
        } else {
          subtract_block<height, 1>(to, left, b.from(k, col), part);
        }
      }
    }
  }
}

/// X = inv(L) X for the unit lower triangle of A.
template <class T>
HWY_NOINLINE void solve_lower(Rows<T> a, Rows<T> x, int side, int cols) {
  if (const int half = side / 2; half > 0) {
    solve_lower(a, x, half, cols);
    subtract_product(x.from(half, 0), a.from(half, 0), x, side - half, cols, half);
    return solve_lower(a.from(half, half), x.from(half, 0), side - half, cols);
  }
  for (int col = 0; col < cols; ++col) {
    for (int i = 1; i < width<T>; ++i) {
      Lanes<T> sum = x(i, col);
      for (int k = 0; k < i; ++k) sum = minus_product(sum, spread(a.at(i, k)), x(k, col));
      x(i, col) = sum;
    }
  }
}

/// The same for the upper triangle, whose diagonal holds reciprocals.
template <class T>
HWY_NOINLINE void solve_upper(Rows<T> a, Rows<T> x, int side, int cols) {
  if (const int half = side / 2; half > 0) {
    solve_upper(a.from(half, half), x.from(half, 0), side - half, cols);
    subtract_product(x, a.from(0, half), x.from(half, 0), half, cols, side - half);
    return solve_upper(a, x, half, cols);
  }
  for (int col = 0; col < cols; ++col) {
    for (int i = width<T> - 1; i >= 0; --i) {
      Lanes<T> sum = x(i, col);
      for (int k = width<T> - 1; k > i; --k)
        sum = minus_product(sum, spread(a.at(i, k)), x(k, col));
      x(i, col) = sum * spread(a.at(i, i));
    }
  }
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
