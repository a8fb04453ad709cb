// A job with everything looked up, so that a kernel can start on it after a single load.
#pragma once

#include <plinalg/batch_table.hpp>

#include "jobs.hpp"
#include "tile_shapes.hpp"

namespace plinalg::kernels::products {

inline constexpr int sector_bytes = 32;

/// One item's three matrices.
struct Layouts {
  ItemLayout a, b, c;
  Index element_bytes = 0;
};

/// A block of a matrix: its offset in bytes, and its strides in elements.
struct Block {
  Index offset;
  Index down;
  Index across;
};

/// The job adds a `rows` x `depth` block of A times a `depth` x `cols` block of B to a block of C.
struct alignas(16) Piece {
  Block a, b, c;
  std::int32_t item;
  std::int32_t depth;
  std::int32_t slices;
  /// The workspace tile of this slice.
  std::int32_t partial;
  std::uint8_t rows;
  std::uint8_t cols;
  bool on_diagonal;
  /// How much to prefetch from the start of each factor's block.
  std::uint16_t a_sectors;
  std::uint16_t b_sectors;
};

PLINALG_HOST_DEVICE inline Piece piece_of(const Job& job, const Layouts& item) {
  const auto block = [&](const ItemLayout& matrix, Index row, Index col) {
    const Index elements = row * matrix.row_stride + col * matrix.col_stride;
    return Block{matrix.offset + elements * item.element_bytes, matrix.row_stride,
                 matrix.col_stride};
  };
  const Index row = Index{job.row} * job.height;
  const Index col = Index{job.col} * job.width;
  const Span span = span_of(job, item.a.cols);
  return {.a = block(item.a, row, span.first),
          .b = block(item.b, span.first, col),
          .c = block(item.c, row, col),
          .item = job.item,
          .depth = static_cast<std::int32_t>(span.length),
          .slices = job.slices,
          .partial = job.first_partial + job.slice,
          .rows = static_cast<std::uint8_t>(std::min<Index>(item.c.rows - row, job.height)),
          .cols = static_cast<std::uint8_t>(std::min<Index>(item.c.cols - col, job.width)),
          .on_diagonal = job.row == job.col};
}

}  // namespace plinalg::kernels::products
