// Sorts a ragged batch into size classes, so that each class gets the kernel that suits it.
#pragma once

#include <functional>
#include <plinalg/types.hpp>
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

  /// True when `order` is 0, 1, 2 and so on, and need not be consulted.
  [[nodiscard]] bool in_given_order() const;
};

Bucketing sort_into_buckets(Index count, const std::function<Placement(Index)>& place);

}  // namespace plinalg::kernels
