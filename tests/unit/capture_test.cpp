// The core's part in a graph that the program captures. tests/gpu has the real thing.
#include "fixtures.hpp"

namespace plinalg::test {
namespace {

Context captured_gpu() {
  return Context({.backend = test_plugin("captured_gpu"), .strict = true, .memory_limit = 1 << 20});
}

TEST(ProgramCapture, RefusesWhatWaitsOrInvolvesTheHost) {
  Context ctx = captured_gpu();
  Host host{{1}};
  Matrix<double> x = ctx.upload(host);
  Matrix<double> value = ctx.upload(host);
  Status status;
  const auto decompose = [&] { syevd(ctx, x, value, status); };
  // An exact repeat must not slip by.
  decompose();
  const auto refusal = [](const char* cause) {
    return ThrowsMessage<ArgumentError>(AllOf(HasSubstr("cannot be captured"), HasSubstr(cause)));
  };
  const Variable capturing("PLINALG_TEST_CAPTURING", "1");
  EXPECT_THAT(decompose, refusal("waits for the GPU"));
  EXPECT_THAT([&] { solve(ctx, x, x); }, refusal(""));
  EXPECT_THAT([&] { lstsq(ctx, host, x); }, refusal("involves the host"));
  EXPECT_NO_THROW(matmul(ctx, x, x));
  EXPECT_THAT([&] { copy(ctx, host, x); }, refusal("is in host memory"));
  EXPECT_THAT([&] { (void)x.to_host(); }, refusal("to_host"));
}

TEST(ProgramCapture, IsNoticedBeforeTheContextHasAnyMemory) {
  Context ctx = captured_gpu();
  const Variable capturing("PLINALG_TEST_CAPTURING", "1");
  EXPECT_THAT([&] { ctx.wait(); }, ThrowsMessage<ArgumentError>(HasSubstr("cannot be captured")));
}

TEST(ProgramCapture, KeepsItsMatricesForAsLongAsTheGraphLives) {
  constexpr Index most_of_the_limit = 100000;
  Context ctx = captured_gpu();
  {
    const Variable lives("PLINALG_TEST_GRAPH_LIVES", "1");
    {
      Matrix<double> x = ctx.zeros<double>(most_of_the_limit, 1);
      const Variable capturing("PLINALG_TEST_CAPTURING", "1");
      scal(ctx, 2.0, x);
    }
    EXPECT_THROW(ctx.zeros<double>(most_of_the_limit, 1), OutOfMemoryError);
  }
  EXPECT_NO_THROW(ctx.zeros<double>(most_of_the_limit, 1));
}

}  // namespace
}  // namespace plinalg::test
