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
  tables_.push_back(&table_of(operand));
  return add(static_cast<Index>(operand.table->id));
}

std::size_t LayoutCache::Hash::operator()(const LayoutKey::Words& words) const {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Index)});
}

std::shared_ptr<const Table> LayoutCache::twin_of(std::shared_ptr<const Table> table,
                                                  Location location) {
  const auto bytes_of = [](const Table& of) {
    return std::string_view(reinterpret_cast<const char*>(of.host), of.table_bytes());
  };
  const auto hash = static_cast<Index>(std::hash<std::string_view>{}(bytes_of(*table)));
  std::weak_ptr<const Table>& known =
      twins_[{static_cast<Index>(location), table->element_bytes, hash}];
  if (auto twin = known.lock(); twin && bytes_of(*twin) == bytes_of(*table)) return twin;
  known = table;
  return table;
}

void LayoutCache::sweep() {
  std::erase_if(entries_, [](const auto& entry) {
    const auto& tables = entry.second.tables;
    return std::any_of(tables.begin(), tables.end(), [](auto& table) { return table.expired(); });
  });
  // Living batches can meet single matrices of ever new shapes.
  constexpr std::size_t most_entries = std::size_t{1} << 18U;
  if (entries_.size() >= most_entries) entries_.clear();
  std::erase_if(twins_, [](const auto& entry) { return entry.second.expired(); });
  work_since_sweep_ = 0;
}

void LayoutCache::insert(const LayoutKey& key, std::shared_ptr<void> value) {
  // A sweep visits every entry, so it waits until as much other work has been done.
  for (const Table* table : key.tables_) work_since_sweep_ += 1 + table->count;
  if (work_since_sweep_ >= entries_.size()) sweep();
  Entry& entry = entries_[key.words_];
  entry.value = std::move(value);
  for (const Table* table : key.tables_) entry.tables.push_back(table->weak_from_this());
}

}  // namespace plinalg::detail
