// A tile holds a matrix for each lane, element by element, so that a scalar algorithm runs on a
// whole group of items. Smaller items are padded to the group's largest.
#if defined(PLINALG_TILE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PLINALG_TILE_HPP
#undef PLINALG_TILE_HPP
#else
#define PLINALG_TILE_HPP
#endif

#include "lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

using ops::Part;

template <class T>
struct Tile {
  HWY_INLINE Lanes<T>& operator()(Index row, Index col) const {
    return data[row * row_stride + col * col_stride];
  }
  [[nodiscard]] HWY_INLINE Tile t() const { return {data, col_stride, row_stride}; }
  [[nodiscard]] HWY_INLINE Tile from(int row, int col) const {
    return {&(*this)(row, col), row_stride, col_stride};
  }
  /// With its first n rows in reverse order; `reversed` turns as many columns round too.
  [[nodiscard]] HWY_INLINE Tile upside_down(int n) const {
    return {&(*this)(std::max(n - 1, 0), 0), -row_stride, col_stride};
  }
  [[nodiscard]] HWY_INLINE Tile reversed(int n) const {
    return upside_down(n).t().upside_down(n).t();
  }

  Lanes<T>* data;
  Index row_stride, col_stride;
};

/// As many items as a vector has lanes, and memory for their tiles.
template <class T>
class Group {
 public:
  using R = Real<T>;

  HWY_INLINE Group(const Index* items, void* scratch)
      : items_(items), free_(static_cast<char*>(scratch)) {}

  HWY_INLINE Index operator[](int i) const { return items_[i]; }

  /// The odd pitch spreads a row over the cache's sets.
  template <class U = T>
  HWY_INLINE Tile<U> tile(int rows, int cols) {
    const Tile<U> made{reinterpret_cast<Lanes<U>*>(free_), 1, rows | 1};
    free_ += sizeof(Lanes<U>) * made.col_stride * cols;
    return made;
  }

  template <class U>
  [[nodiscard]] HWY_INLINE Lanes<U> read(const Scalars<U>& scalars) const {
    Lanes<U> values;
    for (int i = 0; i < width<T>; ++i) set_lane(values, i, scalars[items_[i]]);
    return values;
  }
  /// The lanes whose status is a failure.
  [[nodiscard]] HWY_INLINE Flags<R> failures(const Scalars<std::int32_t>& codes) const {
    Reals<R> values;
    for (int i = 0; i < width<T>; ++i) set_lane(values, i, static_cast<R>(codes[items_[i]]));
    return ~equal(values, all<R>(0));
  }
  template <class U>
  HWY_INLINE void write(const Scalars<U>& scalars, const Reals<R>& values) const {
    for (int i = 0; i < width<T>; ++i) scalars.store(items_[i], static_cast<U>(lane(values, i)));
  }

 private:
  const Index* items_;
  char* free_;
};

/// An operand whose items may be read and written.
template <class T>
struct Matrices {
  explicit Matrices(const Operand& operand)
      : table(operand.as_table<T>(0)),
        first(table[0]),
        is_uniform(operand.is_uniform() && table.layouts.starts == nullptr) {}

  BatchTable<T> table;
  Item<T> first;
  bool is_uniform;
};

/// A group's items of one operand. U is their own type, which may be real or i32 beside T.
template <class T, class U = T>
class Members {
 public:
  HWY_INLINE Members(const Matrices<U>& matrices, const Group<T>& group)
      : rows(static_cast<int>(matrices.first.rows)),
        cols(matrices.first.cols),
        conjugated_(matrices.table.conjugated) {
    if (matrices.is_uniform) {
      for (int i = 0; i < width<T>; ++i) {
        items_[i] = matrices.first;
        items_[i].data = reinterpret_cast<U*>(reinterpret_cast<char*>(matrices.first.data) +
                                              group[i] * matrices.table.layouts.step);
      }
    } else {
      for (int i = 0; i < width<T>; ++i) items_[i] = matrices.table[group[i]];
      measure();
    }
  }

