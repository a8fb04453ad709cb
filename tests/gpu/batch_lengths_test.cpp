// Our kernels share out an item's work differently if the batch does not fill the GPU.
#include "gpu/on_gpu.hpp"

namespace plinalg::test {
namespace {

using BatchLengths = OnGpu;
INSTANTIATE_TEST_SUITE_P(, BatchLengths, testing::Values("cuda-kernels"), backend_name);

/// More than any GPU has multiprocessors.
constexpr Index many = 200;

/// Expects that A B = C, by the CPU's product.
template <class T>
void expect_product(Context& ctx, const Batch<T>& a, const Batch<T>& b, const Batch<T>& c) {
  Context cpu("cpu");
  const auto on_cpu = [&](const Batch<T>& batch) { return cpu.upload(ctx.download(batch)); };
  const Batch<T> expected = on_cpu(c);
  EXPECT_LE(norm(cpu, subtract(cpu, matmul(cpu, on_cpu(a), on_cpu(b)), expected).flat()),
            200 * std::numeric_limits<Real<T>>::epsilon() * norm(cpu, expected.flat()));
}

template <class T>
void check_squares(Context& ctx, const Sizes& n) {
  const Batch<T> a = normal<T>(ctx, n, n, 1);
  const Batch<T> b = normal<T>(ctx, n, 11, 2);
  const auto factors = qr(ctx, a);
  // A random Q needs pivoting, and is perfectly conditioned.
  const Batch<T> q = factors.q();
  expect_product(ctx, q, factors.r(), a);
  expect_product(ctx, inv(ctx, q), a, factors.r());
  expect_product(ctx, q, solve(ctx, q, b), b);
  expect_product(ctx, a, q, matmul(ctx, a, q));
}

TEST_P(BatchLengths, ChangeNoResult) {
  Context ctx = started();
  std::vector<Index> mixed(many);
  for (Index i = 0; i < many; ++i) mixed[i] = i % 50 == 0 ? i : 97 + i % 16;
  const Sizes bounded =
      ctx.sizes(ctx.upload(HostMatrix<std::int32_t>{{0}, {50}, {1}}), {.max = 64});
  for (const Sizes& n : {Sizes(3, 130), Sizes(2, 530), Sizes(many, 41), Sizes(many, 64),
                         Sizes(many, 130), ctx.sizes(mixed), bounded}) {
    SCOPED_TRACE(n.max());
    check_squares<float>(ctx, n);
    check_squares<double>(ctx, n);
    check_squares<std::complex<float>>(ctx, n);
    check_squares<std::complex<double>>(ctx, n);
  }
}

TEST_P(BatchLengths, OfAFewTallItemsGiveTheirFullQ) {
  Context ctx = started();
  const Batch<double> a = normal<double>(ctx, Sizes(3, 600), 70, 1);
  const auto factors = qr(ctx, a);
  const Batch<double> q = factors.q(Extent::full);
  // Unlike A, this needs the columns that the thin Q lacks.
  const Batch<double> b = normal<double>(ctx, a.rows(), a.cols(), 2);
  expect_product(ctx, q, matmul(ctx, q.h(), b), b);
  expect_product(ctx, copy(ctx, q.block(0, 0, 600, 70)), factors.r(), a);
}

TEST_P(BatchLengths, OfAFewComplexItemsGiveTheirCholeskyFactors) {
  using T = std::complex<double>;
  // A named backend would keep the value function in its fused kernel.
  Context ctx("auto");
  const Sizes n = ctx.sizes(std::vector<Index>{512, 385, 0, 1, 129, 256, 257, 400});
  const Batch<T> root = ctx.upload(normal<T>(ctx, n, 600, 1).to_host());
  const Batch<T> a = matmul(ctx, root, root.h());
  const Batch<T> b = normal<T>(ctx, n, 3, 2);
  Batch<T> factors = copy(ctx, a);
  Batch<T> x = copy(ctx, b);
  Status status;
  posv(ctx, factors, x, status);
  EXPECT_TRUE(status.ok());
  EXPECT_EQ(ctx.last_backend(), GetParam());
  expect_product(ctx, a, x, b);
  expect_product(ctx, a, cholesky(ctx, a).solve(b), b);
}

TEST_P(BatchLengths, HideNoFailureOfAWideSolution) {
  Context ctx = started();
  constexpr Index n = 70;
  for (const Index count : {Index{4}, many}) {
    std::vector<Host> a(count, scaled_identity(n, 0.25));
    std::vector<Host> b(count, Host(n, n, 1));
    b[0](n - 1, n - 1) = 1e308;
    a[1](n - 1, 0) = NAN;
    a[2](n - 1, n - 1) = 0;
    Status status;
    const std::vector<Host> x = solve(ctx, ctx.upload(a), ctx.upload(b), &status).to_host();
    const std::vector<ItemStatus> codes = status.read();
    for (int i = 0; i < 3; ++i) {
      EXPECT_EQ(codes[i].failure, i < 2 ? Failure::not_finite : Failure::singular);
      EXPECT_THAT(entries(x[i]), testing::Each(testing::IsNan()));
    }
    EXPECT_THAT(entries(x[3]), testing::Each(4));
  }
}

}  // namespace
}  // namespace plinalg::test
