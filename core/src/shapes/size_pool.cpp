#include "shapes/size_pool.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "calls/engine.hpp"

namespace plinalg::detail {

std::int32_t SizePool::narrowed(Index side) {
  if (side < 0) throw ArgumentError(fmt::format("a side is {}; sizes must not be negative", side));
  if (side > std::numeric_limits<std::int32_t>::max()) {
    throw ArgumentError(fmt::format(
        "a side or a stride is {}; where the items differ in it, it must be below 2^31", side));
  }
  return static_cast<std::int32_t>(side);
}

Sizes SizePool::of(SizeList list) {
  const std::vector<std::int32_t>& values = list.values;
  if (list.summary.least >= list.summary.most) return {std::ssize(values), list.summary.most};
  if (by_hash_.size() >= next_sweep_) {
    std::erase_if(by_hash_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * by_hash_.size() + 16;
  }
  const std::size_t hash = list.summary.sum + 31 * list.summary.squares;
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    const std::shared_ptr<const SizeArray> known = entry->second.lock();
    if (known && std::ranges::equal(values, std::span(known->on_host(), known->count()))) {
      return Sizes(known);
    }
  }
  const auto array = std::make_shared<const SizeArray>(engine_.weak_from_this(), std::move(list));
  by_hash_.emplace(hash, array);
  return Sizes(array);
}

Sizes SizePool::adopted(const Sizes& sizes) {
  const SizeArray* array = sizes.each().get();
  if (array == nullptr || array->home().get() == &engine_) return sizes;
  if (const auto kept = adopted_.find(sizes.each()); kept != adopted_.end()) return kept->second;
  std::erase_if(adopted_, [](const auto& entry) { return entry.first.expired(); });
  const std::int32_t* values = array->on_host();
  Sizes own = of(std::vector(values, values + array->count()));
  if (!array->can_change()) adopted_.emplace(sizes.each(), own);
  return own;
}

}  // namespace plinalg::detail