  HWY_INLINE const Item<U>& operator[](int i) const { return items_[i]; }

  /// After a change, `measure` must follow.
  HWY_INLINE Item<U>& operator[](int i) { return items_[i]; }

  /// The columns of the next block, of which there may be none.
  [[nodiscard]] HWY_INLINE int block() const {
    return static_cast<int>(std::min<Index>(cols, block_columns));
  }
  HWY_INLINE void drop_block() {
    cols -= block();
    if (cols == 0) return;
    for (Item<U>& item : items_) {
      item.cols = std::max<Index>(0, item.cols - block_columns);
      if (item.cols > 0) item.data += block_columns * item.col_stride;
    }
  }

  /// Each item's rows, or columns.
  [[nodiscard]] HWY_INLINE Reals<Real<T>> sides(Index Item<U>::*side = &Item<U>::rows) const {
    Reals<Real<T>> values;
    for (int i = 0; i < width<T>; ++i) set_lane(values, i, static_cast<Real<T>>(items_[i].*side));
    return values;
  }

  /// Fills the leading part of a tile, or its lower triangle. Beyond an item it has zeros, and
  /// `diagonal` on the diagonal.
  HWY_INLINE void load(Tile<U> tile, int height, int length, Part part = Part::all,
                       double diagonal = 0) const {
    if (is_alike_ && rows >= height && cols >= length) {
      U* data[width<T>];
      for (int i = 0; i < width<T>; ++i) data[i] = items_[i].data;
      const Index row_stride = items_[0].row_stride;
      const Index col_stride = items_[0].col_stride;
      for (int col = 0; col < length; ++col) {
        for (int row = part == Part::lower ? col : 0; row < height; ++row) {
          Lanes<U> element;
          for (int i = 0; i < width<T>; ++i)
            set_lane(element, i, data[i][row * row_stride + col * col_stride]);
          tile(row, col) = conjugate(element, conjugated_);
        }
      }
    } else {
      load_unlike(tile, height, length, part, diagonal);
    }
  }

  /// The reverse, for as much of each item as lies within the first `length` columns.
  HWY_INLINE void store(Tile<U> tile, int height, int length, Part part = Part::all) const {
    if (is_alike_ && rows >= height && cols >= length && !conjugated_) {
      U* data[width<T>];
      for (int i = 0; i < width<T>; ++i) data[i] = items_[i].data;
      const Index row_stride = items_[0].row_stride;
      const Index col_stride = items_[0].col_stride;
      for (int col = 0; col < length; ++col) {
        for (int row = part == Part::lower ? col : 0; row < height; ++row) {
          for (int i = 0; i < width<T>; ++i)
            data[i][row * row_stride + col * col_stride] = lane(tile(row, col), i);
        }
      }
    } else {
      store_unlike(tile, length, part);
    }
  }

  HWY_INLINE void measure() {
    rows = 0;
    cols = 0;
    is_alike_ = true;
    for (const Item<U>& item : items_) {
      rows = std::max(rows, static_cast<int>(item.rows));
      cols = std::max(cols, item.cols);
      is_alike_ = is_alike_ && item.rows == items_[0].rows && item.cols == items_[0].cols &&
                  item.row_stride == items_[0].row_stride &&
                  item.col_stride == items_[0].col_stride;
    }
  }

  /// The most of any item.
  int rows;
  Index cols;

 private:
  HWY_NOINLINE void load_unlike(Tile<U> tile, int height, int length, Part part,
                                double diagonal) const {
    for (int col = 0; col < length; ++col) {
      for (int row = part == Part::lower ? col : 0; row < height; ++row)
        tile(row, col) = constant<U>(row == col ? diagonal : 0);
    }
    for (int i = 0; i < width<T>; ++i) {
      const Item<U> item = items_[i];
      for (Index col = 0; col < std::min<Index>(item.cols, length); ++col) {
        for (Index row = part == Part::lower ? col : 0; row < item.rows; ++row)
          set_lane(tile(row, col), i, as_viewed(item(row, col)));
      }
    }
  }

