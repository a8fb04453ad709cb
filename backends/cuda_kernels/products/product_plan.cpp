#include "product_plan.hpp"

#include <cuda_device/rounding.hpp>
#include <cuda_kernels/buckets.hpp>
#include <limits>
#include <stdexcept>
#include <tuple>

namespace plinalg::kernels::products {
namespace {

using gpu::ceil_div;

/// A shorter slice of k does not repay writing and rereading its partial sums.
constexpr Index shortest_slice = 64;

/// Cuts C into tiles of about equal size, none larger than `most`.
Tiling tiling_of(Sizes sizes, Part part, Shape most) {
  const Index rows = ceil_div(sizes.m, most.rows);
  const Index cols = ceil_div(sizes.n, most.cols);
  const auto side = [](Index extent, Index tiles) {
    return static_cast<std::int16_t>(16 * ceil_div(extent, 16 * std::max<Index>(tiles, 1)));
  };
  const std::int16_t height = side(sizes.m, rows);
  const std::int16_t width = side(sizes.n, cols);
  // Putting slivers off rereads a factor, which only a product of many tiles can afford.
  const auto without_sliver = [&](Index extent, Index tiles, Index tile) {
    const bool sliver = std::min(rows, cols) > 4 && extent - (tiles - 1) * tile <= tile / 4;
    return checked_count(sliver ? tiles - 1 : tiles);
  };
  return {height,
          width,
          checked_count(rows),
          checked_count(cols),
          without_sliver(sizes.m, rows, height),
          without_sliver(sizes.n, cols, width),
          part};
}

/// The tile size that suits a call of such items. Shared memory pays once a job has enough to
/// load and store to hide what a block takes to start on it.
TileSize best_size(Sizes sizes, const Machine& machine) {
  constexpr double enough_numbers = 6000;
  const Index wide = std::max(sizes.m, sizes.n);
  if (wide <= machine.shapes[small_tile].rows && sizes.k <= shortest_slice) return small_tile;
  // Floats that a few warps read straight from memory mostly come from the cache.
  if (machine.type == DType::f32 &&
      std::max(wide, sizes.k) <= Index{2} * machine.shapes[medium_tile].rows) {
    return medium_tile;
  }
  const auto rows = static_cast<double>(std::min<Index>(sizes.m, machine.shapes[large_tile].rows));
  const auto cols = static_cast<double>(std::min<Index>(sizes.n, machine.shapes[large_tile].cols));
  const double elements = (rows + cols) * static_cast<double>(sizes.k) + rows * cols;
  const double numbers = is_complex(machine.type) ? 2 * elements : elements;
  return wide > 32 && numbers >= enough_numbers ? large_tile : medium_tile;
}

/// The size that suits the median item. Smaller items go along with it, which saves launches.
TileSize typical_size(std::span<const Sizes> items, const Machine& machine) {
  std::array<Index, tile_sizes> counts{};
  for (const Sizes& sizes : items) ++counts.at(best_size(sizes, machine));
  const Index half = std::ssize(items) / 2;
  if (counts[small_tile] > half) return small_tile;
  return counts[large_tile] > half ? large_tile : medium_tile;
}

/// An item's tile size in a batch. It gets a launch of a larger size only if it is far larger.
TileSize size_among(TileSize typical, Sizes sizes, const Machine& machine) {
  const Index reach = typical == small_tile ? 32 : 64;
  const bool near = std::max(sizes.m, sizes.n) <= reach && sizes.k <= 4 * reach;
  return near ? typical : std::max(typical, best_size(sizes, machine));
}

/// Estimates in cycles of an H100, good enough to choose between ways to cut a product.
class Costs {
 public:
  Costs(const Tiling& tiling, TileSize size, const Machine& machine) {
    const double resident = machine.shapes.at(size).resident;
    const double elements = static_cast<double>(tiling.height) * tiling.width;
    const double parts = is_complex(machine.type) ? 2 : 1;
    const auto element_bytes = static_cast<double>(size_of(machine.type));
    // A block's warps share the sums evenly only in squares of 32.
    const Index squares = ceil_div<Index>(tiling.height, 32) * ceil_div<Index>(tiling.width, 32);
    const double padded = size == large_tile ? 32 * 32 * static_cast<double>(squares) : elements;
    const double multiplying = (elements + padded) / 2 * parts * parts / 128;
    const double loading = (tiling.height + tiling.width) * element_bytes / 32;
    per_k_ = std::max(resident * std::max(multiplying, loading) + 12, quickest_step / step_depth);
    per_job_ = 2000 + resident * elements * element_bytes / 32;
    per_partial_ = elements * parts * sizeof(double) / 600;
  }

  /// Of a wave of jobs.
  [[nodiscard]] double wave(Index k) const { return per_job_ + per_k_ * static_cast<double>(k); }
  /// Of the launch that adds up the slices.
  [[nodiscard]] double summing(Index partials) const {
    return 8000 + per_partial_ * static_cast<double>(partials);
  }

