#include "solver_plan.hpp"

#include <algorithm>
#include <array>

namespace plinalg::kernels::solvers {
namespace {

constexpr std::array class_rows = {4, 8, 16, 32, 64, 96, 128, 192, 256, 384, most_rows};

int rows_of_class(Index extent) {
  return *std::lower_bound(class_rows.begin(), class_rows.end() - 1, extent);
}

std::size_t map_bytes(int rows, int row_maps) { return sizeof(std::uint16_t) * rows * row_maps; }

}  // namespace

// When every item gets a multiprocessor anyway, one launch beats a launch per class.
Classifier::Classifier(Index count, Index largest, int multiprocessors)
    : least_rows_(count <= multiprocessors ? largest : 0) {}

Placement Classifier::operator()(Shape matrix, Index right_hand_sides) const {
  const SizeClass size{rows_of_class(std::max({matrix.rows, matrix.cols, least_rows_})),
                       right_hand_sides > narrow_columns};
  return {size.code(), static_cast<double>(matrix.rows * matrix.cols)};
}

std::size_t panel_bytes(DType type, int rows, int row_maps) {
  const int width = panel_width(is_complex(type));
  return size_of(type) * (rows * (width + 1) + width * width) + map_bytes(rows, row_maps);
}

std::size_t narrow_bytes(DType type, int rows) {
  return size_of(type) * rows * (narrow_columns + 1) + map_bytes(rows, 2);
}

int lu_row_maps(DType type, int rows) { return rows / panel_width(is_complex(type)) + 3; }

Index largest_extent(DType type, int shared_bytes) {
  constexpr std::size_t static_bytes = 1024;
  const auto fits = [&](int rows) {
    return panel_bytes(type, rows, lu_row_maps(type, rows)) + static_bytes <=
           static_cast<std::size_t>(shared_bytes);
  };
  return *std::find_if(class_rows.rbegin(), class_rows.rend() - 1, fits);
}

Index blocks_per_item(DType type, Index members, Index most_columns) {
  constexpr Index enough_blocks = 16384;
  const int width = panel_width(is_complex(type));
  const Index strips = (most_columns + width - 1) / width;
  return std::max(Index{1}, std::min(strips, enough_blocks / members));
}

}  // namespace plinalg::kernels::solvers
