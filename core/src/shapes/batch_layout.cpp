#include <fmt/core.h>

#include <algorithm>
#include <plinalg/detail/submit.hpp>

#include "shapes/table.hpp"

namespace plinalg::detail {
namespace {

constexpr double most_bytes = 0x1p52;

Index checked_bytes(double bytes) {
  if (bytes > most_bytes) throw OutOfMemoryError("no memory can hold a batch of these shapes");
  return static_cast<Index>(bytes);
}

Strides as_strides(const Sizes& sizes) { return {sizes.each(), sizes.each() ? 0 : sizes.max()}; }

Operand as_matrix(const ItemLayout& item, DType type) {
  return {.rows = item.rows,
          .cols = item.cols,
          .row_stride = item.row_stride,
          .col_stride = item.col_stride,
          .type = type};
}

bool is_dense(const Operand& a) {
  return a.empty() ||
         ((a.rows == 1 || a.row_stride == 1) && (a.cols == 1 || a.col_stride == a.rows));
}

/// The stride along a side of 1 is never used, so it may be whatever suits the other items.
Strides strides_of(SizePool& pool, std::span<const ItemLayout> items, Index ItemLayout::*stride,
                   Index ItemLayout::*along, Index ItemLayout::*across, const Sizes& lengths) {
  const auto is_used = [&](const ItemLayout& item) { return item.*along > 1 && item.*across > 0; };
  const auto all_used = [&](auto holds) {
    return std::ranges::all_of(items, [&](const ItemLayout& x) { return !is_used(x) || holds(x); });
  };
  const auto first = std::ranges::find_if(items, is_used);
  const Index usual = first != items.end() ? (*first).*stride : 1;
  if (all_used([&](const ItemLayout& item) { return item.*stride == usual; })) return {{}, usual};
  if (all_used([&](const ItemLayout& item) { return item.*stride == item.*across; })) {
    return as_strides(lengths);
  }
  return as_strides(pool.of(std::ssize(items),
                            [&](Index i) { return is_used(items[i]) ? items[i].*stride : 1; }));
}

}  // namespace

BatchLayout BatchLayout::pack(const Shapes& shapes, DType type, Order order) {
  if (order == Order::row_major) return pack(shapes.t(), type).t();
  const auto& [rows, cols] = shapes;
  if (rows.count() && cols.count() && rows.count() != cols.count()) {
    throw ArgumentError(fmt::format("there are rows for {} items but columns for {}",
                                    rows.count().value_or(0), cols.count().value_or(0)));
  }
  const std::optional<Index> count = rows.count() ? rows.count() : cols.count();
  if (!count) throw ArgumentError("both sides are numbers, so nothing tells the number of items");
  if (*count < 0) throw ArgumentError(fmt::format("a batch cannot have {} items", *count));
  const bool is_vector = rows.max() <= 1 || cols.max() <= 1;
  BatchLayout layout{
      .count = *count,
      .element_bytes = size_of(type),
      .shapes = shapes,
      .row_stride = {{}, 1},
      .col_stride = as_strides(rows),
      .step = bytes_of({rows.each() ? 1 : rows.max(), cols.each() ? 1 : cols.max()}, type),
      .all_column_major = true,
      .all_row_major = is_vector,
      .packed = true,
      .packed_by_rows = is_vector,
      .disjoint = true,
      .least_extent = std::max(length_of(rows).least, length_of(cols).least)};
  if (rows.each() || cols.each()) {
    layout.summed = shapes;
    layout.starts = rows.each() ? rows.each()->starts_with(cols.each().get())
                                : cols.each()->starts_with(nullptr);
  }
  const double steps = layout.starts ? layout.starts->most_total() : static_cast<double>(*count);
  layout.span_bytes = checked_bytes(steps * static_cast<double>(layout.step));
  return layout;
}

BatchLayout BatchLayout::stack(const Operand& first, Index count, Index item_stride) {
  const Index size = size_of(first.type);
  const Index item_bytes = detail::span_bytes(first);
  const bool is_tight = count <= 1 || first.empty() || item_stride == first.elements();
  // Sorted by stride, each of the three dimensions must step over all the smaller ones.
  std::array<std::pair<Index, Index>, 3> dimensions{
      {{item_stride, count}, {first.row_stride, first.rows}, {first.col_stride, first.cols}}};
  std::ranges::sort(dimensions);
  bool disjoint = true;
  double reach = 0;
  for (const auto& [stride, length] : dimensions) {
    if (length <= 1) continue;
    disjoint = disjoint && static_cast<double>(stride) > reach;
    reach += ops::volume(stride, length - 1);
  }
  const bool has_elements = count > 0 && item_bytes > 0;
  const Index span = has_elements ? checked_bytes((reach + 1) * static_cast<double>(size)) : 0;
  const Operand stored = first.conjugated ? first.conj() : first;
  return {.count = count,
          .element_bytes = size,
          .shapes = {first.rows, first.cols},
          .row_stride = {{}, first.row_stride},
          .col_stride = {{}, first.col_stride},
          .step = has_elements && count > 1 ? item_stride * size : 0,
          .span_bytes = span,
          .all_column_major = stored.is_plain(),
          .all_row_major = stored.t().is_plain(),
          .packed = is_tight && is_dense(first),
          .packed_by_rows = is_tight && is_dense(first.t()),
          .disjoint = disjoint || !has_elements,
          .least_extent = std::max(first.rows, first.cols)};
}

BatchLayout BatchLayout::of_items(SizePool& pool, std::span<const ItemLayout> items, DType type,
                                  bool may_pack) {
  const Index count = std::ssize(items);
  const Shapes shapes{pool.of(count, [&](Index i) { return items[i].rows; }),
                      pool.of(count, [&](Index i) { return items[i].cols; })};
  BatchLayout layout{.count = count,
                     .element_bytes = size_of(type),
                     .shapes = shapes,
                     .step = count > 1 ? items[1].offset : 0,
                     .all_column_major = true,
                     .all_row_major = true,
                     .disjoint = true,
                     .least_extent = std::max(shapes.rows.max(), shapes.cols.max())};
  bool by_columns = may_pack;
  bool by_rows = may_pack;
  bool evenly_spaced = true;
  for (Index i = 0; i < count; ++i) {
    const Operand item = as_matrix(items[i], type);
    layout.least_extent = std::min(layout.least_extent, std::max(item.rows, item.cols));
    evenly_spaced = evenly_spaced && items[i].offset == i * layout.step;
    if (item.empty()) continue;
    const bool follows = items[i].offset == layout.span_bytes;
    by_columns = by_columns && follows && is_dense(item);
    by_rows = by_rows && follows && is_dense(item.t());
    layout.all_column_major = layout.all_column_major && item.is_plain();
    layout.all_row_major = layout.all_row_major && item.t().is_plain();
    layout.disjoint = layout.disjoint && items[i].offset >= layout.span_bytes && is_nested(item);
    layout.span_bytes = std::max(layout.span_bytes, items[i].offset + detail::span_bytes(item));
  }
  if (by_columns || by_rows) {
    BatchLayout packed = pack(shapes, type, by_columns ? Order::col_major : Order::row_major);
    packed.least_extent = layout.least_extent;
    return packed;
  }
  using L = ItemLayout;
  layout.row_stride = strides_of(pool, items, &L::row_stride, &L::rows, &L::cols, shapes.cols);
  layout.col_stride = strides_of(pool, items, &L::col_stride, &L::cols, &L::rows, shapes.rows);
  if (!evenly_spaced) {
    std::vector<Index> offsets(count);
    std::ranges::transform(items, offsets.begin(), &L::offset);
    layout.starts = std::make_shared<Starts>(std::move(offsets));
    layout.step = 1;
  }
  return layout;
}

BatchLayout BatchLayout::t() const {
  BatchLayout result = *this;
  result.shapes = shapes.t();
  std::swap(result.row_stride, result.col_stride);
  std::swap(result.first_row, result.first_col);
  std::swap(result.all_column_major, result.all_row_major);
  std::swap(result.packed, result.packed_by_rows);
  return result;
}

BatchLayout BatchLayout::block(Index row, Index col, const Shapes& sides) const {
  if (row == 0 && col == 0 && length_of(sides.rows) == length_of(shapes.rows) &&
      length_of(sides.cols) == length_of(shapes.cols)) {
    return *this;
  }
  BatchLayout result = *this;
  result.shapes = sides;
  result.first_row += row;
  result.first_col += col;
  result.packed = result.packed_by_rows = false;
  result.least_extent = std::max(length_of(sides.rows).least, length_of(sides.cols).least);
  return result;
}

bool BatchLayout::has_same_items(const BatchLayout& other) const {
  const auto numbers = [](const BatchLayout& x) {
    return std::tuple(x.count, x.starts.get(), x.step, x.first_row, x.first_col,
                      x.row_stride.each.get(), x.row_stride.all, x.col_stride.each.get(),
                      x.col_stride.all);
  };
  return numbers(*this) == numbers(other) &&
         length_of(shapes.rows) == length_of(other.shapes.rows) &&
         length_of(shapes.cols) == length_of(other.shapes.cols);
}

std::array<const SizeArray*, 6> BatchLayout::arrays() const {
  return {shapes.rows.each().get(), shapes.cols.each().get(), row_stride.each.get(),
          col_stride.each.get(),    summed.rows.each().get(), summed.cols.each().get()};
}

}  // namespace plinalg::detail
