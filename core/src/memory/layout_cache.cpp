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

void LayoutCache::insert(const LayoutKey& key, std::shared_ptr<void> value) {
  std::erase_if(entries_, [](const auto& entry) {
    const auto& tables = entry.second.tables;
    return std::any_of(tables.begin(), tables.end(), [](auto& table) { return table.expired(); });
  });
  constexpr std::size_t most_entries = 4096;
  if (entries_.size() >= most_entries) entries_.clear();
  Entry& entry = entries_[key.words_];
  entry.value = std::move(value);
  for (const Table* table : key.tables_) entry.tables.push_back(table->weak_from_this());
}

}  // namespace plinalg::detail
