// The fused drivers that rest on LU, for items that are too large, or too few, to take a lane each.
// Like the solves of rows.hpp, LU halves its matrix down to a vector's width.
#include <span>

#include "determinant_outputs.hpp"
#include "lu_screen.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels/lu_by_rows.cpp"
#include <hwy/foreach_target.h>

#include "members.hpp"
#include "rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// Factors that the program keeps are those of A as it is, with LAPACK's pivots.
enum class RowScaling { applied, measured };

/// The screened LU of one item, padded with the identity to whole vectors.
template <class T>
class LuByRows {
 public:
  using R = Real<T>;

  LuByRows(const Matrices<T>& matrices, Index item, void* scratch, RowScaling scaling)
      : is_scaled_(scaling == RowScaling::applied),
        n_(static_cast<int>(matrices[item].rows)),
        side_(vectors_for(n_)),
        a_{static_cast<Lanes<T>*>(scratch), side_ | 1},
        x_{&a_(padded(), 0), vectors_for(solved_columns) | 1},
        pivots_(reinterpret_cast<T*>(&x_(padded(), 0))),
        scales_(reinterpret_cast<R*>(pivots_ + padded())),
        order_(reinterpret_cast<int*>(scales_ + padded())),
        partners_(order_ + padded()) {
    load(matrices[item], matrices.table.conjugated);
  }

  /// Before `factor`. Squares stay in range for the items that pass the screen.
  [[nodiscard]] R one_norm() const {
    Reals<R> norm = all<R>(0);
    for (int j = 0; j < side_; ++j) {
      Reals<R> sum = all<R>(0);
      for (int i = 0; i < n_; ++i) sum = sum + modulus(a_(i, j));
      norm = larger(norm, sum);
    }
    return hn::GetLane(hn::MaxOfLanes(Tag<R>(), norm.v));
  }

  void factor() {
    if (is_plain_ && n_ > 0) factor(0, side_);
  }

  [[nodiscard]] bool passes_screen() const { return solve(nullptr, false, {}, false); }

  /// Of an item that has passed the screen.
  [[nodiscard]] Determinant<T> determinant() const {
    Determinant<T> found;
    for (int j = 0; j < n_; ++j) found.multiply(pivots_[j], partners_[j] != j, scales_[j]);
    return found;
  }

  /// As LAPACK stores them. No solve can follow.
  void store(const Item<T>& factors, const Item<std::int32_t>& pivots) const {
    for (int j = 0; j < n_; ++j) {
      a_.set(j, j, pivots_[j]);
      pivots(j, 0) = partners_[j] + 1;
    }
    const int rest = for_each_run(factors, false,
                                  [&](const Runs<T>& runs, Cursor<T> cursor)
                                      HWY_ATTR { runs.store(0, n_, cursor); });
    for (int j = rest; j < n_; ++j) {
      for (int i = 0; i < n_; ++i) factors(i, j) = a_.at(i, j);
    }
  }

  /// B is absent for the inverse. False if the item is in doubt.
  [[nodiscard]] bool solve(const Item<T>* b, bool conjugated, const Item<T>& solution,
                           bool allows_near_singular) const {
    if (n_ == 0) return true;
    if (!is_plain_) return false;
    // The probes go with the first columns.
    int probes = probe_count<R>;
    for (Index first = 0; probes > 0 || first < solution.cols; probes = 0) {
      const auto cols =
          static_cast<int>(std::min<Index>(solution.cols - first, solved_columns - probes));
      const int vectors = vectors_for(cols + probes);
      ProbeEntries entries;
      for (int i = 0; i < padded(); ++i) {
        x_(i, vectors - 1) = constant<T>(0);
        for (int j = 0; i >= n_ && j < vectors; ++j) x_(i, j) = constant<T>(0);
        if (i >= n_) continue;
        const int row = order_[i];
        for (int j = 0; j < cols; ++j) {
          const T element = b != nullptr ? (*b)(row, first + j) : T(row == first + j ? 1 : 0);
          x_.set(i, j, as_viewed(element, conjugated) * scales_[row]);
        }
        const R unit = is_scaled_ ? 1 : 1 / scales_[row];
        for (int j = 0; j < probes; ++j) x_.set(i, cols + j, unit * static_cast<R>(entries.next()));
      }
      solve_lower(a_, x_, side_, vectors);
      solve_upper(a_, x_, side_, vectors);
      if (any(~is_finite<T>({x_.data, x_.pitch, 1}, n_, vectors))) return false;
      for (int j = 0; j < probes; ++j) {
        if (length_of(cols + j) > most_stretch<R>(n_, allows_near_singular)) return false;
      }
      for (int j = 0; j < cols; ++j) {
        for (int i = 0; i < n_; ++i) solution(i, first + j) = x_.at(i, j);
      }
      first += cols;
    }
    return true;
  }

