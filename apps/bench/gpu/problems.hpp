// The items of a case, and the ways in which a peer arranges them.
#pragma once

#include <compare>
#include <functional>
#include <span>

#include "catalog.hpp"

namespace plinalg::bench {

/// A product's three sizes, or a matrix's two. The last is first because it orders products best.
struct Extent {
  int k = 0;
  int m = 0;
  int n = 0;
  friend auto operator<=>(const Extent&, const Extent&) = default;  // NOLINT(modernize-use-nullptr)
};

struct Problem {
  int id = 0;
  Extent used;
  /// With its padding.
  Extent stored;
};

enum class Sides { square, rectangle, product };

/// The same for every run, in random order and without padding.
std::vector<Problem> draw_problems(const Sizes& sizes, Sides sides);

using Padding = std::function<Extent(const Extent&)>;
Padding to_multiple_of(int step);

/// Padded, with equal sizes together and the largest first.
std::vector<Problem> arranged(std::span<const Problem> problems, const Padding& padding);

/// Neighbours of one stored size.
struct Group {
  Extent size;
  int first = 0;
  int count = 0;
};
std::vector<Group> groups_of(std::span<const Problem> problems);

/// The positions of the items whose results are checked.
std::vector<Index> checked_items(std::span<const Problem> problems);

}  // namespace plinalg::bench
