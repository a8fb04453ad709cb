#include "product_plan.hpp"

#include <cuda_kernels/buckets.hpp>
#include <limits>
#include <stdexcept>

namespace plinalg::kernels::products {
namespace {

// Costs are counted in steps of one along k. A slice costs this many besides its own, for starting
// up and for writing and rereading its partial sum.
constexpr Index slice_overhead = 96;
// The launch that adds up the slices takes as long as a multiprocessor does over this many
// products.
constexpr Index summing_products = 900'000;

constexpr Index ceil_div(Index value, Index step) { return (value + step - 1) / step; }

std::uint32_t checked_count(Index count) {
  if (count > std::numeric_limits<std::int32_t>::max()) {
    throw std::length_error("the product has more than 2^31 tiles; split it into several calls");
  }
  return static_cast<std::uint32_t>(count);
}

Tiling tiling_of(Sizes sizes, Part part, const TileShape& shape) {
  const std::uint32_t rows = checked_count(ceil_div(sizes.m, shape.rows));
  const std::uint32_t cols = checked_count(ceil_div(sizes.n, shape.cols));
  // Putting slivers off rereads a factor, which only a product of many tiles can afford.
  const auto ends_in_sliver = [&](Index extent, int tile) {
    return std::min(rows, cols) > 4 && (extent - 1) % tile < tile / 4 ? 1U : 0U;
  };
  return {rows, cols, rows - ends_in_sliver(sizes.m, shape.rows),
          cols - ends_in_sliver(sizes.n, shape.cols), part};
}

double products_in(Sizes sizes, Part part) {
  const double all = static_cast<double>(sizes.m) * static_cast<double>(sizes.n) *
                     static_cast<double>(std::max<Index>(sizes.k, 1));
  return part == Part::all ? all : all / 2;
}

/// Larger tiles reread less, but must fit the item, and the whole call must have work for them.
TileSize tile_size_for(Sizes sizes, double call_products, const Machine& machine) {
  const double per_multiprocessor = call_products / machine.multiprocessors;
  const Index narrow = std::min(sizes.m, sizes.n);
  const TileShape& small = machine.shapes[small_tile];
  const TileShape& large = machine.shapes[large_tile];
  if (narrow <= small.rows / 2 || std::max(sizes.m, sizes.n) <= 2 * small.rows) return small_tile;
  if (sizes.k >= 256 && per_multiprocessor >= 512.0 * large.rows * large.cols &&
      narrow >= 4 * large.rows) {
    return large_tile;
  }
  return medium_tile;
}

/// The number of slices with which `tiles` tiles, too few to fill the GPU, finish soonest.
Index best_slices(Index tiles, Index k, const TileShape& shape, int multiprocessors) {
  const auto cost = [&](Index slices) {
    // With fewer jobs than this a multiprocessor waits for memory, and is done no sooner.
    const Index saturating = ceil_div(2 * shape.resident, 3);
    const Index jobs = std::max(ceil_div(tiles * slices, multiprocessors), saturating);
    return jobs * (ceil_div(k, slices) + slice_overhead) +
           (slices > 1 ? summing_products / (shape.rows * shape.cols) : 0);
  };
  Index best = 1;
  for (Index waves = 1; waves <= 4; ++waves) {
    const Index slices =
        std::min(waves * multiprocessors * shape.resident / tiles, ceil_div(k + 1, 64));
    if (cost(slices) < cost(best)) best = slices;
  }
  return best;
}

Schedule uniform_schedule(const Tiling& tiling, Index k, Index count, const TileShape& shape,
                          int multiprocessors) {
  const Index tiles = checked_count(count * tiling.count());
  const Index main_tiles = count == 1 ? tiling.main_count() : tiles;
  // Only the last wave of tiles leaves multiprocessors idle, so only that one is split.
  const Index last_wave = main_tiles % (Index{multiprocessors} * shape.resident);
  Index slices = last_wave == 0 ? 1 : best_slices(last_wave, k, shape, multiprocessors);
  Index whole = slices == 1 ? tiles : main_tiles - last_wave;
  if (k > max_job_depth) {
    slices = std::max(slices, ceil_div(k, max_job_depth));
    whole = 0;
  }
  const Index partials = (tiles - whole) * slices;
  return {.jobs = checked_count(whole + partials),
          .split_tiles = checked_count(tiles - whole),
          .partials = checked_count(partials),
          .tiling = tiling,
          .slices = checked_count(slices)};
}

/// How much of k a job may take without holding up the end of the call.
Index longest_slice(double call_products, const TileShape& shape, int multiprocessors) {
  constexpr double jobs_in_turn = 3;
  const double at_once = static_cast<double>(multiprocessors) * shape.resident;
  const double even_share = call_products / (at_once * shape.rows * shape.cols);
  const double shortest = 4 * slice_overhead;
  return static_cast<Index>(
      std::clamp(even_share / jobs_in_turn, shortest, static_cast<double>(max_job_depth)));
}

/// Gathers one launch's jobs, item by item.
class JobList {
 public:
  /// The tiles of one slice follow one another, since they read the same part of the factors.
  void add(std::int32_t item, const Tiling& tiling, Index slices) {
    const std::uint32_t tiles = checked_count(tiling.count());
    for (Index slice = 0; slice < slices; ++slice) {
      for (std::uint32_t tile = 0; tile < tiles; ++tile) {
        Job job = tiling[tile];
        job.item = item;
        job.slice = static_cast<std::int32_t>(slice);
        job.slices = static_cast<std::int32_t>(slices);
        job.first_partial = static_cast<std::int32_t>(partials_ + tile * slices);
        jobs_.push_back(job);
        if (slices > 1 && slice == 0) split_tiles_.push_back(job);
      }
    }
    if (slices > 1) partials_ += tiles * slices;
  }