 private:
  static int vectors_for(int elements) { return (elements + width<T> - 1) / width<T>; }
  static R size_of(T value) {
    return ComplexElement<T> ? std::abs(std::real(value)) + std::abs(std::imag(value))
                             : std::abs(std::real(value));
  }
  [[nodiscard]] int padded() const { return side_ * width<T>; }

  [[nodiscard]] R length_of(int col) const {
    R length = 0;
    for (int i = 0; i < n_; ++i) length += size_of(x_.at(i, col));
    return length;
  }

  /// A vector's worth of columns is to the rows what a group of items is to a tile. Gives the first
  /// column that is left.
  template <class Visit>
  HWY_INLINE int for_each_run(const Item<T>& item, bool conjugated, Visit visit) const {
    int col = 0;
    for (; item.row_stride == 1 && col + width<T> <= n_; col += width<T>) {
      T* columns[width<T>];
      for (int j = 0; j < width<T>; ++j) columns[j] = &item(0, col + j);
      visit(Runs<T>(columns, conjugated), {&a_(0, col / width<T>), a_.pitch, 0, n_});
    }
    return col;
  }

  void load(const Item<T>& given, bool conjugated) {
    for (int i = 0; i < padded(); ++i) {
      order_[i] = i;
      a_(i, side_ - 1) = constant<T>(0);
      if (i < n_) continue;
      for (int j = 0; j < side_; ++j) a_(i, j) = constant<T>(0);
      a_.set(i, i, 1);
    }
    const int rest = for_each_run(given, conjugated,
                                  [&](const Runs<T>& runs, Cursor<T> cursor)
                                      HWY_ATTR { runs.load(0, n_, cursor); });
    for (int i = 0; i < n_; ++i) {
      for (int j = rest; j < n_; ++j) a_.set(i, j, as_viewed(given(i, j), conjugated));
    }
    for (int i = 0; i < n_; ++i) scale_row(i);
    const bool has_units = !is_scaled_ && n_ > 0;
    most_in_upper_ =
        most_growth<R>(n_) / (has_units ? *std::max_element(scales_, scales_ + n_) : 1);
  }

  // A NaN that escapes here spreads to the probes.
  HWY_INLINE void scale_row(int i) {
    const R most = is_scaled_ ? 1 / std::numeric_limits<R>::min() : most_unscaled_row<R>;
    const Tile<T> row{&a_(i, 0), 1, 0};
    const Reals<R> largest{hn::MaxOfLanes(Tag<R>(), largest_in(row, side_, 1).v)};
    is_plain_ = is_plain_ && lane(largest, 0) > 1 / most && lane(largest, 0) < most;
    const Reals<R> factor = reciprocal_of_power(power_below(largest));
    if (is_scaled_) scale(row, side_, 1, factor);
    scales_[i] = lane(factor, 0);
  }

  /// The columns of `count` vectors from `first` on, which are up to date with all before them.
  void factor(int first, int count) {
    const int half = count / 2;
    if (half == 0) {
      factor_panel(first);
      return;
    }
    const int middle = first + half;
    factor(first, half);
    solve_lower(a_.from(first, first), a_.from(first, middle), half, count - half);
    const Rows<T> upper = a_.from(first, middle);
    check_growth(largest_in<T>({upper.data, 1, upper.pitch}, count - half, half * width<T>));
    subtract_product(a_.from(middle, middle), a_.from(middle, first), a_.from(first, middle),
                     side_ - middle, count - half, half);
    factor(middle, count - half);
  }

  HWY_INLINE void check_growth(Reals<R> sizes) {
    is_plain_ = is_plain_ && !any(sizes > all<R>(most_in_upper_));
  }

