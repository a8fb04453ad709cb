#include "qr_plan.hpp"

#include <algorithm>
#include <bit>
#include <cuda_device/rounding.hpp>
#include <cuda_kernels/reflectors/reflectors_plan.hpp>
#include <limits>

namespace plinalg::kernels::orthogonal {

int strip_class_of(Index rows) {
  int size_class = 0;
  while (strip_classes.at(size_class).rows() < rows) ++size_class;
  return size_class;
}

int geqrf_class_of(Shape shape) {
  for (int size_class = 0; size_class < small_qr_classes; ++size_class) {
    if (std::max(shape.rows, shape.cols) <= small_qr_side(size_class)) return size_class;
  }
  return std::max(strip_class_of(shape.rows) + 1, small_qr_classes);
}

int global_class_of(DType type, Shape shape, Index shared_bytes, Index least_side) {
  if (!is_complex(type) && shape.rows <= most_strip_rows(size_of(type), shared_bytes)) return 0;
  const Index extent = std::clamp<Index>(std::max(shape.rows, shape.cols), least_side, 1024);
  return first_global_class +
         static_cast<int>(std::bit_width(static_cast<std::uint64_t>(extent - 1)));
}

Index most_strip_rows(Index element_bytes, Index shared_bytes) {
  Index rows = 0;
  for (const StripClass& shape : strip_classes) {
    if (shape.elements() * element_bytes <= shared_bytes) rows = shape.rows();
  }
  return rows;
}

SharedQrPlan::SharedQrPlan(Shape most, Index element_bytes, Index shared_bytes) {
  constexpr int panel = reflectors::panel_width(true);
  constexpr int warp = 32;
  // The squares of more rows could overflow.
  constexpr Index most_rows = 512;
  constexpr Index rows_per_thread = 32;
  for (; leading < std::min(most.rows, most.cols) || leading == 0; leading += panel) {
    const Index rows = most.rows - leading;
    const Index cols = std::max<Index>(most.cols - leading, 1);
    if (rows > most_rows || cols > most_threads) continue;
    parts = 1;
    while (parts * rows_per_thread < rows && 2 * parts * cols <= most_threads) parts *= 2;
    const auto threads = static_cast<int>(parts * cols);
    lanes = threads < warp ? static_cast<int>(std::bit_ceil<unsigned>(std::max(threads, 8)))
                           : gpu::round_up(threads, warp);
    // An odd number of rows for each part avoids bank conflicts.
    ld = parts * static_cast<int>(gpu::ceil_div<Index>(rows, parts) | 1);
    elements = static_cast<int>(ld * cols);
    const Index in_block = Index{elements} * std::max(warp / lanes, 1);
    if (in_block * element_bytes <= shared_bytes) return;
  }
  leading = std::numeric_limits<int>::max();
}

Index blocks_per_item(Index items, Index cols, Index multiprocessors) {
  constexpr Index blocks_per_multiprocessor = 64;
  const Index strips = (cols + strip_width - 1) / strip_width;
  return std::max<Index>(1, std::min(strips, blocks_per_multiprocessor * multiprocessors / items));
}

}  // namespace plinalg::kernels::orthogonal
