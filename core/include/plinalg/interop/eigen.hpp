// Views of Eigen's dense objects, and Eigen maps of plinalg's. Neither copies an element.
#pragma once

#include <Eigen/Core>
#include <plinalg/detail/interop.hpp>

namespace plinalg {
namespace detail {

/// A map that keeps its elements alive, as the view that it was made from does.
template <class Map>
class SharingMap : public Map {
 public:
  SharingMap(const Map& map, std::shared_ptr<const Owner> owner)
      : Map(map), owner_(std::move(owner)) {}
  SharingMap(const SharingMap&) = default;
  ~SharingMap() = default;

  using Map::operator=;
  /// As with any map, this assigns the elements.
  SharingMap& operator=(const SharingMap& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    Map::operator=(other);
    return *this;
  }

 private:
  std::shared_ptr<const Owner> owner_;
};

}  // namespace detail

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

/// An `Eigen::Map` of a matrix or a view in host memory, which it keeps alive. It is read-only if
/// `x` is. Throws `ArgumentError` for GPU memory and for a conjugated view.
template <detail::OneMatrix X>
auto to_eigen(X&& x) {
  using Plain = Eigen::Matrix<ElementOf<X>, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor>;
  using Mapped = std::conditional_t<std::is_const_v<detail::StoredIn<X>>, const Plain, Plain>;
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  const auto view = x.view();
  if (view.location() != Location::host) {
    detail::refuse_view("to_eigen", view, "it is in GPU memory, so download it first");
  }
  detail::require_unconjugated("to_eigen", view);
  using Map = Eigen::Map<Mapped, Eigen::Unaligned, Strides>;
  return detail::SharingMap<Map>(
      Map(view.data(), view.rows(), view.cols(), Strides(view.col_stride(), view.row_stride())),
      detail::share_owner(view.operand()));
}

}  // namespace plinalg
