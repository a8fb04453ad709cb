// Batches in the program's own arrays. Like `row_major` and `strided`, these copy nothing and
// borrow the memory.
#pragma once

#include <plinalg/batch.hpp>

namespace plinalg {

/// A 3-D array in which element (i, j) of item k is
/// `data[k * item_stride + i * row_stride + j * col_stride]`.
template <class T>
BatchView<T> stack(T* data, Index count, Index rows, Index cols, Index item_stride,
                   Index row_stride, Index col_stride, Location location = Location::host) {
  return BatchView<T>(detail::stack(data, dtype_of<std::remove_const_t<T>>, count, {rows, cols},
                                    {item_stride, row_stride, col_stride}, location));
}

/// Items of any sizes, back to back. At least one side must be a `Sizes`.
template <class T>
BatchView<T> packed(T* data, const Sizes& rows, const Sizes& cols, Order order,
                    Location location = Location::host) {
  return BatchView<T>(
      detail::packed(data, dtype_of<std::remove_const_t<T>>, rows, cols, order, location));
}

/// `count` items of one shape, back to back. `Order::row_major` is C's and NumPy's 3-D array.
template <class T>
BatchView<T> stack(T* data, Index count, Index rows, Index cols, Order order,
                   Location location = Location::host) {
  return packed(data, Sizes(count, rows), cols, order, location);
}

}  // namespace plinalg
