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

  HWY_INLINE Group(const Index* items, const Index* next, void* scratch)
      : items_(items), next_(next), free_(static_cast<char*>(scratch)) {}

  HWY_INLINE Index operator[](int i) const { return items_[i]; }
  /// The item that a lane takes after this one, or at the end this one again.
  [[nodiscard]] HWY_INLINE Index next(int i) const { return next_[i]; }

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
  const Index* next_;
  char* free_;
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

/// Whether an item of `count` rows, or columns, has this one.
template <class R>
HWY_INLINE Flags<R> has_line(Reals<R> count, int index) {
  return all<R>(static_cast<R>(index)) < count;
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
Op restated(const Op& op) {
  return op;
}

template <class T, class Op>
HWY_NOINLINE void run_groups(const Op& op, const Chunk& chunk) {
  const GroupKernel<Op, T> kernel(op);
  // The last item is repeated to fill a vector.
  Index last[width<T>];
  const Index count = chunk.end - chunk.begin;
  for (int i = 0; i < width<T>; ++i)
    last[i] = chunk.begin[std::min(count / width<T> * width<T> + i, count - 1)];
  const auto items_from = [&](Index first) {
    return first + width<T> <= count ? chunk.begin + first : last;
  };
  for (Index first = 0; first < count; first += width<T>) {
    Group<T> group(items_from(first), items_from(first + width<T>), chunk.scratch);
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
