// Views of Eigen's dense objects, and Eigen maps of plinalg's. Neither copies an element.
#pragma once

#include <Eigen/Core>
#include <plinalg/detail/interop.hpp>

namespace plinalg {

/// A view of a Matrix, Array, Map or Ref, or of a block, diagonal or transpose of one. It is
/// read-only if `x` is. Throws `ArgumentError` for a negative stride.
template <class X>
auto from_eigen(X&& x, Location location = Location::host) {
  using Dense = std::remove_cvref_t<X>;
  static_assert((Dense::Flags & Eigen::DirectAccessBit) != 0,
                "this expression has no elements in memory; assign it to an Eigen matrix first");
  static_assert(
      std::is_lvalue_reference_v<X> || !std::is_base_of_v<Eigen::PlainObjectBase<Dense>, Dense>,
      "the view would outlive this Eigen matrix; keep the matrix in a variable");
  return detail::foreign_view(x.data(), {x.rows(), x.cols()}, x.rowStride(), x.colStride(),
                              location);
}

/// An `Eigen::Map` of a matrix or a view in host memory. It is read-only if `x` is. Throws
/// `ArgumentError` for GPU memory and for a conjugated view.
template <detail::OneMatrix X>
auto to_eigen(X&& x) {
  static_assert(detail::Lasting<X>, "the map would outlive this matrix; keep it in a variable");
  using Plain = Eigen::Matrix<ElementOf<X>, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor>;
  using Mapped = std::conditional_t<std::is_const_v<detail::StoredIn<X>>, const Plain, Plain>;
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  const auto view = x.view();
  if (view.location() != Location::host) {
    detail::refuse_view("to_eigen", view, "it is in GPU memory, so download it first");
  }
  detail::require_unconjugated("to_eigen", view);
  return Eigen::Map<Mapped, Eigen::Unaligned, Strides>(
      view.data(), view.rows(), view.cols(), Strides(view.col_stride(), view.row_stride()));
}

}  // namespace plinalg
