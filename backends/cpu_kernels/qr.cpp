// QR, its Q, and least squares of full rank.
#include <plinalg/backend/ops/decompositions.hpp>

#include "kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels/qr.cpp"
#include <hwy/foreach_target.h>

#include "reflectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// Brings each column that lies near an end of the range away from it, and gives the factors that
/// undo that. Others stay as they are, so that their small elements keep their digits.
template <class T>
HWY_NOINLINE void moderate_columns(Tile<T> a, Tile<Real<T>> units, int rows, int cols) {
  using R = Real<T>;
  constexpr R step = epsilon<T> * epsilon<T>;
  constexpr R least = std::numeric_limits<R>::min() / step;
  for (int j = 0; j < cols; ++j) {
    const Reals<R> largest = largest_in(a.from(0, j), rows, 1);
    units(j, 0) = select(
        largest < all<R>(least), all<R>(step),
        select(largest > all<R>(std::numeric_limits<R>::max() / 4096), all<R>(4096), all<R>(1)));
    scale(a.from(0, j), rows, 1, reciprocal_of_power(units(j, 0)));
  }
}

/// Loads reflectors. What an item holds beyond its own must not reach its result.
template <class T>
HWY_INLINE void load_reflectors(const Members<T>& factor, Tile<T> a, const Members<T>& taus,
                                Tile<T> tau) {
  using R = Real<T>;
  factor.load(a, factor.rows, taus.rows, Part::lower);
  taus.load(tau, taus.rows, 1);
  const Reals<R> counts = taus.sides();
  for (int j = 0; j < taus.rows; ++j)
    fill_where(counts <= all<R>(static_cast<R>(j)), a.from(j, j), factor.rows - j, 1,
               constant<T>(0));
}

template <class T>
class QrKernel {
 public:
  QrKernel(const ops::Qr& op, bool checks_factor)
      : a_(op.a),
        factor_(op.factor),
        tau_(op.tau),
        status_(op.status),
        screen_(op.screen),
        checks_factor_(checks_factor) {}

  HWY_NOINLINE void operator()(Group<T> group) const {
    const Members<T> given(a_, group);
    const int m = given.rows;
    const auto n = static_cast<int>(given.cols);
    const Tile<T> a = group.tile(m, n);
    const Tile<T> tau = group.tile(n, 1);
    const Tile<R> units = group.template tile<R>(n, 1);
    given.load(a, m, n);
    Flags<R> finite = is_finite(a, m, n);
    if (screen_.in_memory()) {
      group.write(screen_, code_unless(finite & has_level_rows(a, n, given.sides()),
                                       status::undecided, all<R>(0)));
    }
    moderate_columns(a, units, m, n);
    factor_qr(a, tau, m, n);
    for (int j = 0; j < n; ++j) scale(a.from(0, j), std::min(j + 1, m), 1, units(j, 0));
    if (checks_factor_) finite = finite & is_finite(a, m, n);
    group.write(status_, code_unless(finite, status::not_finite, all<R>(0)));
    Members<T>(factor_, group).store(a, m, n);
    const Members<T> taus(tau_, group);
    taus.store(tau, taus.rows, 1);
  }

 private:
  using R = Real<T>;

  /// Whether the rows' scales pass the screen of `ops::Qr`.
  static HWY_INLINE Flags<R> has_level_rows(Tile<T> a, int n, Reals<R> sides) {
    constexpr R least = std::numeric_limits<R>::min() / (epsilon<T> * epsilon<T>);
    Reals<R> highest = all<R>(0);
    Reals<R> lowest = all<R>(1 / least);
    for (int i = 0; i < n; ++i) {
      const Reals<R> unit = power_below(largest_in(a.from(i, 0), 1, n));
      highest = larger(highest, unit);
      lowest = select(has_line(sides, i), smaller(lowest, unit), lowest);
    }
    // `most_growth` is its value for one row times side^(2/3), so cubes need no root.
    const Reals<R> ratio = highest / lowest / all<R>(static_cast<R>(ops::most_growth(1)));
    return (ratio * ratio * ratio < larger(sides * sides, all<R>(1))) & (all<R>(least) <= lowest) &
           (highest <= all<R>(1 / least));
  }

  Matrices<T> a_, factor_, tau_;
  Scalars<std::int32_t> status_, screen_;
  bool checks_factor_;
};

