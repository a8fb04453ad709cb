#include "unit/fixtures.hpp"

namespace plinalg::test {
namespace {

PLINALG_ON_EACH_BACKEND(Statuses);

TEST_P(Statuses, ShowALoneFailureAndOtherwiseStayWhereTheyLie) {
  for (const Index count : {1, 2049, 140001}) {
    std::vector<double> values(count, 2);
    const auto is_ok = [&] {
      Status status;
      Batch<double> a = copy(ctx, stack(values.data(), count, 1, 1, Order::row_major));
      potrf(ctx, a, status);
      const Index before = ctx.usage().bytes_to_host;
      if (!status.ok()) return false;
      EXPECT_LE(ctx.usage().bytes_to_host - before, 4);
      return true;
    };
    for (const Index failing : {Index{0}, count / 2, count - 1}) {
      values[failing] = 0;
      EXPECT_FALSE(is_ok()) << failing << " of " << count;
      values[failing] = 2;
    }
    EXPECT_TRUE(is_ok()) << count;
  }
}

}  // namespace
}  // namespace plinalg::test
