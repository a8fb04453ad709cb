// Single products with a vector, or with one long side and two of at most `most_short_side`. Memory
// is their only limit, so each kernel reads the long operands once.
#pragma once

#include "product.hpp"

namespace plinalg::kernels::products {

/// k is long. C may be f64 beside f32 factors. Nothing is done if `*skip`, on the device, is set.
void multiply_deep(const Product& product, const gpu::Queue& queue, const int* skip = nullptr);
/// The most roundings that `multiply_deep` makes in a sum of this depth.
Index deep_roundings(Index depth, const gpu::Properties& gpu);

/// n is 1, whatever m and k are.
void multiply_vector(const Product& product, const gpu::Queue& queue);

/// Finishes a product from `count` packed partial sums of all of C, in double precision.
void add_partials(const Product& product, void* partials, int count, const gpu::Queue& queue,
                  const int* skip = nullptr);

/// m is long. C may be the very same view as A.
void multiply_tall(const Product& product, const gpu::Queue& queue);

}  // namespace plinalg::kernels::products
