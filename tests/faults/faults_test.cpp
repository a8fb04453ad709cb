// Backends that fail, plugins that are broken, and objects that live long.
#include <sys/stat.h>

#include "faulty.hpp"
#include "threads/mixed_calls.hpp"

namespace plinalg::test {
namespace {

using backend::Code;
using backend::Fault;
using Faults = WithFaultyGpu;
using Results = std::vector<Host>;

/// Work on operands that it must only read.
struct Job {
  std::function<Results()> run;
  std::function<Results()> inputs;
};

Host dominant(Index n) {
  Host a = random_matrix(n, n);
  for (Index i = 0; i < n; ++i) a(i, i) += static_cast<double>(n);
  return a;
}

Job solving(Context& ctx) {
  const auto a = std::make_shared<Matrix<double>>(ctx.upload(dominant(9)));
  const auto b = std::make_shared<Host>(random_matrix(2, 9));
  return {[&ctx, a, b] {
            Host staged = *b;
            gemm(ctx, 2.0, *b, *a, 1.0, staged);
            return Results{solve(ctx, *a, b->t()).to_host(), lstsq(ctx, a->t(), b->t()).x.to_host(),
                           staged};
          },
          [a, b] {
            return Results{a->to_host(), *b};
          }};
}

Job batching(Context& ctx) {
  const auto a = std::make_shared<Batch<double>>(
      ctx.upload(Results{dominant(3), Host(), dominant(12), dominant(5)}));
  return {[&ctx, a] {
            const Results b{Host(3, 2, 1), Host(0, 2), Host(12, 2, 2), Host(5, 2, 3)};
            const auto factor = cholesky(ctx, matmul(ctx, a->t(), *a));
            Results x = add(ctx, factor.solve(ctx.upload(b)), ctx.batch(b)).to_host();
            x.emplace_back(1, 1, factor.logdet()[2]);
            return x;
          },
          [a] { return a->to_host(); }};
}

Job iterating(Context& ctx) {
  constexpr Index n = 6;
  const auto a = std::make_shared<SparseMatrix<double>>(chain(ctx, n, SparseFormat::ell));
  const auto b = std::make_shared<Matrix<double>>(ctx.upload(random_matrix(n, 1)));
  return {[&ctx, a, b] {
            Results x(2, Host(n, 1));
            cg(ctx, *a, *b, x[0], {.jacobi = true});
            gmres(ctx, a->t(), *b, x[1], {.restart = n});
            x.push_back(matmul(ctx, chain(ctx, n), *b).to_host());
            return x;
          },
          [&ctx, a, b] {
            return Results{matmul(ctx, *a, scaled_identity(n, 1)).to_host(), b->to_host()};
          }};
}

struct Injection {
  Site site;
  Code code;
  /// Whether all later attempts fail too, so that no retry helps.
  bool lasting;
};

class Injected : public WithFaultyGpu, public testing::WithParamInterface<Job (*)(Context&)> {
 protected:
  /// False if the job passes the site fewer than n times.
  bool survives(const Injection& injection, Index n, const Results& expected) {
    Context ctx(faulty());
    const Job job = GetParam()(ctx);
    const Results inputs = job.inputs();
    Index passes = 0;
    controls.at = [&](Site site) {
      if (site != injection.site) return;
      ++passes;
      if (passes == n || (passes > n && injection.lasting))
        throw Fault(injection.code, "the planted fault");
    };
    try {
      EXPECT_EQ(job.run(), expected);
      const bool retried = injection.code == Code::out_of_memory && !injection.lasting;
      EXPECT_TRUE(passes < n || retried) << "the fault was swallowed";
    } catch (const BackendError& error) {
      EXPECT_THAT(error.what(),
                  testing::ContainsRegex("^[A-Za-z_ ]+: .*backend faulty.*the planted fault$"));
      EXPECT_EQ(dynamic_cast<const OutOfMemoryError*>(&error) != nullptr,
                injection.code == Code::out_of_memory);
    }
    controls.at = nullptr;
    EXPECT_EQ(job.inputs(), inputs);
    EXPECT_EQ(job.run(), expected);
    return passes >= n;
  }
};

TEST_P(Injected, FaultsAreSurvivedAtEveryStep) {
  const Results expected = [&] {
    Context ctx(faulty());
    return GetParam()(ctx).run();
  }();
  for (const Injection injection : {Injection{Site::allocate, Code::out_of_memory, false},
                                    {Site::allocate, Code::out_of_memory, true},
                                    {Site::transfer, Code::failed, false},
                                    {Site::offer, Code::failed, false},
                                    {Site::run, Code::failed, true},
                                    {Site::ran, Code::out_of_memory, false}}) {
    Index n = 1;
    for (bool reached = true; reached && !HasFailure(); ++n) {
      SCOPED_TRACE(testing::Message()
                   << "site " << static_cast<int>(injection.site) << ", pass " << n);
      reached = survives(injection, n, expected);
      EXPECT_THAT(controls.blocks, IsEmpty());
    }
    ASSERT_GT(n, 5);
    RecordProperty("site_" + std::to_string(static_cast<int>(injection.site)),
                   static_cast<int>(n - 2));
  }
}

INSTANTIATE_TEST_SUITE_P(, Injected, testing::Values(solving, batching, iterating));

TEST_F(Faults, OfMemoryAreRetriedOnceKeptBlocksAreFreed) {
  Context ctx(faulty());
  Host c(50, 50);
  gemm(ctx, 1.0, Host(50, 50), Host(50, 50), 0.0, c);
  ASSERT_THAT(controls.blocks, testing::SizeIs(3));
  controls.at = [&](Site site) {
    if (site == Site::allocate && !controls.blocks.empty())
      throw Fault(Code::out_of_memory, "full");
  };
  EXPECT_EQ(ctx.identity<double>(2).to_host(), scaled_identity(2, 1));
}

TEST_F(Faults, NeverMakeATileAddToCTwice) {
  ContextOptions limited = faulty();
  limited.memory_limit = Index{2} << 20U;
  Context ctx(limited);
  const Host a(100, 1000, 1);
  Matrix<double> c = ctx.upload(Host(100, 100, 1));
  bool failed = false;
  controls.at = [&](Site site) {
    if (site == Site::ran && !std::exchange(failed, true)) throw Fault(Code::out_of_memory, "late");
  };
  EXPECT_THROW(gemm(ctx, 1.0, a, a.t(), 1.0, c), OutOfMemoryError);
}

TEST_F(Faults, DoNotHideBehindARepeatedCall) {
  Context ctx(faulty());
  Matrix<double> a = ctx.upload(Host{{1, 2}, {3, 4}});
  Matrix<double> c = ctx.zeros<double>(2, 2);
  Index offers = 0;
  controls.at = [&](Site site) { offers += site == Site::offer ? 1 : 0; };
  for (int thrice = 0; thrice < 3; ++thrice) gemm(ctx, 1.0, a, a, 1.0, c.t());
  EXPECT_EQ(offers, 1);
  EXPECT_EQ(ctx.usage().backends.front().calls, 3);
  // The same addresses, with another shape, another layout and another number.
  EXPECT_THROW(gemm(ctx, 1.0, a.row(0), a, 1.0, c.t()), ArgumentError);
  gemm(ctx, 1.0, a, a, 1.0, c);
  gemm(ctx, -1.0, a, a, 1.0, c);
  EXPECT_EQ(c.to_host(), (Host{{21, 45}, {30, 66}}));
  controls.at = [](Site /*site*/) { throw backend::Fault(backend::Code::lost, "unplugged"); };
  EXPECT_THROW(gemm(ctx, -1.0, a, a, 1.0, c), DeviceLostError);
}

TEST_F(Faults, InARecordingLeaveTheContextUsable) {
  Context ctx(faulty());
  Matrix<double> x = ctx.upload(Host{{1}});
  controls.at = [](Site site) {
    if (site == Site::offer) throw Fault(Code::failed, "planted");
  };
  EXPECT_THROW(ctx.record([&] { scal(ctx, 3.0, x); }).replay(), BackendError);
  controls.at = nullptr;
  ctx.record([&] { scal(ctx, 2.0, x); }).replay();
  EXPECT_EQ(x.to_host(), Host{{2}});
}

TEST_F(Faults, ThatLoseTheDeviceLeaveTheCpu) {
  Context ctx(faulty());
  const Matrix<double> a = ctx.upload(Host{{3}});
  controls.at = [](Site) { throw Fault(Code::lost, "the device is lost"); };
  EXPECT_THROW(matmul(ctx, a, a), DeviceLostError);
  EXPECT_THROW(ctx.wait(), DeviceLostError);
  Context next(options(test_plugin("faulty_gpu")));
  EXPECT_EQ(matmul(next, Host{{3}}, Host{{3}}).to_host(), Host{{9}});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("the device is lost; using the CPU")));
}

