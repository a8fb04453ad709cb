#include "qr_plan.hpp"

#include <algorithm>

namespace plinalg::kernels::orthogonal {

Placement place_strips(Index rows, Index cols, Index reflectors) {
  int size_class = 0;
  while (strip_classes.at(size_class).rows() < rows) ++size_class;
  return {size_class, static_cast<double>(rows * reflectors) * static_cast<double>(cols)};
}

Placement place_geqrf(Shape shape) {
  const Index side = std::max(shape.rows, shape.cols);
  for (int size_class = 0; size_class < small_qr_classes; ++size_class) {
    if (side <= small_qr_side(size_class)) return {size_class, static_cast<double>(side)};
  }
  Placement placement = place_strips(shape.rows, shape.cols, std::min(shape.rows, shape.cols));
  placement.size_class = std::max(placement.size_class + 1, small_qr_classes);
  return placement;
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
