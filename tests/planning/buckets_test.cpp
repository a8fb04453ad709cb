#include <gmock/gmock.h>

#include <cuda_kernels/buckets.hpp>

namespace plinalg::kernels {
namespace {

using backend::Length;
using testing::ElementsAre;
using testing::FieldsAre;

TEST(Buckets, AreRunsOfTheListByDescendingExtent) {
  const std::vector<std::int32_t> counts{2, 1, 0, 4, 0, 0, 0, 0, 3, 5};
  EXPECT_THAT(runs_of_classes(counts, [](Index extent) { return static_cast<int>(extent / 4); }),
              ElementsAre(FieldsAre(2, 0, 8), FieldsAre(0, 8, 7)));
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
