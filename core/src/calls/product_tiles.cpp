#include "calls/product_tiles.hpp"

#include <algorithm>

namespace plinalg::detail {
namespace {

/// Smaller copies fall short of the link's speed.
constexpr Index least_panel_bytes = Index{16} << 20U;
/// Only the last panel's arithmetic is not hidden.
constexpr Index most_panels = 8;

/// Kernels are fastest on multiples of their own tiles.
Index part_of(Index side, Index parts) {
  constexpr Index granule = 128;
  const Index part = (side + parts - 1) / parts;
  return part <= granule ? part : std::min(side, (part + granule - 1) / granule * granule);
}

}  // namespace

Index HostProduct::footprint(ProductSides tile) const {
  const auto buffers = [](Index tile_elements, Index elements) {
    return tile_elements == elements ? elements : 2 * tile_elements;
  };
  return a_bytes * buffers(tile.m * tile.k, sides.m * sides.k) +
         b_bytes * buffers(tile.k * tile.n, sides.k * sides.n) +
         c_bytes * buffers(tile.m * tile.n, sides.m * sides.n);
}

ProductSides HostProduct::tiles_within(Index budget) const {
  const Index a = a_bytes * sides.m * sides.k;
  const Index b = b_bytes * sides.k * sides.n;
  const Index c = c_bytes * sides.m * sides.n;
  // The smallest operand stays whole, and the other two stream past it.
  const Index staying = std::min({a, b, c});
  ProductSides tile = sides;
  Index& cut = staying == a ? tile.n : staying == b ? tile.m : tile.k;
  cut = part_of(cut, std::clamp<Index>((a + b + c - staying) / least_panel_bytes, 1, most_panels));
  while (footprint(tile) > budget) {
    // Cutting a side that no host operand has would only repeat copies.
    const Index m = a + c > 0 ? tile.m : 0;
    const Index n = b + c > 0 ? tile.n : 0;
    const Index k = a + b > 0 ? tile.k : 0;
    Index& longest = k > std::max(m, n) ? tile.k : m > n ? tile.m : tile.n;
    if (std::max({m, n, k}) <= 1) break;
    longest = part_of(longest, 2);
  }
  return tile;
}

}  // namespace plinalg::detail