TEST_F(Faults, ThrownInAPluginBecomeErrorsWhateverTheirType) {
  for (const Site site : {Site::start, Site::offer, Site::run}) {
    const auto multiply = [&] {
      Context ctx(faulty());
      matmul(ctx, Host{{1}}, Host{{1}});
    };
    controls.at = [site](Site now) {
      if (now == site) throw std::logic_error("a slip");
    };
    EXPECT_THAT(multiply, ThrowsMessage<BackendError>(HasSubstr("a slip")));
    controls.at = [site](Site now) {
      if (now == site) throw site;
    };
    EXPECT_THAT(multiply, ThrowsMessage<BackendError>(HasSubstr("unknown error")));
  }
}

TEST_F(Faults, DoNotComeOfANewerMinor) {
  plugin.minor = backend::abi_minor + 1;
  Context ctx(faulty());
  EXPECT_EQ(matmul(ctx, Host{{3}}, Host{{3}}).to_host(), Host{{9}});
}

void expect_refused(const std::filesystem::path& plugin, const std::string& cause) {
  EXPECT_THAT([&] { Context(plugin).wait(); }, ThrowsMessage<BackendError>(HasSubstr(cause)));
}

TEST(BrokenPlugins, AreRefusedWhereverTheyAreCutShort) {
  const TemporaryFolder folder;
  const std::string whole = contents_of(test_plugin("gemm_only"));
  const auto cut_at = [&](std::size_t size) {
    return folder.write(std::to_string(size) + ".so", whole.substr(0, size));
  };
  for (const std::size_t size : {0, 3, 63}) expect_refused(cut_at(size), "too short");
  for (const std::size_t size : {64, 100, 4096, 20000})
    expect_refused(cut_at(size), "it is cut short");
  // The loader has no use for the tables at the end.
  for (std::size_t size = whole.size() / 16; size < whole.size(); size += whole.size() / 16) {
    try {
      Context ctx(cut_at(size));
      EXPECT_EQ(matmul(ctx, Host{{2}}, Host{{3}}).to_host(), Host{{6}});
    } catch (const BackendError& error) {
      EXPECT_THAT(error.what(), HasSubstr("it is cut short"));
    }
  }
}

