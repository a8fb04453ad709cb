// Cholesky factors, column by column from the left, and solves with them.
#include "kernels.hpp"
#include "scaled_product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels/cholesky.cpp"
#include <hwy/foreach_target.h>

#include "elimination.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// The factor of A's lower triangle. An upper one is that of the adjoint.
template <class T>
class CholeskyTile {
 public:
  using R = Real<T>;

  HWY_INLINE CholeskyTile(Group<T>& group, const auto& a, int side)
      : n(side),
        l(group.tile(n, n)),
        x_(group.tile(n, block_columns)),
        reciprocals_(group.template tile<R>(n, 1)) {
    a.load(l, n, n, Part::lower, 1);
    for (int j = 0; j < n; ++j) l(j, j) = from_real<T>(real_part(l(j, j)));
  }

  /// Gives the status.
  [[nodiscard]] HWY_INLINE Reals<R> factor(const Lookahead<T>& ahead) const {
    const Flags<R> finite = is_finite(l, n, n, Part::lower);
    Reals<R> failed_column = all<R>(0);
    for (int j = 0; j < n; ++j) {
      ahead.fetch(j, Part::lower);
      subtract_product(l.from(j, j), l.from(j, 0), l.t().from(0, j), n - j, j, true);
      const Reals<R> pivot = real_part(l(j, j));
      const Flags<R> passes = (pivot > all<R>(0)) | (failed_column > all<R>(0));
      failed_column = code_unless(passes, j + 1, failed_column);
      const Reals<R> diagonal = root(pivot);
      const Reals<R> reciprocal = reciprocals_(j, 0) = all<R>(1) / diagonal;
      l(j, j) = from_real<T>(diagonal);
      for (int i = j + 1; i < n; ++i) l(i, j) = l(i, j) * reciprocal;
    }
    return code_unless(finite, status::not_finite, failed_column);
  }

  /// After `factor`, it spoils the diagonal.
  HWY_INLINE void solve(auto& b, Flags<R> failed) const {
    for (int j = 0; j < n; ++j) l(j, j) = from_real<T>(reciprocals_(j, 0));
    solve<Pivots::reciprocal>(b, failed);
  }

  template <Pivots Kind>
  HWY_INLINE void solve(auto& b, Flags<R> failed) const {
    for (; b.cols > 0; b.drop_block()) {
      const int cols = b.block();
      b.load(x_, n, cols);
      substitute<Kind>(l, x_, n, cols);
      substitute_back<Kind>(l.t(), x_, n, cols, true);
      fill_where(failed, x_, n, cols, nans<T>());
      b.store(x_, n, cols);
    }
  }

  int n;
  Tile<T> l;

 private:
  Tile<T> x_;
  Tile<R> reciprocals_;
};

inline Operand lower_of(const Operand& a, Triangle triangle) {
  return triangle == Triangle::lower ? a : a.h();
}

template <class T>
class GroupKernel<ops::Posv, T> {
 public:
  explicit GroupKernel(const ops::Posv& op)
      : a_(lower_of(op.a, op.triangle)),
        b_(op.b),
        status_(op.status),
        logdet_(op.logdet),
        solves_(op.b.present()),
        run_(choose<most_fixed_side>()) {}

  void operator()(Group<T>& group) const { (this->*run_)(group); }

 private:
  using R = Real<T>;
  using Run = void (GroupKernel::*)(Group<T> group) const;

  template <int Side>
  [[nodiscard]] Run choose() const {
    using A = FixedMembers<T, Side, Side>;
    using B = FixedMembers<T, Side, 1>;
    if constexpr (Side > 1 && RealElement<T> && sizeof(Lanes<T>) >= 32) {
      const bool fits = A::fits(a_) && (!solves_ || B::fits(b_));
      return fits ? &GroupKernel::run<A, B> : choose<Side - 1>();
    }
    return &GroupKernel::run<Members<T>, Members<T>>;
  }

  template <class A, class B>
  HWY_NOINLINE void run(Group<T> group) const {
    const A a(a_, group);
    const CholeskyTile<T> tile(group, a, a.rows);
    const Reals<R> codes = tile.factor({a_, group, tile.n});
    a.store(tile.l, tile.n, tile.n, Part::lower);
    group.write(status_, codes);
    if (logdet_.in_memory()) write_logdets(group, tile.l, tile.n, codes);
    if (!solves_) return;
    B b(b_, group);
    tile.solve(b, ~equal(codes, all<R>(0)));
  }

