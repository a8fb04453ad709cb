// Finding plugins, and choosing among them.
#include <sys/wait.h>
#include <unistd.h>

#include "fixtures.hpp"

namespace plinalg::test {
namespace {

using Routing = WithMockGpu;

TEST_F(Routing, GivesWhatABackendLacksToItsSiblingWithoutACopy) {
  Context ctx(options("mock_kernels", true));
  Matrix<double> a = ctx.upload(Host{{2, 1}, {1, 2}});
  Matrix<double> values = ctx.zeros<double>(2, 1);
  const Index transfers = ctx.usage().transfers;
  scal(ctx, 2.0, a);
  EXPECT_EQ(ctx.last_backend(), "mock_kernels");
  Status status;
  syevd(ctx, a, values, status);
  EXPECT_EQ(ctx.last_backend(), "mock_vendor");
  EXPECT_EQ(ctx.usage().transfers, transfers);
  expect_near(values.to_host(), {{2}, {6}});
}

TEST_F(Routing, SplitsABatchAtABackendsSizeLimit) {
  Context ctx(options("mock_kernels", true));
  const Batch<double> a = ctx.upload(std::vector{scaled_identity(2, 4), scaled_identity(9, -1),
                                                 scaled_identity(3, 0), scaled_identity(20, 4)});
  const auto factor = cholesky(ctx, a);
  const ItemStatus indefinite{Failure::not_positive_definite, 1};
  EXPECT_THAT(factor.status().read(),
              ElementsAre(ItemStatus{}, indefinite, indefinite, ItemStatus{}));
  EXPECT_NEAR(factor.logdet()[3], 20 * std::log(4.0), 1e-13);
  EXPECT_EQ(ctx.usage().backends.size(), 2);
}

TEST_F(Routing, LeavesTheGpuWithOneWarningOrInStrictModeNotAtAll) {
  Context ctx(options("mock_kernels"));
  const Matrix<double> a = ctx.upload(scaled_identity(7, 3));
  EXPECT_EQ(eigvals(ctx, a).to_host()(6, 0), 3.0);
  EXPECT_EQ(eigvals(ctx, a).location(), Location::device);
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("seven is too many"), HasSubstr("CPU"))));

  Context strict(options("mock_kernels", true));
  EXPECT_THAT([&] { eigvals(strict, scaled_identity(7, 3)); },
              ThrowsMessage<UnsupportedError>(HasSubstr("seven is too many")));
}

TEST_F(Routing, StagesAProductWholeIfItsTilesAreDeclined) {
  Context ctx(options("mock_vendor", true));
  const Host a(7, 400000, 1);
  EXPECT_EQ(matmul(ctx, a, a.t()).to_host(), Host(7, 7, 400000));
  EXPECT_EQ(ctx.usage().transfers, 3);
}

TEST_F(Routing, ReplacesAMissingGpuWithOneWarningOrInStrictModeNotAtAll) {
  Context ctx(options(test_plugin("absent_gpu")));
  EXPECT_EQ(matmul(ctx, Host{{2}}, ctx.upload(Host{{3}})).to_host(), Host{{6}});
  EXPECT_EQ(ctx.last_backend(), "cpu");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("the card is unplugged")));
  EXPECT_THAT([&] { Context(options(test_plugin("absent_gpu"), true)).wait(); },
              ThrowsMessage<BackendError>(HasSubstr("the card is unplugged")));
}

