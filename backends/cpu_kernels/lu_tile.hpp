// LU with partial pivoting, by Crout's method, of one item in each lane.
#if defined(PLINALG_LU_TILE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PLINALG_LU_TILE_HPP
#undef PLINALG_LU_TILE_HPP
#else
#define PLINALG_LU_TILE_HPP
#endif

#include "elimination.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

template <class T>
class LuTile {
 public:
  using R = Real<T>;

  HWY_INLINE LuTile(Group<T>& group, int rows, int cols)
      : a(group.tile(rows, cols)), partners(group.template tile<R>(rows, 1)), m_(rows), n_(cols) {}

  /// Gives the first column whose pivot is zero, or 0.
  [[nodiscard]] HWY_INLINE Reals<R> factor(const Lookahead<T>& ahead) const {
    Reals<R> failed_column = all<R>(0);
    for (int j = 0; j < std::min(m_, n_); ++j) {
      ahead.fetch(j, Part::all);
      subtract_product(a.from(j, j), a.from(j, 0), a.from(0, j), m_ - j, j);
      const Reals<R> size = choose_pivot(j);
      swap_rows(a, j, n_, j + 1);
      const Flags<R> is_zero = equal(size, all<R>(0));
      failed_column = code_unless(~is_zero | (failed_column > all<R>(0)), j + 1, failed_column);
      divide_below(j, select(is_zero, constant<T>(1), a(j, j)));
      subtract_product(a.t().from(j + 1, j), a.t().from(j + 1, 0), a.t().from(0, j), n_ - j - 1, j);
    }
    return failed_column;
  }

  /// Swaps row j of X with each lane's partner, which is j or lies from `least` on.
  HWY_INLINE void swap_rows(Tile<T> x, int j, int cols, int least = 0) const {
    // Blending looks at every row, but needs no single lanes.
    if (m_ - least <= width<T>) {
      for (int i = least; i < m_; ++i) {
        const Flags<R> chosen = equal(partners(j, 0), all<R>(static_cast<R>(i)));
        for (int col = 0; col < cols; ++col) swap_where(chosen, x(j, col), x(i, col));
      }
      return;
    }
    for (int i = 0; i < width<T>; ++i) {
      const auto other = static_cast<int>(lane(partners(j, 0), i));
      for (int col = 0; col < cols; ++col) {
        const T own = lane(x(j, col), i);
        set_lane(x(j, col), i, lane(x(other, col), i));
        set_lane(x(other, col), i, own);
      }
    }
  }

  template <Pivots Kind>
  HWY_INLINE void substitute_both(Tile<T> x, int cols) const {
    substitute<Pivots::unit>(a, x, n_, cols);
    substitute_back<Kind>(a, x, n_, cols);
  }

  HWY_NOINLINE void solve(Members<T>& b, Tile<T> x, Apply apply, Flags<R> failed) const {
    for (; b.cols > 0; b.drop_block()) {
      const int cols = b.block();
      b.load(x, n_, cols);
      if (apply == Apply::plain) {
        for (int j = 0; j < n_; ++j) swap_rows(x, j, cols);
        substitute_both<Pivots::stored>(x, cols);
      } else {
        substitute<Pivots::stored>(a.t(), x, n_, cols, apply == Apply::adjoint);
        substitute_back<Pivots::unit>(a.t(), x, n_, cols, apply == Apply::adjoint);
        for (int j = n_ - 1; j >= 0; --j) swap_rows(x, j, cols);
      }
      fill_where(failed, x, n_, cols, nans<T>());
      b.store(x, n_, cols);
    }
  }

  /// Counted from 1, as LAPACK does.
  HWY_INLINE void store_pivots(const Members<T, std::int32_t>& pivots) const {
    for (int i = 0; i < width<T>; ++i) {
      for (int j = 0; j < pivots[i].rows; ++j)
        pivots[i](j, 0) = static_cast<std::int32_t>(lane(partners(j, 0), i)) + 1;
    }
  }

  Tile<T> a;
  Tile<R> partners;

 private:
  /// Gives its size.
  [[nodiscard]] HWY_INLINE Reals<R> choose_pivot(int j) const {
    // Halves of a complex number's parts have a finite sum.
    const Reals<R> weight = all<R>(ComplexElement<T> ? 0.5 : 1);
    Reals<R> largest = abs1(a(j, j));
    Reals<R> partner = all<R>(static_cast<R>(j));
    Reals<R> halved = abs1(a(j, j) * weight);
    for (int i = j + 1; i < m_; ++i) {
      const Reals<R> size = abs1(a(i, j));
      Flags<R> wins = size > largest;
      if constexpr (ComplexElement<T>) {
        const Reals<R> half = abs1(a(i, j) * weight);
        wins = wins | (half > halved);
        halved = select(wins, half, halved);
      }
      largest = select(wins, size, largest);
      partner = select(wins, all<R>(static_cast<R>(i)), partner);
    }
    partners(j, 0) = partner;
    return largest;
  }

  HWY_INLINE void divide_below(int j, Lanes<T> pivot) const {
    if (j + 1 == m_) return;
    constexpr R least = 4 * std::numeric_limits<R>::min();
    const Flags<R> is_extreme = (abs1(pivot) < all<R>(least)) | (abs1(pivot) > all<R>(1 / least));
    const Lanes<T> reciprocal = constant<T>(1) / pivot;
    const bool divides = any(is_extreme);
    for (int i = j + 1; i < m_; ++i) {
      const Lanes<T> product = a(i, j) * reciprocal;
      a(i, j) = divides ? select(is_extreme, a(i, j) / pivot, product) : product;
    }
  }

  int m_, n_;
};

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
