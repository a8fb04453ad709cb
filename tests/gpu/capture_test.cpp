// The program's own CUDA graphs, captured from the context's stream or beside it.
#include <future>

#include "gpu/streams.hpp"

namespace plinalg::test {
namespace {

class Capture : public OnGpu {
 protected:
  static constexpr Index depth = 200000;

  /// Outgrows every workspace, and takes the memory that this may have freed.
  static std::vector<Matrix<double>> churn(Context& ctx) {
    const Matrix<double> wide = ctx.upload(Host(depth, 64, 1));
    EXPECT_EQ(matmul(ctx, wide.t(), wide).to_host()(0, 0), depth);
    std::vector<Matrix<double>> zeros;
    for (Index rows = 16; rows <= 1 << 21; rows *= 2) {
      for (int turn = 0; turn < 4; ++turn) zeros.push_back(ctx.zeros<double>(rows, 1));
    }
    ctx.wait();
    return zeros;
  }

  static void expect_untouched(Context& ctx, const std::vector<Matrix<double>>& zeros) {
    for (const Matrix<double>& each : zeros) EXPECT_EQ(dot(ctx, each, each), 0);
  }
};

INSTANTIATE_TEST_SUITE_P(, Capture, testing::Values("cuda", "cuda-kernels"), backend_name);

TEST_P(Capture, StaysValidWhateverTheContextDoesNext) {
  const Stream stream;
  for (const bool warm : {true, false}) {
    SCOPED_TRACE(warm);
    Context ctx = on_stream(GetParam(), stream);
    Matrix<double> a = ctx.upload(Host(depth, 8, 1));
    Matrix<double> b = ctx.upload(Host(depth, 8, 2));
    Matrix<double> c = ctx.zeros<double>(8, 8);
    const auto multiply = [&] { gemm(ctx, 1.0, a.t(), b, 1.0, c); };
    if (warm) multiply();
    const Graph graph(stream, [&] {
      multiply();
      a = {};
    });
    b = {};
    const auto zeros = churn(ctx);
    graph.run(Stream());
    EXPECT_EQ(c.to_host(), Host(8, 8, (warm ? 4 : 2) * depth));
    expect_untouched(ctx, zeros);
  }
}

TEST_P(Capture, KeepsThePlansAndTemporariesOfColdCalls) {
  const Stream stream;
  Context ctx = on_stream(GetParam(), stream);
  std::vector<Host> items;
  for (const Index n : {3, 3, 3, 40, 150, 600}) items.push_back(scaled_identity(n, 4));
  Batch<double> a = ctx.upload(items);
  Batch<double> x = ctx.upload(items);
  Batch<double> factors = ctx.upload(items);
  auto sparse = std::optional(chain(ctx, 50, SparseFormat::ell));
  const Matrix<double> ones = ctx.upload(Host(50, 1, 1));
  Matrix<double> y = ctx.zeros<double>(50, 1);
  Status status;
  const Graph graph(stream, [&] {
    gemm(ctx, 1.0, a, a, 0.0, x);
    copy(ctx, a, factors);
    // The vendor needs a copy of the transposed right-hand sides.
    posv(ctx, factors, x.t(), status);
    spmm(ctx, 1.0, *sparse, ones, 0.0, y);
  });
  a = {};
  factors = {};
  sparse.reset();
  const auto zeros = churn(ctx);
  for (Index round = 0; round < 40; ++round) mixed_calls(ctx, round);
  graph.run(stream);
  EXPECT_TRUE(status.ok());
  EXPECT_EQ(x.to_host(), items);
  EXPECT_EQ(dot(ctx, y, ones), 2);
  expect_untouched(ctx, zeros);
}

TEST_P(Capture, StaysValidWhenItsExecutableIsUpdated) {
  const Stream stream;
  Context ctx = on_stream(GetParam(), stream);
  Matrix<double> c = ctx.zeros<double>(8, 8);
  Matrix<double> a = ctx.upload(Host(depth, 8, 1));
  const auto multiply = [&] { gemm(ctx, 1.0, a.t(), a, 0.0, c); };
  Graph graph(stream, multiply);
  a = ctx.upload(Host(depth, 8, 2));
  graph.update(stream, multiply);
  a = {};
  const auto zeros = churn(ctx);
  graph.run(stream);
  EXPECT_EQ(c.to_host(), Host(8, 8, 4 * depth));
  expect_untouched(ctx, zeros);
}

TEST_P(Capture, StaysValidAsTheBodyOfAConditionalNode) {
  const Stream stream;
  Context ctx = on_stream(GetParam(), stream);
  Matrix<double> c = ctx.zeros<double>(8, 8);
  Matrix<double> a = ctx.upload(Host(depth, 8, 1));
  cudaGraph_t graph = nullptr;
  ok(cudaGraphCreate(&graph, 0));
  cudaGraphNodeParams condition{cudaGraphNodeTypeConditional};
  ok(cudaGraphConditionalHandleCreate(&condition.conditional.handle, graph, 1,
                                      cudaGraphCondAssignDefault));
  condition.conditional.type = cudaGraphCondTypeIf;
  condition.conditional.size = 1;
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  ok(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &condition));
#else
  ok(cudaGraphAddNode(&node, graph, nullptr, 0, &condition));
#endif
  ok(cudaStreamBeginCaptureToGraph(stream, condition.conditional.phGraph_out[0], nullptr, nullptr,
                                   0, cudaStreamCaptureModeGlobal));
  gemm(ctx, 1.0, a.t(), a, 0.0, c);
  ok(cudaStreamEndCapture(stream, nullptr));
  cudaGraphExec_t executable = nullptr;
  ok(cudaGraphInstantiate(&executable, graph, 0));
  ok(cudaGraphDestroy(graph));
  a = {};
  const auto zeros = churn(ctx);
  ok(cudaGraphLaunch(executable, stream));
  EXPECT_EQ(c.to_host(), Host(8, 8, depth));
  expect_untouched(ctx, zeros);
  ok(cudaGraphExecDestroy(executable));
}

TEST_P(Capture, GivesItsMemoryBackWhenItIsDestroyed) {
  const Stream stream;
  Context ctx = on_stream(GetParam(), stream, Index{1} << 30U);
  Matrix<double> c = ctx.zeros<double>(8, 8);
  // Together these are several times the limit.
  for (int turn = 0; turn < 300; ++turn) {
    const Matrix<double> a = ctx.zeros<double>(depth, 8);
    Graph(stream, [&] { gemm(ctx, 1.0, a.t(), a, 0.0, c); }).run(stream);
  }
  EXPECT_EQ(c.to_host(), Host(8, 8));
}

TEST_P(Capture, SurvivesWhatItRefuses) {
  const Stream stream;
  Context ctx = on_stream(GetParam(), stream);
  Host host{{1}};
  Matrix<double> x = ctx.upload(host);
  Matrix<double> large = ctx.identity<double>(1100);
  Matrix<double> values = ctx.zeros<double>(1100, 1);
  Status status;
  const Recording recording = ctx.record([&] { scal(ctx, 5.0, x); });
  const std::vector<std::function<void()>> deeds{[&] { norm(ctx, x); },
                                                 [&] { solve(ctx, x, x); },
                                                 [&] { axpy(ctx, 1.0, host, x); },
                                                 [&] { copy(ctx, x, host); },
                                                 [&] { ctx.upload(host); },
                                                 [&] { ctx.zeros<double>(1, 1); },
                                                 [&] { (void)x.to_host(); },
                                                 [&] { ctx.wait(); },
                                                 [&] { ctx.time([] {}); },
                                                 [&] { (void)ctx.record([] {}); },
                                                 [&] { recording.replay(); },
                                                 [&] { syevd(ctx, large, values, status); }};
  const Graph graph(stream, [&] {
    for (const auto& deed : deeds) {
      SCOPED_TRACE(&deed - deeds.data());
      EXPECT_THAT(deed, ThrowsMessage<ArgumentError>(HasSubstr("cannot be captured")));
      scal(ctx, 2.0, x);
    }
  });
  EXPECT_EQ(x.to_host(), host);
  graph.run(stream);
  EXPECT_EQ(x.to_host(), Host{{4096}});
}

TEST_P(Capture, TakesValueFunctionsThatDoNotWait) {
  if (std::string_view(GetParam()) != "cuda-kernels") GTEST_SKIP() << "its checks wait";
  const Stream stream;
  Context ctx = on_stream(GetParam(), stream);
  Batch<double> a = ctx.upload(
      std::vector<Host>{scaled_identity(3, 1), scaled_identity(20, 1), scaled_identity(70, 1)});
  Batch<double> x;
  const Graph graph(stream, [&] { x = cholesky(ctx, a).solve(solve(ctx, a, matmul(ctx, a, a))); });
  scal(ctx, 4.0, a);
  const auto zeros = churn(ctx);
  graph.run(stream);
  expect_near(x.to_host().back(), scaled_identity(70, 1));
  expect_untouched(ctx, zeros);
}

TEST_P(Capture, LeavesNoStaleVerdictInKeptFactors) {
  if (std::string_view(GetParam()) != "cuda-kernels") GTEST_SKIP() << "its checks wait";
  const Stream stream;
  Context ctx = on_stream(GetParam(), stream);
  const Host good = scaled_identity(2, 1);
  const Batch<double> near = ctx.upload(std::vector{good, Host{{1, 1}, {1, 1 + 0x1p-52}}});
  const Batch<double> b = ctx.upload(std::vector(2, Host{{1}, {0}}));
  const auto failures = [&](const auto& factors) {
    Status status;
    std::ignore = factors.solve(b, &status);
    return std::pair(status.read()[0].failure, status.read()[1].failure);
  };
  const auto check = [&](const auto& factor) {
    const auto kept = factor(near);
    const Graph never_run(stream, [&] { std::ignore = kept.solve(b); });
    EXPECT_EQ(failures(kept), std::pair(Failure::none, Failure::singular));

    Batch<double> a = ctx.upload(std::vector(2, good));
    std::optional<decltype(factor(a))> replayed;
    const Graph graph(stream, [&] { replayed.emplace(factor(a)); });
    graph.run(stream);
    EXPECT_EQ(failures(*replayed), std::pair(Failure::none, Failure::none));
    copy(ctx, near, a);
    graph.run(stream);
    EXPECT_EQ(failures(*replayed), std::pair(Failure::none, Failure::singular));
  };
  check([&](const Batch<double>& a) { return cholesky(ctx, a); });
  check([&](const Batch<double>& a) { return lu(ctx, a); });
}

TEST_P(Capture, WorksInTheCheckedMode) {
  const Stream stream;
  Context ctx({.backend = GetParam(), .strict = true, .stream = stream, .check = true});
  const Matrix<double> a = ctx.upload(Host(depth, 8, 1));
  Matrix<double> c = ctx.zeros<double>(8, 8);
  Graph(stream, [&] { gemm(ctx, 1.0, a.t(), a, 0.0, c); }).run(stream);
  EXPECT_EQ(c.to_host(), Host(8, 8, depth));
}

TEST_P(Capture, OutlivesAContextThatLivedWithinIt) {
  const Stream stream;
  Context ctx = started();
  Matrix<double> a = ctx.upload(Host(depth, 8, 1));
  Matrix<double> c = ctx.zeros<double>(8, 8);
  ctx.wait();
  const Graph graph(stream, [&] {
    Context brief = on_stream(GetParam(), stream);
    const auto borrowed = col_major(a.data(), depth, 8, Location::device);
    gemm(brief, 1.0, borrowed.t(), borrowed, 0.0, col_major(c.data(), 8, 8, Location::device));
  });
  Context next = started();
  const auto zeros = churn(next);
  graph.run(stream);
  EXPECT_EQ(c.to_host(), Host(8, 8, depth));
  expect_untouched(next, zeros);
}

TEST_P(Capture, OfAnotherStreamComesToNoHarm) {
  const Host a = random_matrix(300, 300);
  const Host spd = scaled_identity(600, 4);
  const auto everything = [&] {
    Context ctx = started();
    mixed_calls(ctx, 0);
    lstsq(ctx, a, solve(ctx, a, a));
    cholesky(ctx, spd);
    eigh(ctx, spd);
    svd(ctx, a);
    eig(ctx, a);
    EXPECT_THROW(ctx.zeros<double>(1 << 20, 1 << 20), OutOfMemoryError);
  };
  Context ctx = started();
  Matrix<double> x = ctx.upload(Host{{1}});
  const Stream blocking(cudaStreamDefault);
  const Stream other;
  for (cudaStream_t stream : {cudaStream_t{other}, cudaStream_t{blocking}, cudaStreamPerThread}) {
    for (const std::launch thread : {std::launch::deferred, std::launch::async}) {
      fill(ctx, x, 1.0);
      ctx.wait();
      const Graph graph(stream, [&] {
        std::async(thread, everything).get();
        ok(cudaMemsetAsync(x.data(), 0, sizeof(double), stream));
      });
      graph.run(stream);
      EXPECT_EQ(x.to_host(), Host{{0}});
    }
  }
}

TEST_P(Capture, OfABlockingStreamIsNotBrokenByStreamZero) {
  Context ctx = on_stream(GetParam(), nullptr);
  Matrix<double> x = ctx.upload(Host{{1}});
  Matrix<double> spare = ctx.zeros<double>(1, 1);
  const Stream blocking(cudaStreamDefault);
  const Graph graph(blocking, [&] {
    EXPECT_THAT([&] { scal(ctx, 2.0, x); },
                ThrowsMessage<BackendError>(HasSubstr("give the context a stream of its own")));
    spare = {};
  });
  scal(ctx, 3.0, x);
  EXPECT_EQ(x.to_host(), Host{{3}});
}

TEST_P(Capture, OfThePerThreadStreamHoldsTheContextsCalls) {
  Context ctx = on_stream(GetParam(), cudaStreamPerThread);
  Matrix<double> x = ctx.upload(Host{{2}});
  Matrix<double> y = ctx.upload(Host{{1}});
  const Graph graph(cudaStreamPerThread, [&] {
    gemm(ctx, 1.0, x, x, 1.0, y);
    x = {};
  });
  EXPECT_EQ(y.to_host(), Host{{1}});
  graph.run(cudaStreamPerThread);
  EXPECT_EQ(y.to_host(), Host{{5}});
}

}  // namespace
}  // namespace plinalg::test
