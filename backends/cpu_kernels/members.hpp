// Finds a group's items in memory, and moves them to tiles and back.
#if defined(PLINALG_MEMBERS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PLINALG_MEMBERS_HPP
#undef PLINALG_MEMBERS_HPP
#else
#define PLINALG_MEMBERS_HPP
#endif

#include "runs.hpp"
#include "tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// Of the items for which a kernel may be unrolled.
inline constexpr int most_fixed_side = 8;

/// An operand whose items may be read and written.
template <class T>
struct Matrices {
  explicit Matrices(const Operand& operand)
      : table(operand.as_table<T>(0)),
        first(table[0]),
        is_uniform(operand.is_uniform() && table.layouts.starts == nullptr) {}

  HWY_INLINE Item<T> operator[](Index i) const {
    if (!is_uniform) return table[i];
    Item<T> item = first;
    item.data = at_step(i);
    return item;
  }
  [[nodiscard]] HWY_INLINE T* at_step(Index i) const {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(first.data) + i * table.layouts.step);
  }

  BatchTable<T> table;
  Item<T> first;
  bool is_uniform;
};

/// The CPU does not foresee reads that hop between small items.
HWY_INLINE void prefetch_later_group(const void* group, Index bytes) {
  constexpr Index line = 64;
  constexpr Index least_ahead = 2048;
  constexpr Index most_bytes = 32768;
  if (bytes > most_bytes) return;
  const auto first = reinterpret_cast<std::uintptr_t>(group) + std::max(bytes, least_ahead);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie beyond the batch
  for (Index i = 0; i < bytes; i += line) __builtin_prefetch(reinterpret_cast<void*>(first + i));
}

/// Prefetches the next group's square items a line at a time, so that a factorization hides the
/// wait.
template <class T>
class Lookahead {
 public:
  HWY_INLINE Lookahead(const Matrices<T>& matrices, const Group<T>& group, int side)
      : is_wanted_(side > most_fixed_side) {
    for (int i = 0; is_wanted_ && i < width<T>; ++i) items_[i] = matrices[group.next(i)];
  }

  /// Column j, or row j of a row-major item.
  HWY_INLINE void fetch(int j, Part part) const {
    if (is_wanted_) fetch_line(j, part);
  }

 private:
  HWY_NOINLINE void fetch_line(int j, Part part) const {
    for (int i = 0; i < width<T>; ++i) {
      const Item<T>& item = items_[i];
      if (j >= item.rows || item.rows != item.cols) continue;
      const bool by_columns = item.row_stride == 1;
      const T* line = item.data + j * (by_columns ? item.col_stride : item.row_stride);
      const Index first = part == Part::lower && by_columns ? j : 0;
      const Index last = part == Part::lower && !by_columns ? j : item.rows - 1;
      for (Index k = first; k < last; k += 64 / sizeof(T)) __builtin_prefetch(line + k, 0, 2);
      __builtin_prefetch(line + last, 0, 2);
    }
    // Or the compiler would drop the call, as one without effect.
    asm volatile("");
  }

  Item<T> items_[width<T>];
  bool is_wanted_;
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
      for (int i = 0; i < width<T>; ++i) items_[i] = matrices[group[i]];
      prefetch_later_group(items_[0].data, matrices.table.layouts.step * width<T>);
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

  /// Fills the leading part of a tile, or at least its lower triangle. Beyond an item it has zeros,
  /// and `diagonal` on the diagonal.
  HWY_NOINLINE void load(Tile<U> tile, int height, int length, Part part = Part::all,
                         double diagonal = 0) const {
    if (!has_runs(height, length)) return load_by_lanes(tile, height, length, part, diagonal);
    // A small triangle's lines would each fill little of a vector.
    for_each_run(tile, height, length, height <= width<T> ? Part::all : part,
                 [](const Runs<U>& runs, Index first, Index end, Cursor<U> cursor)
                     HWY_ATTR { runs.load(first, end, cursor); });
  }

