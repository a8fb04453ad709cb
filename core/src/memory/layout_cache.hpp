// Remembers what was worked out for a combination of layouts, for as long as their arrays live.
#pragma once

#include <boost/container/small_vector.hpp>
#include <plinalg/detail/submit.hpp>
#include <unordered_map>

#include "shapes/table.hpp"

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
  using Words = boost::container::small_vector<Index, 64>;

  Words words_;
  boost::container::small_vector<const Table*, max_operands> tables_;
  /// Nothing is remembered of sizes that can change.
  bool can_change_ = false;
};

class LayoutCache {
 public:
  /// The value for `key`, from `make()` the first time. It must not own the key's arrays.
  template <class Make>
  auto find(const LayoutKey& key, Make make) {
    using Value = typename decltype(make())::element_type;
    if (key.can_change_) return make();
    if (const auto found = entries_.find(key.words_); found != entries_.end()) {
      return std::static_pointer_cast<Value>(found->second.value);
    }
    std::shared_ptr<Value> value = make();
    insert(key, value);
    return value;
  }

 private:
  struct Entry {
    std::shared_ptr<void> value;
    std::vector<std::weak_ptr<const void>> arrays;
  };
  struct Hash {
    std::size_t operator()(const LayoutKey::Words& words) const;
  };

  void insert(const LayoutKey& key, std::shared_ptr<void> value);
  void sweep();

  std::unordered_map<LayoutKey::Words, Entry, Hash> entries_;
  /// The entries that have no array to end with.
  std::size_t timeless_ = 0;
  /// The items that have been worked through since dead entries were last dropped.
  std::size_t work_since_sweep_ = 0;
};

}  // namespace plinalg::detail
