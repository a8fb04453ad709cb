// What Gemm and Syrk both come down to.
#pragma once

#include <cuda_device/device.hpp>

#include "jobs.hpp"
#include "tile_shapes.hpp"

namespace plinalg::kernels::products {

/// `part` of C = alpha A B + beta C.
struct Product {
  backend::Operand alpha, a, b, beta, c;
  Part part = Part::all;
  /// The scalars have the real type, and C's diagonal is real.
  bool hermitian = false;
};

/// Queues the kernels for one schedule, whose list is on the device.
template <DType type>
void launch_jobs(const Product& product, TileSize size, const Schedule& schedule,
                 const gpu::Queue& queue);

}  // namespace plinalg::kernels::products
