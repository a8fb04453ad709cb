// What Gemm and Syrk both come down to.
#pragma once

#include <cuda_device/device.hpp>

#include "piece.hpp"

namespace plinalg::kernels::products {

/// `part` of C = alpha A B + beta C.
struct Product {
  backend::Operand alpha, a, b, beta, c;
  Part part = Part::all;
  /// The scalars have the real type, and C's diagonal is real.
  bool hermitian = false;

  [[nodiscard]] bool has_tables() const {
    return a.table != nullptr || b.table != nullptr || c.table != nullptr;
  }
};

/// As the operand shows its items. One without a table has the offset 0.
inline ItemLayouts resident_layouts(const backend::Operand& operand) {
  ItemLayouts layouts = operand.as_table<const char>(0).layouts;
  if (operand.table == nullptr) layouts.step = 0;
  if (operand.transposed) {
    std::swap(layouts.rows, layouts.cols);
    std::swap(layouts.row_stride, layouts.col_stride);
    std::swap(layouts.row_shift, layouts.col_shift);
  }
  return layouts;
}

/// The offsets are those of the shape tables, and 0 for an operand that has none.
inline Layouts layouts_of(const Product& product, Index item) {
  const auto layout_of = [&](const backend::Operand& operand) {
    const backend::Operand matrix = operand.item(item);
    return ItemLayout{operand.table != nullptr ? operand.table->on_host()[item].offset : 0,
                      matrix.rows, matrix.cols, matrix.row_stride, matrix.col_stride};
  };
  return {layout_of(product.a), layout_of(product.b), layout_of(product.c),
          size_of(product.c.type)};
}

/// What the plan of a ragged batch keeps on the device for a launch. Other calls have neither.
struct JobTable {
  const Piece* pieces = nullptr;
  /// Zero between launches.
  unsigned* claimed = nullptr;
};

/// Gives a thread to each element of C, or to each item.
void multiply_tiny(const Product& product, Index count, cudaStream_t stream);

/// Queues the kernels for one schedule.
template <DType type>
void launch_jobs(const Product& product, TileSize size, const Schedule& schedule, JobTable table,
                 const gpu::Queue& queue);

}  // namespace plinalg::kernels::products