TEST_F(Routing, UnderAutoStartsTheGpuOnlyForWorkThatRepaysIt) {
  Context ctx(options("auto"));
  const Host small = random_matrix(10, 10);
  EXPECT_EQ(solve(ctx, small, small).location(), Location::host);
  EXPECT_EQ(ctx.usage().transfers, 0);
  const Host large = random_matrix(1500, 1500);
  EXPECT_EQ(matmul(ctx, large, large).location(), Location::device);
  EXPECT_EQ(matmul(ctx, small, small).location(), Location::host);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Routing, UnderAutoKeepsHostDataThatTheGpuCannotHoldOnTheCpu) {
  const auto small_gpu = [&](const char* backend, bool strict = false) {
    ContextOptions chosen = options(backend, strict);
    chosen.memory_limit = Index{1} << 20U;
    return Context(chosen);
  };
  constexpr Index n = 600;
  const Host a = scaled_identity(n, 4);
  const Host b(n, 1, 8);
  const Host x(n, 1, 2);
  Context ctx = small_gpu("auto");
  const Matrix<double> resident_b = ctx.upload(b);
  expect_near(solve(ctx, a, b).to_host(), x);
  expect_near(solve_spd(ctx, a, b).x.to_host(), x);
  expect_near(lstsq(ctx, a, b).x.to_host(), x);
  expect_near(lu(ctx, a).solve(b).to_host(), x);
  expect_near(eigvalsh(ctx, a).to_host(), Host(n, 1, 4));
  Host factor = a;
  Status status;
  potrf(ctx, factor, status);
  EXPECT_TRUE(status.ok() && factor == scaled_identity(n, 2));
  EXPECT_EQ(ctx.last_backend(), "cpu");
  EXPECT_THAT(warnings, ElementsAre("solve: the GPU has no room for it; using the CPU"));

  EXPECT_THROW(solve(ctx, a, resident_b), OutOfMemoryError);
  for (Context bound : {small_gpu("auto", true), small_gpu("mock_vendor")}) {
    bound.zeros<double>(1, 1);
    EXPECT_THROW(solve(bound, a, b), OutOfMemoryError);
  }
}

TEST_F(Routing, LetsTheEnvironmentOverrideAutoAlone) {
  const Variable chosen("PLINALG_BACKEND", "mock_vendor");
  EXPECT_EQ(Context().backend(), "mock_vendor");
  EXPECT_EQ(Context("cpu").backend(), "cpu");
}

TEST_F(Routing, TakesOptionsInBracesAndAnyKindOfName) {
  EXPECT_EQ(Context({.backend = "mock_vendor", .strict = true}).backend(), "mock_vendor");
  EXPECT_EQ(Context(std::string_view("cpu")).backend(), "cpu");
  EXPECT_EQ(Context(std::filesystem::path(test_plugin("mock_vendor"))).backend(), "mock_vendor");
}

TEST_F(Routing, RefusesAnotherContextsGpuMemory) {
  Context first(options("mock_vendor"));
  Context second(options("mock_vendor"));
  const Matrix<double> a = first.upload(Host{{1}});
  EXPECT_THAT([&] { matmul(second, a, a); },
              ThrowsMessage<ArgumentError>(HasSubstr("another context")));
}

TEST_F(Routing, SurvivesRunningOutOfGpuMemory) {
  Context ctx(options("mock_vendor"));
  const auto refusal = [](const std::string& words) {
    return ThrowsMessage<OutOfMemoryError>(words + "; backend mock_vendor: out of mock memory");
  };
  EXPECT_THAT([&] { ctx.zeros<double>(100000, 100000); },
              refusal("zeros: no room for a 100000x100000 f64 matrix"));
  const Host column(100000, 1);
  EXPECT_THAT(
      [&] {
        matmul(ctx, ctx.upload(std::vector{column, column}), column.t());
      },
      refusal("matmul: no room for a batch of 2 f64 matrices"));
  const auto repeated = strided(column.data(), 100000, 100000, 1, 0);
  Host result(1, 1);
  EXPECT_THAT([&] { nrm2(ctx, repeated, result); },
              refusal("nrm2: no room for a 100000x100000 f64 matrix"));
  EXPECT_EQ(ctx.identity<double>(2).to_host(), scaled_identity(2, 1));
}

TEST(Plugins, ThatCannotBeUsedAreRefusedWithTheReason) {
  const TemporaryFolder folder;
  const auto refusal = [](const std::string& backend, const std::string& cause) {
    EXPECT_THAT([&] { Context(backend).wait(); }, ThrowsMessage<BackendError>(HasSubstr(cause)));
  };
  refusal("no-such-backend", PLINALG_PLUGIN_DIR);
  refusal(folder / "missing.so", "No such file");
  refusal(folder.write("text.so", std::string(200, 'x')), "invalid ELF header");
  refusal(PLINALG_PLUGIN_DIR "/../libplinalg.so", "does not export plinalg_plugin");
  refusal(test_plugin("future_abi"), "rebuild it");
}

