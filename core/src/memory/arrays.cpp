#include "memory/arrays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "memory/guards.hpp"

namespace plinalg::detail {
namespace {

constexpr std::size_t most_temporaries = 32;
constexpr Index most_temporary_bytes = Index{1} << 30U;

/// Four classes to each power of two. A block serves its own class alone, so that a repeated call
/// cannot give one request the block that another needs.
Index size_class(Index bytes) {
  constexpr Index least_step = 256;
  const auto octave = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
  const Index step = std::max(least_step, octave / 4);
  return (bytes + step - 1) / step * step;
}

/// The owner of a batch of views.
struct GatheredOwners : Owner {
  std::vector<std::shared_ptr<const Owner>> items;
  /// Keeps `context_memory` from dangling. Nothing reads that for a batch on the host.
  std::shared_ptr<const Memory> memory;
};

Index address_of(const void* pointer) { return reinterpret_cast<Index>(pointer); }

ItemLayout place_of(const Operand& item, const void* base) {
  const Index offset = item.empty() ? 0 : address_of(item.data) - address_of(base);
  return {offset, item.rows, item.cols, item.row_stride, item.col_stride};
}

Index batch_count(const Operand& first, const Operand& second) {
  return count_of(first.table != nullptr ? first : second);
}

std::string describe(DType type, Shape shape) {
  return fmt::format("a {}x{} {} matrix", shape.rows, shape.cols, name_of(type));
}

std::string describe(DType type, Index count) {
  return fmt::format("a batch of {} {} matrices", count, name_of(type));
}

/// Runs `make`, and adds to its errors who wanted what: a matrix of a shape, or a batch of a
/// length.
template <class Size, class Make>
auto explained(const Spec& spec, Size size, Make make) {
  try {
    return make();
  } catch (const OutOfMemoryError& error) {
    throw OutOfMemoryError(fmt::format("{}: no room for {}; {}", spec.operation,
                                       describe(spec.type, size), error.what()));
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}: {}", spec.operation, error.what()));
  }
}

}  // namespace

Memory& Arrays::device_memory() {
  if (!memory_->device) memory_->device = router_.device()->shared_from_this();
  return *memory_;
}

std::shared_ptr<Storage> Arrays::allocate_result(Location location, Index bytes) {
  Memory& memory = location == Location::device ? device_memory() : *memory_;
  std::erase_if(program_graphs_,
                [&](const auto& entry) { return !memory.device->abi().graph_lives(entry.first); });
  try {
    return memory.allocate(location, bytes);
  } catch (const OutOfMemoryError&) {
    // The backend too has by now let go of what it can.
    drop_temporaries();
    return memory.allocate(location, bytes);
  }
}

std::shared_ptr<Storage> Arrays::allocate(const Spec& spec, Index bytes) {
  if (spec.lifetime == Lifetime::result || bytes > most_temporary_bytes) {
    return allocate_result(spec.location, bytes);
  }
  // A guard must begin where the array ends.
  if (!memory_->guards) bytes = size_class(bytes);
  const auto fit = std::find_if(temporaries_.begin(), temporaries_.end(), [&](const auto& kept) {
    return kept.use_count() == 1 && kept->location() == spec.location && kept->bytes() == bytes;
  });
  if (fit != temporaries_.end()) {
    std::rotate(fit, fit + 1, temporaries_.end());
    if (memory_->guards) Guards::poison(*temporaries_.back());
    return temporaries_.back();
  }
  auto storage = allocate_result(spec.location, bytes);
  temporaries_.push_back(storage);
  Index total = 0;
  for (const auto& kept : temporaries_) total += kept->bytes();
  while (temporaries_.size() > most_temporaries || total > most_temporary_bytes) {
    total -= temporaries_.front()->bytes();
    temporaries_.erase(temporaries_.begin());
  }
  return storage;
}

Shapes Arrays::placed(const Shapes& shapes, Location location) {
  if (location == Location::host) return shapes;
  return {sizes_.adopted(shapes.rows), sizes_.adopted(shapes.cols)};
}

Array Arrays::make(const Spec& spec, Shape shape) {
  Array array =
      explained(spec, shape, [&] { return Array{allocate(spec, bytes_of(shape, spec.type))}; });
  array.operand = borrow(array.storage->data(), spec.type, shape, 1, shape.rows, spec.location);
  array.operand.owner = array.storage->as_owner();
  return array;
}

Array Arrays::make(const Spec& spec, const Shapes& shapes) {
  return explained(spec, shapes.rows.count().value_or(shapes.cols.count().value_or(0)), [&] {
    BatchLayout layout = BatchLayout::pack(placed(shapes, spec.location), spec.type);
    Array array{allocate(spec, layout.span_bytes)};
    array.table = std::make_shared<Table>(std::move(layout), spec.location, &engine_);
    array.operand = batch_operand(*array.table, array.storage->data(), spec.type, spec.location);
    array.operand.owner = array.storage->as_owner();
    return array;
  });
}

