// PLINALG_TRACE, with planted waste.
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "faulty.hpp"

namespace plinalg::test {
namespace {

using testing::ContainsRegex;
using testing::Not;
using Trace = WithFaultyGpu;

nlohmann::json events_in(const std::filesystem::path& trace) {
  return nlohmann::json::parse(contents_of(trace)).at("traceEvents");
}

/// What a context prints in its life, which is to do `work`. Contexts are not numbered in it.
std::string printed_by(const ContextOptions& options, const std::function<void(Context&)>& work) {
  testing::internal::CaptureStderr();
  try {
    Context ctx(options);
    work(ctx);
  } catch (const BackendError&) {  // NOLINT(bugprone-empty-catch): the trace must tell of it
  }
  std::string text = testing::internal::GetCapturedStderr();
  for (std::size_t at = 0; (at = text.find(": context ")) != std::string::npos;) {
    text.erase(at, text.find(':', at + 1) - at);
  }
  return text;
}

void multiply_on_host(Context& ctx) {
  Host c(2, 4);
  gemm(ctx, 1.0, Host(4, 3), Host(3, 2), 0.0, c.t());
}

TEST_F(Trace, GivesALinePerCall) {
  const Variable on("PLINALG_TRACE", "1");
  EXPECT_THAT(
      printed_by(faulty(), multiply_on_host),
      ContainsRegex("^plinalg: trace: call 1, gemm f64 A 4x3, B 3x2, C 4x2; on faulty \\(asked "
                    "for\\); [0-9.]+ .?s; 144 B up, 64 B down\n"
                    "plinalg: summary: 1 call in .*; 3 transfers, 144 B up and 64 B down\n"));
  EXPECT_THAT(controls.marks, ElementsAre("gemm", ""));
  EXPECT_THAT(printed_by(options("auto"), multiply_on_host),
              HasSubstr("on cpu (too small to repay a transfer)"));
}

TEST_F(Trace, IsSilentUnlessAskedFor) {
  EXPECT_EQ(printed_by(faulty(), multiply_on_host), "");
  EXPECT_THAT(printed_by({.backend = "cpu", .trace = true}, multiply_on_host), HasSubstr("on cpu"));
  const auto printed_with = [&](const char* value) {
    const Variable on("PLINALG_TRACE", value);
    return printed_by(faulty(), multiply_on_host);
  };
  EXPECT_EQ(printed_with("0"), "");
  EXPECT_THAT(printed_with("summary"), testing::StartsWith("plinalg: summary: 1 call"));
  const Variable typo("PLINALG_TRACE", "sumary");
  EXPECT_THAT([] { Context().wait(); }, ThrowsMessage<ArgumentError>(HasSubstr("\"sumary\"")));
}

TEST_F(Trace, CoversBatchesSparseProductsStepsAndRecordings) {
  const Variable on("PLINALG_TRACE", "1");
  const std::string text = printed_by(options("mock_kernels"), [](Context& ctx) {
    cholesky(ctx, ctx.upload(std::vector{scaled_identity(2, 4), scaled_identity(9, 4)}));
    Matrix<double> y = matmul(
        ctx, SparseMatrix<double>::from_dense(ctx, Host(3, 2, 1), SparseFormat::csr), Host(2, 1));
    ctx.record([&] { scal(ctx, 2.0, y); }).replay();
  });
  EXPECT_THAT(text,
              HasSubstr("cholesky (potrf) f64 A 2 items up to 9x9, lower; on mock_vendor (backend "
                        "mock_kernels takes sides of at most 8) and mock_kernels (asked for)"));
  EXPECT_THAT(text,
              HasSubstr("matmul (spmm) f64 A 3x2 with 6 values, X 2x1, Y 3x1; on mock_kernels"));
  EXPECT_THAT(text, AllOf(HasSubstr("trace: upload of "), HasSubstr(", recorded; "),
                          HasSubstr(", replay; ")));
}

TEST_F(Trace, PointsOutFallbacksAndRepeatedTransfers) {
  const Variable on("PLINALG_TRACE", "summary");
  const std::string text = printed_by(options("mock_kernels"), [](Context& ctx) {
    const Host a = random_matrix(20, 20);
    for (unsigned seed = 2; seed < 9; ++seed) matmul(ctx, a, random_matrix(20, 10, seed));
    for (const double value : {1, 2}) eigvals(ctx, ctx.upload(scaled_identity(7, value)));
  });
  EXPECT_THAT(text, HasSubstr("repeated transfer: the same 3200 B crossed 7 times (7 up, 0 down), "
                              "first in call 1, matmul (gemm) f64 A 20x20"));
  EXPECT_THAT(text, Not(HasSubstr("the same 1600 B")));
  EXPECT_THAT(text, ContainsRegex("fallback, 2 times: geev ran on cpu, because backend "
                                  "mock_vendor cannot run this call: seven is too many"));
  EXPECT_THAT(printed_by(options(test_plugin("absent_gpu")), multiply_on_host),
              ContainsRegex("fallback, 1 time: gemm ran on cpu, because .* unplugged"));
}

TEST_F(Trace, WritesOneJsonFileForAllContextsWhateverTheirErrorsSay) {
  const TemporaryFolder folder;
  const Variable on("PLINALG_TRACE", folder / "trace-%p.json");
  printed_by(faulty(), multiply_on_host);
  const std::string awkward = "a \"quoted\\\"\n\t} fault";
  controls.at = [&](Site site) {
    if (site == Site::run) throw std::runtime_error(awkward);
  };
  printed_by(faulty(), multiply_on_host);

  const nlohmann::json events = events_in(folder / ("trace-" + std::to_string(getpid()) + ".json"));
  std::vector<std::string> names;
  for (const nlohmann::json& event : events) {
    names.push_back(event.at("name"));
    EXPECT_EQ(event.at("ph"), "X");
  }
  EXPECT_THAT(names,
              ElementsAre("upload", "upload", "download", "gemm", "upload", "upload", "gemm"));
  EXPECT_THAT(events.back().at("args").at("detail").get<std::string>(),
              HasSubstr("failed: gemm: backend faulty failed: " + awkward));
}

TEST_F(Trace, IsSharedByProcessesThatRunAtOnceAndReplacedByALaterOne) {
  const TemporaryFolder folder;
  constexpr int calls = 200;
  const auto calls_by_process = [&](int processes) {
    // Each child ends only once all have closed the pipe, which they do after their calls.
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    for (int i = 0; i < processes; ++i) {
      if (fork() != 0) continue;
      Context ctx({.backend = "cpu", .trace_file = folder / "trace.json"});
      for (int call = 0; call < calls; ++call) multiply_on_host(ctx);
      close(ends[1]);
      char nothing = 0;
      _exit(static_cast<int>(read(ends[0], &nothing, 1)));
    }
    for (const int end : ends) close(end);
    for (int i = 0; i < processes; ++i) wait(nullptr);
    std::map<int, int> counts;
    for (const nlohmann::json& event : events_in(folder / "trace.json")) ++counts[event.at("pid")];
    return counts;
  };
  const auto whole = testing::Pair(testing::_, calls);
  EXPECT_THAT(calls_by_process(3), ElementsAre(whole, whole, whole));
  EXPECT_THAT(calls_by_process(1), ElementsAre(whole));
}

TEST_F(Trace, NamesAFileThatCannotBeWritten) {
  const TemporaryFolder folder;
  EXPECT_THAT([&] { Context({.trace_file = folder / "absent/trace.json"}).wait(); },
              ThrowsMessage<FileError>(
                  HasSubstr("absent/trace.json: the trace cannot be written: No such file")));
}

TEST_F(Trace, LeavesWholeJsonOnAFullDisk) {
  const TemporaryFolder folder;
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit small{1000, limit.rlim_max};
  const std::string text =
      printed_by({.backend = "cpu", .trace_file = folder / "trace.json"}, [&](Context& ctx) {
        multiply_on_host(ctx);
        const auto handler = std::signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &small);
        for (int call = 0; call < 10; ++call) multiply_on_host(ctx);
        setrlimit(RLIMIT_FSIZE, &limit);
        std::signal(SIGXFSZ, handler);
      });
  EXPECT_THAT(text, HasSubstr("the trace file cannot be written, and ends here"));
  EXPECT_THAT(events_in(folder / "trace.json").size(), AllOf(testing::Gt(1), testing::Lt(11)));
}

using Modes = WithFaultyGpu;

TEST_F(Modes, AreSwitchedByWordsInAnyCase) {
  for (const char* name : {"PLINALG_TRACE", "PLINALG_CHECK", "PLINALG_SHADOW"}) {
    for (const char* value : {"", "OFF", "False", "no"}) {
      const Variable off(name, value);
      EXPECT_EQ(printed_by(faulty(), multiply_on_host), "") << name << '=' << value;
    }
  }
  const Variable on("PLINALG_TRACE", "ON");
  EXPECT_THAT(printed_by(faulty(), multiply_on_host), HasSubstr("trace: call 1"));
}

TEST_F(Modes, TakeBorrowedGpuMemoryInAContextsFirstCall) {
  using View = MatrixView<double>;
  const std::function<void(Context&, View)> doublings[] = {
      [](Context& ctx, View x) { scal(ctx, 2.0, x); },
      [](Context& ctx, View x) { copy(ctx, Host{{2}}, x); },
      [](Context& ctx, View x) { axpy(ctx, 1.0, ctx.download(x), x); },
      [](Context& ctx, View x) { axpy(ctx, 1.0, ctx.upload(x), x); },
      [](Context& ctx, View x) { axpy(ctx, 1.0, solve(ctx, x, x), x); },
      [](Context& ctx, View x) { scal(ctx, 2.0, ctx.batch(std::vector{x})); },
      [](Context& ctx, View x) { ctx.record([&] { scal(ctx, 2.0, x); }).replay(); }};
  for (ContextOptions chosen : {faulty(), options("auto")}) {
    for (unsigned modes = 0; modes < 8; ++modes) {
      chosen.trace = (modes & 1U) != 0;
      chosen.check = (modes & 2U) != 0;
      chosen.shadow = (modes & 4U) != 0;
      for (const auto& doubling : doublings) {
        Matrix<double> a = Context(faulty()).upload(Host{{1}});
        printed_by(chosen, [&](Context& ctx) {
          doubling(ctx, col_major(a.data(), 1, 1, Location::device));
        });
        EXPECT_EQ(a.to_host(), Host{{2}}) << chosen.backend << ", modes " << modes;
      }
    }
  }
  EXPECT_THAT(warnings, IsEmpty());
}

[[noreturn]] void exit_in_the_middle() {
  Context ctx({.backend = "cpu", .trace = true});
  multiply_on_host(ctx);
  std::exit(0);
}

TEST(TraceDeathTest, SummarisesAContextThatIsNeverDestroyed) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_in_the_middle(), testing::ExitedWithCode(0), "summary: 1 call in");
}

}  // namespace
}  // namespace plinalg::test
