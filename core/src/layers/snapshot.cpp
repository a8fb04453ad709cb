#include "layers/snapshot.hpp"

#include "memory/host_copy.hpp"

namespace plinalg::detail {
namespace {

/// Downloads `runs` runs that start at `from`, and gives the operand as it then lies in `buffer`.
Operand fetch_runs(Memory& memory, Operand from, Index run_bytes, Index runs, Index pitch,
                   std::vector<std::byte>& buffer) {
  buffer.resize(run_bytes * runs);
  memory.copy_uncounted(Location::device, {.destination = Location::host,
                                           .to = buffer.data(),
                                           .from = from.data,
                                           .run_bytes = run_bytes,
                                           .runs = runs,
                                           .to_pitch = run_bytes,
                                           .from_pitch = pitch});
  from.data = buffer.data();
  from.location = Location::host;
  return from;
}

Operand fetch_span(Memory& memory, const Operand& from, std::vector<std::byte>& buffer) {
  return fetch_runs(memory, from, span_bytes(from), 1, span_bytes(from), buffer);
}

/// Leaves out the gaps between columns, or between rows, which may dwarf the matrix.
Operand fetch_matrix(Memory& memory, const Operand& from, std::vector<std::byte>& buffer) {
  const bool by_rows =
      from.rows > 1 && (from.cols == 1 ? from.row_stride > 1 : from.row_stride > from.col_stride);
  const Operand columns = by_rows ? from.t() : from;
  const Index size = size_of(from.type);
  const Index column_bytes = span_bytes(columns.block(0, 0, columns.rows, 1));
  if (columns.col_stride * size < column_bytes) return fetch_span(memory, from, buffer);
  Operand fetched =
      fetch_runs(memory, columns, column_bytes, columns.cols, columns.col_stride * size, buffer);
  fetched.col_stride = column_bytes / size;
  return by_rows ? fetched.t() : fetched;
}

void fetch(Memory& memory, const Operand& from, const Operand& packed) {
  if (packed.data == nullptr) return;
  if (from.location == Location::host) return copy_on_host(from, packed);
  std::vector<std::byte> buffer;
  // Only within one allocation may the gaps between items be read.
  constexpr Index most_waste = 16;
  if (from.table != nullptr && storage_of(from) != nullptr &&
      span_bytes(from) <= most_waste * span_bytes(packed)) {
    return copy_on_host(fetch_span(memory, from, buffer), packed);
  }
  for (Index i = 0; i < count_of(from); ++i) {
    if (!from.item(i).empty())
      copy_on_host(fetch_matrix(memory, from.item(i), buffer), packed.item(i));
  }
}

}  // namespace

void Snapshot::take(Choice choice) {
  for (std::size_t i = 0; i < original_.operand_count; ++i) {
    const Operand& from = original_.operands[i];
    if (!in_memory(from) || tables_[i] || !choice(original_.slots[i])) continue;
    Shapes shapes = shapes_of(from);
    if (from.table == nullptr) shapes.rows = Sizes(1, from.rows);
    tables_[i] = std::make_shared<Table>(BatchLayout::pack(shapes, from.type), Location::host);
    bytes_[i].resize(tables_[i]->packed_bytes());
    const Operand batch = batch_operand(*tables_[i], bytes_[i].data(), from.type, Location::host);
    copy_.operands[i] = from.table != nullptr ? batch : batch.item(0);
    fetch(memory_, from, copy_.operands[i]);
  }
  per_item_ = with_scalars_per_item(copy_, count());
}

Request Snapshot::item(Index i) const {
  Request single = per_item_;
  for (std::size_t operand = 0; operand < single.operand_count; ++operand) {
    single.operands[operand] = item(operand, i);
    single.caller.operands[operand] = operand_name(original_, operand);
  }
  return single;
}

Index Snapshot::status(Index i) const {
  for (std::size_t slot = 0; slot < copy_.operand_count; ++slot) {
    if (std::string_view(copy_.slots[slot].name) != "status" || !copy_.operands[slot].present())
      continue;
    return static_cast<Index>(element_of(item(slot, i), 0, 0).real());
  }
  return backend::status::ok;
}

std::complex<double> element_of(const Operand& matrix, Index row, Index col) {
  if (matrix.is_number()) return {matrix.number[0], matrix.number[1]};
  if (matrix.type == DType::i32) return matrix.as<std::int32_t>()(row, col);
  if (matrix.type == DType::i64) return static_cast<double>(matrix.as<std::int64_t>()(row, col));
  return with_element(matrix.type, [&]<class T>(Type<T>) {
    return std::complex<double>(matrix.as<T>()(row, col));
  });
}

}  // namespace plinalg::detail
