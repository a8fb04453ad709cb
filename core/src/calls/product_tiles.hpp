// How a product with host operands is cut, so that it fits on the GPU and its copies can overlap
// its arithmetic.
#pragma once

#include <plinalg/types.hpp>

namespace plinalg::detail {

/// C is m x n, and each of its elements sums k products.
struct ProductSides {
  Index m = 0;
  Index n = 0;
  Index k = 0;
};

struct HostProduct {
  ProductSides sides;
  /// The bytes per element of each operand that is on the host; 0 for a resident one.
  Index a_bytes = 0;
  Index b_bytes = 0;
  Index c_bytes = 0;

  /// The device memory that tiles of these sides take. An operand of several tiles has two
  /// buffers: one in use, and one on its way.
  [[nodiscard]] Index footprint(ProductSides tile) const;
  /// The largest tiles within the budget, unless even single elements exceed it.
  [[nodiscard]] ProductSides tiles_within(Index budget) const;
};

}  // namespace plinalg::detail
