#include "divide_plan.hpp"

#include <algorithm>
#include <bit>
#include <cuda_device/rounding.hpp>
#include <utility>

namespace plinalg::kernels::divide {
namespace {

/// A bound on the static shared memory of any of the kernels.
constexpr Index static_bytes = 2048;

}  // namespace

SlotLayout::SlotLayout(const Problem& problem, int blocks)
    : ld(gpu::round_up(problem.rows, group_width)), end(header_bytes) {
  const auto take = [&](Index bytes) {
    return std::exchange(end, end + gpu::round_up<Index>(bytes, 128));
  };
  const Index element = size_of(problem.type);
  const Tree tree = problem.tree();
  matrix = take(element * ld * problem.cols);
  taus = take(element * 2 * problem.cols);
  band = take(Index{sizeof(double)} * 2 * tree.size);
  places = take(Index{sizeof(int)} * tree.size);
  state_elements = blocks > 1 ? 1 + Index{blocks + 3} * ld : 0;
  states = take(element * 2 * state_elements);
  set_elements = tree.elements_above(tree.depths()) + tree.size * (tree.width(1) + tree.width(2));
  sets = take(Index{sizeof(double)} * problem.sets * set_elements);
}

Index reduction_bytes(const Problem& problem, int warps) {
  return size_of(problem.type) * (warps + (problem.is_hermitian ? 3 : 5)) *
         gpu::round_up(problem.rows, group_width);
}

// Twelve reals and four small integers for each index.
Index merge_bytes(const Problem& problem) {
  return Index{12 * sizeof(double) + 4 * sizeof(std::int16_t)} * problem.tree().size;
}

int reduction_warps(const Problem& problem, Index shared_bytes) {
  int warps = std::clamp(problem.cols / 16, 1, most_reduction_warps);
  while (warps > 1 && reduction_bytes(problem, warps) + static_bytes > shared_bytes) --warps;
  return warps;
}

int reduction_blocks(const Problem& problem, Index count, int multiprocessors) {
  if (shared_steps(problem) == 0) return 1;
  const Index most = problem.cols / (group_width * most_reduction_warps / 2);
  return static_cast<int>(std::max<Index>(1, std::min(multiprocessors / count, most)));
}

int shared_steps(const Problem& problem) {
  // One block reads and writes about this much in the time of a launch.
  const Index least_bytes = Index{problem.is_hermitian ? 512 : 200} << 10U;
  int steps = 0;
  while (size_of(problem.type) * (problem.rows - steps) * (problem.cols - steps) > least_bytes)
    ++steps;
  return steps;
}

int class_side(Index side) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::max<Index>(side, 16))));
}

Index largest_side(DType type, Index shared_bytes) {
  int side = most_side;
  for (;; side /= 2) {
    const Problem problem{type, false, side, side, 2};
    if (std::max(reduction_bytes(problem, 1), merge_bytes(problem)) + static_bytes <= shared_bytes)
      break;
  }
  return side;
}

}  // namespace plinalg::kernels::divide
