// The two loops in which products and eliminations spend their time.
#if defined(PLINALG_ELIMINATION_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PLINALG_ELIMINATION_HPP
#undef PLINALG_ELIMINATION_HPP
#else
#define PLINALG_ELIMINATION_HPP
#endif

#include "members.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

template <int Rows, class T>
HWY_INLINE void subtract_rows(Tile<T> y, Tile<T> a, Tile<T> x, int depth, bool conjugate_x) {
  Lanes<T> sums[Rows];
  for (int i = 0; i < Rows; ++i) sums[i] = y(i, 0);
  for (int k = 0; k < depth; ++k) {
    const Lanes<T> factor = conjugate(x(k, 0), conjugate_x);
    for (int i = 0; i < Rows; ++i) sums[i] = minus_product(sums[i], a(i, k), factor);
  }
  for (int i = 0; i < Rows; ++i) y(i, 0) = sums[i];
}

/// y = y - A x for two columns. Several rows at a time hide the latency of each sum.
template <class T>
HWY_INLINE void subtract_product(Tile<T> y, Tile<T> a, Tile<T> x, int rows, int depth,
                                 bool conjugate_x = false) {
  if (depth == 0) return;
  int row = 0;
  if constexpr (RealElement<T>) {
    for (; row + 8 <= rows; row += 8)
      subtract_rows<8>(y.from(row, 0), a.from(row, 0), x, depth, conjugate_x);
  }
  for (; row + 4 <= rows; row += 4)
    subtract_rows<4>(y.from(row, 0), a.from(row, 0), x, depth, conjugate_x);
  if (rows - row == 3) subtract_rows<3>(y.from(row, 0), a.from(row, 0), x, depth, conjugate_x);
  if (rows - row == 2) subtract_rows<2>(y.from(row, 0), a.from(row, 0), x, depth, conjugate_x);
  if (rows - row == 1) subtract_rows<1>(y.from(row, 0), a.from(row, 0), x, depth, conjugate_x);
}

enum class Pivots { unit, stored, reciprocal };

/// X = inv(L) X for a lower triangle, whose diagonal holds what `Kind` says. An upper triangle is a
/// lower one in reverse.
template <Pivots Kind, class T>
HWY_INLINE void substitute(Tile<T> l, Tile<T> x, int n, int cols, bool conjugated = false) {
  for (int k = 0; k < n; ++k) {
    for (int col = 0; col < cols; ++col) {
      Lanes<T> known = x(k, col);
      if constexpr (Kind == Pivots::stored) known = known / conjugate(l(k, k), conjugated);
      if constexpr (Kind == Pivots::reciprocal) known = known * conjugate(l(k, k), conjugated);
      x(k, col) = known;
      for (int i = k + 1; i < n; ++i)
        x(i, col) = minus_product(x(i, col), conjugate(l(i, k), conjugated), known);
    }
  }
}
template <Pivots Kind, class T>
HWY_INLINE void substitute_back(Tile<T> u, Tile<T> x, int n, int cols, bool conjugated = false) {
  substitute<Kind>(u.reversed(n), x.upside_down(n), n, cols, conjugated);
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
