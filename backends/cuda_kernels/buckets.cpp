#include "buckets.hpp"

#include <algorithm>
#include <tuple>

namespace plinalg::kernels {

std::vector<Bucket> runs_of_classes(std::span<const std::int32_t> counts,
                                    const std::function<int(Index extent)>& class_of) {
  std::vector<Bucket> buckets;
  Index position = 0;
  for (Index extent = std::ssize(counts) - 1; extent >= 0; position += counts[extent--]) {
    if (counts[extent] == 0) continue;
    const int size_class = class_of(extent);
    if (buckets.empty() || buckets.back().size_class != size_class) {
      buckets.push_back({size_class, position, 0});
    }
    buckets.back().count += counts[extent];
  }
  return buckets;
}

Shape ShapeBounds::operator()(const backend::Operand& operand) const {
  const auto bound = [&](const backend::Length& side) {
    return side <= lead.rows || side <= lead.cols ? std::min(extent, side.most) : side.most;
  };
  return {bound(operand.height()), bound(operand.width())};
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
