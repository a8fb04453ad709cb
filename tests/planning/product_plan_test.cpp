#include <gtest/gtest.h>

#include <cuda_kernels/products/product_plan.hpp>
#include <map>
#include <random>
#include <set>

namespace plinalg::kernels::products {
namespace {

constexpr int multiprocessors = 132;
constexpr Part parts[] = {Part::all, Part::lower, Part::upper};

constexpr Machine machine_for(DType type = DType::f64, int architecture = 90) {
  return {type, tile_shapes(type, architecture), multiprocessors};
}

constexpr Machine machines[] = {machine_for(), machine_for(DType::c128),
                                machine_for(DType::f32, 75)};

/// The jobs and then the split tiles, as a ragged launch lists them.
Launch listed(Launch launch) {
  const Schedule& schedule = launch.schedule;
  for (std::uint32_t i = 0; i < schedule.jobs; ++i) launch.list.push_back(schedule.job(i));
  for (std::uint32_t i = 0; i < schedule.split_tiles; ++i) {
    launch.list.push_back(schedule.split_tile(i));
  }
  return launch;
}

/// An item, and the first row and column of one of its tiles.
using Corner = std::tuple<Index, Index, Index>;

Corner corner_of(const Job& job) {
  return {job.item, Index{job.row} * job.height, Index{job.col} * job.width};
}

/// The slices of a tile must follow one another along k, each with a workspace tile of its own.
void expect_whole_sum(const std::vector<Job>& slices, Index k, std::set<Index>& partials) {
  ASSERT_EQ(std::ssize(slices), slices.front().slices);
  Index next = 0;
  for (const Job& job : slices) {
    const Span span = span_of(job, k);
    EXPECT_EQ(span.first, next);
    EXPECT_LE(span.length, max_job_depth);
    next += span.length;
    if (job.slices > 1) {
      EXPECT_TRUE(partials.insert(job.first_partial + job.slice).second);
    }
  }
  EXPECT_EQ(next, k);
}

/// The elements of C that a tile writes.
Index area_of(const Job& job, Sizes sizes, Part part) {
  const auto [item, row, col] = corner_of(job);
  const Index rows = std::min<Index>(job.height, sizes.m - row);
  const Index cols = std::min<Index>(job.width, sizes.n - col);
  EXPECT_TRUE(rows > 0 && cols > 0);
  if (part == Part::all) return rows * cols;
  EXPECT_EQ(job.height, job.width);
  EXPECT_TRUE(part == Part::lower ? row >= col : row <= col);
  return row == col ? rows * (rows + 1) / 2 : rows * cols;
}

/// Every product of every item must be summed exactly once, in tiles that the kernels can take.
void expect_exact_cover(const std::vector<Launch>& launches, const std::vector<Sizes>& items,
                        Part part, const Machine& machine) {
  std::vector<Index> areas(items.size());
  for (const Launch& launch : launches) {
    const TileShape& shape = machine.shapes.at(launch.size);
    const std::span list(launch.list);
    ASSERT_EQ(list.size(), launch.schedule.jobs + launch.schedule.split_tiles);
    std::map<Corner, std::vector<Job>> tiles;
    for (const Job& job : list.first(launch.schedule.jobs)) {
      ASSERT_TRUE(job.height <= shape.rows && job.width <= shape.cols);
      tiles[corner_of(job)].push_back(job);
    }
    std::set<Index> partials;
    std::map<Corner, Index> to_add_up;
    for (const auto& [corner, slices] : tiles) {
      const Job& job = slices.front();
      expect_whole_sum(slices, items[job.item].k, partials);
      areas[job.item] += area_of(job, items[job.item], part);
      if (job.slices > 1) to_add_up[corner] = job.first_partial;
    }
    EXPECT_EQ(partials.size(), launch.schedule.partials);
    EXPECT_TRUE(partials.empty() || *partials.rbegin() < launch.schedule.partials);
    std::map<Corner, Index> added_up;
    for (const Job& job : list.last(launch.schedule.split_tiles)) {
      added_up[corner_of(job)] = job.first_partial;
    }
    EXPECT_EQ(added_up, to_add_up);
  }
  for (std::size_t i = 0; i < items.size(); ++i) {
    const auto [m, n, k] = items[i];
    EXPECT_EQ(areas[i], part == Part::all ? m * n : m * (m + 1) / 2) << m << 'x' << n << 'x' << k;
  }
}

std::vector<Sizes> random_items(Index count, Index largest) {
  std::mt19937_64 random(7);
  std::uniform_int_distribution<Index> side(1, largest);
  std::vector<Sizes> items(count);
  for (Sizes& sizes : items) sizes = {side(random), side(random), side(random)};
  return items;
}

std::vector<Sizes> shaped_for(Part part, std::vector<Sizes> items) {
  if (part == Part::all) return items;
  for (Sizes& sizes : items) sizes.n = sizes.m;
  return items;
}

std::vector<Sizes> awkward_items() {
  return {{0, 5, 5},       {5, 0, 5},       {5, 5, 0},         {1, 1, 1},         {17, 33, 129},
          {129, 127, 65},  {1, 1, 1000000}, {700, 1, 900},     {1, 700, 900},     {641, 641, 300},
          {1025, 1025, 1}, {60, 60, 30000}, {400, 400, 30000}, {1537, 1409, 2000}};
}

TEST(ProductPlan, UniformJobsCoverEveryProductOnce) {
  for (const Machine& machine : machines) {
    for (const Part part : parts) {
      for (const Sizes sizes : shaped_for(part, awkward_items())) {
        for (const Index count : {1, 3}) {
          expect_exact_cover({listed(plan_uniform(sizes, count, part, machine))},
                             std::vector(count, sizes), part, machine);
        }
      }
    }
  }
}

TEST(ProductPlan, RaggedJobsCoverEveryProductOnce) {
  for (const Machine& machine : machines) {
    for (const Part part : parts) {
      for (const Index largest : {16, 64, 300}) {
        std::vector<Sizes> items = random_items(60, largest);
        std::ranges::copy(awkward_items(), std::back_inserter(items));
        items = shaped_for(part, items);
        expect_exact_cover(plan_ragged(items, part, machine), items, part, machine);
      }
    }
  }
}

TEST(ProductPlan, ASumTooLongFor32BitsIsAlwaysSplit) {
  const std::vector<Sizes> items(200, {100, 100, 5 * max_job_depth + 1});
  const Machine machine = machine_for();
  expect_exact_cover({listed(plan_uniform(items[0], 200, Part::all, machine))}, items, Part::all,
                     machine);
  expect_exact_cover(plan_ragged(items, Part::all, machine), items, Part::all, machine);
}

TEST(ProductPlan, TilesFarDownATriangleAreFoundExactly) {
  const Tiling tiling{.part = Part::lower};
  for (const std::uint32_t row : {1U, 2U, 4096U, 5793U, 46341U, 65000U}) {
    const std::uint32_t first = row * (row + 1) / 2;
    EXPECT_EQ(tiling[first].row, row);
    EXPECT_EQ(tiling[first].col, 0);
    EXPECT_EQ(tiling[first - 1].row, row - 1);
    EXPECT_EQ(tiling[first - 1].col, row - 1);
  }
}

TEST(ProductPlan, FewTilesStillOccupyMostMultiprocessors) {
  for (const Sizes sizes : {Sizes{512, 512, 512},
                            {1025, 1025, 1025},
                            {200, 200, 30000},
                            {8192, 1, 8192},
                            {1, 1, 1000000}}) {
    EXPECT_GE(plan_uniform(sizes, 1, Part::all, machine_for()).schedule.jobs,
              multiprocessors * 3 / 4)
        << sizes.m;
  }
}

TEST(ProductPlan, ABatchOfLikeItemsIsOneLaunchWithoutWorkspace) {
  for (const auto& [largest, size] :
       {std::pair(16, small_tile), {32, medium_tile}, {64, medium_tile}, {256, large_tile}}) {
    const auto launches = plan_ragged(random_items(2000, largest), Part::all, machine_for());
    ASSERT_EQ(launches.size(), 1) << largest;
    EXPECT_EQ(launches[0].size, size);
    EXPECT_EQ(launches[0].schedule.partials, 0);
  }
}

TEST(ProductPlan, AHugeItemAmongTinyOnesGetsItsOwnLaunchFirst) {
  std::vector<Sizes> items = random_items(2000, 16);
  items[1234] = {2048, 2048, 2048};
  const auto launches = plan_ragged(items, Part::all, machine_for());
  ASSERT_EQ(launches.size(), 2);
  EXPECT_EQ(launches[0].size, large_tile);
  EXPECT_EQ(launches[0].schedule.jobs, 16 * 16);
  EXPECT_EQ(launches[1].size, small_tile);
  EXPECT_EQ(launches[1].schedule.jobs, 1999);
}

TEST(ProductPlan, WorkspaceDoesNotGrowWithTheBatch) {
  for (const Index count : {10, 100, 1000, 10000}) {
    const std::vector<Sizes> items(count, {100, 1, 20000});
    const Launch launch = plan_ragged(items, Part::all, machine_for()).at(0);
    EXPECT_LE(launch.schedule.partials, 8 * multiprocessors) << count;
  }
}

TEST(ProductPlan, OneLongSideOrAVectorNeedsNoTiles) {
  EXPECT_EQ(kernel_for({4, 64, 100000}, DType::f64), Kernel::deep);
  EXPECT_EQ(kernel_for({4, 64, 100000}, DType::f32, false), Kernel::tiles);
  EXPECT_EQ(kernel_for({100000, 8, 8}, DType::f64), Kernel::tall);
  EXPECT_EQ(kernel_for({8, 100000, 8}, DType::c64), Kernel::tall);
  EXPECT_EQ(kernel_for({300, 1, 300}, DType::f32), Kernel::vector);
  EXPECT_EQ(kernel_for({4, 64, 100000}, DType::c128), Kernel::tiles);
  EXPECT_EQ(kernel_for({100000, 1, 0}, DType::f64), Kernel::tiles);
}

TEST(ProductPlan, OnlyFactorsWithoutGapsArePrefetched) {
  EXPECT_EQ(sectors_to_prefetch({0, 10, 7, 1, 10}, 8), 560 / sector_bytes);
  EXPECT_EQ(sectors_to_prefetch({0, 10, 7, 7, 1}, 8), 560 / sector_bytes);
  EXPECT_EQ(sectors_to_prefetch({0, 10, 7, 1, 11}, 8), 0);
  EXPECT_EQ(sectors_to_prefetch({0, 10, 7, 0, 0}, 8), 0);
  EXPECT_EQ(sectors_to_prefetch({0, 4096, 4096, 1, 4096}, 8), 0);
}

TEST(ProductPlan, LargeTilesThatDoNotFitGiveWayToMediumOnes) {
  const auto large_side = [](int architecture, int kb) {
    const gpu::Properties gpu{.code_architecture = architecture, .shared_bytes = kb << 10};
    return fitting_tile_shapes(DType::f64, gpu)[large_tile].rows;
  };
  EXPECT_EQ(large_side(90, 227), 128);
  EXPECT_EQ(large_side(80, 163), 128);
  EXPECT_EQ(large_side(90, 99), 32);
  EXPECT_EQ(large_side(86, 99), 64);
  EXPECT_EQ(large_side(75, 64), 64);
}

TEST(ProductPlan, APieceIsClippedToItsItem) {
  const Layouts item{{800, 100, 70, 1, 100}, {0, 70, 50, 50, 1}, {16, 100, 50, 1, 103}, 8};
  const Job job{.row = 1, .col = 1, .height = 64, .width = 32, .slice = 1, .slices = 2};
  const Piece piece = piece_of(job, item);
  EXPECT_EQ(piece.rows, 36);
  EXPECT_EQ(piece.cols, 18);
  EXPECT_EQ(piece.depth, 6);
  EXPECT_EQ(piece.a.offset, 800 + 8 * (64 + 64 * 100));
  EXPECT_EQ(piece.b.offset, 8 * (64 * 50 + 32));
  EXPECT_EQ(piece.c.offset, 16 + 8 * (64 + 32 * 103));
}

}  // namespace
}  // namespace plinalg::kernels::products
