// The ways to look at memory as a batch, and at a batch in another way.
#include <fmt/core.h>

#include <plinalg/detail/submit.hpp>

#include "calls/engine.hpp"

namespace plinalg::detail {
namespace {

/// Puts the function's name before the cause of an `ArgumentError`.
template <class Make>
Array named(const char* name, Make make) {
  try {
    return make();
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}: {}", name, error.what()));
  }
}

/// One element, or none, at the base of a batch. Throws as `borrow` does.
Operand base_of(const void* data, DType type, const BatchLayout& layout, Location location) {
  return borrow(data, type, {layout.span_bytes > 0 ? 1 : 0, 1}, 1, 1, location);
}

/// Adds `check` to those that the layout has.
void also_check(BatchLayout& layout, std::function<void()> check) {
  layout.check = [earlier = std::move(layout.check), check = std::move(check)] {
    if (earlier) earlier();
    check();
  };
}

bool surely_fits(Index first, const Sizes& part, const Sizes& whole) {
  return first == 0 ? length_of(part) <= length_of(whole)
                    : part.max() <= length_of(whole).least - first;
}

void check_blocks(Index row, Index col, const Shapes& part, const Shapes& whole, Index count) {
  const std::array sides{on_host(part.rows), on_host(part.cols), on_host(whole.rows),
                         on_host(whole.cols)};
  for (Index i = 0; i < count; ++i) {
    if (sides[0][i] <= sides[2][i] - row && sides[1][i] <= sides[3][i] - col) continue;
    throw ArgumentError(fmt::format("item {}: {}x{} at ({}, {}) does not lie within a {}x{} matrix",
                                    i, sides[0][i], sides[1][i], row, col, sides[2][i],
                                    sides[3][i]));
  }
}

bool can_change(const Sizes& sizes) { return sizes.each() && sizes.each()->can_change(); }

}  // namespace

Array stack(const void* data, DType type, Index count, Shape shape, std::array<Index, 3> strides,
            Location location) {
  return named("stack", [&] {
    const auto [item_stride, row_stride, col_stride] = strides;
    if (count < 0 || item_stride < 0) {
      throw ArgumentError(fmt::format(
          "the count is {} and the item stride {}; neither may be negative", count, item_stride));
    }
    // With no items there need be no memory, but the sides still count.
    const Shape stored = count > 0 ? shape : Shape{std::min<Index>(shape.rows, 0), shape.cols};
    Operand first = borrow(data, type, stored, row_stride, col_stride, location);
    first.rows = shape.rows;
    return view_within(first, BatchLayout::stack(first, count, item_stride));
  });
}

Array packed(const void* data, DType type, const Sizes& rows, const Sizes& cols, Order order,
             Location location) {
  return named(rows.each() || cols.each() ? "packed" : "stack", [&] {
    BatchLayout layout = BatchLayout::pack({rows, cols}, type, order);
    const Operand base = base_of(data, type, layout, location);
    return view_within(base, std::move(layout));
  });
}

Array split_rows(const Operand& matrix, const Sizes& rows) {
  return named("split_rows", [&] {
    const std::optional<Index> count = rows.count();
    if (!count || *count < 0 || rows.max() < 0) {
      throw ArgumentError("it needs a Sizes, with a number of rows for each item");
    }
    const auto refuse = [height = matrix.rows](double total) {
      throw ArgumentError(
          fmt::format("the sizes add up to {:.0f}, but the matrix has {} rows", total, height));
    };
    const auto starts = rows.each() ? rows.each()->starts_with(nullptr) : nullptr;
    const double most = starts ? starts->most_total() : ops::volume(*count, rows.max());
    if (!can_change(rows) && most != static_cast<double>(matrix.rows)) refuse(most);
    if (!starts) {
      const Operand first = matrix.block(0, 0, *count > 0 ? rows.max() : 0, matrix.cols);
      return view_within(matrix, BatchLayout::stack(first, *count, first.rows * matrix.row_stride));
    }
    BatchLayout layout = BatchLayout::stack(matrix, 1, 0);
    layout.count = *count;
    layout.shapes.rows = layout.summed.rows = rows;
    layout.starts = starts;
    layout.step = matrix.row_stride * size_of(matrix.type);
    layout.packed = layout.packed && matrix.cols == 1 && matrix.row_stride == 1;
    layout.packed_by_rows = layout.packed_by_rows && matrix.row_stride == matrix.cols;
    layout.least_extent = std::max(length_of(rows).least, matrix.cols);
    if (can_change(rows) && most > static_cast<double>(matrix.rows)) {
      layout.check = [starts, refuse, height = matrix.rows] {
        if (starts->total() > height) refuse(static_cast<double>(starts->total()));
      };
    }
    return view_within(matrix, std::move(layout));
  });
}

Array block(const Operand& batch, Index row, Index col, const Sizes& rows, const Sizes& cols) {
  return named("block", [&] {
    const Index count = batch.table->count;
    if (row < 0 || col < 0 || rows.max() < 0 || cols.max() < 0) {
      throw ArgumentError("its place and its sizes must not be negative");
    }
    for (const Sizes& side : {rows, cols}) {
      if (side.count().value_or(count) == count) continue;
      throw ArgumentError(fmt::format("there are sizes for {} items, but the batch has {}",
                                      side.count().value_or(count), count));
    }
    const Shapes whole = shapes_of(batch);
    const Shapes part{rows, cols};
    BatchLayout layout = layout_of(batch).block(row, col, part);
    if (!surely_fits(row, rows, whole.rows) || !surely_fits(col, cols, whole.cols)) {
      also_check(layout, [=] { check_blocks(row, col, part, whole, count); });
    }
    return view_within(batch, std::move(layout), table_of(batch).engine().get());
  });
}

Operand flat(const Operand& batch) {
  if (!is_packed(batch) && !is_packed(batch.t())) {
    throw ArgumentError("flat: the items do not lie back to back; take it of a copy");
  }
  const Index length = table_of(batch).packed_bytes() / size_of(batch.type);
  Operand column = borrow(batch.data, batch.type, {length, 1}, 1, length, batch.location);
  column.owner = batch.owner;
  column.conjugated = batch.conjugated;
  return column;
}

void update_layouts(const Operand& batch) {
  const std::shared_ptr<Engine> engine = batch.can_change() ? table_of(batch).engine() : nullptr;
  if (!engine) return;
  const Turn turn = engine->take_turn();
  table_of(batch).update(*engine);
}

Sizes rows_of(const Operand& batch) { return shapes_of(batch).rows; }

Array empty_batch(DType type) {
  const ForkDelay delay;
  static const auto& table = *new std::shared_ptr<const Table>(
      new Table(BatchLayout::pack({Sizes(0, 0), 0}, type), Location::host));
  return {nullptr, table, batch_operand(*table, nullptr, type, Location::host)};
}

Operand checked_item(const Operand& batch, Index i) {
  if (i < 0 || i >= batch.table->count) {
    throw ArgumentError(fmt::format("a batch of {} has no item {}", batch.table->count, i));
  }
  return batch.item(i);
}

}  // namespace plinalg::detail
