// Gives equal lists of sizes the same array, so that batches which were made apart are known to
// agree, and share their plans.
#pragma once

#include <map>
#include <unordered_map>

#include "shapes/size_array.hpp"

namespace plinalg::detail {

class SizePool {
 public:
  explicit SizePool(Engine& engine) : engine_(engine) {}

  Sizes of(SizeList list);
  /// `side(i)` for each of `count` items. Throws if they differ and one does not fit in 32 bits.
  template <class Side>
  Sizes of(Index count, Side side) {
    const Index first = count > 0 ? side(0) : 0;
    Index equal = 0;
    while (equal < count && side(equal) == first) ++equal;
    if (equal == count) return {count, first};
    std::vector<std::int32_t> values(count);
    for (Index i = 0; i < count; ++i) values[i] = narrowed(side(i));
    return of(std::move(values));
  }
  /// The same sizes, with this context as their home.
  Sizes adopted(const Sizes& sizes);

 private:
  static std::int32_t narrowed(Index side);

  Engine& engine_;
  std::unordered_multimap<std::size_t, std::weak_ptr<const SizeArray>> by_hash_;
  std::size_t next_sweep_ = 0;
  /// Our copies of other contexts' sizes. They are kept while those live, or every call would
  /// upload and plan them again.
  std::map<std::weak_ptr<const SizeArray>, Sizes, std::owner_less<>> adopted_;
};

}  // namespace plinalg::detail
