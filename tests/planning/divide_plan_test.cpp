#include <gtest/gtest.h>

#include <cuda_kernels/divide/divide_plan.hpp>

namespace plinalg::kernels::divide {
namespace {

TEST(DividePlan, EveryDepthCutsTheIndicesIntoPartsThatFitItsWidth) {
  for (const int size : {1, 2, 3, 17, 64, 65, 1000, most_side + 1}) {
    const Tree tree{size};
    EXPECT_LE(tree.width(tree.depths()), 1);
    for (int depth = 0; depth <= tree.depths(); ++depth) {
      for (int index = 0; index < size; ++index) {
        const int part = tree.part_of(depth, index);
        ASSERT_LE(tree.start(depth, part), index);
        ASSERT_GT(tree.start(depth, part + 1), index);
        ASSERT_LE(tree.start(depth, part + 1) - tree.start(depth, part), tree.width(depth));
      }
    }
  }
}

TEST(DividePlan, OnlyFewLargeItemsAreSharedAmongBlocks) {
  constexpr int multiprocessors = 132;
  const Problem large{DType::f64, true, 1024, 1024, 1};
  EXPECT_GT(reduction_blocks(large, 4, multiprocessors), 16);
  EXPECT_EQ(reduction_blocks(large, multiprocessors, multiprocessors), 1);
  EXPECT_EQ(reduction_blocks({DType::f64, true, 100, 100, 1}, 1, multiprocessors), 1);
}

TEST(DividePlan, TheLargestItemsFitTheSharedMemoryThatThereIs) {
  for (const Index bytes : {64 * 1024, 99 * 1024, 227 * 1024}) {
    for (const DType type : {DType::f32, DType::c128}) {
      const auto side = static_cast<int>(largest_side(type, bytes));
      const Problem problem{type, false, side, side, 2};
      EXPECT_LT(reduction_bytes(problem, reduction_warps(problem, bytes)), bytes);
      EXPECT_LT(merge_bytes(problem), bytes);
    }
  }
}

}  // namespace
}  // namespace plinalg::kernels::divide
