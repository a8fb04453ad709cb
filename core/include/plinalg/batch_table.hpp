// Descriptors that host code and CUDA kernels can both index.
#pragma once

#include <plinalg/types.hpp>

namespace plinalg {

/// One entry of a shape table. The offset is in bytes from the batch's base; strides count
/// elements.
struct ItemLayout {
  Index offset = 0;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 1;
  Index col_stride = 1;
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
  /// Null when every item has the layout `uniform`, whose offset is then the step between items.
  const ItemLayout* layouts;
  ItemLayout uniform;
  Index count;
  bool transposed;
  /// Whether the view stands for the conjugates of the stored elements.
  bool conjugated;

  [[nodiscard]] PLINALG_HOST_DEVICE Index size() const { return count; }

  PLINALG_HOST_DEVICE Item<T> operator[](Index i) const {
    using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
    const ItemLayout item = layouts != nullptr ? layouts[i] : uniform;
    const Index offset = layouts != nullptr ? item.offset : i * item.offset;
    T* data = reinterpret_cast<T*>(reinterpret_cast<Byte*>(base) + offset);
    if (transposed) return {data, item.cols, item.rows, item.col_stride, item.row_stride};
    return {data, item.rows, item.cols, item.row_stride, item.col_stride};
  }
};

}  // namespace plinalg
