#include "spectral_plan.hpp"

#include <algorithm>
#include <array>

namespace plinalg::kernels::orthogonal {
namespace {

constexpr int warp_size = 32;

struct SizeClass {
  /// The class holds whatever needs no more memory than a square of this side.
  int side;
  int eigen_lanes;
  int svd_lanes;
};

// Many classes, since shared memory decides how many items a multiprocessor works on at once.
constexpr std::array<SizeClass, 14> size_classes{{{4, 4, 4},
                                                  {8, 8, 8},
                                                  {12, 16, 16},
                                                  {16, 16, 16},
                                                  {24, 32, 32},
                                                  {32, 32, 64},
                                                  {40, 96, 96},
                                                  {48, 96, 96},
                                                  {56, 96, 96},
                                                  {64, 96, 96},
                                                  {80, 128, 128},
                                                  {96, 128, 128},
                                                  {112, 160, 160},
                                                  {128, 160, 160}}};

}  // namespace

Share share_of(Problem problem, int size_class) {
  const auto [side, eigen_lanes, svd_lanes] = size_classes.at(size_class);
  const int lanes = problem == Problem::eigen ? eigen_lanes : svd_lanes;
  const int elements = Footprint(problem, side, side).end;
  if (lanes >= warp_size) return {lanes, elements};
  // The teams of a warp start one team's width of banks apart.
  return {lanes, (elements + lanes - 1) / (2 * lanes) * (2 * lanes) + lanes};
}

Placement place_spectral(Problem problem, Shape shape, bool full) {
  const auto rows = static_cast<int>(std::max(shape.rows, shape.cols));
  const auto cols = static_cast<int>(std::min(shape.rows, shape.cols));
  const int needed = Footprint(problem, rows, cols, full).end;
  int size_class = 0;
  while (share_of(problem, size_class).elements < needed) ++size_class;
  return {size_class, static_cast<double>(cols) * cols * (rows + warp_size)};
}

Index largest_side(Problem problem, Index element_bytes, Index shared_bytes) {
  Index side = 0;
  for (int size_class = 0; size_class < std::ssize(size_classes); ++size_class) {
    const Share share = share_of(problem, size_class);
    if (share.teams_per_block() * share.elements * element_bytes > shared_bytes) break;
    side = size_classes.at(size_class).side;
  }
  return side;
}

}  // namespace plinalg::kernels::orthogonal