template <class T>
class GroupKernel<ops::Geqrf, T> : public QrKernel<T> {
 public:
  explicit GroupKernel(const ops::Geqrf& op)
      : QrKernel<T>({op.a, op.a, op.tau, op.status}, false) {}
};

template <class T>
class GroupKernel<ops::Qr, T> : public QrKernel<T> {
 public:
  explicit GroupKernel(const ops::Qr& op) : QrKernel<T>(op, true) {}
};

template <class T>
class GroupKernel<ops::FormQ, T> {
 public:
  explicit GroupKernel(const ops::FormQ& op)
      : q_(op.q), factor_(op.factor), tau_(op.tau), status_(op.status) {}

  HWY_NOINLINE void operator()(Group<T> group) const {
    const Members<T> q(q_, group);
    const Members<T> taus(tau_, group);
    const auto n = static_cast<int>(q.cols);
    const Tile<T> a = group.tile(q.rows, n);
    const Tile<T> tau = group.tile(n, 1);
    load_reflectors(Members<T>(factor_, group), a, taus, tau);
    form_q(a, tau, q.rows, n, taus.rows);
    if (status_.in_memory()) fill_where(group.failures(status_), a, q.rows, n, nans<T>());
    q.store(a, q.rows, n);
  }

 private:
  Matrices<T> q_, factor_, tau_;
  Scalars<std::int32_t> status_;
};

template <class T>
class GroupKernel<ops::Orgqr, T> : public GroupKernel<ops::FormQ, T> {
 public:
  explicit GroupKernel(const ops::Orgqr& op)
      : GroupKernel<ops::FormQ, T>(ops::FormQ{op.a, op.a, op.tau}) {}
};

/// C Q is the adjoint of Q^H C^H.
template <class T>
class GroupKernel<ops::Ormqr, T> {
 public:
  explicit GroupKernel(const ops::Ormqr& op)
      : factor_(op.factor),
        tau_(op.tau),
        c_(op.side == Side::left ? op.c : op.c.h()),
        adjoint_(op.adjoint == (op.side == Side::left)) {}

  void operator()(Group<T>& group) const {
    const Members<T> factor(factor_, group);
    const Members<T> taus(tau_, group);
    const int m = factor.rows;
    const Tile<T> a = group.tile(m, taus.rows);
    const Tile<T> tau = group.tile(taus.rows, 1);
    const Tile<T> x = group.tile(m, block_columns);
    const auto units = group.template tile<Real<T>>(block_columns, 1);
    load_reflectors(factor, a, taus, tau);
    for (Members<T> c(c_, group); c.cols > 0; c.drop_block()) {
      const int cols = c.block();
      c.load(x, m, cols);
      moderate_columns(x, units, m, cols);
      apply_q(a, tau, m, taus.rows, adjoint_, x, cols);
      for (int j = 0; j < cols; ++j) scale(x.from(0, j), m, 1, units(j, 0));
      c.store(x, m, cols);
    }
  }

 private:
  Matrices<T> factor_, tau_, c_;
  bool adjoint_;
};

/// It passes an item only if its columns are of a moderate size and plainly independent, and leaves
/// the others to the core as undecided.
template <class T>
class GroupKernel<ops::Lstsq, T> {
 public:
  explicit GroupKernel(const ops::Lstsq& op)
      : a_(op.a),
        b_(op.b),
        x_(op.x),
        squares_(op.squares),
        status_(op.status),
        rank_(op.rank),
        cutoff_(static_cast<R>(std::min(op.cutoff.number[0], 1.0))) {}