  HWY_NOINLINE void factor_panel(int vector) {
    const Rows<T> panel = a_.from(vector, vector);
    const int first = vector * width<T>;
    const int rows = n_ - first;
    const Reals<R> places{hn::Iota(Tag<R>(), 0)};
    T reciprocals[width<T>];
    const int steps = std::min(width<T>, rows);
    for (int k = 0; k < steps; ++k) {
      const int partner = largest_from(panel, k, rows);
      for (int j = 0; j < side_; ++j) {
        const Lanes<T> own = a_(first + k, j);
        a_(first + k, j) = a_(first + partner, j);
        a_(first + partner, j) = own;
      }
      std::swap(order_[first + k], order_[first + partner]);
      partners_[first + k] = first + partner;
      pivots_[first + k] = panel.at(k, k);
      reciprocals[k] = T(1) / panel.at(k, k);
      check_growth(
          select(places < all<R>(static_cast<R>(k)), all<R>(0), largest_part(panel(k, 0))));
      const Flags<R> is_pivot = equal(places, all<R>(static_cast<R>(k)));
      const Lanes<T> pivot_row =
          select(places > all<R>(static_cast<R>(k)), panel(k, 0), constant<T>(0));
      const Lanes<T> reciprocal = spread(reciprocals[k]);
      for (int i = k + 1; i < rows; ++i) {
        const Lanes<T> multiplier = spread(panel.at(i, k)) * reciprocal;
        panel(i, 0) =
            select(is_pivot, multiplier, minus_product(panel(i, 0), multiplier, pivot_row));
      }
    }
    for (int k = 0; k < steps; ++k) panel.set(k, k, reciprocals[k]);
  }

  static HWY_INLINE int largest_from(Rows<T> panel, int k, int rows) {
    int found = k;
    R largest = 0;
    for (int i = k; i < rows; ++i) {
      const R size = size_of(lane(panel(i, 0), k));
      found = size > largest ? i : found;
      largest = std::max(largest, size);
    }
    return found;
  }

  bool is_scaled_;
  int n_;
  /// In vectors.
  int side_;
  Rows<T> a_, x_;
  /// U's diagonal, in whose place the factors hold reciprocals.
  T* pivots_;
  /// What brings each row of A near 1.
  R* scales_;
  /// The row of A that each row of the factors came from, and the row that each step swapped with.
  int* order_;
  int* partners_;
  R most_in_upper_ = 0;
  bool is_plain_ = true;
};

template <class T>
void run_by_rows(const ops::Solve& op, const Chunk& chunk) {
  const Matrices<T> a(op.a);
  const Matrices<T> b(op.b);
  const Matrices<T> x(op.x);
  const Scalars<std::int32_t> codes(op.status);
  for (const Index i : std::span(chunk.begin, chunk.end)) {
    LuByRows<T> lu(a, i, chunk.scratch, RowScaling::applied);
    lu.factor();
    const Item<T> right_sides = b.table[i];
    const bool is_solved = lu.solve(op.b.present() ? &right_sides : nullptr, b.table.conjugated,
                                    x.table[i], op.allows_near_singular);
    codes.store(i, is_solved ? status::ok : status::undecided);
  }
}

template <class T>
void run_by_rows(const ops::Det& op, const Chunk& chunk) {
  const Matrices<T> a(op.a);
  const DeterminantOutputs<T> outputs(op);
  for (const Index i : std::span(chunk.begin, chunk.end)) {
    LuByRows<T> lu(a, i, chunk.scratch, RowScaling::applied);
    lu.factor();
    lu.passes_screen() ? outputs.store(i, lu.determinant()) : outputs.leave_undecided(i);
  }
}

template <class T>
void run_by_rows(const ops::ScreenedGetrf& op, const Chunk& chunk) {
  const Matrices<T> a(op.a);
  const Matrices<T> factors(op.factor);
  const Matrices<std::int32_t> pivots(op.pivots);
  const Scalars<std::int32_t> screen(op.screen);
  const Scalars<Real<T>> norms(op.norm);
  for (const Index i : std::span(chunk.begin, chunk.end)) {
    LuByRows<T> lu(a, i, chunk.scratch, RowScaling::measured);
    norms.store(i, lu.one_norm());
    lu.factor();
    const bool is_plain = lu.passes_screen();
    if (is_plain) lu.store(factors[i], pivots[i]);
    screen.store(i, is_plain ? status::ok : status::undecided);
  }
}

void run_lu_by_rows(const Chunk& chunk) {
  ops::with_operation(ScreenedLuDrivers{}, chunk.call.operation, [&]<class Op>(Type<Op>) {
    with_element(chunk.call.type,
                 [&]<class T>(Type<T>) { run_by_rows<T>(ops::decode<Op>(chunk.call), chunk); });
  });
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plinalg::simd {
HWY_EXPORT(run_lu_by_rows);
Kernel lu_by_rows(const Target& target) { return target.pick(HWY_DISPATCH_TABLE(run_lu_by_rows)); }
}  // namespace plinalg::simd
#endif
