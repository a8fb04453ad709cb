// Our kernels for tiny items use Jacobi's rotations, whose tests square their numbers.
#include <numbers>

#include "fixtures.hpp"

namespace plinalg::test {
namespace {

using Rotations = OnEachBackend;
INSTANTIATE_TEST_SUITE_P(, Rotations, testing::Values("cpu-kernels", "cuda-kernels"), backend_name);

template <class T>
void expect_small_block_solved(Context& ctx, T e) {
  const HostMatrix<T> a{{1, 0, 0}, {0, e, e}, {0, 0, e}};
  const HostMatrix<T> values = svdvals(ctx, a).to_host();
  EXPECT_NEAR(values(1, 0) / e, std::numbers::phi, 1e-5);
  EXPECT_NEAR(values(2, 0) / e, std::numbers::phi - 1, 1e-5);
  EXPECT_NEAR(pinv(ctx, a, 0.0).to_host()(2, 2) * e, 1, 1e-5);
  const HostMatrix<T> symmetric{{1, 0, 0}, {0, 2 * e, e}, {0, e, 2 * e}};
  EXPECT_NEAR(eigvalsh(ctx, symmetric).to_host()(0, 0) / e, 1, 1e-5);
}

TEST_P(Rotations, ReachSmallColumnsToo) {
  for (const float e : {1e-8F, 1e-17F, 1e-28F}) expect_small_block_solved(ctx, e);
  for (const double e : {1e-35, 1e-160, 1e-280}) expect_small_block_solved(ctx, e);
}

TEST_P(Rotations, ConvergeWhereColumnsShrinkToNothing) {
  for (const Index n : {2, 3, 12, 28}) {
    Host a = random_matrix(n, n);
    for (Index i = n / 2; i < n; ++i) fill(ctx, a.row(i), 0.0);
    const Host values = svdvals(ctx, a).to_host();
    EXPECT_GT(values(n / 2 - 1, 0), 0.01);
    EXPECT_LT(values(n / 2, 0), 1e-14);
  }
}

}  // namespace
}  // namespace plinalg::test