  void operator()(Group<T>& group) const {
    const Members<T> given(a_, group);
    const auto n = static_cast<int>(given.cols);
    const int m = std::max(given.rows, n);
    const Tile<T> a = group.tile(m, n);
    const Tile<T> tau = group.tile(n, 1);
    const Tile<T> x = group.tile(m, block_columns);
    const Tile<R> scales = group.template tile<R>(n, 1);
    const Tile<R> sums = group.template tile<R>(1, block_columns);
    const Reals<R> rows = given.sides();
    const Reals<R> cols = given.sides(&Item<T>::cols);
    given.load(a, m, n);
    Reals<R> spread;
    Flags<R> is_plain = (cols <= rows) & scale_columns(a, scales, m, n, cols, spread);
    factor_qr(a, tau, m, n);
    for (int j = 0; j < n; ++j) a(j, j) = select(has_line(cols, j), a(j, j), constant<T>(1));
    const Reals<R> least = larger(rows * all<R>(4 * epsilon<T>), spread * all<R>(2 * cutoff_));
    is_plain = is_plain & (squared_condition(a, x, n) * least * least <= all<R>(1));

    Members<T> solutions(x_, group);
    Members<T, R> squares(squares_, group);
    for (Members<T> b(b_, group); b.cols > 0;
         b.drop_block(), solutions.drop_block(), squares.drop_block()) {
      const int sides = b.block();
      b.load(x, m, sides);
      for (int col = 0; col < sides; ++col) {
        const Reals<R> largest = largest_in(x.from(0, col), m, 1);
        is_plain = is_plain & (equal(largest, all<R>(0)) | is_moderate(largest));
      }
      apply_q(a, tau, m, n, true, x, sides);
      for (int col = 0; col < sides; ++col) sums(0, col) = take_residual(x.from(0, col), m, cols);
      substitute_back<Pivots::stored>(a, x, n, sides);
      for (int j = 0; j < n; ++j) scale(x.from(j, 0), 1, sides, scales(j, 0));
      is_plain = is_plain & is_finite(x, n, sides) & is_finite(sums, 1, sides);
      solutions.store(x, n, sides);
      squares.store(sums, 1, sides);
    }
    group.write(status_, code_unless(is_plain, status::undecided, all<R>(0)));
    group.write(rank_, cols);
  }

 private:
  using R = Real<T>;

  /// Squares, and their rounding errors, then stay in range.
  static HWY_INLINE Flags<R> is_moderate(Reals<R> size) {
    constexpr R most = sizeof(R) == sizeof(float) ? 0x1p25 : 0x1p200;
    return (size > all<R>(1 / most)) & (size < all<R>(most));
  }

  /// A column that is tiny, and tiny beside the others, may be what rounding left of a constant.
  static HWY_INLINE Flags<R> scale_columns(Tile<T> a, Tile<R> scales, int m, int n, Reals<R> cols,
                                           Reals<R>& spread) {
    Reals<R> highest = all<R>(0);
    Reals<R> lowest = all<R>(std::numeric_limits<R>::max());
    for (int j = 0; j < n; ++j) {
      const Reals<R> unit = power_below(largest_in(a.from(0, j), m, 1));
      highest = larger(highest, unit);
      lowest = select(has_line(cols, j), smaller(lowest, unit), lowest);
      scales(j, 0) = reciprocal_of_power(unit);
      scale(a.from(0, j), m, 1, scales(j, 0));
    }
    spread = highest / lowest;
    const Reals<R> noise = smaller(highest, all<R>(1)) * all<R>(std::sqrt(2 * epsilon<T>));
    return is_moderate(lowest) & is_moderate(highest) & (lowest > noise);
  }

  /// The product of the squared Frobenius norms of R and of its inverse.
  static HWY_INLINE Reals<R> squared_condition(Tile<T> r, Tile<T> x, int n) {
    Reals<R> norm = all<R>(0);
    Reals<R> inverse_norm = all<R>(0);
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i <= j; ++i) x(i, 0) = constant<T>(i == j ? 1 : 0);
      substitute_back<Pivots::stored>(r, x, j + 1, 1);
      for (int i = 0; i <= j; ++i) {
        norm = plus_square(norm, r(i, j));
        inverse_norm = plus_square(inverse_norm, x(i, 0));
      }
    }
    return norm * inverse_norm;
  }

  /// The squares of Q^H b below each item's R.
  static HWY_INLINE Reals<R> take_residual(Tile<T> x, int m, Reals<R> cols) {
    Reals<R> sum = all<R>(0);
    for (int i = 0; i < m; ++i) sum = select(has_line(cols, i), sum, plus_square(sum, x(i, 0)));
    return sum;
  }

  Matrices<T> a_, b_, x_;
  Matrices<R> squares_;
  Scalars<std::int32_t> status_, rank_;
  R cutoff_;
};

void run_qr(const Chunk& chunk) {
  run_one_of<ops::Geqrf, ops::Qr, ops::Orgqr, ops::FormQ, ops::Ormqr, ops::Lstsq>(chunk);
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plinalg::simd {
HWY_EXPORT(run_qr);
Kernel qr(const Target& target) { return target.pick(HWY_DISPATCH_TABLE(run_qr)); }
}  // namespace plinalg::simd
#endif
