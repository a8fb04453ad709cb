// A batch of equal items may get a kernel that is unrolled for its side, and a large item is handed
// from one kernel to another.
#include "fixtures.hpp"

namespace plinalg::test {
namespace {

PLINALG_ON_EACH_BACKEND(EverySide);

template <class T>
void check_stack(Context& ctx, Index n) {
  // An odd count leaves a group of lanes without an item.
  constexpr Index count = 5;
  Context cpu("cpu");
  const auto stack_of = [&](const Matrix<T>& numbers, Index rows, Index cols) {
    return stack(numbers.data(), count, rows, cols,
                 n % 2 == 0 ? Order::row_major : Order::col_major, numbers.location());
  };
  Matrix<T> numbers = ctx.zeros<T>(count * (n + 9) * (n + 2), 1);
  fill_normal(ctx, numbers, n);
  const Matrix<T> sides = normal<T>(ctx, count * (n + 9), 2, 0);
  const BatchView<const T> tall = stack_of(numbers, n + 9, n);
  const Batch<T> definite = matmul(ctx, tall.h(), tall);
  Batch<T> general = copy(ctx, stack_of(numbers, n, n));
  add_to_diagonal(ctx, T(static_cast<Real<T>>(n + 3)), general);

  const auto expect_as_on_cpu = [&](const auto& a, auto function) {
    const BatchView<const T> b = stack_of(sides, a.rows().max(), 2);
    const auto expected = function(cpu, cpu.upload(ctx.download(a)), cpu.upload(ctx.download(b)));
    const auto found = cpu.upload(ctx.download(function(ctx, a, b)));
    EXPECT_LE(norm(cpu, subtract(cpu, found, expected).flat()),
              2000 * std::numeric_limits<Real<T>>::epsilon() * norm(cpu, expected.flat()));
  };
  using View = BatchView<const T>;
  const View a = n % 4 < 2 ? std::as_const(general).view() : general.h();
  expect_as_on_cpu(a, [](Context& on, View x, View b) { return solve(on, x, b); });
  expect_as_on_cpu(a, [](Context& on, View x, View /*b*/) { return inv(on, x); });
  expect_as_on_cpu(a, [](Context& on, View x, View b) { return lu(on, x).solve(b); });
  expect_as_on_cpu(a, [](Context& on, View x, View b) {
    return multiply(on, b, slogdet(on, x, resident).sign.split_rows({count, 1}));
  });
  expect_as_on_cpu(definite, [](Context& on, View x, View b) { return cholesky(on, x).solve(b); });
  expect_as_on_cpu(tall, [](Context& on, View x, View b) { return lstsq(on, x, b).x; });
  expect_as_on_cpu(tall, [](Context& on, View x, View b) { return lstsq(on, x, b).rss; });
}

TEST_P(EverySide, OfASmallStack) {
  for (Index n = 1; n <= 33; ++n) {
    SCOPED_TRACE(n);
    check_stack<float>(ctx, n);
    check_stack<double>(ctx, n);
    check_stack<std::complex<float>>(ctx, n);
    check_stack<std::complex<double>>(ctx, n);
  }
}

TEST_P(EverySide, OverwritesTheLogdetOfATinyItemBesideALargeOne) {
  Batch<double> a = ctx.upload(std::vector{scaled_identity(4, 2), scaled_identity(600, 2)});
  Batch<double> b = ctx.zeros<double>(a.rows(), a.rows());
  Matrix<double> logdets = ctx.upload(Host(2, 1, 1000));
  Status status;
  posv(ctx, a, b, logdets, status);
  expect_near(logdets.to_host(), {{4 * std::log(2.0)}, {600 * std::log(2.0)}}, 1e-10);
}

TEST_P(EverySide, ReportsALargeItemsLateFailure) {
  constexpr Index n = 550;
  std::vector<Host> items(8, scaled_identity(n, 2));
  items[1](n - 2, n - 2) = 0;
  items[2](3, 3) = items[2](n - 2, n - 2) = 0;
  items[3] = scaled_identity(5, 2);
  const auto columns = [](const Status& status) {
    const std::vector<ItemStatus> codes = status.read();
    return std::array{codes[0].column, codes[1].column, codes[2].column, codes[3].column};
  };
  EXPECT_THAT(columns(cholesky(ctx, ctx.upload(items)).status()), ElementsAre(0, n - 1, 4, 0));
  Batch<double> a = ctx.upload(items);
  Batch<std::int32_t> pivots = ctx.zeros<std::int32_t>(a.rows(), 1);
  Status status;
  getrf(ctx, a, pivots, status);
  EXPECT_THAT(columns(status), ElementsAre(0, n - 1, 4, 0));
}

}  // namespace
}  // namespace plinalg::test