Array Arrays::make(const Spec& spec, ShapeFrom rule, const Operand& first, const Operand& second) {
  Shapes shapes = rule(detail::shapes_of(first), detail::shapes_of(second));
  if (first.table == nullptr && second.table == nullptr) {
    return make(spec, Shape{shapes.rows.max(), shapes.cols.max()});
  }
  if (!shapes.rows.each()) shapes.rows = Sizes(batch_count(first, second), shapes.rows.max());
  return make(spec, shapes);
}

Array Arrays::gather(DType type, std::span<const Operand> items) {
  const Operand* model = nullptr;
  void* base = nullptr;
  const auto gathered = std::make_shared<GatheredOwners>();
  gathered->context_memory = memory_.get();
  const Owner* last_owner = nullptr;
  bool all_owned = true;
  for (const Operand& item : items) {
    if (item.empty()) continue;
    if (model == nullptr) model = &item;
    const auto refuse = [&](const char* cause) {
      throw ArgumentError(fmt::format("batch: item {} {}", &item - items.data(), cause));
    };
    if (item.location != model->location) {
      refuse("is not where the earlier items are; all must be on the host, or all on the GPU");
    }
    if (item.conjugated != model->conjugated) {
      refuse("differs from the earlier items in being conjugated; all or none must be");
    }
    const Owner* owner = owner_of(item);
    if (item.location == Location::device &&
        (router_.device() == nullptr ||
         (owner != nullptr && owner->context_memory != memory_.get()))) {
      refuse("is in GPU memory that is not this context's");
    }
    if (owner != nullptr && owner != last_owner) gathered->items.push_back(share_owner(item));
    last_owner = owner;
    all_owned = all_owned && owner != nullptr;
    if (base == nullptr || address_of(item.data) < address_of(base)) base = item.data;
  }
  std::vector<ItemLayout> layouts;
  layouts.reserve(items.size());
  for (const Operand& item : items) layouts.push_back(place_of(item, base));

  if (model == nullptr && !items.empty()) model = items.data();
  const bool resident =
      model != nullptr && model->location == Location::device && router_.device() != nullptr;
  const Location location = resident ? Location::device : Location::host;
  // One transfer cannot cover two allocations on the GPU, even if they touch.
  const bool may_pack = !resident || (gathered->items.size() == 1 && all_owned);
  const auto table = explained({"batch", location, type}, std::ssize(layouts), [&] {
    return std::make_shared<Table>(BatchLayout::of_items(sizes_, layouts, type, may_pack), location,
                                   &engine_);
  });
  if (resident) gathered->memory = memory_;
  Array array{nullptr, table, batch_operand(*table, base, type, location), gathered};
  array.operand.owner = static_cast<Owner*>(gathered.get());
  array.operand.conjugated = model != nullptr && model->conjugated;
  return array;
}

Array Arrays::part(const Operand& whole, ShapeFrom rule, const Operand& guide) {
  const Shapes shapes = rule(detail::shapes_of(whole), detail::shapes_of(guide));
  if (whole.table == nullptr && guide.table == nullptr) {
    return {.operand = whole.block(0, 0, shapes.rows.max(), shapes.cols.max())};
  }
  const BatchLayout layout = whole.table != nullptr ? detail::layout_of(whole)
                                                    : BatchLayout::stack(whole, count_of(guide), 0);
  return view_within(whole, layout.block(0, 0, placed(shapes, whole.location)), &engine_);
}

Array Arrays::diagonal(const Operand& whole) {
  if (whole.table == nullptr) return {.operand = whole.diagonal()};
  const BatchLayout stored = detail::layout_of(whole);
  // One array of strides cannot hold the sum of two, nor a block's place in terms of both.
  if ((stored.row_stride.each && stored.col_stride.each) ||
      stored.first_row + stored.first_col > 0) {
    std::vector<ItemLayout> items(stored.count);
    for (Index i = 0; i < stored.count; ++i)
      items[i] = place_of(whole.item(i).diagonal(), whole.data);
    if (whole.can_change() && memory_->recording) refuse_to_read_sizes();
    return items_within(whole, items);
  }
  BatchLayout layout = stored;
  layout.shapes = {least_of(stored.shapes.rows, stored.shapes.cols), 1};
  layout.row_stride = {stored.row_stride.each ? stored.row_stride.each : stored.col_stride.each,
                       stored.row_stride.all + stored.col_stride.all};
  layout.col_stride = {{}, 1};
  layout.all_column_major = layout.shapes.rows.max() <= 1;
  layout.all_row_major = layout.row_stride.all > 0 || layout.all_column_major;
  layout.packed = layout.packed_by_rows = false;
  layout.least_extent = 1;
  return view_within(whole, std::move(layout), &engine_);
}

Array Arrays::items_within(const Operand& whole, std::span<const ItemLayout> items) {
  BatchLayout layout = BatchLayout::of_items(sizes_, items, whole.type, false);
  if (whole.table != nullptr && table_of(whole).layout().disjoint) layout.disjoint = true;
  return view_within(whole, std::move(layout), &engine_);
}

std::shared_ptr<const Table> Arrays::pick(const Operand& batch, std::span<const Index> items) {
  std::vector<ItemLayout> layouts;
  layouts.reserve(items.size());
  for (const Index i : items) layouts.push_back(place_of(batch.item(i), batch.data));
  return items_within(batch, layouts).table;
}

}  // namespace plinalg::detail
