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
  /// For items that are sorted by extent: no side is larger, and they have at least so many
  /// elements.
  Index extent = 0;
  Index least_elements = 0;
};

struct Bucketing {
  /// Item numbers: the highest class first, and within a class the dearest item first.
  std::vector<std::int32_t> order;
  /// Only the classes that have items.
  std::vector<Bucket> buckets;
};

Bucketing sort_into_buckets(Index count, const std::function<Placement(Index)>& place);

/// Items are sorted into bins by their extent, which is the larger side. Up to here each extent has
/// a bin, and beyond it each power of two.
inline constexpr int exact_extents = 512;
inline constexpr int extent_bins = exact_extents + 23;

PLINALG_HOST_DEVICE constexpr int bin_of(Index extent) {
  if (extent <= exact_extents) return static_cast<int>(extent);
  int bin = exact_extents + 1;
  while (Index{exact_extents} << (bin - exact_extents) < extent && bin + 1 < extent_bins) ++bin;
  return bin;
}

/// For items with these sides that are sorted by descending bin, of which `counts[b]` are in bin b.
std::vector<Bucket> runs_of_classes(std::span<const std::int32_t> counts,
                                    const backend::Sides& sides,
                                    const std::function<int(Index extent)>& class_of);

/// How many of `count` items are worked on at a time, in rounds of one length, within `most_bytes`.
Index items_per_round(Index count, Index bytes_each, Index most_bytes);

/// The largest shape that an operand can have in the items whose `lead` has no side above `extent`.
struct ShapeBounds {
  backend::Sides lead;
  Index extent = 0;

  Shape operator()(const backend::Operand& operand) const;
};

}  // namespace plinalg::kernels
