#include "memory/table.hpp"

#include <fmt/core.h>

#include <atomic>
#include <limits>
#include <plinalg/detail/submit.hpp>

#include "fork_safety.hpp"

namespace plinalg::detail {
namespace {

Index span_elements(const ItemLayout& item) {
  if (item.rows == 0 || item.cols == 0) return 0;
  return (item.rows - 1) * item.row_stride + (item.cols - 1) * item.col_stride + 1;
}

}  // namespace

Table::Table(std::vector<ItemLayout> layouts, DType type)
    : element_bytes(size_of(type)), layouts_(std::move(layouts)) {
  static std::atomic<std::uint64_t> tables = 0;
  id = ++tables;
  count = std::ssize(layouts_);
  host = layouts_.data();
  if (count > std::numeric_limits<std::int32_t>::max()) {
    throw ArgumentError(fmt::format("a batch cannot have {} items; the limit is 2^31 - 1", count));
  }
  for (const ItemLayout& item : layouts_) {
    max_rows = std::max(max_rows, item.rows);
    max_cols = std::max(max_cols, item.cols);
    any_without_rows |= item.rows == 0;
    any_without_cols |= item.cols == 0;
    all_column_major &=
        backend::is_column_major(item.rows, item.cols, item.row_stride, item.col_stride);
    all_row_major &=
        backend::is_column_major(item.cols, item.rows, item.col_stride, item.row_stride);
    span_bytes = std::max(span_bytes, item.offset + span_elements(item) * element_bytes);
  }
}

std::shared_ptr<Table> Table::pack(std::span<const Shape> shapes, DType type) {
  // Large items start where the fastest kernels want them; small ones are not worth the gaps.
  constexpr Index large_bytes = Index{32} * 1024;
  constexpr Index alignment = 256;
  constexpr Index most_bytes = Index{1} << 56U;
  std::vector<ItemLayout> layouts;
  layouts.reserve(shapes.size());
  Index offset = 0;
  for (const Shape shape : shapes) {
    const Index bytes = bytes_of(shape, type);
    if (bytes >= large_bytes) offset = (offset + alignment - 1) / alignment * alignment;
    layouts.push_back({offset, shape.rows, shape.cols, 1, shape.rows});
    offset += bytes;
    if (offset > most_bytes) throw OutOfMemoryError("no memory can hold a batch of these shapes");
  }
  auto table = std::make_shared<Table>(std::move(layouts), type);
  table->packed = table->disjoint = true;
  return table;
}

void Table::make_resident(Memory& memory) {
  resident = memory.allocate(Location::device, table_bytes());
  device = reinterpret_cast<const ItemLayout*>(resident->data());
  memory.transfer({.to = resident->data(), .from = host, .run_bytes = table_bytes(), .runs = 1});
}

Index span_bytes(const Operand& operand) {
  if (operand.table != nullptr) return table_of(operand).span_bytes;
  return size_of(operand.type) *
         span_elements({0, operand.rows, operand.cols, operand.row_stride, operand.col_stride});
}

Operand batch_operand(const Table& table, void* base, DType type, Location location) {
  return {.data = base,
          .table = &table,
          .type = type,
          .kind = backend::OperandKind::memory,
          .location = location};
}

Operand as_column(const Operand& x) {
  bool is_row = x.largest().rows == 1 && x.largest().cols != 1;
  if (x.table != nullptr && x.largest() == Shape{1, 1}) {
    // Only the empty items tell which way these vectors lie.
    is_row = x.transposed ? table_of(x).any_without_rows : table_of(x).any_without_cols;
  }
  return is_row ? x.t() : x;
}

Array empty_batch(DType type) {
  const ForkDelay delay;
  static const auto& table = *new std::shared_ptr<const Table>(Table::pack({}, type));
  return {nullptr, table, batch_operand(*table, nullptr, type, Location::host)};
}

Operand checked_item(const Operand& batch, Index i) {
  if (i < 0 || i >= batch.table->count) {
    throw ArgumentError(fmt::format("a batch of {} has no item {}", batch.table->count, i));
  }
  return batch.item(i);
}

}  // namespace plinalg::detail