  HWY_NOINLINE void write_logdets(Group<T> group, Tile<T> l, int n, Reals<R> codes) const {
    for (int i = 0; i < width<T>; ++i) {
      ScaledProduct<double> product;
      for (int j = 0; j < n; ++j) product.multiply(std::real(lane(l(j, j), i)));
      logdet_.store(group[i], lane(codes, i) == 0 ? static_cast<R>(2 * product.log_abs())
                                                  : not_a_number<R>());
    }
  }

  Matrices<T> a_, b_;
  Scalars<std::int32_t> status_;
  Scalars<R> logdet_;
  bool solves_;
  Run run_;
};

template <class T>
class GroupKernel<ops::Potrs, T> {
 public:
  explicit GroupKernel(const ops::Potrs& op)
      : factor_(lower_of(op.factor, op.triangle)), b_(op.b), status_(op.status) {}

  void operator()(Group<T>& group) const {
    const Members<T> factor(factor_, group);
    Members<T> b(b_, group);
    CholeskyTile<T>(group, factor, factor.rows)
        .template solve<Pivots::stored>(b, group.failures(status_));
  }

 private:
  Matrices<T> factor_, b_;
  Scalars<std::int32_t> status_;
};

template <class T>
class GroupKernel<ops::Cholesky, T> {
 public:
  explicit GroupKernel(const ops::Cholesky& op)
      : a_(op.a),
        factor_(op.factor),
        diagonal_(op.diagonal),
        determinant_(op.determinant),
        status_(op.status),
        checks_symmetry_(op.checks_symmetry) {}

  void operator()(Group<T>& group) const {
    const Members<T> a(a_, group);
    const int n = a.rows;
    const CholeskyTile<T> tile(group, a, n);
    const Tile<T> diagonal = group.tile(n, 1);
    for (int j = 0; j < n; ++j) diagonal(j, 0) = tile.l(j, j);
    Members<T>(diagonal_, group).store(diagonal, n, 1);
    group.write(status_, tile.factor({a_, group, tile.n}));
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < j; ++i) tile.l(i, j) = constant<T>(0);
    }
    Members<T>(factor_, group).store(tile.l, n, n);
    group.write(determinant_, definiteness(tile.l, diagonal, group.template tile<R>(n, 1), n));
    for (int i = 0; checks_symmetry_ && i < width<T>; ++i) {
      const auto [data, rows, cols, row_stride, col_stride] = a[i];
      const std::int32_t code = symmetry_code<T>({data, rows, cols, row_stride, col_stride}, true);
      if (code != status::ok) status_.store(group[i], code);
    }
  }

 private:
  using R = Real<T>;

  /// The scaled determinant, or e over a bound of the scaled inverse if that is larger. Solving
  /// with minus the sizes of the elements below L's diagonal bounds the row sums of |inv(L)|.
  static HWY_INLINE Reals<R> definiteness(Tile<T> l, Tile<T> diagonal, Tile<R> sums, int n) {
    Reals<R> determinant = all<R>(1);
    Reals<R> squares = all<R>(0);
    for (int j = 0; j < n; ++j) sums(j, 0) = all<R>(0);
    for (int j = 0; j < n; ++j) {
      const Reals<R> unit = root(real_part(diagonal(j, 0)));
      const Reals<R> scaled = real_part(l(j, j)) / unit;
      determinant = determinant * scaled * scaled;
      const Reals<R> row_sum = (sums(j, 0) + unit) / real_part(l(j, j));
      squares = plus_square(squares, row_sum);
      for (int i = j + 1; i < n; ++i) sums(i, 0) = plus_product(sums(i, 0), abs1(l(i, j)), row_sum);
    }
    const Reals<R> bound = all<R>(2.7F) / squares;
    return select(bound > determinant, bound, determinant);
  }

  Matrices<T> a_, factor_, diagonal_;
  Scalars<R> determinant_;
  Scalars<std::int32_t> status_;
  bool checks_symmetry_;
};

void run_cholesky(const Chunk& chunk) {
  run_one_of<ops::Potrf, ops::Posv, ops::Potrs, ops::Cholesky>(chunk);
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plinalg::simd {
HWY_EXPORT(run_cholesky);
Kernel cholesky(const Target& target) { return target.pick(HWY_DISPATCH_TABLE(run_cholesky)); }
}  // namespace plinalg::simd
#endif
