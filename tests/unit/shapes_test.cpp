// Sizes, and the ways to make a batch from them.
#include <numeric>

#include "fixtures.hpp"

namespace plinalg::test {
namespace {

PLINALG_ON_EACH_BACKEND(Shapes);

using Counts = HostMatrix<std::int32_t>;

std::vector<double> counting(std::size_t length) {
  std::vector<double> values(length);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

auto refused(const std::string& cause) { return ThrowsMessage<ArgumentError>(HasSubstr(cause)); }

TEST_P(Shapes, AStackIsAThreeDimensionalArray) {
  const std::vector<double> values = counting(12);
  EXPECT_THAT(ctx.download(stack(values.data(), 2, 2, 3, Order::row_major)),
              ElementsAre(Host{{1, 2, 3}, {4, 5, 6}}, Host{{7, 8, 9}, {10, 11, 12}}));
  EXPECT_THAT(ctx.upload(stack(values.data(), 2, 2, 3, Order::col_major)).to_host(),
              ElementsAre(Host{{1, 3, 5}, {2, 4, 6}}, Host{{7, 9, 11}, {8, 10, 12}}));
  // Fortran's order, in which the item's number runs fastest.
  EXPECT_THAT(copy(ctx, stack(values.data(), 2, 2, 3, 1, 2, 4)).to_host(),
              ElementsAre(Host{{1, 5, 9}, {3, 7, 11}}, Host{{2, 6, 10}, {4, 8, 12}}));
  EXPECT_EQ(copy(ctx, stack(values.data(), 0, 2, 3, Order::row_major)).size(), 0);
}

TEST_P(Shapes, PackedItemsLieBackToBack) {
  const std::vector<double> values = counting(10);
  const Sizes m = ctx.sizes({2, 0, 3});
  EXPECT_THAT(ctx.upload(packed(values.data(), m, 2, Order::row_major)).to_host(),
              ElementsAre(Host{{1, 2}, {3, 4}}, Host(0, 2), Host{{5, 6}, {7, 8}, {9, 10}}));

  Matrix<double> resident = ctx.upload(col_major(values.data(), 10, 1));
  const auto a = packed(resident.data(), m, 2, Order::col_major, resident.location());
  const Batch<double> outer = matmul(ctx, a, a.t());
  EXPECT_THAT(outer.rows().to_host(), ElementsAre(2, 0, 3));
  std::vector<double> flat(13);
  copy(ctx, outer, packed(flat.data(), m, m, Order::row_major));
  EXPECT_THAT(flat, ElementsAre(10, 14, 14, 20, 89, 102, 115, 102, 117, 132, 115, 132, 149));
  EXPECT_THAT(entries(ctx.download(outer.flat())), testing::ElementsAreArray(flat));
}

TEST_P(Shapes, SplitRowsFitsAGroupAtATime) {
  const Matrix<double> table =
      ctx.upload(Host{{1, 0, 1}, {1, 1, 3}, {1, 0, 5}, {1, 1, 4}, {1, 2, 3}});
  const Sizes rows = ctx.sizes(std::vector<std::size_t>{2, 3});
  const auto groups = table.split_rows(rows);
  const auto fit = lstsq(ctx, groups.block(0, 0, rows, 2), groups.block(0, 2, rows, 1)).x.to_host();
  expect_near(fit[0], {{1}, {2}});
  expect_near(fit[1], {{5}, {-1}});
  EXPECT_THAT(ctx.download(table.block(0, 2, 4, 1).split_rows(ctx.sizes({2, 2}))),
              ElementsAre(Host{{1}, {3}}, Host{{5}, {4}}));
}

TEST_P(Shapes, BlocksOfEveryItemAreWrittenInPlace) {
  const Sizes m = ctx.sizes({2, 3});
  Batch<double> a = ctx.zeros<double>(m, m);
  fill(ctx, a.block(1, 1, ctx.sizes({1, 2}), 1), 7.0);
  add_to_diagonal(ctx, 1.0, a.block(0, 1, 1, 1));
  add_to_diagonal(ctx, 2.0, a);
  copy(ctx, a.block(0, 0, m, 1), a.t().block(1, 0, 1, m).t());
  EXPECT_THAT(a.to_host(),
              ElementsAre(Host{{2, 2}, {0, 0}}, Host{{2, 2, 0}, {0, 0, 0}, {0, 0, 2}}));

  Batch<double> even = ctx.zeros<double>(3, 2, 2);
  fill(ctx, even.block(0, 0, 2, 1), 4.0);
  copy(ctx, even.block(0, 0, 2, 1), even.block(0, 1, 2, 1));
  EXPECT_THAT(entries(ctx.download(even.flat())), testing::Each(4));
  EXPECT_THAT([&] { copy(ctx, even.block(0, 0, 2, 1), even.t().block(0, 0, 2, 1)); },
              refused("overlaps"));
}

TEST_P(Shapes, ListsOfMatricesFindTheirEqualSides) {
  const Batch<double> a = ctx.upload(std::vector{Host(2, 2), Host(3, 3)});
  std::vector columns{Host(2, 1), Host(3, 1)};
  EXPECT_EQ(a.rows().each(), a.cols().each());
  EXPECT_EQ(a.rows().each(), ctx.batch(columns).rows().each());
  EXPECT_EQ(a.rows().each(), matmul(ctx, a, ctx.upload(columns)).rows().each());
  EXPECT_TRUE(ctx.upload(std::vector(5, Host(2, 3))).operand().is_uniform());
}

TEST_P(Shapes, AStackOfAnyLengthIsMadeAndCheckedAtOnce) {
  const double one = 1;
  const auto vast = stack(&one, 2'000'000'000, 1, 1, 0, 1, 1);
  EXPECT_EQ(vast.block(0, 0, 1, 1).rows()[1'999'999'999], 1);
  EXPECT_THAT([&] { gemm(ctx, 1.0, vast, Host(2, 2), 0.0, Host(1, 2)); },
              refused("it must be a batch"));
}

TEST_P(Shapes, BadOnesAreNamed) {
  std::vector<double> values(8);
  const Sizes m = ctx.sizes({1, 2});
  EXPECT_THAT([&] { ctx.sizes({1, -2}); }, refused("item 1 is -2"));
  EXPECT_THAT(
      [&] {
        ctx.sizes({9, 2}, {.max = 8});
      },
      refused("item 0 is 9; it must be from 0 to 8"));
  EXPECT_THAT([&] { ctx.sizes(ctx.upload(Counts{{3}, {-1}})); }, refused("item 1 is -1"));
  EXPECT_THAT([&] { ctx.sizes(Counts(2, 2)); }, refused("it must be a vector"));
  EXPECT_THAT([&] { ctx.zeros<double>(m, ctx.sizes({1, 2, 3})); }, refused("columns for 3"));
  EXPECT_THAT([&] { packed(values.data(), 2, 2, Order::row_major); }, refused("number of items"));
  EXPECT_THAT([&] { packed(static_cast<double*>(nullptr), m, m, Order::row_major); },
              refused("null"));
  EXPECT_THAT([&] { stack(values.data(), -1, 2, 2, Order::row_major); }, refused("-1 items"));
  EXPECT_THAT([&] { stack(values.data(), 2, -2, 2, Order::row_major); }, refused("negative"));
  EXPECT_THAT([&] { return Host(4, 1).split_rows(m); },
              refused("add up to 3, but the matrix has 4"));
  EXPECT_THAT([&] { return ctx.zeros<double>(m, m).block(0, 0, 2, 1); }, refused("item 0: 2x1"));
  EXPECT_THAT([&] { return ctx.zeros<double>(m, 2).block(0, 0, m, 1).flat(); },
              refused("back to back"));
  EXPECT_THAT([&] { fill(ctx, stack(values.data(), 2, 2, 2, 3, 1, 2), 0.0); }, refused("overlaps"));
  EXPECT_THAT(
      [&] {
        matmul(ctx, ctx.zeros<double>(m, m), ctx.zeros<double>(ctx.sizes({1, 3}), 1));
      },
      refused("item 1: A is 2x2 but B is 3x1"));
}

TEST_P(Shapes, WithABoundTheHostNeverReadsThem) {
  const Matrix<std::int32_t> counts = ctx.upload(Counts{{2}, {0}, {3}});
  const Sizes m = ctx.sizes(counts, {.max = 4});
  Batch<double> h = ctx.zeros<double>(m, 2);
  fill(ctx, h, 1.0);
  const Batch<double> s = matmul(ctx, h, h.t());
  // NVIDIA's libraries take their shapes from the host.
  if (ctx.backend() != "cuda") {
    EXPECT_EQ(ctx.usage().bytes_to_host, 0);
  }
  EXPECT_EQ(m.max(), 4);
  EXPECT_THAT(s.to_host(), ElementsAre(Host(2, 2, 2), Host(0, 0), Host(3, 3, 2)));
  EXPECT_THAT(svdvals(ctx, h).rows().to_host(), ElementsAre(2, 0, 2));
}

TEST_P(Shapes, OnePastItsBoundFailsAndTouchesNothing) {
  Matrix<double> room = ctx.zeros<double>(8, 1);
  const auto work = [&] {
    const Sizes m = ctx.sizes(ctx.upload(Counts{{1}, {1000000}}), {.max = 4});
    fill(ctx, packed(room.data(), m, 1, Order::col_major, room.location()), 1.0);
    ctx.wait();
  };
  EXPECT_THAT(work, refused("item 1 is 1000000; it must be from 0 to 4"));
  EXPECT_THAT(entries(ctx.download(room.block(1, 0, 7, 1))), testing::Each(0));
}

TEST_P(Shapes, AReplayRereadsThem) {
  Matrix<std::int32_t> counts = ctx.upload(Counts{{1}, {2}});
  const Sizes m = ctx.sizes(counts, {.max = 3});
  Batch<double> h = ctx.zeros<double>(m, 1);
  Batch<double> s = ctx.zeros<double>(m, m);
  Matrix<double> logdets = ctx.zeros<double>(2, 1);
  Status status;
  const auto step = [&] {
    fill(ctx, h, 1.0);
    gemm(ctx, 1.0, h, h.t(), 0.0, s);
    add_to_diagonal(ctx, 1.0, s);
    posv(ctx, s, h, logdets, status);
  };
  if (ctx.backend() == "cuda") {
    EXPECT_THAT([&] { return ctx.record(step); }, refused("waits"));
    return;
  }
  const Recording recording = ctx.record(step);
  for (const Counts& sides : {Counts{{3}, {0}}, Counts{{2}, {3}}}) {
    copy(ctx, sides, counts);
    recording.replay();
    for (Index i = 0; i < 2; ++i) {
      const double n = sides(i, 0);
      EXPECT_NEAR(logdets.to_host()(i, 0), std::log(n + 1), 1e-14);
      expect_near(h.to_host()[i], Host(sides(i, 0), 1, 1 / (n + 1)));
    }
  }
  copy(ctx, Counts{{4}, {1}}, counts);
  const auto replay = [&] {
    recording.replay();
    ctx.wait();
  };
  EXPECT_THAT(replay, refused("item 0 is 4"));
}

TEST_P(Shapes, AReplayNeverRunsPastAMatrix) {
  Matrix<std::int32_t> counts = ctx.upload(Counts{{1}, {2}});
  Matrix<double> table = ctx.zeros<double>(4, 1);
  const auto groups = table.block(0, 0, 3, 1).split_rows(ctx.sizes(counts, {.max = 2}));
  const auto work = [&] {
    const Recording recording = ctx.record([&] { fill(ctx, groups, 1.0); });
    copy(ctx, Counts{{2}, {2}}, counts);
    recording.replay();
  };
  EXPECT_THROW(work(), ArgumentError);
  EXPECT_THAT(entries(table.to_host()), testing::Each(0));
}

TEST_P(Shapes, NoViewRunsPastAMatrixAfterAReplay) {
  Matrix<std::int32_t> counts = ctx.upload(Counts{{1}, {2}});
  const Sizes m = ctx.sizes(counts, {.max = 1000});
  Batch<double> other = ctx.zeros<double>(m, 1);
  Matrix<double> table = ctx.zeros<double>(3, 1);
  const auto groups = table.split_rows(m);
  const Recording recording = ctx.record([&] { fill(ctx, other, 1.0); });
  copy(ctx, Counts{{1000}, {1000}}, counts);
  recording.replay();
  EXPECT_THAT([&] { return groups.flat(); }, refused("add up to 2000"));
  EXPECT_THAT([&] { return ctx.download(groups); }, refused("add up to 2000"));
}

TEST_P(Shapes, AReplayRereadsThemAtTheFirstCallAndNotAtAView) {
  Matrix<std::int32_t> counts = ctx.upload(Counts{{1}, {1}});
  const Matrix<std::int32_t> later = ctx.upload(Counts{{2}, {1}});
  const Sizes m = ctx.sizes(counts, {.max = 2});
  Matrix<double> room = ctx.zeros<double>(4, 1);
  ctx.record([&] {
       const auto items = packed(room.data(), m, 1, Order::col_major, room.location());
       copy(ctx, later, counts);
       fill(ctx, items, 1.0);
     })
      .replay();
  EXPECT_THAT(entries(room.to_host()), ElementsAre(1, 1, 1, 0));
}

TEST_P(Shapes, ATableFollowsAReplayThatDidNotUseItsBatch) {
  Matrix<std::int32_t> counts = ctx.upload(Counts{{1}, {1}});
  const Sizes m = ctx.sizes(counts, {.max = 3});
  Batch<double> used = ctx.zeros<double>(m, 1);
  const Batch<double> unused = ctx.zeros<double>(m, m);
  const Recording recording = ctx.record([&] { fill(ctx, used, 1.0); });
  copy(ctx, Counts{{3}, {2}}, counts);
  recording.replay();
  const Index* starts = unused.table().layouts.starts;
  EXPECT_EQ(ctx.download(col_major(starts, 2, 1, ctx.location()))(1, 0), 9);
}

TEST_P(Shapes, AStackOfNoItemsKeepsItsSides) {
  const auto none = stack(static_cast<const double*>(nullptr), 0, 3, 2, 6, 2, 1);
  EXPECT_EQ(none.rows().max(), 3);
  EXPECT_EQ(none.cols().max(), 2);
}

TEST_P(Shapes, ABatchOnTheHostServesAnyContext) {
  const std::vector<double> values = counting(5);
  const Sizes m = Context("cpu").sizes({1, 2});
  const auto a = packed(values.data(), m, m, Order::row_major);
  EXPECT_THAT(matmul(ctx, a, a).to_host(), ElementsAre(Host{{1}}, Host{{16, 21}, {28, 37}}));
}

TEST(Lengths, AgreeOnlyWhereThatIsSure) {
  using backend::Length;
  const Length m = Length::of_array(1, 0, 8);
  const Length n = Length::of_array(2, 0, 8);
  const Length k = Length::of_array(3, 0, 8);
  EXPECT_TRUE(least_of(m, n) == least_of(n, least_of(n, m)));
  EXPECT_TRUE(least_of(m, 4) <= m && least_of(m, 4) <= 4 && least_of(m, 8) == m);
  EXPECT_FALSE(m == n || m <= n || m <= least_of(m, n) || least_of(m, 4) == least_of(m, 5));
  EXPECT_FALSE(least_of(least_of(m, n), k) == least_of(least_of(m, n), Length::of_array(4, 0, 8)));
}

}  // namespace
}  // namespace plinalg::test
