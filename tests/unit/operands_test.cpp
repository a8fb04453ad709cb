// Matrices, views and batches: their lifetimes, their transfers and the errors that they raise.
#include <numeric>

#include "fixtures.hpp"

namespace plinalg::test {
namespace {

PLINALG_ON_EACH_BACKEND(Operands);

TEST_P(Operands, MixLayoutsAndLandInBlocks) {
  std::vector<double> first(12);
  std::vector<double> second(6);
  std::iota(first.begin(), first.end(), 0);
  std::iota(second.begin(), second.end(), 3);
  const Matrix<double> a = ctx.upload(row_major(first.data(), 4, 3));
  const Matrix<double> b = ctx.upload(col_major(second.data(), 3, 2));
  const Matrix<double> c = matmul(ctx, a, b);
  EXPECT_EQ(c.to_host(), (Host{{14, 23}, {50, 86}, {86, 149}, {122, 212}}));

  Matrix<double> big = ctx.zeros<double>(8, 8);
  gemm(ctx, 1.0, a.t(), c, 0.0, big.block(5, 6, 3, 2));
  EXPECT_EQ(ctx.download(big.block(4, 5, 4, 3)),
            (Host{{0, 0, 0}, {0, 1764, 3060}, {0, 2036, 3530}, {0, 2308, 4000}}));
}

TEST_P(Operands, OnTheHostAreStagedBothWays) {
  const Host a{{1, 2}, {3, 4}};
  const Matrix<double> b = ctx.upload(a);
  std::vector<double> c(8, -1);
  gemm(ctx, 1.0, a, b, 1.0, strided(c.data(), 2, 2, 4, 2));
  EXPECT_THAT(c, ElementsAre(6, -1, 9, -1, 14, -1, 21, -1));
}

TEST_P(Operands, OutliveTheirContext) {
  Matrix<double> product;
  {
    Context brief(options(GetParam()));
    product = matmul(brief, brief.upload(Host{{2}}), brief.upload(Host{{3}}));
  }
  EXPECT_EQ(product.to_host(), Host{{6}});
}

TEST_P(Operands, OfTheWrongShapeAreNamed) {
  Matrix<double> a = ctx.zeros<double>(4, 3);
  Matrix<double> b = ctx.zeros<double>(2, 2);
  Matrix<double> c = ctx.zeros<double>(4, 2);
  EXPECT_THAT(
      [&] { gemm(ctx, 1.0, a, b, 0.0, c); },
      ThrowsMessage<ArgumentError>("gemm: A is 4x3 but B is 2x2; A's columns must equal B's rows"));
  EXPECT_THAT([&] { matmul(ctx, a, b); },
              ThrowsMessage<ArgumentError>(HasSubstr("matmul: A is 4x3 but B is 2x2")));
  EXPECT_THAT([&] { solve(ctx, a, c); }, ThrowsMessage<ArgumentError>(HasSubstr("lstsq")));
  EXPECT_THROW((void)a.block(3, 0, 2, 1), ArgumentError);
  EXPECT_THAT([&] { ctx.zeros<double>(-1, 2); },
              ThrowsMessage<ArgumentError>(HasSubstr("zeros: a matrix cannot be -1x2")));
  EXPECT_THROW(ctx.zeros<double>(Index{1} << 40, Index{1} << 40), OutOfMemoryError);
}

TEST_P(Operands, MayNotOverlapUnlessTheirBlocksAreDisjoint) {
  Matrix<double> a = ctx.upload(Host(999, 999, 1));
  EXPECT_THAT([&] { gemm(ctx, 1.0, a, a, 0.0, a); },
              ThrowsMessage<ArgumentError>(HasSubstr("C would be written but overlaps A")));
  EXPECT_THROW(gemm(ctx, 1.0, a.block(0, 0, 3, 3), a.block(9, 9, 3, 3), 0.0, a.block(2, 2, 3, 3)),
               ArgumentError);
  gemm(ctx, 1.0, a.block(0, 0, 3, 3), a.block(6, 0, 3, 3), 0.0, a.block(3, 0, 3, 3));
  EXPECT_THAT(entries(ctx.download(a.block(2, 0, 5, 1))), ElementsAre(1, 3, 3, 3, 1));
}

TEST_P(Operands, ThatOverlapAreRefusedBeforeAnyStepHasRun) {
  const Host original{{4, 1, 5, 1}, {1, 3, 1, 6}};
  Matrix<double> all = ctx.upload(original);
  const MatrixView<double> a = all.block(0, 0, 2, 2);
  const MatrixView<double> b = all.block(0, 2, 2, 2);
  Matrix<double> column = ctx.zeros<double>(2, 1);
  const Matrix<std::int32_t> pivots = ctx.upload(HostMatrix<std::int32_t>{{1}, {2}});
  Status status;
  check_finite(ctx, a, status);
  const auto refusal = [](const char* words) {
    return ThrowsMessage<ArgumentError>(HasSubstr(words));
  };
  const auto in_place = refusal("the inverse would be written but overlaps the factor");
  EXPECT_THAT([&] { potri(ctx, a, a, status); }, in_place);
  EXPECT_THAT([&] { getri(ctx, a, pivots, a, status); }, in_place);
  EXPECT_THAT([&] { potri(ctx, a, b.block(0, 0, 1, 1), status); }, refusal("the inverse is 1x1"));
  EXPECT_THAT([&] { gels(ctx, a, column, a.col(1), status); }, refusal("B would be written"));
  EXPECT_THAT([&] { sygvd(ctx, a, a, column, status); }, refusal("B would be written"));
  EXPECT_THAT([&] { sygvd(ctx, a, b, b.col(0), status); }, refusal("overlaps the values"));
  EXPECT_EQ(all.to_host(), original);
}

TEST_P(Operands, MayBeRowsOfAtMostOneEntry) {
  const Batch<double> a = ctx.upload(std::vector{Host(2, 1, 3), Host(2, 0)});
  const Batch<double> rows = ctx.upload(std::vector{Host(1, 1, 2), Host(1, 0)});
  Batch<double> y = ctx.upload(std::vector(2, Host(1, 2)));
  gemv(ctx, 1.0, a, rows, 0.0, y);
  gemv(ctx, 1.0, a, rows.t(), 1.0, y);
  EXPECT_THAT(y.to_host(), ElementsAre(Host(1, 2, 12), Host(1, 2)));
}

template <class From, class To>
concept Convertible = requires(Context& context, const Matrix<From>& a) {
  astype<To>(context, a);
};
static_assert(Convertible<float, std::complex<double>>);
static_assert(!Convertible<std::int32_t, std::complex<double>>);

TEST_P(Operands, InABatchCrossInOneTransfer) {
  const std::vector<Host> items{random_matrix(3, 2), Host(0, 4), random_matrix(1, 9), Host()};
  const Index before = ctx.usage().transfers;
  const Batch<double> batch = ctx.upload(items);
  EXPECT_EQ(batch.to_host(), items);
  // The elements each way, and the rows and the columns.
  EXPECT_EQ(ctx.usage().transfers - before, ctx.location() == Location::device ? 4 : 0);
  EXPECT_EQ(ctx.download(batch[2]), items[2]);
  EXPECT_THROW((void)batch[4], ArgumentError);
}

TEST_P(Operands, GatheredFromBlocksReceiveResultsInPlace) {
  Matrix<double> big = ctx.zeros<double>(3, 3);
  const auto blocks = ctx.batch(std::vector{big.block(0, 0, 1, 2), big.block(1, 1, 2, 2)});
  const Batch<double> a = ctx.upload(std::vector<Host>{{{1, 2}}, {{3, 4}, {5, 6}}});
  gemm(ctx, 1.0, a, ctx.upload(scaled_identity(2, 2)), 0.0, blocks);
  EXPECT_EQ(big.to_host(), (Host{{2, 4, 0}, {0, 6, 8}, {0, 10, 12}}));

  const auto clashing = ctx.batch(std::vector{big.block(0, 0, 2, 2), big.block(1, 1, 2, 2)});
  EXPECT_THAT([&] { fill(ctx, clashing, 0.0); },
              ThrowsMessage<ArgumentError>(HasSubstr("overlaps item 1")));
}

TEST_P(Operands, InABatchAreCheckedItemByItem) {
  const Batch<double> a = ctx.zeros<double>(std::vector<Shape>{{2, 2}, {3, 2}});
  const Batch<double> one = ctx.zeros<double>(std::vector<Shape>{{2, 2}});
  EXPECT_THAT([&] { matmul(ctx, a, a); },
              ThrowsMessage<ArgumentError>(HasSubstr("item 1: A is 3x2 but B is 3x2")));
  EXPECT_THAT([&] { matmul(ctx, a, one); },
              ThrowsMessage<ArgumentError>(HasSubstr("batches must be equally long")));
}

TEST_P(Operands, MayBeBatchesOfNoItems) {
  const Batch<double> none = ctx.upload(std::vector<Host>{});
  EXPECT_EQ(matmul(ctx, none, none).size(), 0);
  EXPECT_EQ(solve(ctx, none, none).size(), 0);
  EXPECT_THAT(cholesky(ctx, none).logdet(), IsEmpty());
  EXPECT_THAT(lstsq(ctx, none, none).rank, IsEmpty());
  EXPECT_EQ(eig(ctx, none).values.size(), 0);
  EXPECT_EQ(eigh(ctx, none, none).values.size(), 0);
  EXPECT_EQ(pinv(ctx, none).size(), 0);
  EXPECT_EQ(qr(ctx, none).q().size(), 0);
  EXPECT_THAT(norm(ctx, none), IsEmpty());
}

TEST_P(Operands, MayNumberOverAMillion) {
  constexpr Index count = (1 << 20) + 1;
  Batch<double> a = ctx.zeros<double>(std::vector<Shape>(count, {1, 1}));
  fill(ctx, a, 4.0);
  Status status;
  potrf(ctx, a, status);
  EXPECT_TRUE(status.ok());
  EXPECT_EQ(ctx.download(a[count - 1]), Host{{2}});
}

TEST_P(Operands, NeedNoAllocationOrTransferOnceWarm) {
  const std::vector<Host> items{scaled_identity(3, 2), scaled_identity(40, 2), Host()};
  const Batch<double> source = ctx.upload(items);
  Batch<double> a = ctx.upload(items);
  Batch<double> b = ctx.upload(items);
  const Matrix<double> single_source = ctx.upload(scaled_identity(600, 2));
  Matrix<double> single = ctx.zeros<double>(600, 600);
  Matrix<double> column = ctx.zeros<double>(600, 1);
  Matrix<std::int32_t> pivots = ctx.zeros<std::int32_t>(600, 1);
  Matrix<double> logdets = ctx.zeros<double>(3, 1);
  Status batch_status;
  Status status;
  const auto work = [&] {
    gemm(ctx, 1.0, source, source.t(), 0.0, a);
    add_to_diagonal(ctx, 1.0, a);
    posv(ctx, a, b, logdets, batch_status);
    copy(ctx, single_source, single);
    potrf(ctx, single.t(), status);
    gesv(ctx, single.t(), pivots, column, status);
    geqrf(ctx, single, column, status);
    syevd(ctx, single, column, status);
  };
  work();
  const Usage warm = ctx.usage();
  work();
  EXPECT_EQ(ctx.usage().allocations, warm.allocations);
  EXPECT_EQ(ctx.usage().transfers, warm.transfers);
  expect_near(logdets.to_host(), {{3 * std::log(5.0)}, {40 * std::log(5.0)}, {0}});
}

TEST_P(Operands, StayWarmAmongThousandsOfBatches) {
  std::vector<Batch<double>> batches(2500);
  for (Batch<double>& batch : batches) batch = ctx.upload(std::vector{Host(2, 2)});
  const auto work = [&] {
    for (Batch<double>& batch : batches) add_to_diagonal(ctx, 1.0, batch);
  };
  work();
  const Index warm = ctx.usage().allocations;
  work();
  EXPECT_EQ(ctx.usage().allocations, warm);
  EXPECT_EQ(ctx.download(batches.front()[0]), scaled_identity(2, 2));
}

TEST_P(Operands, InAnIterationDoNotPileUpTables) {
  const Batch<double> a = ctx.upload(std::vector{Host(3, 2, 1), Host(1, 1, 2)});
  const Batch<double> start = ctx.upload(std::vector{Host(2, 1, 1), Host(1, 1, 1)});
  const auto step = [&](const Batch<double>& x) { return matmul(ctx, a.t(), matmul(ctx, a, x)); };
  const Batch<double> first = step(start);
  const Batch<double> third = step(step(first));
  EXPECT_EQ(third.table().layouts.starts, first.table().layouts.starts);
  EXPECT_THAT(third.to_host(), ElementsAre(Host(2, 1, 216), Host{{64}}));
}

PLINALG_ON_EACH_BACKEND(Recordings);

TEST_P(Recordings, RunOnlyWhenReplayedAndRereadScalars) {
  Matrix<double> alpha = ctx.upload(Host{{2}});
  Batch<double> sum = ctx.zeros<double>(std::vector<Shape>{{1, 1}, {2, 2}});
  const Recording step = [&] {
    const Batch<double> kept_alive = ctx.upload(std::vector<Host>{{{3}}, scaled_identity(2, 1)});
    return ctx.record([&] { gemm(ctx, alpha, kept_alive, kept_alive, 1.0, sum); });
  }();
  EXPECT_EQ(ctx.download(sum[0]), Host{{0}});
  step.replay();
  fill(ctx, alpha, 10.0);
  step.replay();
  EXPECT_THAT(sum.to_host(), ElementsAre(Host{{108}}, scaled_identity(2, 12)));
}

TEST_P(Recordings, RefuseWhatCreatesOrWaitsAndLeaveTheContextUsable) {
  const Matrix<double> a = ctx.upload(Host{{2}});
  const auto refusal = ThrowsMessage<ArgumentError>(HasSubstr("cannot be recorded"));
  EXPECT_THAT([&] { (void)ctx.record([&] { matmul(ctx, a, a); }); }, refusal);
  EXPECT_THAT([&] { (void)ctx.record([&] { (void)a.to_host(); }); }, refusal);
  if (ctx.location() == Location::device) {
    Host on_host(1, 1);
    EXPECT_THAT([&] { (void)ctx.record([&] { copy(ctx, a, on_host); }); }, refusal);
  }
  EXPECT_EQ(matmul(ctx, a, a).to_host(), Host{{4}});
}

}  // namespace
}  // namespace plinalg::test
