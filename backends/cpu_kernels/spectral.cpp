// Hermitian eigenvalues and the SVD by Jacobi's rotations, which keep all lanes in step. A lane
// that has converged gets the identity, so its result does not depend on its neighbours.
#include <plinalg/backend/ops/decompositions.hpp>

#include "kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels/spectral.cpp"
#include <hwy/foreach_target.h>

#include "reflectors.hpp"
#include "symmetry.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// Convergence is quadratic, and takes five to ten. A column that should be zero may take twenty
/// more, in each of which it loses a rounding error's factor.
inline constexpr int most_sweeps = 80;

/// Beside a largest element near 1, a smaller number has lost digits to underflow.
template <class R>
inline constexpr R least_rotated = std::numeric_limits<R>::min() / epsilon<R>;

/// The unitary J = [c, s; -conj(s), c] for which J^H [p, g; conj(g), q] J is diagonal.
template <class T>
struct Rotation {
  using R = Real<T>;

  HWY_INLINE Rotation(Reals<R> p, Reals<R> q, Lanes<T> g, Flags<R> wanted) {
    const Reals<R> half_gap = (q - p) * all<R>(0.5);
    const Reals<R> squared = plus_square(all<R>(0), g);
    const Reals<R> radius = root(plus_square(squared, half_gap));
    const Reals<R> sum = radius + abs1(half_gap);
    // With these two, the second root need not wait for a division.
    const Reals<R> over_length = all<R>(1) / root(plus_square(squared, sum));
    c = select(wanted, sum * over_length, all<R>(1));
    s = select(wanted, g * with_sign(over_length, half_gap), constant<T>(0));
    shift = select(wanted, with_sign(squared / sum, half_gap), all<R>(0));
  }

  /// (x, y) = (x, y) J.
  HWY_INLINE void apply(Lanes<T>& x, Lanes<T>& y) const {
    const Lanes<T> first = x;
    const Lanes<T> second = y;
    x = minus_product(first * c, conjugate(s), second);
    y = plus_product(second * c, s, first);
  }
  HWY_INLINE void apply(Tile<T> a, int rows, int p, int q) const {
    for (int i = 0; i < rows; ++i) apply(a(i, p), a(i, q));
  }

  Reals<R> c;
  Lanes<T> s;
  /// The new diagonal is p - shift and q + shift.
  Reals<R> shift;
};

/// Sweeps until `method.rotate(p, q)` finds no lane to rotate, and gives those that it still does.
/// Going along the antidiagonals does what going row by row would, but neighbouring pairs are
/// independent and so overlap in the CPU.
template <class R, class Method>
HWY_INLINE Flags<R> sweep(const Method& method, int n) {
  const Flags<R> none = all<R>(1) < all<R>(0);
  Flags<R> rotated = none;
  for (int turn = 0; turn < most_sweeps; ++turn) {
    rotated = none;
    for (int sum = 1; sum <= 2 * n - 3; ++sum) {
      for (int p = std::max(0, sum - n + 1); 2 * p < sum; ++p)
        rotated = rotated | method.rotate(p, sum - p);
    }
    if (!any(rotated)) break;
  }
  return rotated;
}

/// Columns that move with their values.
template <class T>
struct Columns {
  Tile<T> tile;
  int rows;
};

/// Equal keys stay where they are, so padding that is last stays last.
template <class T>
HWY_NOINLINE void sort_descending(Tile<Real<T>> keys, int n, Columns<T> first, Columns<T> second) {
  for (int p = 0; p < n; ++p) {
    for (int q = p + 1; q < n; ++q) {
      const Flags<Real<T>> swaps = keys(q, 0) > keys(p, 0);
      if (!any(swaps)) continue;
      swap_where(swaps, keys(p, 0), keys(q, 0));
      for (int i = 0; i < first.rows; ++i) swap_where(swaps, first.tile(i, p), first.tile(i, q));
      for (int i = 0; i < second.rows; ++i) swap_where(swaps, second.tile(i, p), second.tile(i, q));
    }
  }
}

/// Zeroes the lanes that are not finite, and brings the others' largest element near 1. Gives the
/// factor that undoes that.
template <class T>
HWY_INLINE Reals<Real<T>> normalise(Tile<T> a, int rows, int cols, Flags<Real<T>> finite) {
  fill_where(~finite, a, rows, cols, constant<T>(0));
  const Reals<Real<T>> unit = power_below(largest_in(a, rows, cols));
  scale(a, rows, cols, reciprocal_of_power(unit));
  return unit;
}

