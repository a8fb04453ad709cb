#include <gtest/gtest.h>

#include <cuda_kernels/orthogonal/qr_plan.hpp>
#include <cuda_kernels/orthogonal/spectral_plan.hpp>

namespace plinalg::kernels::orthogonal {
namespace {

constexpr Index hopper_shared_bytes = Index{227} * 1024;
constexpr Index portable_shared_bytes = Index{64} * 1024;
constexpr Problem problems[] = {Problem::eigen, Problem::singular_values,
                                Problem::singular_vectors};

TEST(QrPlan, ReflectorsGetTheSmallestClassThatHoldsThem) {
  for (Index rows = 0; rows <= 512; ++rows) {
    const int size_class = place_strips(rows, 1000, 1).size_class;
    EXPECT_GE(strip_classes.at(size_class).rows(), rows);
    if (size_class > 0) {
      EXPECT_LT(strip_classes.at(size_class - 1).rows(), rows);
    }
  }
}

TEST(QrPlan, OnlyMatricesWithTwoSmallSidesGetASmallClass) {
  EXPECT_EQ(place_geqrf({0, 0}).size_class, 0);
  EXPECT_EQ(place_geqrf({8, 8}).size_class, 0);
  EXPECT_EQ(place_geqrf({1, 9}).size_class, 1);
  EXPECT_EQ(place_geqrf({32, 17}).size_class, 2);
  for (const Shape shape : {Shape{33, 1}, Shape{1, 33}, Shape{0, 512}, Shape{512, 512}}) {
    EXPECT_EQ(place_geqrf(shape).size_class,
              small_qr_classes + place_strips(shape.rows, shape.cols, 1).size_class);
  }
}

TEST(QrPlan, HopperTakes512RowsAndLessMemoryTakesFewer) {
  for (const bool factoring : {false, true}) {
    EXPECT_EQ(most_strip_rows(factoring, sizeof(double), hopper_shared_bytes), 512);
    EXPECT_EQ(most_strip_rows(factoring, sizeof(float), portable_shared_bytes), 512);
  }
  EXPECT_EQ(most_strip_rows(true, sizeof(double), portable_shared_bytes), 256);
}

TEST(QrPlan, StripsAreSharedAmongBlocksOnlyWhileItemsAreFew) {
  EXPECT_EQ(blocks_per_item(1, 10 * strip_width + 1, 132), 11);
  EXPECT_EQ(blocks_per_item(1, 0, 132), 1);
  EXPECT_EQ(blocks_per_item(1000000, 1000, 132), 1);
  EXPECT_LT(blocks_per_item(1, Index{1} << 40, 132), 1 << 20);
}

TEST(SpectralPlan, EveryGpuTakesSidesOf56AndHopperFarMore) {
  for (const Problem problem : problems) {
    EXPECT_GE(largest_side(problem, sizeof(double), portable_shared_bytes), 56);
    EXPECT_GE(largest_side(problem, sizeof(double), hopper_shared_bytes), 112);
  }
}

TEST(SpectralPlan, EveryShapeInRangeFitsItsShareAndTheShareFitsABlock) {
  for (const Problem problem : problems) {
    for (const Index limit : {portable_shared_bytes, hopper_shared_bytes}) {
      const auto side = static_cast<int>(largest_side(problem, sizeof(double), limit));
      const bool full = problem == Problem::singular_vectors;
      for (int rows = 0; rows <= side; ++rows) {
        for (int cols = problem == Problem::eigen ? rows : 0; cols <= rows; ++cols) {
          const int size_class = place_spectral(problem, {rows, cols}, full).size_class;
          ASSERT_EQ(place_spectral(problem, {cols, rows}, full).size_class, size_class);
          const Share share = share_of(problem, size_class);
          ASSERT_GE(share.elements, Footprint(problem, rows, cols, full).end);
          ASSERT_LE(Index{share.elements} * share.teams_per_block() * 8, limit);
        }
      }
    }
  }
}

TEST(SpectralPlan, TeamsFillWholeWarpsAndBeginOnAPairOfElements) {
  for (const Problem problem : problems) {
    for (Index side = 0; side <= 112; ++side) {
      const Share share = share_of(problem, place_spectral(problem, {side, side}).size_class);
      EXPECT_GE(share.lanes, fewest_lanes);
      EXPECT_EQ(share.lanes * share.teams_per_block() % 32, 0) << side;
      EXPECT_TRUE(share.teams_per_block() == 1 || share.elements % 2 == 0) << side;
    }
  }
}

TEST(SpectralPlan, LargerItemsCostMore) {
  EXPECT_LT(place_spectral(Problem::eigen, {30, 30}).cost,
            place_spectral(Problem::eigen, {31, 31}).cost);
  EXPECT_LT(place_spectral(Problem::singular_vectors, {64, 2}).cost,
            place_spectral(Problem::singular_vectors, {12, 12}).cost);
}

}  // namespace
}  // namespace plinalg::kernels::orthogonal
