// Nothing that is made from plinalg's own types can dangle.
#include <thread>

#include "fixtures.hpp"

namespace plinalg::test {
namespace {

PLINALG_ON_EACH_BACKEND(Lifetimes);

Host sample() { return {{1, 2}, {3, 4}}; }
Host transposed_sample() { return {{1, 3}, {2, 4}}; }

/// Takes and fills whatever small blocks have been freed, for as long as it lives.
struct Scribbles {
  explicit Scribbles(Context& ctx) {
    for (int i = 0; i < 32; ++i) {
      host.emplace_back(2, 1 + i % 4, -7);
      resident.push_back(ctx.upload(host.back()));
    }
  }

  std::vector<Host> host;
  std::vector<Matrix<double>> resident;
};

TEST_P(Lifetimes, AViewOfATemporaryKeepsItsElements) {
  const auto resident = ctx.upload(sample()).t();
  const auto host = sample().t();
  const auto corner = copy(ctx, sample()).block(1, 1, 1, 1);
  const MatrixView<const double> converted = ctx.upload(sample());
  const auto item = ctx.upload(std::vector{sample(), sample()})[1];
  const auto items = ctx.upload(std::vector{sample()}).t();
  const auto pivots = lu(ctx, sample()).pivots();
  const auto packed = cholesky(ctx, Host{{4}}).packed();
  const Status& status = lu(ctx, Host(2, 2)).status();
  const Scribbles scribbles(ctx);
  EXPECT_EQ(ctx.download(resident), transposed_sample());
  EXPECT_EQ(ctx.download(host), transposed_sample());
  EXPECT_EQ(ctx.download(corner), Host{{4}});
  EXPECT_EQ(ctx.download(converted), sample());
  EXPECT_EQ(ctx.download(item), sample());
  EXPECT_THAT(ctx.download(items), ElementsAre(transposed_sample()));
  EXPECT_EQ(ctx.download(pivots), HostMatrix<std::int32_t>(2, 1, 2));
  EXPECT_EQ(ctx.download(packed), Host{{2}});
  EXPECT_THAT(status.read(), ElementsAre(ItemStatus{Failure::singular, 1}));
}

TEST_P(Lifetimes, AViewThatWasMovedFromIsWhole) {
  auto items = std::make_unique<BatchView<double>>(ctx.upload(std::vector{sample()}));
  auto matrix = std::make_unique<MatrixView<double>>(ctx.upload(sample()));
  // NOLINTBEGIN(performance-move-const-arg): what a move does is the question
  EXPECT_EQ(BatchView<double>(std::move(*items)).size(), 1);
  EXPECT_EQ(MatrixView<double>(std::move(*matrix)).rows(), 2);
  // NOLINTEND(performance-move-const-arg)
  const Scribbles scribbles(ctx);
  EXPECT_THAT(ctx.download(*items), ElementsAre(sample()));
  EXPECT_EQ(ctx.download(*matrix), sample());
}

TEST_P(Lifetimes, AViewShowsTheOldValuesOnceItsOwnerIsReplaced) {
  Matrix<double> a = ctx.upload(sample());
  Host h = sample();
  const auto blocks = ctx.batch(std::vector{a.block(0, 0, 1, 1), a.block(0, 0, 2, 2)});
  const auto last = ctx.batch(std::vector{h.row(0), h.row(1)})[1];
  const auto whole = h.view();
  a = ctx.zeros<double>(2, 2);
  const Host zeros(2, 2);
  h = zeros;
  const Scribbles scribbles(ctx);
  EXPECT_THAT(trace(ctx, blocks), ElementsAre(1, 5));
  EXPECT_EQ(ctx.download(last), (Host{{3, 4}}));
  EXPECT_EQ(ctx.download(whole), sample());
  EXPECT_EQ(h, zeros);
}

TEST_P(Lifetimes, ABatchKeepsTheMatricesThatARangeMakes) {
  const auto owned = ctx.batch(std::vector{sample(), Host{{7}}});
  struct Made {
    struct Iterator {
      using value_type = Host;
      Host operator*() const { return scaled_identity(2, value); }
      void operator++() { ++value; }
      bool operator==(const Iterator&) const = default;
      double value;
    };
    static Iterator begin() { return {1}; }
    static Iterator end() { return {4}; }
  };
  const auto viewed = ctx.batch(Made{});
  const auto uploaded = ctx.upload(Made{});
  const Scribbles scribbles(ctx);
  EXPECT_THAT(trace(ctx, owned), ElementsAre(5, 7));
  EXPECT_THAT(trace(ctx, viewed), ElementsAre(2, 4, 6));
  EXPECT_THAT(trace(ctx, uploaded), ElementsAre(2, 4, 6));
}

TEST(HostLifetimes, ARecordingKeepsHostMatrices) {
  Context ctx("cpu");
  Host sum(2, 2);
  std::optional<Recording> step;
  {
    const Host term = sample();
    Host lost(2, 2);
    step = ctx.record([&] {
      axpy(ctx, 1.0, ctx.batch(std::vector{term.view()})[0], sum);
      axpy(ctx, 1.0, term, lost);
    });
  }
  const Scribbles scribbles(ctx);
  step->replay();
  EXPECT_EQ(sum, sample());
  for (const Host& other : scribbles.host) EXPECT_THAT(entries(other), testing::Each(-7));
}

TEST_P(Lifetimes, AStatusTellsOfTheLatestCallThatRan) {
  Matrix<double> a = ctx.upload(Host{{-1}});
  Status status;
  const Recording step = ctx.record([&] { potrf(ctx, a, status); });
  const auto not_run = ThrowsMessage<ArgumentError>(HasSubstr("has not run yet"));
  EXPECT_THAT([&] { return status.ok(); }, not_run);
  EXPECT_THAT([&] { potrs(ctx, a, ctx.zeros<double>(1, 1), status); }, not_run);

  potrf(ctx, ctx.upload(std::vector<Host>{{{1}}, {{4}}}), status);
  EXPECT_TRUE(status.ok());
  inv(ctx, sample(), &status);
  EXPECT_TRUE(status.ok());
  step.replay();
  EXPECT_THAT(status.read(), ElementsAre(ItemStatus{Failure::not_positive_definite, 1}));
}

TEST_P(Lifetimes, AnotherThreadCannotJoinARecording) {
  Matrix<double> a = ctx.upload(sample());
  const Recording step = ctx.record([&] {
    std::thread([&] {
      EXPECT_THAT([&] { scal(ctx, 3.0, a); },
                  ThrowsMessage<ArgumentError>(HasSubstr("another thread")));
    }).join();
    scal(ctx, 2.0, a);
  });
  step.replay();
  EXPECT_EQ(a.to_host(), (Host{{2, 4}, {6, 8}}));
}

}  // namespace
}  // namespace plinalg::test
