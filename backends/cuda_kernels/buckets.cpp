#include "buckets.hpp"

#include <algorithm>
#include <tuple>

namespace plinalg::kernels {

bool Bucketing::in_given_order() const {
  return order.empty() || (std::is_sorted(order.begin(), order.end()) &&
                           order.back() == static_cast<Index>(order.size()) - 1);
}

Bucketing sort_into_buckets(Index count, const std::function<Placement(Index)>& place) {
  Bucketing result;
  std::vector<Placement> placements(count);
  for (Index item = 0; item < count; ++item) {
    placements[item] = place(item);
    if (placements[item].size_class >= 0) result.order.push_back(static_cast<std::int32_t>(item));
  }
  std::stable_sort(result.order.begin(), result.order.end(), [&](auto first, auto second) {
    return std::tie(placements[first].size_class, placements[first].cost) >
           std::tie(placements[second].size_class, placements[second].cost);
  });
  Index position = 0;
  for (const std::int32_t item : result.order) {
    const int size_class = placements[item].size_class;
    if (result.buckets.empty() || result.buckets.back().size_class != size_class) {
      result.buckets.push_back({size_class, position, 0});
    }
    ++result.buckets.back().count;
    ++position;
  }
  return result;
}

}  // namespace plinalg::kernels
