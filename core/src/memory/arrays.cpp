#include "memory/arrays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "memory/guards.hpp"
#include "memory/host_copy.hpp"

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

/// An older table may be among those that the entry lasts as long as, so only a new one is owned.
struct RememberedTable {
  std::weak_ptr<const Table> table;
  std::shared_ptr<const Table> owned;
};

/// The owner of a batch of views.
struct GatheredOwners : Owner {
  std::vector<std::shared_ptr<const Owner>> items;
  std::shared_ptr<const Table> table;
};

Index address_of(const void* pointer) { return reinterpret_cast<Index>(pointer); }

ItemLayout layout_of(const Operand& item, const void* base) {
  const Index offset = item.empty() ? 0 : address_of(item.data) - address_of(base);
  return {offset, item.rows, item.cols, item.row_stride, item.col_stride};
}

std::vector<Shape> shapes_of(std::span<const Operand> items) {
  std::vector<Shape> shapes(items.size());
  std::transform(items.begin(), items.end(), shapes.begin(), std::mem_fn(&Operand::shape));
  return shapes;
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

std::shared_ptr<Table> Arrays::placed(std::shared_ptr<Table> table, Location location) {
  if (location == Location::device) table->make_resident(device_memory());
  return table;
}

std::shared_ptr<Table> Arrays::table_of_views(std::vector<ItemLayout> layouts, DType type,
                                              Location location) {
  return explained({"batch", location, type}, std::ssize(layouts), [&] {
    return placed(std::make_shared<Table>(std::move(layouts), type), location);
  });
}

Array Arrays::over(const Spec& spec, std::shared_ptr<const Table> table) {
  Array array{allocate(spec, table->span_bytes), std::move(table)};
  array.operand = batch_operand(*array.table, array.storage->data(), spec.type, spec.location);
  array.operand.owner = array.storage->as_owner();
  return array;
}

Array Arrays::make(const Spec& spec, Shape shape) {
  Array array =
      explained(spec, shape, [&] { return Array{allocate(spec, bytes_of(shape, spec.type))}; });
  array.operand = borrow(array.storage->data(), spec.type, shape, 1, shape.rows, spec.location);
  array.operand.owner = array.storage->as_owner();
  return array;
}

Array Arrays::make(const Spec& spec, std::span<const Shape> shapes) {
  return explained(spec, std::ssize(shapes), [&] {
    return over(spec, placed(Table::pack(shapes, spec.type), spec.location));
  });
}

Array Arrays::make(const Spec& spec, ShapeFrom rule, const Operand& first, const Operand& second) {
  if (first.table == nullptr && second.table == nullptr) {
    return make(spec, rule(first.shape(), second.shape()));
  }
  return explained(spec, batch_count(first, second),
                   [&] { return over(spec, table_for(spec, rule, first, second)); });
}

std::shared_ptr<const Table> Arrays::table_for(const Spec& spec, ShapeFrom rule,
                                               const Operand& first, const Operand& second) {
  if (rule == same_shape && first.table != nullptr && !first.transposed &&
      first.location == spec.location) {
    const Table& own = table_of(first);
    if (own.packed && !own.embedded && own.element_bytes == size_of(spec.type)) {
      return own.shared_from_this();
    }
  }
  LayoutKey key(reinterpret_cast<const void*>(rule));
  key.add(static_cast<Index>(spec.location)).add(size_of(spec.type)).add(first).add(second);
  key.add(static_cast<Index>(spec.lifetime));
  const auto remembered = cache_.find(key, [] { return std::make_shared<RememberedTable>(); });
  if (auto table = remembered->table.lock()) return table;

  std::vector<Shape> shapes(batch_count(first, second));
  for (Index i = 0; i < std::ssize(shapes); ++i) {
    shapes[i] = rule(first.item(i).shape(), second.item(i).shape());
  }
  const std::shared_ptr<Table> fresh = Table::pack(shapes, spec.type);
  // Results feed later calls. Without sharing, each step of x = A x would add a table and a plan.
  std::shared_ptr<const Table> table =
      spec.lifetime == Lifetime::result ? cache_.twin_of(fresh, spec.location) : fresh;
  if (table == fresh) remembered->owned = placed(fresh, spec.location);
  remembered->table = table;
  return table;
}

Array Arrays::upload(DType type, std::span<const Operand> items) {
  return explained({"upload", Location::device, type}, std::ssize(items),
                   [&] { return pack_and_upload(type, items); });
}

Array Arrays::pack_and_upload(DType type, std::span<const Operand> items) {
  constexpr Index alignment = 256;
  const std::shared_ptr<Table> table = Table::pack(shapes_of(items), type);
  const Index head = (table->table_bytes() + alignment - 1) / alignment * alignment;
  const Index bytes = head + table->span_bytes;
  const auto staging = allocate({"upload", Location::host, type, Lifetime::temporary}, bytes);
  std::copy_n(table->host, table->count, reinterpret_cast<ItemLayout*>(staging->data()));
  const Operand packed = batch_operand(*table, staging->data() + head, type, Location::host);
  for (Index i = 0; i < table->count; ++i) copy_on_host(items[i], packed.item(i));

  const auto storage = allocate_result(Location::device, bytes);
  memory_->transfer(
      {.to = storage->data(), .from = staging->data(), .run_bytes = bytes, .runs = 1});
  table->resident = storage;
  table->embedded = true;
  table->device = reinterpret_cast<const ItemLayout*>(storage->data());
  Array array{storage, table,
              batch_operand(*table, storage->data() + head, type, Location::device)};
  array.operand.owner = storage->as_owner();
  return array;
}

Array Arrays::gather(DType type, std::span<const Operand> items) {
  const Operand* model = nullptr;
  void* base = nullptr;
  const auto gathered = std::make_shared<GatheredOwners>();
  gathered->context_memory = memory_.get();
  const Owner* last_owner = nullptr;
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
    if (base == nullptr || address_of(item.data) < address_of(base)) base = item.data;
  }
  std::vector<ItemLayout> layouts;
  layouts.reserve(items.size());
  for (const Operand& item : items) layouts.push_back(layout_of(item, base));

  if (model == nullptr && !items.empty()) model = items.data();
  const bool resident =
      model != nullptr && model->location == Location::device && router_.device() != nullptr;
  const Location location = resident ? Location::device : Location::host;
  const auto table = table_of_views(std::move(layouts), type, location);
  // A resident table keeps `context_memory` from dangling, and nothing reads it for a host batch.
  gathered->table = table;
  Array array{nullptr, table, batch_operand(*table, base, type, location), gathered};
  array.operand.owner = static_cast<Owner*>(gathered.get());
  array.operand.conjugated = model != nullptr && model->conjugated;
  return array;
}

