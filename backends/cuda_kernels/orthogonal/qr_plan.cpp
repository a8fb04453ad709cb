#include "qr_plan.hpp"

#include <algorithm>
#include <bit>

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

int global_class_of(DType type, Shape shape, Index shared_bytes) {
  if (!is_complex(type) && shape.rows <= most_strip_rows(size_of(type), shared_bytes)) return 0;
  const Index extent = std::clamp<Index>(std::max(shape.rows, shape.cols), 32, 1024);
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

Index blocks_per_item(Index items, Index cols, Index multiprocessors) {
  constexpr Index blocks_per_multiprocessor = 64;
  const Index strips = (cols + strip_width - 1) / strip_width;
  return std::max<Index>(1, std::min(strips, blocks_per_multiprocessor * multiprocessors / items));
}

}  // namespace plinalg::kernels::orthogonal
