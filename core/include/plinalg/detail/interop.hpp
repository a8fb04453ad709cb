// What the headers in plinalg/interop have in common.
#pragma once

#include <plinalg/arguments.hpp>
#include <string>

namespace plinalg::detail {

/// Libraries put any number in a stride that is never stepped along, even a negative one.
template <class T>
MatrixView<T> foreign_view(T* data, Shape shape, Index row_stride, Index col_stride,
                           Location location) {
  const bool empty = shape.rows == 0 || shape.cols == 0;
  return strided(data, shape.rows, shape.cols, empty || shape.rows == 1 ? 1 : row_stride,
                 empty || shape.cols == 1 ? 1 : col_stride, location);
}

template <class X>
concept OneMatrix = Input<X> && !Batched<X>;

/// Whether the elements outlive an argument that was forwarded as X.
template <class X>
concept Lasting = std::is_lvalue_reference_v<X> || std::same_as<std::remove_cv_t<X>, ViewOf<X>>;

/// X's element type, const if X is read-only.
template <class X>
using StoredIn = std::remove_pointer_t<decltype(std::declval<ViewOf<X>>().data())>;

template <class T>
[[noreturn]] void refuse_view(const char* function, const MatrixView<T>& view,
                              const std::string& cause) {
  using std::to_string;
  throw ArgumentError(std::string(function) + ": " + to_string(view.rows()) + "x" +
                      to_string(view.cols()) + " with strides " + to_string(view.row_stride()) +
                      " and " + to_string(view.col_stride()) + "; " + cause);
}

/// No other library has a flag for a conjugation that is still to be applied.
template <class T>
void require_unconjugated(const char* function, const MatrixView<T>& view) {
  if (view.conjugated()) refuse_view(function, view, "the view is conjugated, so copy it first");
}

}  // namespace plinalg::detail
