#include <gmock/gmock.h>

#include <cuda_kernels/buckets.hpp>

namespace plinalg::kernels {
namespace {

using backend::Length;
using testing::ElementsAre;
using testing::FieldsAre;

TEST(Buckets, AreRunsOfTheListByDescendingExtent) {
  const std::vector<std::int32_t> counts{2, 1, 0, 4, 0, 0, 0, 0, 3, 5};
  const Length n = Length::of_array(1, 0, 9);
  EXPECT_THAT(
      runs_of_classes(counts, {n, n}, [](Index extent) { return static_cast<int>(extent / 4); }),
      ElementsAre(FieldsAre(2, 0, 8, 9, 3 * 64 + 5 * 81), FieldsAre(0, 8, 7, 3, 1 + 4 * 9)));
}

TEST(Buckets, HaveABinForEachPowerOfTwoBeyondTheExactExtents) {
  EXPECT_EQ(bin_of(512), 512);
  EXPECT_EQ(bin_of(513), bin_of(1024));
  EXPECT_EQ(bin_of(1025), bin_of(1024) + 1);
  EXPECT_EQ(bin_of(Index{1} << 40), extent_bins - 1);
}

TEST(Buckets, AreWorkedOnInEvenRoundsThatBoundTheWorkspace) {
  EXPECT_EQ(items_per_round(1, 500, 320), 1);
  EXPECT_EQ(items_per_round(320, 1, 320), 320);
  EXPECT_EQ(items_per_round(321, 1, 320), 161);
}

TEST(Buckets, BoundOnlyTheSidesThatFollowTheLeadingOperand) {
  const Length m = Length::of_array(1, 0, 100);
  const Length other = Length::of_array(2, 0, 50);
  const ShapeBounds shape_of{{m, 6}, 10};
  const auto bound = [&](Length rows, Length cols) {
    const backend::ShapeTable table{.sides = {rows, cols}};
    return shape_of({.table = &table});
  };
  EXPECT_EQ(bound(m, 6), (Shape{10, 6}));
  EXPECT_EQ(bound(least_of(m, other), 1), (Shape{10, 1}));
  EXPECT_EQ(bound(other, 30), (Shape{50, 30}));
}

}  // namespace
}  // namespace plinalg::kernels
