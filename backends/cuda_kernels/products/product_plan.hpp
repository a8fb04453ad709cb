// Cuts products into jobs: picks each item's tile size, and splits k where tiles alone would leave
// multiprocessors idle.
#pragma once

#include <span>
#include <vector>

#include "piece.hpp"

namespace plinalg::kernels::products {

/// C is m x n, and each of its elements sums k products.
struct Sizes {
  Index m = 0;
  Index n = 0;
  Index k = 0;
};

struct Machine {
  DType type = DType::f64;
  TileShapes shapes;
  int multiprocessors = 0;

  [[nodiscard]] Index jobs_at_once(TileSize size) const {
    return Index{multiprocessors} * shapes.at(size).resident;
  }
};

struct Launch {
  TileSize size = small_tile;
  Schedule schedule;
  /// For a ragged batch: every job, and then the first job of each split tile.
  std::vector<Job> list;
};

/// No job sums more products than this, so that kernels count them in 32 bits.
inline constexpr Index max_job_depth = Index{1} << 30;

/// All but the first are those of skinny.hpp.
enum class Kernel { tiles, vector, deep, tall };

/// The skinny kernels take two sides up to this.
constexpr int most_short_side(DType type) { return is_complex(type) ? 32 : 64; }

/// For a single product. The deep kernel sums in FP64, which is slow on most GPUs.
Kernel kernel_for(Sizes sizes, DType type, bool fast_doubles = true);

/// Throws if a launch cannot have so many tiles.
std::uint32_t checked_count(Index count);

/// Whether tiles would be mostly padding.
bool is_tiny(Sizes most);

/// Whether the items are so many, and so small, that no sum needs to be split.
bool suits_listing_on_device(Sizes most, Index count);

/// `Schedule::lookahead` for a list of jobs whose factors have so many bytes.
std::uint32_t lookahead_for(std::uint32_t jobs, double factor_bytes);

/// `count` products of one size, in constant time and with no list.
Launch plan_uniform(Sizes sizes, Index count, Part part, const Machine& machine);

/// A launch for items of any sizes up to `most`, in constant time and with no list. Every item gets
/// the tiles of the largest, a warp each, and the warps beyond its edges leave at once.
bool suits_bounded_plan(Sizes most);
Launch plan_bounded(Sizes most, Index count, Part part, const Machine& machine);

/// A launch for each tile size that has work, the largest first.
std::vector<Launch> plan_ragged(std::span<const Sizes> items, Part part, const Machine& machine);

}  // namespace plinalg::kernels::products
