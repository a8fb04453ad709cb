#include <gtest/gtest.h>

#include <cuda_kernels/orthogonal/qr_plan.hpp>
#include <cuda_kernels/orthogonal/spectral_plan.hpp>

namespace plinalg::kernels::orthogonal {
namespace {

constexpr Index hopper_shared_bytes = Index{227} * 1024;
constexpr Index portable_shared_bytes = Index{64} * 1024;
constexpr Index multiprocessors = 132;

TEST(QrPlan, ReflectorsGetTheSmallestClassThatHoldsThem) {
  for (Index rows = 0; rows <= 512; ++rows) {
    const int size_class = strip_class_of(rows);
    EXPECT_GE(strip_classes.at(size_class).rows(), rows);
    if (size_class > 0) {
      EXPECT_LT(strip_classes.at(size_class - 1).rows(), rows);
    }
  }
}

TEST(QrPlan, OnlyMatricesWithTwoSmallSidesGetASmallClass) {
  EXPECT_EQ(geqrf_class_of({0, 0}), 0);
  EXPECT_EQ(geqrf_class_of({8, 8}), 0);
  EXPECT_EQ(geqrf_class_of({1, 9}), 1);
  EXPECT_EQ(geqrf_class_of({32, 17}), 2);
  for (const Shape shape : {Shape{33, 1}, Shape{1, 33}, Shape{0, 512}, Shape{512, 512}}) {
    const int size_class = geqrf_class_of(shape);
    ASSERT_GE(size_class, small_qr_classes);
    EXPECT_GE(strip_classes.at(size_class - 1).rows(), shape.rows);
  }
}

TEST(QrPlan, HopperTakes512RowsAndLessMemoryTakesFewer) {
  EXPECT_EQ(most_strip_rows(sizeof(double), hopper_shared_bytes), 512);
  EXPECT_EQ(most_strip_rows(sizeof(float), portable_shared_bytes), 512);
  EXPECT_EQ(most_strip_rows(sizeof(double), portable_shared_bytes), 256);
}

TEST(QrPlan, StripsAreSharedAmongBlocksOnlyWhileItemsAreFew) {
  EXPECT_EQ(blocks_per_item(1, 10 * strip_width + 1, multiprocessors), 11);
  EXPECT_EQ(blocks_per_item(1, 0, multiprocessors), 1);
  EXPECT_EQ(blocks_per_item(1000000, 1000, multiprocessors), 1);
  EXPECT_LT(blocks_per_item(1, Index{1} << 40, multiprocessors), 1 << 20);
}

void expect_rest_to_fit(Shape shape, Index element_bytes, Index shared_bytes) {
  const SharedQrPlan plan(shape, element_bytes, shared_bytes);
  if (plan.leading > 0 && plan.leading >= std::min(shape.rows, shape.cols)) return;
  const Index cols = shape.cols - plan.leading;
  EXPECT_GE(plan.ld, shape.rows - plan.leading);
  EXPECT_GE(plan.elements, plan.ld * cols);
  EXPECT_GE(plan.lanes, plan.parts * cols);
  EXPECT_LE(plan.lanes, SharedQrPlan::most_threads);
  EXPECT_TRUE(32 % plan.lanes == 0 || plan.lanes % 32 == 0);
  EXPECT_LE(element_bytes * plan.elements * std::max(32 / plan.lanes, 1), shared_bytes);
}

TEST(QrPlan, WhatIsLeftOfAComplexItemFitsInABlock) {
  for (const Index shared_bytes : {portable_shared_bytes, hopper_shared_bytes}) {
    for (Index rows = 0; rows <= 700; rows += 1 + rows / 20) {
      for (Index cols = 0; cols <= 700; cols += 1 + cols / 20) {
        for (const Index bytes : {8, 16}) expect_rest_to_fit({rows, cols}, bytes, shared_bytes);
        ASSERT_FALSE(HasFailure()) << rows << " x " << cols;
      }
    }
  }
}

TEST(QrPlan, AComplexItemStaysInGlobalMemoryForWholePanels) {
  EXPECT_EQ(SharedQrPlan({112, 112}, 16, hopper_shared_bytes).leading, 0);
  EXPECT_EQ(SharedQrPlan({128, 128}, 16, hopper_shared_bytes).leading, 16);
  EXPECT_EQ(SharedQrPlan({128, 128}, 16, portable_shared_bytes).leading, 80);
  EXPECT_GE(SharedQrPlan({5000, 8}, 16, hopper_shared_bytes).leading, 8);
}

Index block_bytes(TeamLayout share) {
  return Index{sizeof(double)} * share.elements * share.teams_per_block();
}

void expect_to_fit(int rows, int cols, bool full) {
  const int size_class = spectral_class_of({rows, cols}, full);
  EXPECT_EQ(spectral_class_of({cols, rows}, full), size_class);
  const TeamLayout share = share_of(size_class);
  EXPECT_GE(share.side, cols);
  EXPECT_GE(share.elements, Footprint(cols, rows, full ? rows : cols).end);
  EXPECT_LE(block_bytes(share), portable_shared_bytes);
  if (share.row_length > 0) {
    EXPECT_LE(rows, std::min({share.side, share.lanes, share.row_length}));
    EXPECT_EQ(share.side % row_group(share.row_length), 0);
  }
}

TEST(SpectralPlan, EveryShapeInRangeFitsItsShareAndTheShareFitsABlock) {
  for (int rows = 0; rows <= most_on_chip(DType::f32); ++rows) {
    for (int cols = 0; cols <= rows; ++cols) {
      expect_to_fit(rows, cols, false);
      expect_to_fit(rows, cols, true);
      ASSERT_FALSE(HasFailure()) << rows << " x " << cols;
    }
  }
}

TEST(SpectralPlan, TeamsFillWholeWarpsAndBeginOnAPairOfElements) {
  for (Index side = 0; side <= 64; ++side) {
    const TeamLayout share = share_of(spectral_class_of({side, side}));
    for (const TeamLayout stage : {share, chase_share(share.side, 1, multiprocessors),
                                   chase_share(share.side, 1000000, multiprocessors)}) {
      EXPECT_GE(stage.lanes, fewest_lanes);
      EXPECT_LE(stage.lanes, most_lanes);
      EXPECT_EQ(stage.lanes * stage.teams_per_block() % 32, 0) << side;
      EXPECT_EQ(stage.elements % 2, 0) << side;
    }
  }
}

TEST(SpectralPlan, ChainsShareAWarpOnlyWhenThereAreMany) {
  EXPECT_EQ(chase_share(64, 1, multiprocessors).lanes, 32);
  EXPECT_LT(chase_share(64, 10000, multiprocessors).lanes, 8);
  EXPECT_LE(block_bytes(chase_share(64, 1000000, multiprocessors)), portable_shared_bytes);
}

TEST(SpectralPlan, ThinItemsGetLessThanTheSquareOfTheirLength) {
  EXPECT_EQ(share_of(spectral_class_of({64, 3})).side, 16);
  EXPECT_EQ(share_of(spectral_class_of({64, 3}, true)).side, 64);
}

TEST(SpectralPlan, LogsBeginOnSectorsAndOnlyVectorsNeedThem) {
  for (Index side = 1; side <= 64; ++side) {
    const int class_side = share_of(spectral_class_of({side, side})).side;
    const RecordLayout layout(class_side, 2);
    EXPECT_EQ(layout.logs % 4 + layout.log_capacity % 2 + layout.end % 4, 0) << side;
    EXPECT_EQ(RecordLayout(class_side, 0).end, layout.logs);
  }
}

}  // namespace
}  // namespace plinalg::kernels::orthogonal