template <class R>
HWY_INLINE Reals<R> spectral_codes(Flags<R> finite, Flags<R> unconverged) {
  return code_unless(finite, status::not_finite,
                     code_unless(~unconverged, status::not_converged, all<R>(0)));
}

/// Fails the lanes whose values have overflowed, unless they have failed before.
template <class R>
HWY_INLINE Reals<R> with_overflow(Reals<R> codes, Tile<R> values, int n) {
  return code_unless(is_finite(values, n, 1) | ~equal(codes, all<R>(0)), status::not_finite, codes);
}

/// It works on the upper triangle, with the real diagonal kept apart.
template <class T>
struct TwoSidedJacobi {
  using R = Real<T>;

  [[nodiscard]] HWY_INLINE Flags<R> rotate(int p, int q) const {
    const Lanes<T> g = a(p, q);
    // Scaled by itself, a block of small elements has squares that keep their digits.
    const Reals<R> unit =
        power_below(larger(largest_part(g), larger(abs1(diagonal(p, 0)), abs1(diagonal(q, 0)))));
    const Reals<R> factor = reciprocal_of_power(unit);
    const Reals<R> first = diagonal(p, 0) * factor;
    const Reals<R> second = diagonal(q, 0) * factor;
    const Reals<R> negligible = plus_product(all<R>(least_rotated<R>),
                                             all<R>(epsilon<T> * epsilon<T>), abs1(first * second));
    const Flags<R> wanted = (plus_square(all<R>(0), g * factor) > negligible) &
                            (largest_part(g) > all<R>(least_rotated<R>));
    if (!any(wanted)) return wanted;
    const Rotation<T> turn(first, second, g * factor, wanted);
    diagonal(p, 0) = minus_product(diagonal(p, 0), turn.shift, unit);
    diagonal(q, 0) = plus_product(diagonal(q, 0), turn.shift, unit);
    a(p, q) = select(wanted, constant<T>(0), g);
    turn.apply(a, p, p, q);
    for (int i = p + 1; i < n; ++i) {
      if (i == q) continue;
      Lanes<T> in_p = conjugate(a(p, i));
      Lanes<T> in_q = i < q ? a(i, q) : conjugate(a(q, i));
      turn.apply(in_p, in_q);
      a(p, i) = conjugate(in_p);
      (i < q ? a(i, q) : a(q, i)) = conjugate(in_q, i > q);
    }
    turn.apply(vectors.tile, vectors.rows, p, q);
    return wanted;
  }

  Tile<T> a;
  Tile<R> diagonal;
  Columns<T> vectors;
  int n;
};

template <class T>
class EigenKernel {
 public:
  EigenKernel(const ops::Eigh& op, bool checks_values)
      : lower_(op.triangle == Triangle::lower ? op.a : op.a.h()),
        vectors_(op.vectors),
        values_(op.values),
        status_(op.status),
        has_vectors_(op.vectors.present()),
        checks_symmetry_(op.checks_symmetry),
        checks_values_(checks_values) {}

  HWY_NOINLINE void operator()(Group<T> group) const {
    const Members<T> given(lower_, group);
    const int n = given.rows;
    const Tile<T> a = group.tile(n, n);
    const Tile<R> values = group.template tile<R>(n, 1);
    const Columns<T> vectors{group.tile(n, n), has_vectors_ ? n : 0};
    given.load(a, n, n, checks_symmetry_ ? Part::all : Part::lower);
    const bool may_be_asymmetric = checks_symmetry_ && any(~is_hermitian(a, n));
    for (int j = 0; j < n; ++j) {
      a(j, j) = from_real<T>(real_part(a(j, j)));
      for (int i = j + 1; i < n; ++i) a(j, i) = conjugate(a(i, j));
    }
    const Flags<R> finite = is_finite(a, n, n, Part::lower);
    const Reals<R> unit = normalise(a, n, n, finite);
    for (int j = 0; j < n; ++j) values(j, 0) = real_part(a(j, j));
    set_identity(vectors.tile, vectors.rows, n);
    Reals<R> codes = spectral_codes(finite, sweep<R>(TwoSidedJacobi<T>{a, values, vectors, n}, n));
    if (may_be_asymmetric) check_symmetry(lower_, group, false, codes);

    const Reals<R> sides = given.sides();
    for (int j = 0; j < n; ++j) {
      values(j, 0) = select(all<R>(static_cast<R>(j)) < sides, -values(j, 0),
                            all<R>(-std::numeric_limits<R>::infinity()));
    }
    sort_descending(values, n, vectors, {a, 0});
    for (int j = 0; j < n; ++j)
      values(j, 0) = select(all<R>(static_cast<R>(j)) < sides, values(j, 0) * -unit, all<R>(0));
    if (checks_values_) codes = with_overflow(codes, values, n);
    const Flags<R> failed = ~equal(codes, all<R>(0));
    fill_where(failed, values, n, 1, nans<R>());
    fill_where(failed, vectors.tile, vectors.rows, n, nans<T>());
    Members<T, R>(values_, group).store(values, n, 1);
    if (has_vectors_) Members<T>(vectors_, group).store(vectors.tile, n, n);
    group.write(status_, codes);
  }

