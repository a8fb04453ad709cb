#include "shapes/table.hpp"

#include <fmt/core.h>

#include <limits>

#include "calls/tape.hpp"

namespace plinalg::detail {
namespace {

/// `values_of(array)` gives the address of an array's entries.
template <class ValuesOf>
ItemLayouts layouts_with(const BatchLayout& layout, const Index* starts, ValuesOf values_of) {
  const auto index = [&](const std::shared_ptr<const SizeArray>& each, Index all) {
    return PerItemIndex{each ? values_of(*each) : nullptr, all};
  };
  const auto side = [&](const Sizes& sizes) {
    return index(sizes.each(), sizes.each() ? 0 : sizes.max());
  };
  return {.starts = starts,
          .step = layout.step,
          .rows = side(layout.shapes.rows),
          .cols = side(layout.shapes.cols),
          .row_stride = index(layout.row_stride.each, layout.row_stride.all),
          .col_stride = index(layout.col_stride.each, layout.col_stride.all),
          .row_shift = layout.first_row * layout.element_bytes,
          .col_shift = layout.first_col * layout.element_bytes};
}

Index most_of(const Strides& strides, const Sizes& along) {
  return along.max() <= 1 ? 0 : strides.all + (strides.each ? strides.each->length().most : 0);
}

}  // namespace

Table::Table(BatchLayout layout, Location location, Engine* engine)
    : layout_(std::move(layout)), location_(location) {
  count = layout_.count;
  if (count > std::numeric_limits<std::int32_t>::max()) {
    throw ArgumentError(fmt::format("a batch cannot have {} items; the limit is 2^31 - 1", count));
  }
  sides = {length_of(layout_.shapes.rows), length_of(layout_.shapes.cols)};
  most_stride = std::max(most_of(layout_.row_stride, layout_.shapes.rows),
                         most_of(layout_.col_stride, layout_.shapes.cols));
  all_column_major = layout_.all_column_major;
  all_row_major = layout_.all_row_major;
  is_uniform = !layout_.starts;
  std::shared_ptr<Engine> home;
  for (const SizeArray* array : layout_.arrays()) {
    if (array == nullptr) continue;
    is_uniform = false;
    is_fixed = is_fixed && !array->can_change();
    is_device_only = is_device_only || array->is_device_only();
    if (location == Location::host) continue;
    home = array->home();
    if (!home) throw ArgumentError("the context that made the batch's sizes is gone");
    if (engine != nullptr && engine != home.get()) {
      throw ArgumentError("a batch on the GPU needs sizes that its own context has made");
    }
    engine = home.get();
  }
  if (is_fixed) {
    fixed_rows = detail::on_host(layout_.shapes.rows);
    fixed_cols = detail::on_host(layout_.shapes.cols);
  }
  if (layout_.check) layout_.check();
  checked_version_ = version();
  if (is_uniform) {
    fill_host();
    device = host;
    return;
  }
  prepare_host = [](const ShapeTable* table) noexcept -> const char* {
    try {
      static_cast<const Table*>(table)->fill_host();
      return nullptr;
    } catch (const std::exception& error) {
      thread_local std::string cause;
      return (cause = error.what()).c_str();
    }
  };
  if (location == Location::host) return;
  if (engine == nullptr || engine->router().device() == nullptr) {
    throw ArgumentError("the batch is in GPU memory, but the context of its sizes has no GPU");
  }
  const Turn turn = engine->take_turn();
  engine_ = engine->weak_from_this();
  memory_ = &engine->arrays().device_memory();
  device = layouts_with(layout_, layout_.starts ? layout_.starts->device_address(*engine) : nullptr,
                        [&](const SizeArray& array) { return array.device_address(*engine); });
  // A recording rereads sizes at the first call that uses them, not where a view of them is made.
  if (is_fixed || engine->tape() == nullptr) fill_device(*engine);
}

Index Table::version() const {
  Index sum = 0;
  if (is_fixed) return sum;
  for (const SizeArray* array : layout_.arrays()) sum += array != nullptr ? array->version() : 0;
  return sum;
}

void Table::fill_host() const {
  const Index now = version();
  if (host_version_ == now && !is_device_only) return;
  if (layout_.check && checked_version_ != now) layout_.check();
  const ItemLayouts found =
      layouts_with(layout_, layout_.starts ? layout_.starts->on_host() : nullptr,
                   std::mem_fn(&SizeArray::on_host));
  const std::lock_guard lock(host_mutex_);
  // The arrays never move.
  if (host_version_ < 0) host = found;
  checked_version_ = host_version_ = now;
}

void Table::fill_device(Engine& engine) const {
  if (layout_.starts) layout_.starts->on_device(engine);
  for (const auto& array : {layout_.shapes.rows.each(), layout_.shapes.cols.each(),
                            layout_.row_stride.each, layout_.col_stride.each}) {
    if (array) array->on_device(engine);
  }
}

void Table::update(Engine& engine) const {
  Tape* tape = engine.tape();
  if (layout_.check && (tape != nullptr || checked_version_ != version())) {
    layout_.check();
    checked_version_ = version();
  }
  if (location_ == Location::device) {
    fill_device(engine);
    return;
  }
  fill_host();
  for (const SizeArray* array : layout_.arrays()) {
    if (array != nullptr && tape != nullptr) array->reread_in_replays(engine);
  }
}

Index Table::packed_bytes() const {
  if (is_fixed) return layout_.span_bytes;
  if (layout_.check) layout_.check();
  return layout_.starts->total() * layout_.step;
}

Shapes shapes_of(const Operand& operand) {
  if (operand.table == nullptr) return {operand.rows, operand.cols};
  const auto counted = [&](const Sizes& sizes) {
    return sizes.each() ? sizes : Sizes(operand.table->count, sizes.max());
  };
  const Shapes& stored = table_of(operand).layout().shapes;
  const Shapes shapes{counted(stored.rows), counted(stored.cols)};
  return operand.transposed ? shapes.t() : shapes;
}

Shape shape_of(const Operand& operand, Index item) {
  if (operand.table == nullptr) return operand.shape();
  const auto& [rows, cols] = table_of(operand).layout().shapes;
  const Shape stored{on_host(rows)[item], on_host(cols)[item]};
  return operand.transposed ? Shape{stored.cols, stored.rows} : stored;
}

BatchLayout layout_of(const Operand& batch) {
  return batch.transposed ? table_of(batch).layout().t() : table_of(batch).layout();
}

Index span_bytes(const Operand& operand) {
  if (operand.table != nullptr) return table_of(operand).layout().span_bytes;
  if (operand.empty()) return 0;
  return size_of(operand.type) *
         ((operand.rows - 1) * operand.row_stride + (operand.cols - 1) * operand.col_stride + 1);
}

bool is_nested(const Operand& matrix) {
  const auto by_columns = [](const Operand& a) {
    return (a.rows <= 1 || a.row_stride > 0) &&
           (a.cols <= 1 || a.col_stride > (a.rows - 1) * a.row_stride);
  };
  return matrix.empty() || by_columns(matrix) || by_columns(matrix.t());
}

Operand batch_operand(const Table& table, void* base, DType type, Location location) {
  return {.data = base,
          .table = &table,
          .type = type,
          .kind = backend::OperandKind::memory,
          .location = location};
}

Array view_within(const Operand& whole, BatchLayout layout, Engine* engine) {
  Array array{nullptr, std::make_shared<Table>(std::move(layout), whole.location, engine)};
  array.operand = batch_operand(*array.table, whole.data, whole.type, whole.location);
  array.operand.owner = whole.owner;
  array.operand.conjugated = whole.conjugated;
  return array;
}

Operand as_column(const Operand& x) {
  bool is_row = x.largest().rows == 1 && x.largest().cols != 1;
  // Only the empty items tell which way these vectors lie.
  if (x.table != nullptr && x.largest() == Shape{1, 1}) is_row = x.width().least == 0;
  return is_row ? x.t() : x;
}

}  // namespace plinalg::detail
