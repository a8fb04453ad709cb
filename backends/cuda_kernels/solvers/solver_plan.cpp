#include "solver_plan.hpp"

#include <algorithm>
#include <array>
#include <cuda_device/rounding.hpp>

namespace plinalg::kernels::solvers {
namespace {

using gpu::round_up;

constexpr std::array class_rows = {4,   8,   16,  32,  48,  64,        80,   96,       112,
                                   128, 160, 192, 256, 384, most_rows, 1024, most_side};
/// A bound on the shared memory that any kernel needs besides its panel.
constexpr int extra_bytes = 5 * 1024;

int rows_of_class(Index extent) {
  return *std::lower_bound(class_rows.begin(), class_rows.end() - 1, extent);
}

}  // namespace

// When every item gets a multiprocessor anyway, one launch beats a launch per class.
Classifier::Classifier(Index count, Index largest, int multiprocessors)
    : least_rows_(count <= multiprocessors ? largest : 0) {}

SizeClass Classifier::operator()(Shape matrix, Index right_hand_sides) const {
  return {rows_of_class(std::max({matrix.rows, matrix.cols, least_rows_})),
          right_hand_sides > narrow_columns};
}

std::size_t panel_bytes(DType type, int rows, int cols) {
  return size_of(type) * rows * panel_pitch(cols);
}

// Two maps of the rows follow the panel.
std::size_t lu_bytes(DType type, int rows, int cols) {
  return panel_bytes(type, rows, cols) + 2 * sizeof(std::uint16_t) * round_up(rows, 32);
}

// The pivots, the 8x8 blocks of a diagonal block with their inverses, and the rows beside it, all
// in double precision. The backward solve reuses the space.
std::size_t cholesky_bytes(DType type, int rows) {
  const int width = panel_width(is_complex(type));
  const int tiles = width / 8;
  const int padded = round_up(rows, width);
  const int elements = 64 * tiles * (tiles + 3) / 2 + (padded - width) * width;
  return sizeof(double) * (padded + elements * (is_complex(type) ? 2 : 1));
}

// A warp for every strip if the item is alone, and otherwise enough warps to fill the registers.
int cholesky_warps(int rows, Index count, int multiprocessors) {
  constexpr int most_warps = most_rows / 32;
  if (count <= multiprocessors) return std::min(most_warps, rows / 16 + 1);
  return std::max(1, rows / 32);
}

int lu_panel_columns(DType type, int rows, bool alone, int shared_bytes) {
  const int step = step_width(is_complex(type));
  const int blocks = alone ? 1 : std::min(3, most_rows / rows);
  constexpr int reserved_per_block = 1024;
  // The fused solve also keeps a scale for each row.
  const int room = shared_bytes / blocks - extra_bytes - reserved_per_block - 8 * rows;
  const int fitting =
      (room / static_cast<int>(size_of(type) * rows) - panel_pitch(0)) / step * step;
  const int widest = std::max(fitting, step);
  const int panels = (rows + widest - 1) / widest;
  return round_up((rows + panels - 1) / panels, step);
}

Index largest_extent(DType type, int shared_bytes) {
  const auto fits = [&](int rows) {
    const std::size_t bytes = std::max(panel_bytes(type, rows, panel_width(is_complex(type))),
                                       cholesky_bytes(type, rows));
    return rows <= most_rows && bytes + extra_bytes <= static_cast<std::size_t>(shared_bytes);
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
