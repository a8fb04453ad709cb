// Views of anything shaped like std::mdspan, and the reverse. Neither copies an element.
#pragma once

#include <limits>
#include <plinalg/detail/interop.hpp>
#include <utility>

namespace plinalg {
namespace detail {

template <class Span>
constexpr void require_plain_mdspan() {
  static_assert(Span::rank() == 1 || Span::rank() == 2, "the mdspan's rank must be 1 or 2");
  using Handle = std::remove_cvref_t<decltype(std::declval<const Span&>().data_handle())>;
  static_assert(std::is_pointer_v<Handle>, "the mdspan's data handle must be a pointer");
  if constexpr (requires { typename Span::reference; }) {
    static_assert(std::same_as<typename Span::reference, std::remove_pointer_t<Handle>&>,
                  "the mdspan's accessor computes its elements; copy them to plain memory first");
  }
}

/// Strides for the same elements that meet layout_stride's rule: both are positive, and one steps
/// over the whole of the other's side.
template <class T>
std::pair<Index, Index> nested_strides(const MatrixView<T>& view) {
  const bool empty = view.operand().empty();
  const Index down = empty || view.rows() == 1 ? 1 : view.row_stride();
  const Index across =
      empty || view.cols() == 1 ? std::max<Index>(down * view.rows(), 1) : view.col_stride();
  if (down == 0 || across == 0 || (across < down * view.rows() && down < across * view.cols())) {
    refuse_view("to_mdspan", view, "an mdspan's rows or columns may not repeat or interleave");
  }
  return {down, across};
}

/// One or two values, by the rank of Span.
template <class Span, class List>
List per_extent(Index first, Index second) {
  using Size = typename Span::index_type;
  if constexpr (Span::rank() == 1) {
    return List{static_cast<Size>(first)};
  } else {
    return List{static_cast<Size>(first), static_cast<Size>(second)};
  }
}

}  // namespace detail

/// A view of an mdspan of rank 2, or of one of rank 1 as a column. `location` says where its
/// memory is. Throws `ArgumentError` if its layout has no strides, or a negative one.
template <class Span>
auto from_mdspan(const Span& span, Location location = Location::host) {
  detail::require_plain_mdspan<Span>();
  if constexpr (requires { span.is_strided(); }) {
    if (!span.is_strided()) throw ArgumentError("from_mdspan: the layout is not strided");
  }
  Shape shape{static_cast<Index>(span.extent(0)), 1};
  Index col_stride = 1;
  auto* first = span.data_handle();
  // A layout of the user's own need not start at the handle.
  if constexpr (Span::rank() == 2) {
    shape.cols = static_cast<Index>(span.extent(1));
    col_stride = static_cast<Index>(span.stride(1));
    if constexpr (requires { span.mapping()(0, 0); }) {
      if (shape.rows > 0 && shape.cols > 0) first += span.mapping()(0, 0);
    }
  } else if constexpr (requires { span.mapping()(0); }) {
    if (shape.rows > 0) first += span.mapping()(0);
  }
  return detail::foreign_view(first, shape, static_cast<Index>(span.stride(0)), col_stride,
                              location);
}

/// An mdspan of the type Span over a matrix or a view, valid only where that memory is. One of
/// rank 1 takes a row or a column. Throws `ArgumentError` if Span's extents, layout or index type
/// cannot describe the view, and for a conjugated view.
template <class Span, detail::OneMatrix X>
Span to_mdspan(X&& x) {
  detail::require_plain_mdspan<Span>();
  static_assert(detail::Lasting<X>, "the mdspan would outlive this matrix; keep it in a variable");
  using Extents = typename Span::extents_type;
  using Mapping = typename Span::mapping_type;
  const auto given = x.view();
  const auto refuse = [&](const char* cause) { detail::refuse_view("to_mdspan", given, cause); };
  detail::require_unconjugated("to_mdspan", given);
  const auto view = Span::rank() == 1 && given.cols() != 1 ? given.t() : given;
  if (Span::rank() == 1 && view.cols() != 1) refuse("rank 1 needs one row or one column");

  const auto [down, across] = detail::nested_strides(view);
  const Index sizes[] = {view.rows(), view.cols()};
  const Index strides[] = {down, across};
  const Index reach = (view.rows() - 1) * down + (view.cols() - 1) * across + 1;
  for (std::size_t r = 0; r < Span::rank(); ++r) {
    const std::size_t fixed = Span::static_extent(r);
    if (fixed != std::numeric_limits<std::size_t>::max() && std::cmp_not_equal(fixed, sizes[r])) {
      refuse("the mdspan's static extents differ");
    }
    if (!std::in_range<typename Span::index_type>(std::max({sizes[r], strides[r], reach}))) {
      refuse("the mdspan's index type is too narrow");
    }
  }

  const auto extents = detail::per_extent<Span, Extents>(view.rows(), view.cols());
  if constexpr (std::is_constructible_v<Mapping, Extents>) {
    const Mapping mapping(extents);
    for (std::size_t r = 0; r < Span::rank() && !view.operand().empty(); ++r) {
      if (sizes[r] > 1 && std::cmp_not_equal(mapping.stride(r), strides[r])) {
        refuse("the mdspan's layout has other strides; use layout_stride");
      }
    }
    return Span(view.data(), mapping);
  } else {
    using Strides = std::remove_cvref_t<decltype(std::declval<Mapping>().strides())>;
    return Span(view.data(), Mapping(extents, detail::per_extent<Span, Strides>(down, across)));
  }
}

}  // namespace plinalg
