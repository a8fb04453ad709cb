// LU with partial pivoting, by Crout's method, and the solves and determinants that use it.
#include "lu_screen.hpp"
#include "scaled_product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels/lu.cpp"
#include <hwy/foreach_target.h>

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

/// Without B it takes any shape, which must be padded with zeros alone.
template <class T>
class GroupKernel<ops::Gesv, T> {
 public:
  explicit GroupKernel(const ops::Gesv& op)
      : a_(op.a), b_(op.b), pivots_(op.pivots), status_(op.status), solves_(op.b.present()) {}

  void operator()(Group<T>& group) const {
    const Members<T> a(a_, group);
    const auto cols = static_cast<int>(a.cols);
    const LuTile<T> lu(group, a.rows, cols);
    a.load(lu.a, a.rows, cols, Part::all, solves_ ? 1 : 0);
    const Flags<R> finite = is_finite(lu.a, a.rows, cols);
    const Reals<R> column = lu.factor({a_, group, a.rows == cols ? cols : 0});
    a.store(lu.a, a.rows, cols);

    const Members<T, std::int32_t> pivots(pivots_, group);
    for (int i = 0; i < width<T>; ++i) {
      for (int j = 0; j < pivots[i].rows; ++j)
        pivots[i](j, 0) = static_cast<std::int32_t>(lane(lu.partners(j, 0), i)) + 1;
    }
    const Reals<R> codes =
        code_unless(finite, status::not_finite, select(column > pivots.sides(), all<R>(0), column));
    group.write(status_, codes);
    if (!solves_) return;
    Members<T> b(b_, group);
    lu.solve(b, group.tile(a.rows, block_columns), Apply::plain, ~equal(codes, all<R>(0)));
  }

 private:
  using R = Real<T>;

  Matrices<T> a_, b_;
  Matrices<std::int32_t> pivots_;
  Scalars<std::int32_t> status_;
  bool solves_;
};

template <class T>
class GroupKernel<ops::Getrs, T> {
 public:
  explicit GroupKernel(const ops::Getrs& op)
      : factor_(op.factor), b_(op.b), pivots_(op.pivots), status_(op.status), apply_(op.apply) {}

  void operator()(Group<T>& group) const {
    const Members<T> factor(factor_, group);
    const int n = factor.rows;
    const LuTile<T> lu(group, n, n);
    factor.load(lu.a, n, n, Part::all, 1);
    const Members<T, std::int32_t> pivots(pivots_, group);
    for (int i = 0; i < width<T>; ++i) {
      for (int j = 0; j < n; ++j) {
        const Index pivot = j < pivots[i].rows ? pivots[i](j, 0) : 0;
        const Index partner = pivot >= 1 && pivot <= pivots[i].rows ? pivot - 1 : j;
        set_lane(lu.partners(j, 0), i, static_cast<Real<T>>(partner));
      }
    }
    Members<T> b(b_, group);
    lu.solve(b, group.tile(n, block_columns), apply_, group.failures(status_));
  }

 private:
  Matrices<T> factor_, b_;
  Matrices<std::int32_t> pivots_;
  Scalars<std::int32_t> status_;
  Apply apply_;
};

/// The factors of A with its rows scaled, and whether they leave no doubt.
template <class T>
class ScreenedLu : public LuTile<T> {
 public:
  using R = Real<T>;
  using LuTile<T>::a;

  HWY_INLINE ScreenedLu(Group<T>& group, const Matrices<T>& matrices, const Members<T>& given,
                        int n, bool allows_near_singular)
      : LuTile<T>(group, n, n), scales(group.template tile<R>(n, 1)), n_(n) {
    given.load(a, n, n, Part::all, 1);
    scale_rows();
    is_plain = is_plain & equal(this->factor({matrices, group, n}), all<R>(0));
    // A few steps cannot make an element grow much.
    if (n > tiny_side) is_plain = is_plain & (largest_in(a, n, n) <= all<R>(most_growth<R>(n)));
    const Reals<R> most = all<R>(most_stretch<R>(n, allows_near_singular));
    Flags<R> is_far = n <= tiny_side ? bound_by_determinant(most) : most < most;
    if (any(~is_far)) is_far = is_far | probe(group.tile(n, probes), most);
    is_plain = is_plain & is_far;
  }

  Tile<R> scales;
  Flags<R> is_plain;

 private:
  static constexpr int probes = probe_count<R>;
  static constexpr int tiny_side = 4;

  HWY_INLINE void scale_rows() {
    constexpr R least = std::numeric_limits<R>::min();
    is_plain = all<R>(0) < all<R>(1);
    for (int i = 0; i < n_; ++i) {
      const Reals<R> largest = largest_in(a.from(i, 0), 1, n_);
      is_plain = is_plain & (largest > all<R>(least)) & (largest < all<R>(1 / least));
      scales(i, 0) = reciprocal_of_power(power_below(largest));
      scale(a.from(i, 0), 1, n_, scales(i, 0));
    }
  }

