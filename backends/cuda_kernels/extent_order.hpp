// The items of a ragged batch by descending extent, which is the larger side. Every size class is a
// run of that list, so all operations on batches of the same sizes share it.
#pragma once

#include <cuda_device/device.hpp>

namespace plinalg::kernels {

struct ExtentOrder {
  [[nodiscard]] const std::int32_t* resident_items() const {
    return static_cast<const std::int32_t*>(items.get());
  }

  /// How many items are in each bin. The host needs no more to launch the kernels.
  std::vector<std::int32_t> counts;
  gpu::Buffer items;
};

/// For fixed sizes. The GPU sorts them, and the host does not wait.
std::shared_ptr<const ExtentOrder> order_by_extent(const backend::ShapeTable& table,
                                                   gpu::Device& device);

}  // namespace plinalg::kernels
