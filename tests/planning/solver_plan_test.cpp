#include <gtest/gtest.h>

#include <cuda_kernels/solvers/solver_plan.hpp>

namespace plinalg::kernels::solvers {
namespace {

constexpr int multiprocessors = 132;
constexpr int hopper_shared_bytes = 227 * 1024;
constexpr int portable_shared_bytes = 64 * 1024;
constexpr DType types[] = {DType::f32, DType::f64, DType::c64, DType::c128};

SizeClass class_of(const Classifier& classify, Shape matrix, Index right_hand_sides = 0) {
  return SizeClass::from_code(classify(matrix, right_hand_sides).code());
}

TEST(SolverPlan, EverySizeGetsAClassThatHoldsItWithoutDoubling) {
  const Classifier classify(10000, most_rows, multiprocessors);
  for (Index n = 0; n <= most_rows; ++n) {
    const int rows = class_of(classify, {n, n}).rows;
    EXPECT_GE(rows, n);
    EXPECT_LE(rows, std::max(Index{4}, 2 * n));
    EXPECT_TRUE(rows < 16 || rows % 16 == 0) << rows;
    EXPECT_EQ(class_of(classify, {1, n}).rows, rows);
    EXPECT_EQ(class_of(classify, {n, 1}).rows, rows);
  }
}

TEST(SolverPlan, AFewItemsShareTheClassOfTheLargest) {
  const Classifier classify(67, 400, multiprocessors);
  EXPECT_EQ(classify({3, 3}, 1).rows, classify({400, 400}, 1).rows);
}

TEST(SolverPlan, ManyRightHandSidesMakeAClassOfTheirOwn) {
  const Classifier classify(10000, 64, multiprocessors);
  EXPECT_FALSE(class_of(classify, {64, 64}, narrow_columns).wide);
  EXPECT_TRUE(class_of(classify, {64, 64}, narrow_columns + 1).wide);
}

TEST(SolverPlan, TheLargestItemFitsInSharedMemory) {
  for (const DType type : types) {
    EXPECT_EQ(largest_extent(type, hopper_shared_bytes), most_rows);
    const int rows = static_cast<int>(largest_extent(type, portable_shared_bytes));
    EXPECT_GE(rows, 128);
    EXPECT_LT(panel_bytes(type, rows, panel_width(is_complex(type))), portable_shared_bytes);
    EXPECT_LT(cholesky_bytes(type, rows), portable_shared_bytes);
  }
}

TEST(SolverPlan, LuPanelsAreWholeStepsThatFitAndHoldTheSolve) {
  for (const DType type : types) {
    for (const int limit : {hopper_shared_bytes, portable_shared_bytes}) {
      for (int rows = 16; rows <= largest_extent(type, limit); rows += 16) {
        for (const bool alone : {false, true}) {
          const int cols = lu_panel_columns(type, rows, alone, limit);
          EXPECT_EQ(cols % step_width(is_complex(type)), 0);
          EXPECT_GE(cols, narrow_columns);
          EXPECT_LE(cols, rows);
          EXPECT_LT(lu_bytes(type, rows, cols), limit);
        }
      }
    }
  }
}

TEST(SolverPlan, LuKeepsAMatrixWholeUnlessThatCrowdsOutOthers) {
  EXPECT_EQ(lu_panel_columns(DType::f64, 64, false, hopper_shared_bytes), 64);
  EXPECT_EQ(lu_panel_columns(DType::f64, 128, false, hopper_shared_bytes), 64);
  EXPECT_EQ(lu_panel_columns(DType::f64, 128, true, hopper_shared_bytes), 128);
}

TEST(SolverPlan, CholeskyHasRoomForItsSolveAndAValidBlock) {
  for (int rows = 16; rows <= most_rows; rows += 16) {
    for (const DType type : types) {
      EXPECT_GE(cholesky_bytes(type, rows), panel_bytes(type, rows, narrow_columns));
    }
    EXPECT_GE(cholesky_warps(rows, 10000, multiprocessors), 1);
    EXPECT_GE(cholesky_warps(rows, 1, multiprocessors),
              cholesky_warps(rows, 10000, multiprocessors));
    EXPECT_LE(32 * cholesky_warps(rows, 1, multiprocessors), most_rows);
  }
}

TEST(SolverPlan, StripsAreSharedOutOnlyWhileBlocksAreScarce) {
  EXPECT_EQ(blocks_per_item(DType::f64, 1, 100), 4);
  EXPECT_EQ(blocks_per_item(DType::f64, 2000000, 1000000), 1);
}

}  // namespace
}  // namespace plinalg::kernels::solvers
