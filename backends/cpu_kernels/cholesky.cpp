// Cholesky factors, column by column from the left, and solves with them.
#include "kernels.hpp"
#include "scaled_product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels/cholesky.cpp"
#include <hwy/foreach_target.h>

#include "elimination.hpp"
#include "symmetry.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// The factor of A's lower triangle. An upper one is that of the adjoint.
template <class T>
class CholeskyTile {
 public:
  using R = Real<T>;

  HWY_INLINE CholeskyTile(Group<T>& group, const auto& a, int side, Part part = Part::lower)
      : n(side),
        l(group.tile(n, n)),
        x_(group.tile(n, block_columns)),
        reciprocals_(group.template tile<R>(n, 1)) {
    a.load(l, n, n, part, 1);
    if (part == Part::all) mirrors = !any(~is_hermitian(l, n));
    for (int j = 0; j < n; ++j) l(j, j) = from_real<T>(real_part(l(j, j)));
  }

  /// Gives the status.
  [[nodiscard]] HWY_INLINE Reals<R> factor(const Lookahead<T>& ahead,
                                           Part fetched = Part::lower) const {
    const Flags<R> finite = is_finite(l, n, n, Part::lower);
    Reals<R> failed_column = all<R>(0);
    for (int j = 0; j < n; ++j) {
      ahead.fetch(j, fetched);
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
      solve<Kind>(x_, cols);
      fill_where(failed, x_, n, cols, nans<T>());
      b.store(x_, n, cols);
    }
  }

  template <Pivots Kind>
  HWY_INLINE void solve(Tile<T> x, int cols) const {
    substitute<Kind>(l, x, n, cols);
    substitute_back<Kind>(l.t(), x, n, cols, true);
  }

  int n;
  Tile<T> l;
  /// Whether all of A was loaded, and is finite and exactly Hermitian in every lane.
  bool mirrors = false;

 private:
  Tile<T> x_;
  Tile<R> reciprocals_;
};

/// The base of a kernel whose `run<Square, Column>` takes the kinds of members for operands of
/// those shapes.
template <class Op, class T>
class Unrollable {
 public:
  void operator()(Group<T>& group) const { (static_cast<const Own*>(this)->*run_)(group); }

 protected:
  using Operands = std::initializer_list<const Matrices<T>*>;

  /// Chooses unrolled members if the items are equal and have no side above `Side`.
  template <int Side>
  void choose_members(Operands squares, Operands columns) {
    if constexpr (Side > 1 && RealElement<T> && sizeof(Lanes<T>) >= 32) {
      using Square = FixedMembers<T, Side, Side>;
      using Column = FixedMembers<T, Side, 1>;
      const bool fits =
          std::ranges::all_of(squares, [](auto* x) { return Square::fits(*x); }) &&
          std::ranges::all_of(columns, [](auto* x) { return x == nullptr || Column::fits(*x); });
      if (!fits) return choose_members<Side - 1>(squares, columns);
      run_ = &Own::template run<Square, Column>;
    } else {
      run_ = &Own::template run<Members<T>, Members<T>>;
    }
  }

 private:
  using Own = GroupKernel<Op, T>;

  void (Own::*run_)(Group<T> group) const = nullptr;
};

/// The value functions do more with each element, so unrolling pays for fewer sides.
inline constexpr int most_fixed_value_side = 4;

inline Operand lower_of(const Operand& a, Triangle triangle) {
  return triangle == Triangle::lower ? a : a.h();
}

template <class T>
class GroupKernel<ops::Posv, T> : public Unrollable<ops::Posv, T> {
 public:
  explicit GroupKernel(const ops::Posv& op)
      : a_(lower_of(op.a, op.triangle)),
        b_(op.b),
        status_(op.status),
        logdet_(op.logdet),
        solves_(op.b.present()) {
    this->template choose_members<most_fixed_side>({&a_}, {solves_ ? &b_ : nullptr});
  }

 private:
  friend Unrollable<ops::Posv, T>;
  using R = Real<T>;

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
class GroupKernel<ops::Cholesky, T> : public Unrollable<ops::Cholesky, T> {
 public:
  explicit GroupKernel(const ops::Cholesky& op)
      : a_(op.a),
        factor_(op.factor),
        diagonal_(op.diagonal),
        determinant_(op.determinant),
        status_(op.status),
        checks_symmetry_(op.checks_symmetry) {
    this->template choose_members<most_fixed_value_side>({&a_, &factor_}, {&diagonal_});
  }

