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

/// How much of a factor to prefetch: all if it has no gaps and will stay in the cache until used.
PLINALG_HOST_DEVICE inline std::uint16_t sectors_to_prefetch(const ItemLayout& matrix,
                                                             Index element_bytes) {
  constexpr Index most_bytes = Index{256} * 1024;
  const bool by_columns = matrix.row_stride == 1 && matrix.col_stride == matrix.rows;
  const bool by_rows = matrix.col_stride == 1 && matrix.row_stride == matrix.cols;
  const Index bytes = by_columns || by_rows ? matrix.rows * matrix.cols * element_bytes : 0;
  return bytes <= most_bytes ? static_cast<std::uint16_t>(bytes / sector_bytes) : 0;
}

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

/// In a list, an item's first piece also says what to prefetch.
PLINALG_HOST_DEVICE inline Piece listed_piece_of(const Job& job, const Layouts& item) {
  Piece piece = piece_of(job, item);
  if (job.row == 0 && job.col == 0 && job.slice == 0) {
    piece.a_sectors = sectors_to_prefetch(item.a, item.element_bytes);
    piece.b_sectors = sectors_to_prefetch(item.b, item.element_bytes);
  }
  return piece;
}

}  // namespace plinalg::kernels::products
