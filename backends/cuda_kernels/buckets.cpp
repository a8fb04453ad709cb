#include "buckets.hpp"

#include <algorithm>
#include <tuple>

namespace plinalg::kernels {

std::vector<Bucket> runs_of_classes(std::span<const std::int32_t> counts,
                                    const backend::Sides& sides,
                                    const std::function<int(Index extent)>& class_of) {
  const Index largest = std::max(sides.rows.most, sides.cols.most);
  const auto end_of = [](Index bin) {
    return bin <= exact_extents ? bin : Index{exact_extents} << (bin - exact_extents);
  };
  std::vector<Bucket> buckets;
  Index position = 0;
  for (Index bin = std::ssize(counts) - 1; bin >= 0; position += counts[bin--]) {
    if (counts[bin] == 0) continue;
    const Index extent = bin + 1 == std::ssize(counts) ? largest : end_of(bin);
    const int size_class = class_of(extent);
    if (buckets.empty() || buckets.back().size_class != size_class) {
      buckets.push_back({size_class, position, 0, extent});
    }
    buckets.back().count += counts[bin];
    const Index least = end_of(bin - 1) + 1;
    buckets.back().least_elements +=
        counts[bin] * least *
        (sides.rows == sides.cols ? least : std::min(sides.rows.least, sides.cols.least));
  }
  return buckets;
}

Index items_per_round(Index count, Index bytes_each, Index most_bytes) {
  const Index most = std::max<Index>(1, most_bytes / bytes_each);
  const Index rounds = (count + most - 1) / most;
  return (count + rounds - 1) / rounds;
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
