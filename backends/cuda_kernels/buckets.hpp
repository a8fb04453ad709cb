// Sorts a ragged batch into size classes, so that each class gets the kernel that suits it.
#pragma once

#include <functional>
#include <plinalg/backend/operand.hpp>
#include <span>
#include <vector>

namespace plinalg::kernels {

/// Where an item belongs. A negative `size_class` leaves it out.
struct Placement {
  int size_class = 0;
  double cost = 0;
};

/// The run of `Bucketing::order` that one size class takes.
struct Bucket {
  int size_class = 0;
  Index first = 0;
  Index count = 0;
};

struct Bucketing {
  /// Item numbers: the highest class first, and within a class the dearest item first.
  std::vector<std::int32_t> order;
  /// Only the classes that have items.
  std::vector<Bucket> buckets;
};

Bucketing sort_into_buckets(Index count, const std::function<Placement(Index)>& place);

/// For items that are sorted by descending extent, of which `counts[e]` have the extent e.
std::vector<Bucket> runs_of_classes(std::span<const std::int32_t> counts,
                                    const std::function<int(Index extent)>& class_of);

/// The largest shape that an operand can have in the items whose `lead` has no side above `extent`.
struct ShapeBounds {
  backend::Sides lead;
  Index extent = 0;

  Shape operator()(const backend::Operand& operand) const;
};

}  // namespace plinalg::kernels
