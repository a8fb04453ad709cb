// Our kernels share out an item's work differently if the batch does not fill the GPU.
#include "gpu/on_gpu.hpp"

namespace plinalg::test {
namespace {

using BatchLengths = OnGpu;
INSTANTIATE_TEST_SUITE_P(, BatchLengths, testing::Values("cuda-kernels"), backend_name);

/// More than any GPU has multiprocessors.
constexpr Index many = 200;

template <class T>
void check_results(Context& ctx, const Sizes& n) {
  Context cpu("cpu");
  const auto on_cpu = [&](const auto& batch) { return cpu.upload(ctx.download(batch)); };
  const auto expect_close = [&](const Batch<T>& found, const Batch<T>& expected) {
    EXPECT_LE(norm(cpu, subtract(cpu, found, expected).flat()),
              100 * std::numeric_limits<Real<T>>::epsilon() * norm(cpu, expected.flat()));
  };
  const auto random = [&](const auto& cols) {
    Batch<T> batch = ctx.zeros<T>(n, cols);
    fill_normal(ctx, batch, 1);
    return batch;
  };
  // Orthonormal columns in random directions need pivoting, and are perfectly conditioned.
  const Batch<T> a = random(n);
  const auto factors = qr(ctx, a);
  const Batch<T> q = factors.q();
  const Batch<T> b = random(11);
  expect_close(matmul(cpu, on_cpu(q), on_cpu(factors.r())), on_cpu(a));
  expect_close(on_cpu(inv(ctx, q)), on_cpu(copy(ctx, q.h())));
  expect_close(matmul(cpu, on_cpu(q), on_cpu(solve(ctx, q, b))), on_cpu(b));
  expect_close(on_cpu(matmul(ctx, a, q)), matmul(cpu, on_cpu(a), on_cpu(q)));
}

TEST_P(BatchLengths, ChangeNoResult) {
  Context ctx = started();
  std::vector<Index> mixed(many);
  for (Index i = 0; i < many; ++i) mixed[i] = i % 50 == 0 ? i : 97 + i % 16;
  for (const Sizes& n :
       {Sizes(3, 130), Sizes(many, 41), Sizes(many, 64), Sizes(many, 130), ctx.sizes(mixed)}) {
    SCOPED_TRACE(n.max());
    check_results<float>(ctx, n);
    check_results<double>(ctx, n);
    check_results<std::complex<float>>(ctx, n);
    check_results<std::complex<double>>(ctx, n);
  }
}

TEST_P(BatchLengths, HideNoOverflowInAWideSolution) {
  Context ctx = started();
  constexpr Index n = 70;
  for (const Index count : {Index{3}, many}) {
    std::vector<Host> sides(count, Host(n, n, 1));
    sides[1](n - 1, n - 1) = 1e308;
    Status status;
    const std::vector<Host> x = solve(ctx, ctx.upload(std::vector(count, scaled_identity(n, 0.25))),
                                      ctx.upload(sides), &status)
                                    .to_host();
    EXPECT_EQ(status.read()[1].failure, Failure::not_finite);
    EXPECT_THAT(entries(x[1]), testing::Each(testing::IsNan()));
    EXPECT_THAT(entries(x[2]), testing::Each(4));
  }
}

}  // namespace
}  // namespace plinalg::test
