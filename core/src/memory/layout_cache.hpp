// Remembers what was worked out for a combination of shape tables, for as long as they live.
#pragma once

#include <boost/container/static_vector.hpp>
#include <plinalg/detail/submit.hpp>
#include <unordered_map>

#include "memory/table.hpp"

namespace plinalg::detail {

/// Identifies operands by their layouts, never by their addresses.
class LayoutKey {
 public:
  /// `purpose`, the address of some function or object, also stands for the type of the value.
  explicit LayoutKey(const void* purpose) { add(reinterpret_cast<Index>(purpose)); }

  LayoutKey& add(Index word) {
    words_.push_back(word);
    return *this;
  }
  LayoutKey& add(const Operand& operand);

 private:
  friend class LayoutCache;
  using Words = boost::container::static_vector<Index, 5 * max_operands + max_options + 4>;

  Words words_;
  boost::container::static_vector<const Table*, max_operands> tables_;
};

class LayoutCache {
 public:
  /// The value for `key`, from `make()` the first time. It must not own the key's tables.
  template <class Make>
  auto find(const LayoutKey& key, Make make) {
    using Value = typename decltype(make())::element_type;
    if (const auto found = entries_.find(key.words_); found != entries_.end()) {
      return std::static_pointer_cast<Value>(found->second.value);
    }
    std::shared_ptr<Value> value = make();
    insert(key, value);
    return value;
  }

  /// A living table with the layouts of the packed `table`, offered earlier for the same
  /// location; or else `table` itself, which the cache does not keep alive.
  std::shared_ptr<const Table> twin_of(std::shared_ptr<const Table> table, Location location);

 private:
  struct Entry {
    std::shared_ptr<void> value;
    std::vector<std::weak_ptr<const Table>> tables;
  };
  struct Hash {
    std::size_t operator()(const LayoutKey::Words& words) const;
  };

  void insert(const LayoutKey& key, std::shared_ptr<void> value);
  void sweep();

  std::unordered_map<LayoutKey::Words, Entry, Hash> entries_;
  std::unordered_map<LayoutKey::Words, std::weak_ptr<const Table>, Hash> twins_;
  /// The items that have been worked through since dead entries were last dropped.
  std::size_t work_since_sweep_ = 0;
};

}  // namespace plinalg::detail