 private:
  friend Unrollable<ops::Cholesky, T>;
  using R = Real<T>;

  template <class Square, class Column>
  HWY_NOINLINE void run(Group<T> group) const {
    const Square a(a_, group);
    const int n = a.rows;
    const CholeskyTile<T> tile(group, a, n, checks_symmetry_ ? Part::all : Part::lower);
    const Tile<T> diagonal = group.tile(n, 1);
    for (int j = 0; j < n; ++j) diagonal(j, 0) = tile.l(j, j);
    Column(diagonal_, group).store(diagonal, n, 1);
    Reals<R> codes = tile.factor({a_, group, tile.n}, checks_symmetry_ ? Part::all : Part::lower);
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < j; ++i) tile.l(i, j) = constant<T>(0);
    }
    Square(factor_, group).store(tile.l, n, n);
    group.write(determinant_, definiteness(tile.l, diagonal, group.template tile<R>(n, 1), n));
    if (checks_symmetry_ && !tile.mirrors) check_symmetry(a_, group, true, codes);
    group.write(status_, codes);
  }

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

template <class T>
class GroupKernel<ops::SolveCholesky, T> : public Unrollable<ops::SolveCholesky, T> {
 public:
  explicit GroupKernel(const ops::SolveCholesky& op)
      : factor_(op.factor),
        b_(op.b),
        diagonal_(op.diagonal),
        x_(op.x),
        verdict_(op.verdict),
        status_(op.status) {
    this->template choose_members<most_fixed_value_side>({&factor_}, {&b_, &diagonal_, &x_});
  }

 private:
  friend Unrollable<ops::SolveCholesky, T>;
  using R = Real<T>;

  template <class Square, class Column>
  HWY_NOINLINE void run(Group<T> group) const {
    const Square factor(factor_, group);
    const int n = factor.rows;
    const CholeskyTile<T> tile(group, factor, n);
    const Tile<T> y = group.tile(n, block_columns);
    const Tile<R> per_unit = group.template tile<R>(n, 1);
    Column(diagonal_, group).load(y, n, 1);
    for (int i = 0; i < n; ++i)
      per_unit(i, 0) = reciprocal_of_power(power_below(root(real_part(y(i, 0)))));
    const Reals<R> least_side = all<R>(0x1p-24F);

    Column b(b_, group);
    Column x(x_, group);
    Flags<R> failed = group.failures(verdict_);
    for (; b.cols > 0; b.drop_block(), x.drop_block()) {
      const int cols = b.block();
      b.load(y, n, cols);
      Reals<R> factors[block_columns];
      for (int col = 0; col < cols; ++col) {
        Reals<R> size = all<R>(0);
        for (int i = 0; i < n; ++i) size = larger(size, largest_part(y(i, col)) * per_unit(i, 0));
        factors[col] = least_side * reciprocal_of_power(power_below(smaller(size, least_side)));
        scale(y.from(0, col), n, 1, factors[col]);
      }
      tile.template solve<Pivots::stored>(y, cols);
      for (int col = 0; col < cols; ++col)
        scale(y.from(0, col), n, 1, reciprocal_of_power(factors[col]));
      failed = failed | ~is_finite(y, n, cols);
      x.store(y, n, cols);
    }
    group.write(status_, all<R>(0));
    if (any(failed)) fail(group, code_unless(~failed, status::not_finite, all<R>(0)));
  }

  HWY_NOINLINE void fail(const Group<T>& group, Reals<R> codes) const {
    for (int i = 0; i < width<T>; ++i) {
      if (lane(codes, i) == 0) continue;
      const std::int32_t verdict = verdict_[group[i]];
      status_.store(group[i], verdict != status::ok ? verdict : status::not_finite);
      const Item<T> x = x_[group[i]];
      for (Index col = 0; col < x.cols; ++col) {
        for (Index row = 0; row < x.rows; ++row) x(row, col) = not_a_number<T>();
      }
    }
  }

  Matrices<T> factor_, b_, diagonal_, x_;
  Scalars<std::int32_t> verdict_, status_;
};

void run_cholesky(const Chunk& chunk) {
  run_one_of<ops::Potrf, ops::Posv, ops::Potrs, ops::Cholesky, ops::SolveCholesky>(chunk);
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plinalg::simd {
HWY_EXPORT(run_cholesky);
Kernel cholesky(const Target& target) { return target.pick(HWY_DISPATCH_TABLE(run_cholesky)); }
}  // namespace plinalg::simd
#endif
