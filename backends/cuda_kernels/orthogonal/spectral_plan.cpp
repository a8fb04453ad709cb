#include "spectral_plan.hpp"

#include <algorithm>
#include <array>

namespace plinalg::kernels::orthogonal {
namespace {

constexpr int warp_size = 32;

struct SizeClass {
  int side;
  int lanes;
  int row_length;

  /// Rows in registers need a lane each. Otherwise only the memory counts, which suits thin items.
  [[nodiscard]] constexpr bool holds(int rows, int elements) const {
    return row_length > 0 ? rows <= side : elements <= Footprint(side, side, side).end;
  }
};

// Many classes, since shared memory decides how many items a multiprocessor works on at once.
constexpr std::array<SizeClass, 12> size_classes{{{4, 4, 16},
                                                  {8, 8, 16},
                                                  {12, 16, 16},
                                                  {16, 16, 16},
                                                  {16, 32, 0},
                                                  {24, 32, 32},
                                                  {32, 32, 32},
                                                  {32, 64, 0},
                                                  {40, 64, 48},
                                                  {48, 64, 48},
                                                  {56, 64, 64},
                                                  {64, most_lanes, 64}}};

}  // namespace

TeamLayout share_of(int size_class) {
  const auto [side, lanes, row_length] = size_classes.at(size_class);
  const int elements = Footprint(side, side, side).end;
  if (lanes >= warp_size) return {side, lanes, elements, row_length};
  // The teams of a warp start one team's width of banks apart.
  return {side, lanes, (elements + lanes - 1) / (2 * lanes) * (2 * lanes) + lanes, row_length};
}

TeamLayout chase_share(int side, Index count, Index multiprocessors) {
  // The chains of a warp wait for each other, so they are spread until each scheduler has a warp.
  constexpr Index schedulers = 4;
  int lanes = fewest_lanes;
  while (lanes < warp_size && 2 * lanes * count <= warp_size * schedulers * multiprocessors)
    lanes *= 2;
  // An odd number of pairs avoids bank conflicts.
  return {side, lanes, Footprint(side, 0, 0).end + 2};
}

int spectral_class_of(Shape shape, bool full) {
  const auto rows = static_cast<int>(std::max(shape.rows, shape.cols));
  const auto cols = static_cast<int>(std::min(shape.rows, shape.cols));
  const int elements = Footprint(cols, rows, full ? rows : cols).end;
  int size_class = 0;
  while (!size_classes.at(size_class).holds(rows, elements)) ++size_class;
  return size_class;
}

Index most_on_chip(DType type) {
  return is_complex(type) ? -1 : is_single(type) ? size_classes.back().side : 48;
}

}  // namespace plinalg::kernels::orthogonal