  /// No element is as large as 3, so by Cramer's rule no column of the inverse has a 1-norm above
  /// n! 3^(n - 1) over the determinant.
  [[nodiscard]] HWY_INLINE Flags<R> bound_by_determinant(Reals<R> most) const {
    constexpr std::array<R, tiny_side + 1> numerators{1, 1, 6, 54, 648};
    for (int j = 0; j < n_; ++j) most = most * largest_part(a(j, j));
    return all<R>(numerators[n_]) <= most;
  }

  [[nodiscard]] HWY_NOINLINE Flags<R> probe(Tile<T> x, Reals<R> most) const {
    ProbeEntries entries;
    for (int i = 0; i < n_; ++i) {
      for (int k = 0; k < probes; ++k) x(i, k) = constant<T>(entries.next());
    }
    this->template substitute_both<Pivots::stored>(x, probes);
    Flags<R> is_short = most <= most;
    for (int k = 0; k < probes; ++k) {
      Reals<R> length = all<R>(0);
      for (int i = 0; i < n_; ++i) length = length + abs1(x(i, k));
      is_short = is_short & (length <= most);
    }
    return is_short;
  }

  int n_;
};

template <class T>
class GroupKernel<ops::Solve, T> {
 public:
  explicit GroupKernel(const ops::Solve& op)
      : a_(op.a),
        b_(op.b),
        x_(op.x),
        status_(op.status),
        inverts_(!op.b.present()),
        allows_near_singular_(op.allows_near_singular) {}

  void operator()(Group<T>& group) const {
    const Members<T> a(a_, group);
    const int n = a.rows;
    const ScreenedLu<T> lu(group, a_, a, n, allows_near_singular_);
    Members<T> b(b_, group);
    Members<T> solutions(x_, group);
    const Tile<T> x = group.tile(n, block_columns);
    Flags<R> is_plain = lu.is_plain;
    for (int first = 0; solutions.cols > 0;
         first += block_columns, b.drop_block(), solutions.drop_block()) {
      const int cols = solutions.block();
      if (!inverts_) b.load(x, n, cols);
      for (int col = 0; col < cols; ++col) {
        for (int i = 0; i < n; ++i)
          x(i, col) =
              (inverts_ ? constant<T>(i == first + col ? 1 : 0) : x(i, col)) * lu.scales(i, 0);
      }
      for (int j = 0; j < n; ++j) lu.swap_rows(x, j, cols, j + 1);
      lu.template substitute_both<Pivots::stored>(x, cols);
      is_plain = is_plain & is_finite(x, n, cols);
      solutions.store(x, n, cols);
    }
    group.write(status_, code_unless(is_plain, status::undecided, all<R>(0)));
  }

 private:
  using R = Real<T>;

  Matrices<T> a_, b_, x_;
  Scalars<std::int32_t> status_;
  bool inverts_, allows_near_singular_;
};

template <class T>
class GroupKernel<ops::Det, T> {
 public:
  explicit GroupKernel(const ops::Det& op)
      : a_(op.a), status_(op.status), log_abs_(op.log_abs), sign_(op.sign), value_(op.value) {}

  void operator()(Group<T>& group) const {
    const Members<T> a(a_, group);
    const ScreenedLu<T> lu(group, a_, a, a.rows, false);
    const Reals<R> codes = code_unless(lu.is_plain, status::undecided, all<R>(0));
    for (int i = 0; i < width<T>; ++i) {
      const bool is_known = lane(codes, i) == 0 && report(group[i], lu, i, a.rows);
      status_.store(group[i], is_known ? status::ok : status::undecided);
    }
  }

 private:
  using R = Real<T>;
  using Wide = std::conditional_t<ComplexElement<T>, std::complex<double>, double>;

  /// False if the value is wanted, and is near the ends of the range.
  [[nodiscard]] bool report(Index item, const ScreenedLu<T>& lu, int i, int n) const {
    ScaledProduct<Wide> product;
    ScaledProduct<double> scales;
    for (int j = 0; j < n; ++j) {
      const Wide pivot = lane(lu.a(j, j), i);
      product.multiply(lane(lu.partners(j, 0), i) == static_cast<R>(j) ? pivot : -pivot);
      scales.multiply(lane(lu.scales(j, 0), i));
    }
    product.exponent -= scales.exponent;
    if (log_abs_.in_memory()) log_abs_.store(item, static_cast<R>(product.log_abs()));
    if (sign_.in_memory())
      sign_.store(item, static_cast<T>(product.mantissa / std::abs(product.mantissa)));
    if (!value_.in_memory()) return true;
    if (std::abs(product.exponent) > std::numeric_limits<R>::max_exponent - 4) return false;
    value_.store(item, static_cast<T>(product.mantissa * std::ldexp(1.0, product.exponent)));
    return true;
  }

  Matrices<T> a_;
  Scalars<std::int32_t> status_;
  Scalars<R> log_abs_;
  Scalars<T> sign_, value_;
};

void run_lu(const Chunk& chunk) {
  run_one_of<ops::Getrf, ops::Gesv, ops::Getrs, ops::Solve, ops::Det>(chunk);
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plinalg::simd {
HWY_EXPORT(run_lu);
Kernel lu(const Target& target) { return target.pick(HWY_DISPATCH_TABLE(run_lu)); }
}  // namespace plinalg::simd
#endif