std::shared_ptr<Table> Arrays::table_within(const Operand& whole, std::vector<ItemLayout> layouts) {
  auto table = table_of_views(std::move(layouts), whole.type, whole.location);
  if (whole.table != nullptr) table->disjoint = table_of(whole).disjoint;
  return table;
}

Array Arrays::part(const Operand& whole, PartFrom rule, const Operand& guide) {
  if (whole.table == nullptr && guide.table == nullptr) {
    return {.operand = rule(whole, guide.shape())};
  }
  LayoutKey key(reinterpret_cast<const void*>(rule));
  key.add(whole).add(guide);
  Array array{nullptr, cache_.find(key, [&] {
                std::vector<ItemLayout> layouts(batch_count(whole, guide));
                for (Index i = 0; i < std::ssize(layouts); ++i) {
                  layouts[i] = layout_of(rule(whole.item(i), guide.item(i).shape()), whole.data);
                }
                return table_within(whole, std::move(layouts));
              })};
  array.operand = batch_operand(*array.table, whole.data, whole.type, whole.location);
  array.operand.owner = whole.owner;
  array.operand.conjugated = whole.conjugated;
  return array;
}

std::shared_ptr<const Table> Arrays::pick(const Operand& batch, std::span<const Index> items) {
  std::vector<ItemLayout> layouts;
  layouts.reserve(items.size());
  for (const Index i : items) layouts.push_back(layout_of(batch.item(i), batch.data));
  return table_within(batch, std::move(layouts));
}

}  // namespace plinalg::detail