  Launch finish(TileSize size) && {
    const Schedule schedule{.jobs = checked_count(std::ssize(jobs_)),
                            .split_tiles = checked_count(std::ssize(split_tiles_)),
                            .partials = checked_count(partials_)};
    jobs_.insert(jobs_.end(), split_tiles_.begin(), split_tiles_.end());
    return {size, schedule, std::move(jobs_)};
  }

 private:
  std::vector<Job> jobs_;
  std::vector<Job> split_tiles_;
  Index partials_ = 0;
};

}  // namespace

Launch plan_uniform(Sizes sizes, Index count, Part part, const Machine& machine) {
  const double products = static_cast<double>(count) * products_in(sizes, part);
  const TileSize size = tile_size_for(sizes, products, machine);
  const TileShape& shape = machine.shapes.at(size);
  return {size, uniform_schedule(tiling_of(sizes, part, shape), sizes.k, count, shape,
                                 machine.multiprocessors)};
}

std::vector<Launch> plan_ragged(std::span<const Sizes> items, Part part, const Machine& machine) {
  double products = 0;
  for (const Sizes& sizes : items) products += products_in(sizes, part);
  const auto slices_of = [&](Sizes sizes, TileSize size) {
    const Index longest = longest_slice(products, machine.shapes.at(size), machine.multiprocessors);
    return std::max<Index>(1, ceil_div(sizes.k, longest));
  };
  const Bucketing sorted = sort_into_buckets(std::ssize(items), [&](Index item) -> Placement {
    const Sizes sizes = items[item];
    if (sizes.m == 0 || sizes.n == 0) return {-1};
    const TileSize size = tile_size_for(sizes, products, machine);
    // Long jobs go first. Short ones keep the batch's order, which is usually that of memory.
    const Index rough_depth = sizes.k / slices_of(sizes, size) / 65;
    return {size, static_cast<double>(rough_depth)};
  });

  std::vector<Launch> launches;
  for (const Bucket& bucket : sorted.buckets) {
    const auto size = static_cast<TileSize>(bucket.size_class);
    JobList list;
    for (const std::int32_t item : std::span(sorted.order).subspan(bucket.first, bucket.count)) {
      list.add(item, tiling_of(items[item], part, machine.shapes.at(size)),
               slices_of(items[item], size));
    }
    launches.push_back(std::move(list).finish(size));
  }
  return launches;
}

}  // namespace plinalg::kernels::products