 private:
  using R = Real<T>;

  Matrices<T> lower_, vectors_;
  Matrices<R> values_;
  Scalars<std::int32_t> status_;
  bool has_vectors_, checks_symmetry_, checks_values_;
};

template <class T>
class GroupKernel<ops::Syevd, T> : public EigenKernel<T> {
 public:
  explicit GroupKernel(const ops::Syevd& op)
      : EigenKernel<T>({op.a, op.values, op.vectors == Vectors::compute ? op.a : Operand{},
                        op.status, op.triangle},
                       false) {}
};

template <class T>
class GroupKernel<ops::Eigh, T> : public EigenKernel<T> {
 public:
  explicit GroupKernel(const ops::Eigh& op) : EigenKernel<T>(op, true) {}
};

/// It makes A's columns orthogonal.
template <class T>
struct OneSidedJacobi {
  using R = Real<T>;

  /// Two columns' products with themselves and each other.
  struct Gram {
    HWY_INLINE void add(Lanes<T> x, Lanes<T> y) {
      first = plus_square(first, x);
      second = plus_square(second, y);
      g = plus_product(g, conjugate(x), y);
    }

    Reals<R> first, second;
    Lanes<T> g;
  };

  [[nodiscard]] HWY_INLINE Flags<R> is_skew(const Gram& gram) const {
    return plus_square(all<R>(0), gram.g) > tolerance * gram.first * gram.second;
  }

  [[nodiscard]] HWY_INLINE Flags<R> rotate(int p, int q) const {
    Gram gram{all<R>(0), all<R>(0), constant<T>(0)};
    for (int i = 0; i < a.rows; ++i) gram.add(a.tile(i, p), a.tile(i, q));
    // Below this, the test's own products would underflow.
    constexpr R small = sizeof(R) == sizeof(float) ? 0x1p-36 : 0x1p-200;
    if (any(smaller(gram.first, gram.second) < all<R>(small))) return rotate_small(p, q);
    return turn(p, q, gram, is_skew(gram));
  }

  /// The same with each column scaled by a power of two, which changes no digit of the other lanes.
  [[nodiscard]] HWY_NOINLINE Flags<R> rotate_small(int p, int q) const {
    const Reals<R> first = power_below(largest_in(a.tile.from(0, p), a.rows, 1));
    const Reals<R> second = power_below(largest_in(a.tile.from(0, q), a.rows, 1));
    Gram gram{all<R>(0), all<R>(0), constant<T>(0)};
    for (int i = 0; i < a.rows; ++i)
      gram.add(a.tile(i, p) * reciprocal_of_power(first),
               a.tile(i, q) * reciprocal_of_power(second));
    const Flags<R> wanted = is_skew(gram) & (smaller(first, second) > all<R>(least_rotated<R>));
    const Reals<R> common = reciprocal_of_power(larger(first, second));
    const Reals<R> x = first * common;
    const Reals<R> y = second * common;
    return turn(p, q, {gram.first * x * x, gram.second * y * y, gram.g * (x * y)}, wanted);
  }

  [[nodiscard]] HWY_INLINE Flags<R> turn(int p, int q, const Gram& gram, Flags<R> wanted) const {
    if (!any(wanted)) return wanted;
    const Rotation<T> rotation(gram.first, gram.second, gram.g, wanted);
    rotation.apply(a.tile, a.rows, p, q);
    rotation.apply(vectors.tile, vectors.rows, p, q);
    return wanted;
  }

  Columns<T> a, vectors;
  /// Of a cosine's square.
  Reals<R> tolerance;
};