TEST(BrokenPlugins, NameAMissingDependency) {
  const TemporaryFolder folder;
  std::string bytes = contents_of(test_plugin("gemm_only"));
  const std::string needed = "libstdc++.so";
  const std::string missing = "libabsent.so";
  bytes.replace(bytes.find(needed), needed.size(), missing);
  expect_refused(folder.write("needy.so", bytes), missing);
}

TEST(BrokenPlugins, ThatAreNoFilesDoNotHang) {
  const TemporaryFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe.so").c_str(), 0600), 0);
  expect_refused(folder / "pipe.so", "not a regular file");
  expect_refused(folder.path(), "not a regular file");
}

TEST(BrokenPlugins, OnTheSearchPathHarmNoOther) {
  const TemporaryFolder folder;
  folder.write("plinalg_backend_cut.so", contents_of(test_plugin("gemm_only")).substr(0, 5000));
  const Variable path("PLINALG_PLUGIN_PATH", folder.path());
  Context ctx;
  EXPECT_EQ(matmul(ctx, ctx.upload(Host{{2}}), Host{{3}}).to_host(), Host{{6}});
  EXPECT_THAT(list_backends().back().description, HasSubstr("it is cut short"));
}

/// One of each thing that holds a context's memory.
struct Keepsakes {
  explicit Keepsakes(Context ctx)
      : matrix(ctx.upload(scaled_identity(3, 4))),
        batch(ctx.upload(Results{Host{{4}}, Host{{9}}})),
        sparse(chain(ctx, 3)),
        product(matmul(ctx, sparse, matmul(ctx, matrix, matrix))),
        factor(cholesky(ctx, matrix)),
        recording(ctx.record([&] { scal(ctx, 2.0, batch); })) {}

