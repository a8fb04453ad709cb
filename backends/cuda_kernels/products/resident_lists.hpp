// The plan of a ragged product whose shapes may not come again. The host only counts the tiles, and
// the GPU lists them.
#pragma once

#include "product.hpp"
#include "product_plan.hpp"

namespace plinalg::kernels::products {

struct ResidentLists {
  std::vector<Launch> launches;
  /// The list of each launch, which lies in `memory`.
  std::vector<const Piece*> pieces;
  gpu::Buffer memory;
};

/// The sizes are fixed, and `suits_listing_on_device` holds for them.
ResidentLists list_on_device(const Product& product, const backend::Call& call,
                             const Machine& machine, gpu::Device& device);

}  // namespace plinalg::kernels::products
