// The steps between factorizations, in the forms that conformance does not call.
#include "unit/fixtures.hpp"

namespace plinalg::test {
namespace {

using Ints = HostMatrix<std::int32_t>;
using Complex = std::complex<double>;

PLINALG_ON_EACH_BACKEND(Steps);

template <class Call>
void expect_refusal(Context& ctx, const Call& call, const std::string& cause) {
  const auto call_and_wait = [&] {
    call();
    ctx.wait();
  };
  EXPECT_THAT(call_and_wait, ThrowsMessage<ArgumentError>(HasSubstr(cause)));
}

TEST_P(Steps, ElementFunctionsReturnTheirValues) {
  const auto a = ctx.upload(Host{{1, 4}, {9, 16}});
  EXPECT_EQ(sqrt(ctx, a).to_host(), (Host{{1, 2}, {3, 4}}));
  expect_near(log(ctx, exp(ctx, a, 0.25)).to_host(), {{0.25, 1}, {2.25, 4}});
  EXPECT_EQ(pow(ctx, subtract(ctx, 1, a), 2).to_host(), (Host{{0, 9}, {64, 225}}));
  EXPECT_EQ(divide(ctx, a, Host{{1, 4}}).to_host(), (Host{{1, 1}, {9, 4}}));
  EXPECT_EQ(divide(ctx, 144, a).to_host(), (Host{{144, 36}, {16, 9}}));
  EXPECT_EQ(multiply(ctx, add(ctx, a, 1), 2).to_host(), (Host{{4, 10}, {20, 34}}));
  EXPECT_EQ(where(ctx, compare(ctx, a, Relation::less_equal, 4), 0, a).to_host(),
            (Host{{0, 0}, {9, 16}}));
  EXPECT_EQ(sum(ctx, a), 30);
  EXPECT_EQ(row_sums(ctx, a).to_host(), (Host{{5}, {25}}));
  EXPECT_EQ(col_sums(ctx, a).to_host(), (Host{{10, 20}}));

  const auto z = ctx.upload(HostMatrix<Complex>{{Complex(3e200, 4e200)}});
  EXPECT_DOUBLE_EQ(abs(ctx, z).to_host()(0, 0), 5e200);
  EXPECT_EQ(real(ctx, z.h()).to_host(), Host{{3e200}});
  EXPECT_EQ(imag(ctx, z.h()).to_host(), Host{{-4e200}});
  EXPECT_EQ(cdist(ctx, Host{{1e9, 0}}, Host{{1e9 + 3, 4}, {1e9, 0}}).to_host(), (Host{{5, 0}}));
}

TEST_P(Steps, AKernelMatrixHasItsNuggetOnlyOnTheDiagonal) {
  // The first 20 points coincide, and the last is beyond any range.
  Host points(22, 2);
  points(20, 0) = 2;
  points(21, 1) = 1e300;
  const CovarianceKernel kernel{KernelShape::matern52, 2, 3, 0.5};
  const Host among = kernel_matrix(ctx, points, kernel).to_host();
  const double at_range = 3 * (8.0 / 3 + std::sqrt(5)) * std::exp(-std::sqrt(5));
  expect_near(ctx.download(among.block(19, 18, 3, 3)),
              {{3, 3.5, at_range}, {at_range, at_range, 3.5}, {0, 0, 0}});
  EXPECT_EQ(kernel_matrix(ctx, points, points, kernel).to_host()(0, 0), 3);
  EXPECT_EQ(cdist(ctx, points, points).to_host()(0, 21), 1e300);
  expect_refusal(
      ctx, [&] { kernel_matrix(ctx, points, {.range = 0}); }, "the range is 0");
}

TEST_P(Steps, AScatterUndoesAGather) {
  const auto table = ctx.upload(Host{{1, 2}, {3, 4}, {5, 6}});
  const auto lists = ctx.upload(std::vector{Ints{{2}, {0}}, Ints(0, 1), Ints{{2}}});
  const auto rows = gather(ctx, table, lists);
  EXPECT_THAT(rows.to_host(), ElementsAre(Host{{5, 6}, {1, 2}}, Host(0, 2), Host{{5, 6}}));
  EXPECT_EQ(scatter_add(ctx, rows, lists, table.shape()).to_host(),
            (Host{{1, 2}, {0, 0}, {10, 12}}));
  EXPECT_EQ(gather(ctx, table, Ints{{2, 1}}, Ints{{1}}).to_host(), (Host{{6}, {4}}));
}

TEST_P(Steps, ABadIndexIsNamedWithItsItem) {
  const auto table = ctx.upload(Host(3, 2));
  const auto lists = ctx.upload(std::vector{Ints{{0}}, Ints{{1}, {2}}});
  expect_refusal(
      ctx, [&] { gather(ctx, table, lists, lists); }, "gather: item 1 has the column index 2");
  expect_refusal(
      ctx,
      [&] {
        scatter_add(ctx, gather(ctx, table, lists), lists, Shape{2, 2});
      },
      "scatter_add: item 1 has the row index 2");
  expect_refusal(
      ctx,
      [&] {
        scatter_add(ctx, table, Ints{{0}}, Shape{2, 2});
      },
      "each row needs an index");
  EXPECT_EQ(gather(ctx, table, lists).size(), 2);
}

TEST_P(Steps, ARecordedScatterRereadsItsIndicesAndSizes) {
  auto counts = ctx.upload(Ints{{1}, {2}});
  auto indices = ctx.upload(Ints{{0}, {1}, {1}, {2}});
  const auto values = ctx.upload(Host{{1}, {10}, {100}, {1000}});
  auto sums = ctx.zeros<double>(3, 1);
  const Sizes m = ctx.sizes(counts, {.max = 2});
  const auto lists = indices.split_rows(m);
  const auto items = values.split_rows(m);
  const Recording recording = ctx.record([&] { scatter_add(ctx, items, lists, sums); });
  recording.replay();
  EXPECT_EQ(sums.to_host(), (Host{{1}, {110}, {0}}));
  fill(ctx, counts, 2);
  recording.replay();
  EXPECT_EQ(sums.to_host(), (Host{{2}, {220}, {1000}}));
}

TEST_P(Steps, SumsAcrossItemsNeedOneShape) {
  const auto items = ctx.upload(std::vector{Host{{1, 2}}, Host{{10, 20}}, Host{{5}}});
  EXPECT_THAT(sum_items(ctx, items, ctx.sizes({2, 0, 1})).to_host(),
              ElementsAre(Host{{11, 22}}, Host(), Host{{5}}));
  expect_refusal(
      ctx, [&] { sum_items(ctx, items); }, "item 0 is 1x2 but item 2 is 1x1");
  expect_refusal(
      ctx,
      [&] {
        sum_items(ctx, items, ctx.sizes({2, 2}));
      },
      "segments");
}

TEST_P(Steps, ProductsAddUpByTheirTargets) {
  const auto a = ctx.upload(std::vector{Host{{1, 2}}, Host{{3}, {4}}, Host{{5}}});
  const auto b = ctx.upload(std::vector{Host{{1}, {10}}, Host{{2}}, Host{{100}}});
  const Sizes rows = ctx.sizes({2, 1, 1});
  EXPECT_THAT(matmul(ctx, a, b, Ints{{2, 0, 2}}, rows, 1).to_host(),
              ElementsAre(Host{{6}, {8}}, Host{{0}}, Host{{521}}));
  expect_refusal(
      ctx,
      [&] {
        matmul(ctx, a, b, Ints{{2, 1, 2}}, rows, 1);
      },
      "product 1 has the target 1");

  auto c = ctx.zeros<double>(2, 1);
  const std::vector outputs{c.row(0), c.view(), c.row(1)};
  expect_refusal(
      ctx, [&] { gemm(ctx, 1, a, b, 1, ctx.batch(outputs)); }, "item 1");
}

TEST_P(Steps, RandomNumbersHaveTheirMomentsWhateverTheLayout) {
  constexpr Index count = 40000;
  const auto mean = [&](const auto& x) { return sum(ctx, x) / count; };
  const auto x = normal<double>(ctx, count / 4, 4, 7);
  EXPECT_NEAR(mean(x), 0, 0.02);
  EXPECT_NEAR(mean(pow(ctx, x, 2)), 1, 0.03);
  EXPECT_NEAR(mean(pow(ctx, x, 4)), 3, 0.2);
  EXPECT_NEAR(mean(multiply(ctx, x, normal<double>(ctx, count / 4, 4, 8))), 0, 0.02);
  EXPECT_NEAR(mean(uniform<double>(ctx, count, 1, 7)), 0.5, 0.01);

  Host flipped(4, count / 4);
  fill_normal(ctx, flipped.t(), 7);
  expect_near(ctx.download(flipped.t()), x.to_host());
  expect_refusal(
      ctx, [&] { integers<int>(ctx, 2, 2, 0, 1); }, "the bound is 0");
}

TEST_P(Steps, ARegressionGivesItsResidualAndCovariance) {
  const Host a{{1, 0}, {1, 1}, {1, 2}, {1, 3}};
  const Host y{{1}, {3}, {2}, {5}};
  const auto fit = lstsq(ctx, a, y, {}, Covariance::compute);
  expect_near(fit.x.to_host(), {{1.1}, {1.1}});
  expect_near(fit.rss.to_host(), {{2.7}});
  expect_near(fit.covariance.to_host(), {{0.945, -0.405}, {-0.405, 0.27}});

  const auto both = lstsq(ctx, ctx.upload(std::vector{a, Host(4, 2, 1)}), y).rss.to_host();
  expect_near(both[0], {{2.7}});
  expect_near(both[1], {{8.75}});

  const auto deficient = lstsq(ctx, Host(4, 2, 1), y, {}, Covariance::compute);
  expect_near(deficient.rss.to_host(), {{8.75}});
  EXPECT_THAT(entries(deficient.covariance.to_host()), testing::Each(testing::IsNan()));
  expect_refusal(
      ctx, [&] { lstsq(ctx, a, a, {}, Covariance::compute); }, "single column");
}

}  // namespace
}  // namespace plinalg::test
