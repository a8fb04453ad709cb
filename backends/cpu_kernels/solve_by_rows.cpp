// The fused solve for items that are too large, or too few, to take a lane each. Here a vector
// holds neighbouring elements of a row. LU and the triangular solves halve their matrix down to a
// vector's width, which leaves nearly all the work to one product.
#include <span>

#include "lu_screen.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels/solve_by_rows.cpp"
#include <hwy/foreach_target.h>

#include "members.hpp"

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

/// The screened LU of one item, padded with the identity to whole vectors.
template <class T>
class LuByRows {
 public:
  using R = Real<T>;

  LuByRows(const Item<T>& given, bool conjugated, void* scratch)
      : n_(static_cast<int>(given.rows)),
        side_(vectors_for(n_)),
        a_{static_cast<Lanes<T>*>(scratch), side_ | 1},
        x_{&a_(padded(), 0), vectors_for(solved_columns) | 1},
        scales_(reinterpret_cast<R*>(&x_(padded(), 0))),
        order_(reinterpret_cast<int*>(scales_ + padded())) {
    load(given, conjugated);
    if (is_plain_ && n_ > 0) factor(0, side_);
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
        for (int j = 0; j < probes; ++j) x_.set(i, cols + j, static_cast<R>(entries.next()));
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

  void load(const Item<T>& given, bool conjugated) {
    for (int i = 0; i < padded(); ++i) {
      order_[i] = i;
      a_(i, side_ - 1) = constant<T>(0);
      if (i < n_) continue;
      for (int j = 0; j < side_; ++j) a_(i, j) = constant<T>(0);
      a_.set(i, i, 1);
    }
    int col = 0;
    // A vector's worth of columns is to the rows what a group of items is to a tile.
    for (; given.row_stride == 1 && col + width<T> <= n_; col += width<T>) {
      T* columns[width<T>];
      for (int j = 0; j < width<T>; ++j) columns[j] = &given(0, col + j);
      Runs<T>(columns, conjugated).load(0, n_, {&a_(0, col / width<T>), a_.pitch, 0, n_});
    }
    for (int i = 0; i < n_; ++i) {
      for (int j = col; j < n_; ++j) a_.set(i, j, as_viewed(given(i, j), conjugated));
    }
    for (int i = 0; i < n_; ++i) scale_row(i);
  }

  // A NaN that escapes here spreads to the probes.
  HWY_INLINE void scale_row(int i) {
    constexpr R least = std::numeric_limits<R>::min();
    const Tile<T> row{&a_(i, 0), 1, 0};
    const Reals<R> largest{hn::MaxOfLanes(Tag<R>(), largest_in(row, side_, 1).v)};
    is_plain_ = is_plain_ && lane(largest, 0) > least && lane(largest, 0) < 1 / least;
    const Reals<R> factor = reciprocal_of_power(power_below(largest));
    scale(row, side_, 1, factor);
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
    check_growth(a_.from(first, middle), half * width<T>, count - half);
    subtract_product(a_.from(middle, middle), a_.from(middle, first), a_.from(first, middle),
                     side_ - middle, count - half, half);
    factor(middle, count - half);
  }

  void check_growth(Rows<T> u, int rows, int cols) {
    const Reals<R> largest = largest_in<T>({u.data, 1, u.pitch}, cols, rows);
    is_plain_ = is_plain_ && !any(largest > all<R>(most_growth<R>(n_)));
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
      reciprocals[k] = T(1) / panel.at(k, k);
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
    check_growth(panel, steps, 1);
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

  int n_;
  /// In vectors.
  int side_;
  Rows<T> a_, x_;
  R* scales_;
  /// The row of A that each row of the factors came from.
  int* order_;
  bool is_plain_ = true;
};

void run_solve_by_rows(const Chunk& chunk) {
  const auto op = ops::decode<ops::Solve>(chunk.call);
  with_element(chunk.call.type, [&]<class T>(Type<T>) {
    const Matrices<T> a(op.a);
    const Matrices<T> b(op.b);
    const Matrices<T> x(op.x);
    const Scalars<std::int32_t> codes(op.status);
    for (const Index i : std::span(chunk.begin, chunk.end)) {
      const Item<T> right_sides = b.table[i];
      const bool is_solved = LuByRows<T>(a.table[i], a.table.conjugated, chunk.scratch)
                                 .solve(op.b.present() ? &right_sides : nullptr, b.table.conjugated,
                                        x.table[i], op.allows_near_singular);
      codes.store(i, is_solved ? status::ok : status::undecided);
    }
  });
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plinalg::simd {
HWY_EXPORT(run_solve_by_rows);
Kernel solve_by_rows(const Target& target) {
  return target.pick(HWY_DISPATCH_TABLE(run_solve_by_rows));
}
}  // namespace plinalg::simd
#endif
