// Gathers and scatters. A scatter lists the place of every element or row, and one operation then
// adds them all.
#include "drivers/indexing.hpp"

#include <plinalg/indexing.hpp>

#include "calls/overlap.hpp"
#include "calls/staging.hpp"

namespace plinalg::detail {
namespace {

/// `like` is a batch if the limits differ by item.
void check_indices(const Driver& work, const Operand& indices, const Sizes& limits,
                   const Operand& like, BadValue kind) {
  if (!indices.present()) return;
  const Array lists =
      limits.each() ? work.part(indices, same_shape, like) : Array{.operand = indices};
  const Array codes = work.scalars(DType::i64, lists);
  work.run(ops::CheckIndices{lists, work.column_of(limits), codes});
  note_bad_values(work, codes, kind);
}

Array placed_list(const Driver& work, const Operand& indices) {
  return indices.present() ? work.placed(as_column(indices)) : Array{};
}

void expect_lists_fit(const Driver& work, const Operand& items, const Operand& rows,
                      const Operand& cols, Shape table) {
  work.expect(
      [](const Operand& a, const Operand& list) {
        return ops::require_list(list) |
               ops::require(a.height() == list.height(), "each row needs an index", a, list);
      },
      items, rows, "the list of rows");
  if (!cols.present()) {
    return work.expect(
        [](const Operand& a, const Operand& b) {
          return ops::require(a.width() == b.width(), "they must have as many columns", a, b);
        },
        items, {.rows = table.rows, .cols = table.cols}, "the table");
  }
  work.expect(
      [](const Operand& a, const Operand& list) {
        return ops::require_list(list) |
               ops::require(a.width() == list.height(), "each column needs an index", a, list);
      },
      items, cols, "the list of columns");
}

}  // namespace

void note_bad_values(const Driver& work, const Operand& codes, BadValue kind) {
  if (codes.rows == 0) return;
  Engine& engine = work.context().engine();
  Memory& memory = engine.arrays().memory();
  const Array unused = work.make(DType::i32, same_shape, codes);
  engine.run_unwatched(
      ops::BoundSizes{codes, unused, memory.bad_values.note(kind, codes.location)});
  memory.bad_values.report(Location::host);
}

Operand whole_span(const Operand& packed) {
  const Index length = span_bytes(packed) / size_of(packed.type);
  Operand column = borrow(packed.data, packed.type, {length, 1}, 1, length, packed.location);
  column.owner = packed.owner;
  return column;
}

Array packed_items(const Driver& work, const Operand& items, std::optional<Index> count) {
  // A graph keeps a batch's layouts only through a call that names the batch, as a copy does.
  const bool is_kept = items.is_even() || !work.context().engine().arrays().memory().defers_calls();
  if (items.table != nullptr && is_packed(items) && !items.conjugated && !items.can_change() &&
      is_kept && items.location == work.location() &&
      table_of(items).layout().step % size_of(items.type) == 0) {
    return {.operand = items};
  }
  Array copy = work.make(items.type, shapes_of(items), count);
  if (count && items.table == nullptr) {
    work.run(ops::Copy{items, copy});
  } else {
    transfer(work.context().engine(), work.name(), items, copy);
  }
  return copy;
}

Array gather(Context& context, const Operand& given, const Operand& row_list,
             const Operand& col_list, const Operand& output) {
  const ops::Gather probe{given, as_column(row_list), as_column(col_list), output};
  // Its cost is about that of a copy of the table.
  const Operand& resident = probe.rows.location == Location::device ? probe.rows : given;
  return drive_into(context, "gather", ops::Copy{resident}, output, [&](const Driver& work) {
    const std::optional<Index> count = batch_length(Request(probe, {work.name()}));
    const Sizes width = probe.cols.present() ? shapes_of(probe.cols).rows : shapes_of(given).cols;
    Array result = output.present()
                       ? Array{.operand = output}
                       : work.make(given.type, {shapes_of(probe.rows).rows, width}, count);
    preflight(context, Request(ops::Gather{given, probe.rows, probe.cols, result}, {work.name()}));
    const Driver scratch(context, work.name(), work.location(), Lifetime::temporary);
    const Array rows = placed_list(scratch, row_list);
    const Array cols = placed_list(scratch, col_list);
    check_indices(scratch, rows, shapes_of(given).rows, given, BadValue::gathered_row);
    check_indices(scratch, cols, shapes_of(given).cols, given, BadValue::gathered_col);
    work.run(ops::Gather{given, rows, cols, result});
    return result;
  });
}

void scatter_into(const Driver& work, const Operand& items, const Operand& row_list,
                  const Operand& col_list, Shape shape, const EntryPattern& pattern,
                  const Operand& table) {
  const std::optional<Index> count =
      batch_length(Request(ops::Gather{items, row_list, col_list}, {work.name(), {"A"}}));
  expect_lists_fit(work, items, as_column(row_list), as_column(col_list), shape);
  const Array rows = placed_list(work, row_list);
  const Array cols = placed_list(work, col_list);
  check_indices(work, rows, shape.rows, {}, BadValue::scattered_row);
  check_indices(work, cols, shape.cols, {}, BadValue::scattered_col);

  const bool by_elements = col_list.present();
  const Shapes sides{shapes_of(items).rows, by_elements ? shapes_of(items).cols : 1};
  const Array places = work.make(DType::i64, sides, count);
  const Operand all_places = whole_span(places);
  const Operand nowhere = number_like(places, -1);
  if (places.operand.can_change()) work.run(ops::Fill{nowhere, nowhere, all_places});
  work.run(ops::Locate{rows, cols, pattern.offsets, pattern.columns, places, shape.rows,
                       by_elements ? shape.cols : 1});
  if (pattern.offsets.present())
    check_indices(work, places, pattern.columns.rows, {}, BadValue::sparse_entry);

  // Whole rows must lie one after another. Beyond sizes that can change, the copy holds anything.
  const Index width = by_elements ? 1 : shape.cols;
  const Array whole_rows =
      by_elements ? Array{} : work.part(items, parts::first_cols, {.rows = width});
  const Array values = packed_items(work, by_elements ? items : whole_rows.operand.t(), count);
  Operand lines = whole_span(values);
  lines.rows = all_places.rows;
  lines.cols = lines.row_stride = width;
  lines.col_stride = 1;
  work.run(ops::AddRows{lines, all_places, table, by_elements});
}

Array scatter_add(Context& context, const Operand& items, const Operand& rows, const Operand& cols,
                  const Operand& output, Shape shape) {
  if (output.table != nullptr)
    throw ArgumentError("scatter_add: the table is a batch; it must be one matrix");
  return drive_into(context, "scatter_add", ops::Copy{items}, output, [&](const Driver& work) {
    context.engine().check_reachable(work.name(), "the table", output);
    check_overlap(
        Request(ops::Gather{items, rows, cols, output}, {work.name(), {"A", {}, {}, "the table"}}),
        nullptr);
    Array table = output.present() ? Array{.operand = output}
                                   : work.filled(0, items.type, same_shape,
                                                 {.rows = shape.rows, .cols = shape.cols});
    scatter_into(Driver(context, work.name(), work.location(), Lifetime::temporary), items, rows,
                 cols, table.operand.shape(), {}, table);
    return table;
  });
}

}  // namespace plinalg::detail