  HWY_NOINLINE void store_unlike(Tile<U> tile, int length, Part part) const {
    for (int i = 0; i < width<T>; ++i) {
      const Item<U> item = items_[i];
      for (Index col = 0; col < std::min<Index>(item.cols, length); ++col) {
        for (Index row = part == Part::lower ? col : 0; row < item.rows; ++row)
          item(row, col) = as_viewed(lane(tile(row, col), i));
      }
    }
  }

  [[nodiscard]] HWY_INLINE U as_viewed(U element) const {
    if constexpr (ComplexElement<U>) {
      if (conjugated_) return std::conj(element);
    }
    return element;
  }

  Item<U> items_[width<T>];
  bool conjugated_;
  bool is_alike_ = true;
};

template <class T>
HWY_INLINE Flags<Real<T>> is_finite(Tile<T> a, int rows, int cols, Part part = Part::all) {
  FiniteCheck<Real<T>> check;
  for (int col = 0; col < cols; ++col) {
    for (int row = part == Part::lower ? col : 0; row < rows; ++row) check.add(a(row, col));
  }
  return check.passed();
}

template <class T>
HWY_INLINE Reals<Real<T>> largest_in(Tile<T> a, int rows, int cols) {
  Reals<Real<T>> largest = all<Real<T>>(0);
  for (int col = 0; col < cols; ++col) {
    for (int row = 0; row < rows; ++row) largest = larger(largest, largest_part(a(row, col)));
  }
  return largest;
}

template <class T, class Factor>
HWY_INLINE void scale(Tile<T> a, int rows, int cols, Factor factor) {
  for (int col = 0; col < cols; ++col) {
    for (int row = 0; row < rows; ++row) a(row, col) = a(row, col) * factor;
  }
}

template <class T>
HWY_INLINE void fill_where(Flags<Real<T>> wanted, Tile<T> a, int rows, int cols, Lanes<T> value) {
  if (!any(wanted)) return;
  for (int col = 0; col < cols; ++col) {
    for (int row = 0; row < rows; ++row) a(row, col) = select(wanted, value, a(row, col));
  }
}

template <class T>
HWY_INLINE void set_identity(Tile<T> a, int rows, int cols) {
  for (int col = 0; col < cols; ++col) {
    for (int row = 0; row < rows; ++row) a(row, col) = constant<T>(row == col ? 1 : 0);
  }
}

template <class R>
HWY_INLINE Reals<R> code_unless(Flags<R> passed, std::int32_t code, Reals<R> otherwise) {
  return select(passed, otherwise, all<R>(static_cast<R>(code)));
}

/// What a family specialises for each of its operations: it is made from the operation, and called
/// with each `Group<T>`.
template <class Op, class T>
class GroupKernel;

/// A factorization is a solve without B.
inline ops::Posv restated(const ops::Potrf& op) { return {op.a, {}, op.status, {}, op.triangle}; }
inline ops::Gesv restated(const ops::Getrf& op) { return {op.a, op.pivots, {}, op.status}; }
/// The tile holds all of A, and the core may have swapped a small A with a long B.
inline ops::Gemm restated(const ops::Gemm& op) {
  if (op.a.largest().rows <= op.b.largest().cols) return op;
  return {op.alpha, op.b.t(), op.a.t(), op.beta, op.c.t()};
}
template <class Op>
const Op& restated(const Op& op) {
  return op;
}

template <class T, class Op>
HWY_NOINLINE void run_groups(const Op& op, const Chunk& chunk) {
  const GroupKernel<Op, T> kernel(op);
  for (const Index* items = chunk.begin; items < chunk.end; items += width<T>) {
    Group<T> group(items, chunk.scratch);
    kernel(group);
  }
}

template <class... Ops>
void run_one_of(const Chunk& chunk) {
  ops::with_operation(ops::List<Ops...>{}, chunk.call.operation, [&]<class Op>(Type<Op>) {
    with_element(chunk.call.type, [&]<class T>(Type<T>) {
      run_groups<T>(restated(ops::decode<Op>(chunk.call)), chunk);
    });
  });
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