  /// The reverse, for as much of each item as lies within the first `length` columns.
  HWY_NOINLINE void store(Tile<U> tile, int height, int length, Part part = Part::all) const {
    if (!has_runs(height, length)) return store_by_lanes(tile, length, part);
    for_each_run(tile, height, length, part,
                 [](const Runs<U>& runs, Index first, Index end, Cursor<U> cursor)
                     HWY_ATTR { runs.store(first, end, cursor); });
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
  [[nodiscard]] HWY_INLINE bool has_runs(int height, int length) const {
    return is_alike_ && rows >= height && cols >= length &&
           (items_[0].row_stride == 1 || items_[0].col_stride == 1);
  }

  template <class Visit>
  HWY_INLINE void for_each_run(Tile<U> tile, int height, int length, Part part, Visit visit) const {
    U* data[width<T>];
    for (int i = 0; i < width<T>; ++i) data[i] = items_[i].data;
    const bool by_rows = items_[0].row_stride != 1 || (height == 1 && items_[0].col_stride == 1);
    const Index pitch = by_rows ? items_[0].row_stride : items_[0].col_stride;
    if (by_rows) {
      tile = tile.t();
      std::swap(height, length);
    }
    const bool is_one_run = part == Part::all && pitch == height;
    for (int line = 0; line < length; line += is_one_run ? length : 1) {
      const int first = part == Part::lower && !by_rows ? line : 0;
      const int end = part == Part::lower && by_rows ? std::min(line + 1, height) : height;
      visit(Runs<U>(data, conjugated_), line * pitch + first,
            is_one_run ? length * pitch : line * pitch + end,
            {&tile(first, line), tile.row_stride, tile.col_stride - height * tile.row_stride,
             height});
    }
  }

  HWY_NOINLINE void load_by_lanes(Tile<U> tile, int height, int length, Part part,
                                  double diagonal) const {
    for (int col = 0; col < length; ++col) {
      for (int row = part == Part::lower ? col : 0; row < height; ++row)
        tile(row, col) = constant<U>(row == col ? diagonal : 0);
    }
    for (int i = 0; i < width<T>; ++i) {
      const Item<U> item = items_[i];
      for (Index col = 0; col < std::min<Index>(item.cols, length); ++col) {
        for (Index row = part == Part::lower ? col : 0; row < item.rows; ++row)
          set_lane(tile(row, col), i, as_viewed(item(row, col), conjugated_));
      }
    }
  }

  HWY_NOINLINE void store_by_lanes(Tile<U> tile, int length, Part part) const {
    for (int i = 0; i < width<T>; ++i) {
      const Item<U> item = items_[i];
      for (Index col = 0; col < std::min<Index>(item.cols, length); ++col) {
        for (Index row = part == Part::lower ? col : 0; row < item.rows; ++row)
          item(row, col) = as_viewed(lane(tile(row, col), i), conjugated_);
      }
    }
  }

  Item<U> items_[width<T>];
  bool conjugated_;
  bool is_alike_ = true;
};

/// `Members` for equal items without gaps, whose shape is known at compile time. That unrolls a
/// kernel's loops, which for tiny items cost more than the arithmetic. It loads whole items.
template <class T, int Rows, int Cols>
class FixedMembers {
 public:
  static bool fits(const Matrices<T>& matrices) {
    const Item<T>& item = matrices.first;
    const bool by_columns = item.row_stride == 1 && (Cols == 1 || item.col_stride == Rows);
    return matrices.is_uniform && item.rows == Rows && item.cols == Cols &&
           (by_columns || (Rows == Cols && item.col_stride == 1 && item.row_stride == Cols));
  }

  HWY_INLINE FixedMembers(const Matrices<T>& matrices, const Group<T>& group)
      : by_rows_(Rows == Cols && matrices.first.row_stride != 1) {
    for (int i = 0; i < width<T>; ++i) items_[i] = matrices.at_step(group[i]);
    prefetch_later_group(items_[0], sizeof(T) * Rows * Cols * width<T>);
  }

  [[nodiscard]] static constexpr int block() { return Cols; }
  HWY_INLINE void drop_block() { cols = 0; }
  HWY_INLINE void load(Tile<T> tile, auto... /*shape*/) const {
    Runs<T>(items_, false).load(0, Rows * Cols, cursor(tile));
  }
  HWY_INLINE void store(Tile<T> tile, int /*height*/, int /*length*/, Part part = Part::all) const {
    const Runs<T> runs(items_, false);
    if (part == Part::all) return runs.store(0, Rows * Cols, cursor(tile));
    if (by_rows_) {
      for (int i = 0; i < Rows; ++i)
        runs.store(i * Cols, i * Cols + i + 1, {&tile(i, 0), tile.col_stride, 0, Cols});
    } else {
      for (int j = 0; j < Cols; ++j)
        runs.store(j * Rows + j, (j + 1) * Rows, {&tile(j, j), tile.row_stride, 0, Rows});
    }
  }

  static constexpr int rows = Rows;
  int cols = Cols;

 private:
  [[nodiscard]] HWY_INLINE Cursor<T> cursor(Tile<T> tile) const {
    if (by_rows_) tile = tile.t();
    return {tile.data, tile.row_stride, tile.col_stride - Rows * tile.row_stride, Rows};
  }

  T* items_[width<T>];
  bool by_rows_;
};

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