  Matrix<double> matrix;
  Batch<double> batch;
  SparseMatrix<double> sparse;
  Matrix<double> product;
  decltype(cholesky(std::declval<Context&>(), matrix)) factor;
  Recording recording;
};

TEST_F(Faults, DoNotComeOfOutlivingTheContext) {
  ContextOptions watched = faulty();
  watched.check = true;
  for (const ContextOptions& chosen : {faulty(), watched}) {
    auto kept = std::make_unique<Keepsakes>(Context(chosen));
    kept->recording.replay();
    EXPECT_NEAR(kept->factor.logdet(), std::log(64.0), 1e-14);
    const Batch<double> batch = std::move(kept->batch);
    const SparseMatrix<double> sparse = std::move(kept->sparse);
    kept.reset();
    EXPECT_EQ(batch.to_host(), (Results{Host{{8}}, Host{{18}}}));
    EXPECT_EQ(sparse.to_csr().values.front(), 2);
  }
}

TEST_F(Faults, AreNamedForOperandsOfTwoContexts) {
  Keepsakes theirs{Context(faulty())};
  for (Context ctx : {Context(faulty()), Context("cpu")}) {
    Matrix<double> mine = ctx.identity<double>(3);
    const auto refusal = ThrowsMessage<ArgumentError>(HasSubstr("another context"));
    EXPECT_THAT([&] { gemm(ctx, 1.0, theirs.matrix, theirs.matrix, 0.0, mine); }, refusal);
    EXPECT_THAT([&] { solve(ctx, mine, theirs.matrix); }, refusal);
    EXPECT_THAT([&] { cholesky(ctx, theirs.batch); }, refusal);
    EXPECT_THAT([&] { matmul(ctx, theirs.sparse, mine); }, refusal);
    EXPECT_THAT([&] { ctx.download(theirs.matrix); }, refusal);
    EXPECT_THAT(
        [&] { (void)theirs.factor.solve(mine); },
        testing::Conditional(mine.location() == Location::device, refusal, testing::Not(refusal)));
    EXPECT_EQ(mine.to_host(), scaled_identity(3, 1));
  }
}

/// Statics that are older than the backend's own, and statics that are younger.
[[noreturn]] void exit_with_statics(const std::string& backend) {
  static std::optional<Keepsakes> older;
  static Context ctx({.backend = backend, .strict = true});
  older.emplace(ctx);
  static const Keepsakes younger(ctx);
  younger.recording.replay();
  std::exit(0);
}

class StaticsDeathTest : public testing::TestWithParam<std::string> {};

TEST_P(StaticsDeathTest, AreDestroyedQuietlyAtExit) {
  // A child that was only forked could not use CUDA.
  GTEST_FLAG_SET(death_test_style, "threadsafe");

  if (!testing::internal::InDeathTestChild() &&
      Context({.backend = GetParam(), .on_warning = [](auto&) {}}).backend() == "cpu" &&
      GetParam() != "cpu") {
    GTEST_SKIP() << "there is no GPU";
  }
  EXPECT_EXIT(exit_with_statics(GetParam()), testing::ExitedWithCode(0), "^$");
}

INSTANTIATE_TEST_SUITE_P(, StaticsDeathTest,
                         testing::Values("cpu", test_plugin("mock_vendor"), "cuda",
                                         "cuda-kernels"));

TEST_F(Faults, DoNotPileUpMemoryOverAMillionCalls) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer's heap cannot be measured so, and it looks for leaks itself";
#endif
  Context ctx(faulty());
  const auto held = [&] { return std::vector{heap_bytes(), std::ssize(controls.blocks)}; };
  // The mock GPU's memory is on the heap too. A leak of 16 bytes a round would exceed the bound.
  EXPECT_THAT(growth_over_a_million_calls(ctx, 20, held),
              ElementsAre(testing::Le(64 * 1024), testing::Le(4)));
}

}  // namespace
}  // namespace plinalg::test
