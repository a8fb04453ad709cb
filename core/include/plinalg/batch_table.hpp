// Descriptors that host code and CUDA kernels can both index.
#pragma once

#include <plinalg/types.hpp>

namespace plinalg {

/// Where one item lies. The offset is in bytes from the batch's base; strides count elements.
struct ItemLayout {
  Index offset = 0;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 1;
  Index col_stride = 1;
};

/// A number for each item: `all`, plus the item's entry in `each` unless that is null.
struct PerItemIndex {
  const std::int32_t* each = nullptr;
  Index all = 0;

  PLINALG_HOST_DEVICE Index operator[](Index i) const {
    return each != nullptr ? all + each[i] : all;
  }
};

/// The layout of every item. Valid only where its arrays are, if it has any.
struct ItemLayouts {
  /// Item i begins `step` bytes times `starts[i]`, or if that is null times i, from the base.
  const Index* starts = nullptr;
  Index step = 0;
  PerItemIndex rows, cols, row_stride, col_stride;
  /// For a block of each item: the further bytes for each unit of the two strides.
  Index row_shift = 0;
  Index col_shift = 0;

  static constexpr ItemLayouts alike(Index step, const ItemLayout& item) {
    return {nullptr,
            step,
            {nullptr, item.rows},
            {nullptr, item.cols},
            {nullptr, item.row_stride},
            {nullptr, item.col_stride}};
  }

  PLINALG_HOST_DEVICE ItemLayout operator[](Index i) const {
    ItemLayout item{(starts != nullptr ? starts[i] : i) * step, rows[i], cols[i], row_stride[i],
                    col_stride[i]};
    if ((row_shift | col_shift) != 0)
      item.offset += row_shift * item.row_stride + col_shift * item.col_stride;
    return item;
  }
};

/// The stored elements of one matrix. Valid only where its memory is.
template <class T>
struct Item {
  T* data;
  Index rows;
  Index cols;
  Index row_stride;
  Index col_stride;

  PLINALG_HOST_DEVICE T& operator()(Index row, Index col) const {
    return data[row * row_stride + col * col_stride];
  }
};

/// A batch as a kernel argument: `table[i](row, col)`.
template <class T>
struct BatchTable {
  T* base;
  ItemLayouts layouts;
  Index count;
  bool transposed;
  /// Whether the view stands for the conjugates of the stored elements.
  bool conjugated;

  [[nodiscard]] PLINALG_HOST_DEVICE Index size() const { return count; }

  PLINALG_HOST_DEVICE Item<T> operator[](Index i) const {
    using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
    const ItemLayout item = layouts[i];
    T* data = reinterpret_cast<T*>(reinterpret_cast<Byte*>(base) + item.offset);
    if (transposed) return {data, item.cols, item.rows, item.col_stride, item.row_stride};
    return {data, item.rows, item.cols, item.row_stride, item.col_stride};
  }
};

}  // namespace plinalg