/// A wide item is transposed. Once A V has orthogonal columns in descending order, its QR has a
/// diagonal R, and a Q that is orthonormal whatever the rank.
template <class T>
class SvdKernel {
 public:
  SvdKernel(const ops::Gesvd& op, bool checks_values)
      : a_(op.a),
        u_(op.u),
        v_(op.vh.t()),
        values_(op.values),
        status_(op.status),
        has_vectors_(op.u.present()),
        checks_values_(checks_values) {}

  HWY_NOINLINE void operator()(Group<T> group) const {
    Members<T> given(a_, group);
    Members<T> u(u_, group);
    Members<T> v(v_, group);
    make_tall(given, u, v);
    const int m = given.rows;
    const auto n = static_cast<int>(given.cols);
    const int left_cols = std::max(n, static_cast<int>(u.cols));
    const Columns<T> left{group.tile(m, left_cols), m};
    const Columns<T> right{group.tile(n, n), has_vectors_ ? n : 0};
    const Tile<T> tau = group.tile(n, 1);
    const Tile<R> values = group.template tile<R>(n, 1);
    const Tile<T> a = left.tile;
    given.load(a, m, n);
    const Flags<R> finite = is_finite(a, m, n);
    const Reals<R> unit = normalise(a, m, n, finite);
    set_identity(right.tile, right.rows, n);
    const Reals<R> tolerance = (given.sides() + all<R>(8)) * all<R>(epsilon<T> * epsilon<T>);
    Reals<R> codes = spectral_codes(finite, sweep<R>(OneSidedJacobi<T>{left, right, tolerance}, n));

    for (int j = 0; j < n; ++j) values(j, 0) = length_of(a.from(0, j), m);
    sort_descending(values, n, left, right);
    factor_qr(a, tau, m, n);
    for (int j = 0; j < n; ++j) {
      const Reals<R> diagonal = real_part(a(j, j));
      values(j, 0) = abs1(diagonal);
      for (int i = 0; i < right.rows; ++i)
        right.tile(i, j) = conjugate(right.tile(i, j)) * with_sign(all<R>(1), diagonal);
    }
    if (has_vectors_) form_q(a, tau, m, left_cols, n);
    sort_descending(values, n, Columns<T>{a, has_vectors_ ? m : 0}, right);

    scale(values, n, 1, unit);
    if (checks_values_) codes = with_overflow(codes, values, n);
    const Flags<R> failed = ~equal(codes, all<R>(0));
    fill_where(failed, values, n, 1, nans<R>());
    Members<T, R>(values_, group).store(values, n, 1);
    group.write(status_, codes);
    if (!has_vectors_) return;
    fill_where(failed, a, m, left_cols, nans<T>());
    fill_where(failed, right.tile, n, n, nans<T>());
    u.store(a, m, left_cols);
    v.store(right.tile, n, n);
  }

 private:
  using R = Real<T>;

  static HWY_INLINE void make_tall(Members<T>& a, Members<T>& u, Members<T>& v) {
    for (int i = 0; i < width<T>; ++i) {
      const Item<T> item = a[i];
      if (item.rows >= item.cols) continue;
      a[i] = {item.data, item.cols, item.rows, item.col_stride, item.row_stride};
      std::swap(u[i], v[i]);
    }
    a.measure();
    u.measure();
    v.measure();
  }

  static HWY_INLINE Reals<R> length_of(Tile<T> x, int rows) {
    const Reals<R> unit = power_below(largest_in(x, rows, 1));
    Reals<R> squares = all<R>(0);
    for (int i = 0; i < rows; ++i)
      squares = plus_square(squares, x(i, 0) * reciprocal_of_power(unit));
    return root(squares) * unit;
  }

  Matrices<T> a_, u_, v_;
  Matrices<R> values_;
  Scalars<std::int32_t> status_;
  bool has_vectors_, checks_values_;
};

template <class T>
class GroupKernel<ops::Gesvd, T> : public SvdKernel<T> {
 public:
  explicit GroupKernel(const ops::Gesvd& op) : SvdKernel<T>(op, false) {}
};

template <class T>
class GroupKernel<ops::Svd, T> : public SvdKernel<T> {
 public:
  explicit GroupKernel(const ops::Svd& op) : SvdKernel<T>(op.problem, true) {}
};

void run_spectral(const Chunk& chunk) {
  run_one_of<ops::Syevd, ops::Eigh, ops::Gesvd, ops::Svd>(chunk);
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plinalg::simd {
HWY_EXPORT(run_spectral);
Kernel spectral(const Target& target) { return target.pick(HWY_DISPATCH_TABLE(run_spectral)); }
}  // namespace plinalg::simd
#endif
