// How the planner names pieces of work to the kernels.
#pragma once

#include <algorithm>
#include <cmath>
#include <plinalg/types.hpp>

namespace plinalg::kernels::products {

/// The elements of C that a product writes.
enum class Part : std::int32_t { all, lower, upper };

/// One tile of one item's C, over one slice of k.
struct Job {
  std::int32_t item = 0;
  /// Counted in tiles.
  std::int32_t row = 0;
  std::int32_t col = 0;
  /// The size of all the item's tiles but the last ones.
  std::int16_t height = 0;
  std::int16_t width = 0;
  std::int32_t slice = 0;
  std::int32_t slices = 1;
  /// With several slices, each leaves its sum in a tile of the workspace, from this one on.
  std::int32_t first_partial = 0;
};

struct Span {
  Index first = 0;
  Index length = 0;
};

/// The run of k that a job sums. The last slices may be empty.
PLINALG_HOST_DEVICE inline Span span_of(const Job& job, Index k) {
  if (job.slices == 1) return {0, k};
  constexpr Index step = 32;  // whole steps of every tile shape, and whole cache lines
  const Index length = (k + job.slices * step - 1) / (job.slices * step) * step;
  const Index first = std::min(k, job.slice * length);
  return {first, std::min(length, k - first)};
}

/// The order of one item's tiles. Those of a triangle are square.
struct Tiling {
  std::int16_t height = 0;
  std::int16_t width = 0;
  std::uint32_t rows = 0;
  std::uint32_t cols = 0;
  /// All but a last row or column of slivers, which are quick and so come last.
  std::uint32_t main_rows = 0;
  std::uint32_t main_cols = 0;
  Part part = Part::all;

  [[nodiscard]] PLINALG_HOST_DEVICE Index count() const { return count_within(rows, cols); }
  [[nodiscard]] Index main_count() const { return count_within(main_rows, main_cols); }

  /// The row and the column of the `tile`-th tile.
  [[nodiscard]] PLINALG_HOST_DEVICE Job operator[](std::uint32_t tile) const {
    if (part != Part::all) return in_triangle(tile);
    if (tile >= main_rows * cols) return at(main_rows, tile - main_rows * cols);
    if (tile >= main_rows * main_cols) return at(tile - main_rows * main_cols, main_cols);
    // Bands of columns make the tiles that run together a square, whose factors share the cache.
    constexpr std::uint32_t band = 12;
    const std::uint32_t first_col = tile / main_rows / band * band;
    const std::uint32_t band_cols = main_cols - first_col < band ? main_cols - first_col : band;
    const std::uint32_t in_band = tile - first_col * main_rows;
    return at(in_band / band_cols, first_col + in_band % band_cols);
  }

 private:
  [[nodiscard]] PLINALG_HOST_DEVICE Job at(Index row, Index col) const {
    return {.row = static_cast<std::int32_t>(row),
            .col = static_cast<std::int32_t>(col),
            .height = height,
            .width = width};
  }
  [[nodiscard]] PLINALG_HOST_DEVICE Index count_within(Index down, Index across) const {
    return part == Part::all ? down * across : down * (down + 1) / 2;
  }
  [[nodiscard]] PLINALG_HOST_DEVICE Job in_triangle(std::uint32_t tile) const {
    // The root is the row, or one more.
    auto row = static_cast<Index>(sqrtf(2 * static_cast<float>(tile)) + 0.25F);
    if (count_within(row, row) > tile) --row;
    const Index col = tile - count_within(row, row);
    return part == Part::lower ? at(row, col) : at(col, row);
  }
};

/// How many jobs a launch has and, where its items are all cut alike, what they are.
struct Schedule {
  std::uint32_t jobs = 0;
  /// The tiles that have several slices.
  std::uint32_t split_tiles = 0;
  std::uint32_t partials = 0;
  /// In a list, each job prefetches for the one that is this many places later.
  std::uint32_t lookahead = 0;

  Tiling tiling;
  /// The split tiles are the last ones, and have this many slices each.
  std::uint32_t slices = 1;

  [[nodiscard]] PLINALG_HOST_DEVICE Job job(std::uint32_t index) const {
    const std::uint32_t whole = jobs - partials;
    if (index < whole) return tile(index);
    Job result = split_tile((index - whole) % split_tiles);
    result.slice = static_cast<std::int32_t>((index - whole) / split_tiles);
    return result;
  }

  [[nodiscard]] PLINALG_HOST_DEVICE Job split_tile(std::uint32_t index) const {
    Job result = tile(jobs - partials + index);
    result.slices = static_cast<std::int32_t>(slices);
    result.first_partial = static_cast<std::int32_t>(index * slices);
    return result;
  }

 private:
  [[nodiscard]] PLINALG_HOST_DEVICE Job tile(std::uint32_t index) const {
    const auto per_item = static_cast<std::uint32_t>(tiling.count());
    if (per_item == 1)
      return {
          .item = static_cast<std::int32_t>(index), .height = tiling.height, .width = tiling.width};
    Job result = tiling[index % per_item];
    result.item = static_cast<std::int32_t>(index / per_item);
    return result;
  }
};

}  // namespace plinalg::kernels::products