TEST(Plugins, AreListedWithWhyTheyDoNotWork) {
  const TemporaryFolder folder;
  std::filesystem::copy(test_plugin("absent_gpu"), folder.path());
  const Variable path("PLINALG_PLUGIN_PATH", ":" + folder.path().string());
  const auto entry = [](const char* name, bool available, const char* description) {
    using testing::Field;
    return AllOf(Field(&BackendInfo::name, name), Field(&BackendInfo::available, available),
                 Field(&BackendInfo::description, HasSubstr(description)));
  };
  EXPECT_THAT(list_backends(), testing::IsSupersetOf({entry("cpu", true, "OpenBLAS"),
                                                      entry("absent_gpu", false, "unplugged")}));
}

/// Uses both OpenBLAS's threads and the plugin's own.
bool multiplies_correctly(Context& ctx) {
  const Host ones(300, 300, 1);
  const Batch<double> batch = ctx.upload(std::vector<Host>(64, Host(40, 40, 1)));
  return matmul(ctx, ones, ones).to_host() == Host(300, 300, 300) &&
         matmul(ctx, batch, batch).to_host() == std::vector<Host>(64, Host(40, 40, 40));
}

TEST(Cpu, WorksOnBothSidesOfAFork) {
  Context ctx("cpu");
  ASSERT_TRUE(multiplies_correctly(ctx));
  const pid_t child = fork();
  if (child == 0) _exit(multiplies_correctly(ctx) ? 0 : 1);
  EXPECT_TRUE(multiplies_correctly(ctx));
  int outcome = -1;
  waitpid(child, &outcome, 0);
  EXPECT_EQ(outcome, 0);
}

TEST_F(Routing, ABatchThatTheGpuWouldLoopOverGoesToTheCpuUnlessStrict) {
  for (const bool strict : {true, false}) {
    Context ctx(options("auto", strict));
    const auto values = eigvals(ctx, ctx.upload(std::vector<Host>(3, scaled_identity(9, 2))));
    EXPECT_EQ(values.to_host().back(), HostMatrix<std::complex<double>>(9, 1, 2));
    EXPECT_EQ(warnings.size(), strict ? 0 : 1);
  }
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("matrices of this size; using the CPU")));
}

class FusedEig : public WithMockGpu {
 protected:
  FusedEig() : WithMockGpu({"fuses_eig"}) {}

  std::vector<std::string> warnings_of(const ContextOptions& given, Index side, Index count) {
    warnings.clear();
    Context ctx(given);
    Host a = scaled_identity(side, 2);
    a(side - 1, side - 1) = 3;
    const auto values = eig(ctx, ctx.upload(std::vector<Host>(count, a))).values;
    EXPECT_EQ(values.location(), Location::device);
    HostMatrix<std::complex<double>> expected(side, 1, 2);
    expected(side - 1, 0) = 3;
    EXPECT_THAT(values.to_host(), testing::Each(expected));
    return warnings;
  }
};

TEST_F(FusedEig, GoesToTheCpuWhereThatIsFaster) {
  for (const Index count : {1, 3}) {
    EXPECT_THAT(warnings_of(options("auto"), 9, count),
                ElementsAre(HasSubstr("the GPU would be slower")));
  }
}

TEST_F(FusedEig, StaysForASmallGainOrIfTheProgramInsists) {
  EXPECT_THAT(warnings_of(options("auto"), 8, 3), IsEmpty());
  EXPECT_THAT(warnings_of(options("auto", true), 9, 3), IsEmpty());
  EXPECT_THAT(warnings_of(options("fuses_eig"), 9, 3), IsEmpty());
}

}  // namespace
}  // namespace plinalg::test