 private:
  static constexpr double quickest_step = 400;

  double per_k_;
  double per_job_;
  double per_partial_;
};

Schedule sliced(const Tiling& tiling, Index tiles, Index split_tiles, Index slices) {
  return {.jobs = checked_count(tiles + split_tiles * (slices - 1)),
          .split_tiles = checked_count(split_tiles),
          .partials = checked_count(split_tiles * slices),
          .tiling = tiling,
          .slices = checked_count(slices)};
}

struct Candidate {
  Schedule schedule;
  double cycles = 0;
};

/// Only the last wave of tiles leaves multiprocessors idle, so only that one has its k split.
Candidate schedule_of(const Tiling& tiling, Index k, Index count, TileSize size,
                      const Machine& machine) {
  const Costs costs(tiling, size, machine);
  const Index at_once = machine.jobs_at_once(size);
  const Index tiles = checked_count(count * tiling.count());
  const Index main_tiles = count == 1 ? tiling.main_count() : tiles;
  const Index last_wave = main_tiles % at_once;
  const Index full_waves = main_tiles / at_once;

  Index slices = 1;
  double last_cycles = last_wave == 0 ? 0 : costs.wave(k);
  for (Index waves = 1; waves <= 4 && last_wave > 0 && k >= 2 * shortest_slice; ++waves) {
    const Index tried = std::min(waves * at_once / last_wave, k / shortest_slice);
    const double cycles = static_cast<double>(waves) * costs.wave(ceil_div(k, tried)) +
                          costs.summing(last_wave * tried);
    if (cycles < last_cycles) std::tie(slices, last_cycles) = std::pair(tried, cycles);
  }
  Index whole = slices == 1 ? tiles : main_tiles - last_wave;
  if (k > max_job_depth) {
    slices = std::max(slices, ceil_div(k, max_job_depth));
    whole = 0;
  }
  // Slivers fill the last wave's gaps, if it has any.
  constexpr Index slivers_per_tile = 4;
  const Index idle = slices == 1 && last_wave > 0 ? at_once - last_wave : 0;
  const Index sliver_waves =
      ceil_div(std::max<Index>(tiles - main_tiles - slivers_per_tile * idle, 0), at_once);
  const double waves =
      static_cast<double>(full_waves) +
      static_cast<double>(sliver_waves) / static_cast<double>(slivers_per_tile * slices);
  return {sliced(tiling, tiles, tiles - whole, slices), waves * costs.wave(k) + last_cycles};
}

/// Smaller tiles reread more, but may fill the multiprocessors better.
Schedule best_schedule(Sizes sizes, Index count, Part part, TileSize size, const Machine& machine) {
  const auto cut = [&](Index height, Index width) {
    return schedule_of(tiling_of(sizes, part, {height, width}), sizes.k, count, size, machine);
  };
  const Index most = machine.shapes.at(size).rows;
  const Index step = size == large_tile ? 32 : 16;
  Candidate best = cut(most, most);
  for (Index side = most - step; side > 0; side -= step) {
    for (const Index height : {side + step, side}) {
      if (side >= std::max(sizes.m, sizes.n) || (part != Part::all && height != side)) continue;
      const Candidate candidate = cut(height, side);
      if (candidate.cycles < best.cycles) best = candidate;
    }
  }
  return best.schedule;
}

/// The largest job that a launch may have without holding up its end.
struct JobLimit {
  Index side;
  Index depth;
};

/// The limit grows with the launch's work, which also bounds the workspace that slices take.
JobLimit job_limit(std::span<const Sizes> items, std::span<const std::int32_t> members, Part part,
                   TileSize size, const Machine& machine) {
  constexpr Index jobs_in_turn = 4;
  constexpr Index least_depth = 8 * shortest_slice;
  for (Index side = machine.shapes.at(size).rows;; side /= 2) {
    Index total_depth = 0;
    for (const std::int32_t item : members) {
      total_depth += tiling_of(items[item], part, {side, side}).count() * items[item].k;
    }
    const Index depth = total_depth / (jobs_in_turn * machine.jobs_at_once(size));
    if (side <= 32 || depth >= step_depth) {
      return {side, std::clamp(depth, least_depth, max_job_depth)};
    }
  }
}

Schedule schedule_within(JobLimit limit, Sizes sizes, Part part, TileSize size,
                         const Machine& machine) {
  const Tiling tiling = tiling_of(sizes, part, {limit.side, limit.side});
  if (sizes.k <= limit.depth) return sliced(tiling, tiling.count(), 0, 1);
  // An item that all but fills the GPU is best cut as if it were alone.
  if (2 * tiling.count() >= machine.jobs_at_once(size)) {
    return best_schedule(sizes, 1, part, size, machine);
  }
  return sliced(tiling, tiling.count(), tiling.count(), ceil_div(sizes.k, limit.depth));
}

Launch list_jobs(std::span<const Sizes> items, std::span<const std::int32_t> members, Part part,
                 TileSize size, const Machine& machine) {
  const JobLimit limit = job_limit(items, members, part, size, machine);
  std::vector<Job> jobs;
  std::vector<Job> split_tiles;
  Index partials = 0;
  double factor_bytes = 0;
  for (const std::int32_t item : members) {
    const Sizes sizes = items[item];
    const Schedule own = schedule_within(limit, sizes, part, size, machine);
    const auto in_batch = [&](Job job) {
      job.item = item;
      job.first_partial += static_cast<std::int32_t>(partials);
      return job;
    };
    for (std::uint32_t i = 0; i < own.jobs; ++i) jobs.push_back(in_batch(own.job(i)));
    for (std::uint32_t i = 0; i < own.split_tiles; ++i) {
      split_tiles.push_back(in_batch(own.split_tile(i)));
    }
    partials = checked_count(partials + own.partials);
    factor_bytes += static_cast<double>((sizes.m + sizes.n) * sizes.k * size_of(machine.type));
  }
  Schedule schedule{checked_count(std::ssize(jobs)), checked_count(std::ssize(split_tiles)),
                    checked_count(partials)};
  schedule.lookahead = lookahead_for(schedule.jobs, factor_bytes);
  jobs.insert(jobs.end(), split_tiles.begin(), split_tiles.end());
  return {size, schedule, std::move(jobs)};
}

}  // namespace

std::uint32_t checked_count(Index count) {
  if (count > std::numeric_limits<std::int32_t>::max()) {
    throw std::length_error("the product has more than 2^31 tiles; split it into several calls");
  }
  return static_cast<std::uint32_t>(count);
}

std::uint32_t lookahead_for(std::uint32_t jobs, double factor_bytes) {
  // What memory delivers in the time it takes to answer. Much more would be evicted before its use.
  constexpr double lookahead_bytes = 2e6;
  if (factor_bytes <= lookahead_bytes) return 0;
  return static_cast<std::uint32_t>(std::ceil(jobs * lookahead_bytes / factor_bytes));
}

bool is_tiny(Sizes most) {
  return std::max({most.m, most.n, most.k}) <= most_tiny_side && most.m * most.n <= 36;
}

bool suits_listing_on_device(Sizes most, Index count) {
  return count >= 256 && std::max({most.m, most.n, most.k}) <= 2048;
}

Kernel kernel_for(Sizes sizes, DType type, bool fast_doubles) {
  constexpr Index least_long_side = 2048;
  std::array sides{sizes.m, sizes.n, sizes.k};
  std::ranges::sort(sides);
  if (sides[0] == 0) return Kernel::tiles;
  if (std::min(sizes.m, sizes.n) == 1) return Kernel::vector;
  if (sides[1] > most_short_side(type) || sides[2] < least_long_side) return Kernel::tiles;
  if (sides[2] != sizes.k) return Kernel::tall;
  return fast_doubles || !is_single(type) ? Kernel::deep : Kernel::tiles;
}

Launch plan_uniform(Sizes sizes, Index count, Part part, const Machine& machine) {
  const TileSize size = best_size(sizes, machine);
  return {size, best_schedule(sizes, count, part, size, machine)};
}

bool suits_bounded_plan(Sizes most) { return std::max(most.m, most.n) <= 128 && most.k <= 4096; }

Launch plan_bounded(Sizes most, Index count, Part part, const Machine& machine) {
  const TileSize size = std::min(best_size(most, machine), medium_tile);
  const Index side = machine.shapes.at(size).rows;
  const Tiling tiling = tiling_of(most, part, {side, side});
  return {size, sliced(tiling, count * tiling.count(), 0, 1)};
}

std::vector<Launch> plan_ragged(std::span<const Sizes> items, Part part, const Machine& machine) {
  const TileSize typical = typical_size(items, machine);
  const Bucketing sorted = sort_into_buckets(std::ssize(items), [&](Index item) -> Placement {
    const Sizes sizes = items[item];
    if (sizes.m == 0 || sizes.n == 0) return {-1};
    // Long sums go first. Short ones keep the batch's order, which is usually that of memory.
    const Index rough_depth = sizes.k / (2 * shortest_slice + 1);
    return {size_among(typical, sizes, machine), static_cast<double>(rough_depth)};
  });
  std::vector<Launch> launches;
  launches.reserve(sorted.buckets.size());
  for (const Bucket& bucket : sorted.buckets) {
    launches.push_back(list_jobs(items, std::span(sorted.order).subspan(bucket.first, bucket.count),
                                 part, static_cast<TileSize>(bucket.size_class), machine));
  }
  return launches;
}

}  // namespace plinalg::kernels::products
