#include "memory/layout_cache.hpp"

#include <algorithm>
#include <string_view>

namespace plinalg::detail {

LayoutKey& LayoutKey::add(const Operand& operand) {
  Index traits = static_cast<Index>(operand.type);
  for (const Index trait :
       {static_cast<Index>(operand.kind), static_cast<Index>(operand.location),
        Index{operand.transposed}, Index{operand.conjugated}, Index{operand.table != nullptr}}) {
    traits = traits * 4 + trait;
  }
  add(traits);
  if (operand.table == nullptr) {
    return add(operand.rows).add(operand.cols).add(operand.row_stride).add(operand.col_stride);
  }
  const Table& table = table_of(operand);
  const BatchLayout& layout = table.layout();
  tables_.push_back(&table);
  can_change_ = can_change_ || operand.can_change();
  // An array's number is told from a constant by its sign.
  const auto number_of = [](const auto& array, Index all) {
    return array ? -static_cast<Index>(array->id()) : all;
  };
  for (const Sizes* sizes : {&layout.shapes.rows, &layout.shapes.cols}) {
    add(number_of(sizes->each(), sizes->max()));
  }
  for (const Strides* strides : {&layout.row_stride, &layout.col_stride}) {
    add(number_of(strides->each, 0)).add(strides->all);
  }
  add(number_of(layout.starts, 0)).add(layout.step).add(layout.count);
  return add(layout.first_row)
      .add(layout.first_col)
      .add(Index{layout.packed} + 2 * Index{layout.packed_by_rows} +
           4 * Index{layout.all_column_major} + 8 * Index{layout.all_row_major});
}

std::size_t LayoutCache::Hash::operator()(const LayoutKey::Words& words) const {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Index)});
}

void LayoutCache::sweep() {
  // Single matrices and equal items can come in ever new shapes.
  constexpr std::size_t most_timeless = 512;
  constexpr std::size_t most_entries = std::size_t{1} << 14U;
  const bool drops_timeless = timeless_ > most_timeless;
  std::erase_if(entries_, [&](const auto& entry) {
    const auto& arrays = entry.second.arrays;
    return arrays.empty()
               ? drops_timeless
               : std::ranges::any_of(arrays, [](auto& array) { return array.expired(); });
  });
  if (drops_timeless) timeless_ = 0;
  if (entries_.size() >= most_entries) entries_.clear();
  work_since_sweep_ = 0;
}

void LayoutCache::insert(const LayoutKey& key, std::shared_ptr<void> value) {
  Entry entry{std::move(value)};
  for (const Table* table : key.tables_) {
    for (const SizeArray* array : table->layout().arrays()) {
      if (array != nullptr) entry.arrays.push_back(array->weak_from_this());
    }
    if (table->layout().starts) entry.arrays.push_back(table->layout().starts);
    work_since_sweep_ += table->is_uniform ? 1 : 1 + table->count;
  }
  // A sweep visits every entry, so it waits until as much other work has been done.
  if (work_since_sweep_ >= std::min(entries_.size(), std::size_t{1024})) sweep();
  timeless_ += entry.arrays.empty() ? 1 : 0;
  entries_[key.words_] = std::move(entry);
}

}  // namespace plinalg::detail
