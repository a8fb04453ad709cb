#include "unit/fixtures.hpp"

namespace plinalg::test {
namespace {

PLINALG_ON_EACH_BACKEND(MatrixFunctions);
PLINALG_ON_EACH_BACKEND(Truncating);

std::vector<Failure> failures_of(const Status& status) {
  std::vector<Failure> failures;
  for (const ItemStatus item : status.read()) failures.push_back(item.failure);
  return failures;
}

// Moler and Van Loan's example, on which the plain series loses every digit.
TEST_P(MatrixFunctions, TheExponentialSurvivesCancellation) {
  const double slow = std::exp(-1);
  const double fast = std::exp(-17);
  expect_near(
      expm(ctx, Host{{-49, 24}, {-64, 31}}).to_host(),
      {{3 * fast - 2 * slow, 1.5 * (slow - fast)}, {4 * (fast - slow), 3 * slow - 2 * fast}},
      1e-12);
}

TEST_P(MatrixFunctions, ALargeCornerDoesNotCostTheDiagonalItsDigits) {
  const Host x = expm(ctx, Host{{1, 1e8}, {0, -1}}).to_host();
  EXPECT_NEAR(x(0, 0), std::exp(1), 1e-12);
  EXPECT_NEAR(x(1, 1), std::exp(-1), 1e-12);
  EXPECT_NEAR(x(0, 1) / 1e8, std::sinh(1), 1e-12);
}

TEST_P(MatrixFunctions, AnExponentialWithoutADigitFailsAlone) {
  const std::vector<Host> items{
      Host(1, 1, 800), {{0, 1e17}, {-1e17, 0}}, Host(2, 2), Host(3, 3, HUGE_VAL), Host(1, 1, -800)};
  Status status;
  const std::vector<Host> found = expm(ctx, ctx.upload(items), &status).to_host();
  EXPECT_THAT(failures_of(status), ElementsAre(Failure::not_finite, Failure::ill_conditioned,
                                               Failure::none, Failure::not_finite, Failure::none));
  EXPECT_TRUE(std::isnan(found[1](0, 0)));
  EXPECT_EQ(found[2], scaled_identity(2, 1));
  EXPECT_EQ(found[4], Host(1, 1));
  EXPECT_THROW(expm(ctx, items[1]), NumericalError);
}

TEST_P(MatrixFunctions, MayOverwriteTheirInput) {
  Matrix<double> a = ctx.upload(Host{{5, 4}, {4, 5}});
  Status status;
  logm(ctx, a, a, status);
  expect_near(a.to_host(), Host(2, 2, std::log(3)));
  expm(ctx, a, a, status);
  sqrtm(ctx, a, a, status);
  expect_near(a.to_host(), {{2, 1}, {1, 2}});
}

TEST_P(MatrixFunctions, DoNotTakeATriangleForAHermitianMatrix) {
  for (const Host& a : {Host{{4, 0}, {1, 9}}, Host{{4, 1}, {0, 9}}})
    EXPECT_THAT([&] { powm(ctx, a, 2); }, ThrowsMessage<NumericalError>(HasSubstr("symmetric")));
}

TEST_P(MatrixFunctions, NameWhatAHermitianOneLacks) {
  const Batch<double> items = ctx.upload(
      std::vector<Host>{{{1, 2}, {2, 1}}, {{1, 1}, {1, 1}}, {{2, 1}, {-1, 2}}, Host(1, 1, 4)});
  Status status;
  EXPECT_EQ(invsqrtm(ctx, items, &status).to_host().back(), Host(1, 1, 0.5));
  EXPECT_THAT(failures_of(status), ElementsAre(Failure::not_positive_definite, Failure::singular,
                                               Failure::not_symmetric, Failure::none));
  expect_near(sqrtm(ctx, items[1]).to_host(), Host(2, 2, std::sqrt(0.5)), 1e-7);
  expect_near(powm(ctx, items[0], 2).to_host(), {{5, 4}, {4, 5}});
  EXPECT_THAT([&] { sqrtm(ctx, Host(2, 3)); }, ThrowsMessage<ArgumentError>(HasSubstr("square")));
}

Host diagonal_of(const std::vector<double>& values) {
  Host a(std::ssize(values), std::ssize(values));
  for (Index i = 0; i < a.rows(); ++i) a(i, i) = values[i];
  return a;
}

TEST_P(Truncating, GroupsShareABudgetAndEarlierItemsWinTies) {
  const Batch<double> items = ctx.upload(std::vector{diagonal_of({8, 2, 1}), diagonal_of({4, 2}),
                                                     diagonal_of({0.5}), diagonal_of({0.25, 0})});
  const auto kept =
      truncated_svd(ctx, items, {.max_rank = 3, .groups = ctx.sizes(std::vector<int>{3, 0, 1})});
  EXPECT_THAT(kept.ranks.to_host(), ElementsAre(2, 1, 0, 1));
  EXPECT_EQ(kept.discarded.to_host(), (Host{{1}, {4}, {0.25}, {0}}));
  EXPECT_EQ(kept.values.to_host().front(), (Host{{8}, {2}}));
  EXPECT_EQ(kept.u.to_host()[2].shape(), (Shape{1, 0}));
  EXPECT_THAT(truncated_svd(ctx, items, {.cutoff = 0.3, .groups = 2}).ranks.to_host(),
              ElementsAre(1, 1, 1, 1));
}

TEST_P(Truncating, AFailedItemLeavesItsBudgetToTheOthers) {
  const auto kept =
      truncated_svd(ctx, ctx.upload(std::vector{Host(3, 3, HUGE_VAL), diagonal_of({1, 2, 3})}),
                    {.max_rank = 2, .groups = 2});
  EXPECT_THAT(kept.ranks.to_host(), ElementsAre(0, 2));
  EXPECT_THAT(failures_of(kept.status), ElementsAre(Failure::not_finite, Failure::none));
}

TEST_P(Truncating, TheFactorsGoOnToOtherFunctions) {
  const Host low_rank = matmul(ctx, random_matrix(70, 3), random_matrix(3, 50, 2)).to_host();
  const Batch<double> items = ctx.upload(std::vector{low_rank, Host(4, 9, 1)});
  auto kept = truncated_svd(ctx, items, {.cutoff = 1e-10});
  scale_cols(ctx, kept.values, kept.u);
  const std::vector<Host> rebuilt = matmul(ctx, kept.u, kept.vh).to_host();
  expect_near(rebuilt[0], low_rank);
  expect_near(rebuilt[1], Host(4, 9, 1));
  EXPECT_THAT(kept.ranks.to_host(), ElementsAre(3, 1));
}

TEST_P(Truncating, RefusesRulesThatDoNotFit) {
  const Batch<double> items = ctx.upload(std::vector<Host>(3, Host(2, 2, 1)));
  const auto expect_refused = [&](const Truncation& truncation, const char* cause) {
    EXPECT_THAT([&] { truncated_svd(ctx, items, truncation); },
                ThrowsMessage<ArgumentError>(HasSubstr(cause)));
  };
  expect_refused({.max_rank = -1}, "max_rank is -1");
  expect_refused({.cutoff = std::nan("")}, "cutoff is nan");
  expect_refused({.groups = 2}, "3 items do not make groups of 2");
  expect_refused({.groups = ctx.sizes(std::vector<int>{1, 3})}, "4 items in all, but A has 3");
}

}  // namespace
}  // namespace plinalg::test
