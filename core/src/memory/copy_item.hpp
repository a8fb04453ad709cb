// The copy of one host matrix to another. It is inline, since a batch may have millions.
#pragma once

#include <cstring>
#include <plinalg/batch_table.hpp>

namespace plinalg::detail {

/// `with_element`, for the integer types as well.
template <class Function>
void with_storable(DType type, Function&& function) {
  if (type == DType::i32) return function(Type<std::int32_t>{});
  if (type == DType::i64) return function(Type<std::int64_t>{});
  with_element(type, function);
}

template <class T>
Item<T> transposed(const Item<T>& a) {
  return {a.data, a.cols, a.rows, a.col_stride, a.row_stride};
}

/// The bounds are not checked, and the block must not be empty.
template <class T>
Item<T> block_of(const Item<T>& a, Index row, Index col, Index rows, Index cols) {
  return {&a(row, col), rows, cols, a.row_stride, a.col_stride};
}

/// Element by element.
template <class T>
void copy_tile(const Item<T>& from, const Item<T>& to, bool conjugate) {
  for (Index j = 0; j < to.cols; ++j) {
    for (Index i = 0; i < to.rows; ++i) {
      to(i, j) = from(i, j);
      if constexpr (ComplexElement<T>) {
        if (conjugate) to(i, j) = std::conj(from(i, j));
      }
    }
  }
}

/// The two have one shape, which must not be empty.
template <class T>
void copy_item(Item<T> from, Item<T> to, bool conjugate) {
  if (to.rows == 1 || (to.cols > 1 && to.col_stride < to.row_stride)) {
    from = transposed(from);
    to = transposed(to);
  }
  constexpr Index tile = 32;
  // A shorter column does not repay the call.
  constexpr Index least_run = 8;
  if (!conjugate && from.row_stride == 1 && to.row_stride == 1) {
    const bool is_one_run = from.col_stride == to.rows && to.col_stride == to.rows;
    const Index run = is_one_run ? to.rows * to.cols : to.rows;
    if (run >= least_run) {
      for (Index j = 0; j < (is_one_run ? 1 : to.cols); ++j) {
        std::memcpy(&to(0, j), &from(0, j), run * sizeof(T));
      }
      return;
    }
  }
  if (to.rows <= tile || to.cols == 1 || from.row_stride <= from.col_stride) {
    return copy_tile(from, to, conjugate);
  }
  // In tiles, so that a transposition reads and writes whole cache lines.
  for (Index left = 0; left < to.cols; left += tile) {
    for (Index top = 0; top < to.rows; top += tile) {
      const Index rows = std::min(tile, to.rows - top);
      const Index cols = std::min(tile, to.cols - left);
      copy_tile(block_of(from, top, left, rows, cols), block_of(to, top, left, rows, cols),
                conjugate);
    }
  }
}

}  // namespace plinalg::detail
