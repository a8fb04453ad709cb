#include "check.hpp"
#include "cli/command.hpp"
#include "runner.hpp"
#include "unit/fixtures.hpp"

#include <plinalg/plinalg.hpp>

namespace plinalg::bench {
namespace {

using testing::HasSubstr;
using Reals = HostMatrix<double>;

/// Advances a pretended clock, by a hundred times as much on its first call.
class Pretender final : public Contender {
 public:
  Pretender(
      double& clock, double ms, double error, std::function<void()> work = [] {})
      : clock_(clock), ms_(ms), error_(error), work_(std::move(work)) {}

  void restore() override { clock_ += 1000; }
  void run() override {
    clock_ += std::exchange(warm_, true) ? ms_ : 100 * ms_;
    work_();
  }
  double error() override { return error_; }
  double typical_error() override { return error_; }

 private:
  double& clock_;
  double ms_, error_;
  std::function<void()> work_;
  bool warm_ = false;
};

class Contests : public testing::Test {
 protected:
  void enter_ours(double error, const std::function<void()>& work) {
    contest.ours(std::make_unique<Pretender>(clock, 2, error, work));
  }
  void enter_ours(double error = 0) {
    enter_ours(error, [this] { fill(cpu, matrix, 1); });
  }
  Contest::Factory taking(double ms) {
    return [this, ms] { return std::make_unique<Pretender>(clock, ms, 0); };
  }
  Contest::PartialFactory per_item(double ms) {
    return [this, ms](int items) { return taking(ms * items)(); };
  }
  void expect_rejection(Verdict verdict, const std::string& reason) {
    contest.peer("peer", taking(4));
    contest.finish();
    EXPECT_EQ(outcome.verdict, verdict);
    EXPECT_THAT(outcome.reason, HasSubstr(reason));
    EXPECT_FALSE(outcome.ratio());
  }

  Context cpu{"cpu"};
  Reals matrix{2, 2};
  double clock = 0;
  Outcome outcome;
  Contest contest{outcome, cpu,
                  [this](const std::function<void()>& work) {
                    const double start = clock;
                    work();
                    return clock - start;
                  },
                  true};
};

TEST_F(Contests, EveryFreshCallPassesItsCheck) {
  using enum FreshCall::Function;
  for (const FreshCall& work : std::initializer_list<FreshCall>{{matmul, {9, 1, 5}},
                                                                {solve, {9, 1, 5}},
                                                                {cholesky, {9, 1, 5}},
                                                                {inv, {9, 3, 3}},
                                                                {lstsq, {9, 2, 2}, 0, 7},
                                                                {svd, {9, 3, 3}},
                                                                {solve, {9, 3, 3}, 0, 0, true}}) {
    Outcome found;
    Contest fresh(
        found, cpu, [](const std::function<void()>& call) { return call(), 2000.0; }, true);
    enter(work, cpu, fresh);
    fresh.finish();
    EXPECT_EQ(found.verdict, Verdict::ok) << found.reason;
  }
}

TEST_F(Contests, EveryValueCallPassesItsCheckAndIsAllowedTwiceItsPeer) {
  for (std::size_t i = 0; i < ValueCall::names.size(); ++i) {
    Outcome found;
    Contest value(
        found, cpu, [](const std::function<void()>& call) { return call(), 2000.0; }, true);
    enter(ValueCall{static_cast<ValueCall::Function>(i), {9, 1, 5}, DType::c64}, cpu, value);
    value.finish();
    EXPECT_EQ(found.verdict, Verdict::ok) << found.reason;
    EXPECT_EQ(found.peer_ms, 4000.15);
  }
}

TEST_F(Contests, AListOfHostMatricesPassesItsCheck) {
  Outcome found;
  Contest list(
      found, cpu, [](const std::function<void()>& call) { return call(), 2000.0; }, true);
  enter(HostListSolve{{9, 1, 5}}, cpu, list);
  list.finish();
  EXPECT_EQ(found.verdict, Verdict::ok) << found.reason;
}

TEST_F(Contests, TheBestWarmRouteCountsAndAnAsideDoesNot) {
  enter_ours();
  contest.peer("slow", taking(20));
  contest.peer("fast", taking(6));
  contest.peer("close", taking(7));
  contest.aside("inexact", taking(1));
  contest.looping_peer("loop", 1000, per_item(1));
  contest.finish();
  EXPECT_EQ(outcome.peer, "fast");
  EXPECT_EQ(outcome.ratio(), 3);
  EXPECT_EQ(outcome.first_ms, 200);
  EXPECT_TRUE(outcome.routes.at(4).estimated);
  EXPECT_EQ(outcome.routes.at(4).ms, 1000);
}

TEST_F(Contests, ALoopThatMayWinRunsInFull) {
  enter_ours();
  contest.peer("batched", taking(2048));
  contest.looping_peer("loop", 1024, per_item(1));
  contest.finish();
  EXPECT_EQ(outcome.peer, "loop");
  EXPECT_EQ(outcome.peer_ms, 1024);
  EXPECT_FALSE(outcome.routes.at(1).estimated);
}

TEST_F(Contests, AWrongResultHasNoRatio) {
  enter_ours(std::nan(""));
  expect_rejection(Verdict::wrong, "its error is nan");
}

TEST_F(Contests, AnEmulatedResultMayNotErrMoreThanThePeers) {
  contest.compare_errors();
  enter_ours(0.5);
  expect_rejection(Verdict::wrong, "its typical error is larger");
}

TEST_F(Contests, TheBackendMustHaveRun) {
  enter_ours(0, [] {});
  expect_rejection(Verdict::wrong, "cpu ran no call");
}

TEST_F(Contests, ATransferStandsForACallOnlyInACaseOfCopies) {
  Context gpu({.backend = test::test_plugin("mock_vendor"), .strict = true});
  Matrix<double> resident = gpu.zeros<double>(2, 2);
  for (const bool of_copies : {false, true}) {
    Outcome judged;
    Contest uploads(
        judged, gpu,
        [](const auto& work) {
          work();
          return 1.0;
        },
        false);
    if (of_copies) uploads.expect_only_transfers();
    uploads.ours(std::make_unique<Pretender>(clock, 2, 0, [&] { copy(gpu, matrix, resident); }));
    uploads.finish();
    EXPECT_EQ(judged.verdict, of_copies ? Verdict::ok : Verdict::wrong) << judged.reason;
  }
}

TEST_F(Contests, WarmCallsMayNotAllocate) {
  std::vector<Matrix<double>> kept;
  enter_ours(0, [&] { kept.push_back(matmul(cpu, matrix, matrix)); });
  expect_rejection(Verdict::wrong, "warm calls allocated");
}

TEST_F(Contests, ARouteThatFailsLeavesNoRatio) {
  enter_ours();
  contest.peer("broken", []() -> std::unique_ptr<Contender> { throw BackendError("no memory"); });
  expect_rejection(Verdict::failed, "broken: no memory");
}

Factored factored(Context& cpu, Routine routine) {
  const Reals a{{1, 2, 0}, {2, 9, 1}, {0, 1, 5}};
  const Reals b{{1}, {2}, {3}};
  Factored item{a, b, a, b, HostMatrix<std::int32_t>(3, 1), b, a, a, true, Reals(1, 1)};
  Status status;
  if (routine == Routine::posv) posv(cpu, item.factor, item.x, item.logdet, status);
  if (routine == Routine::gesv) gesv(cpu, item.factor, item.pivots, item.x, status);
  if (routine == Routine::qr) geqrf(cpu, item.factor, item.values, status);
  if (routine == Routine::eigh) syevd(cpu, item.factor, item.values, status);
  if (routine == Routine::svd) gesvd(cpu, item.factor, item.values, item.u, item.v, status);
  return item;
}

TEST(Checks, EveryOutputOfAFactorizationIsChecked) {
  using enum Routine;
  const std::vector<std::pair<Routine, Reals Factored::*>> outputs{
      {posv, &Factored::factor}, {posv, &Factored::x},      {posv, &Factored::logdet},
      {gesv, &Factored::factor}, {gesv, &Factored::x},      {qr, &Factored::factor},
      {qr, &Factored::values},   {eigh, &Factored::factor}, {eigh, &Factored::values},
      {svd, &Factored::u},       {svd, &Factored::v},       {svd, &Factored::values}};
  Context cpu("cpu");
  for (const auto& [routine, output] : outputs) {
    Factored item = factored(cpu, routine);
    EXPECT_LT(factorization_error(cpu, routine, item), 1) << static_cast<int>(routine);
    (item.*output)(0, 0) += 1e-11;
    EXPECT_GT(factorization_error(cpu, routine, item), 1) << static_cast<int>(routine);
  }
}

class Program : public test::Command {
 protected:
  Program() { program.replace_filename("plinalg-bench"); }
};

TEST_F(Program, ListsTheChosenCases) {
  succeed("--list ragged.lu dense.qr.4096");
  EXPECT_EQ(std::ranges::count(out, '\n'), 5);
  expect_failure("ragged.l", 2, "no suite or case 'ragged.l'");
}

TEST_F(Program, RunsTheCpuCaseAndSaysWhatIsUnavailable) {
  EXPECT_EQ(run("base.cpu base.call --json", "CUDA_VISIBLE_DEVICES="), 3) << err;
  write("run.json", out);
  succeed("--from run.json");
  EXPECT_THAT(out,
              testing::ContainsRegex("base.call +unavailable: .*\nbase.cpu.1024 .*cblas_dgemm\n"));
  expect_failure("--from run.json base.call --chart chart.svg", 2, "no case has a ratio");
  EXPECT_FALSE(has("chart.svg"));
}

TEST_F(Program, DrawsTheAutoSuiteFromItsSeed) {
  succeed("--list auto");
  const std::string first = out;
  succeed("--list auto --seed 1");
  EXPECT_EQ(out, first);
  succeed("--list auto --seed 2");
  EXPECT_NE(out, first);
}

TEST_F(Program, SumsUpTheAutoSuite) {
  const auto result = [](const char* name, double ms) {
    return fmt::format(R"({{"case": "{}", "ms": {}, "peer": "p", "peer_ms": 100, "floor_ms": null,
        "first_ms": 3, "must": 1, "goal": 1, "status": "ok", "reason": "", "work": "",
        "hardware": "GPU", "routes": []}})",
                       name, ms);
  };
  write("run.json", fmt::format("[{},{},{}]", result("auto.gemm.1", 104),
                                result("auto.gemm.2", 120), result("base.call", 300)));
  succeed("--from run.json");
  EXPECT_THAT(out, HasSubstr("in 1 of 2 cases (50.0%). At worst, in auto.gemm.2, it takes 1.20"));
}

TEST_F(Program, DrawsSavedResults) {
  write("run.json", R"([{"case": "ragged.lu.16", "ms": 2, "peer": "p", "peer_ms": 9, "floor_ms": 1,
      "first_ms": 3, "must": 1, "goal": 2, "status": "ok", "reason": "", "work": "a < b",
      "hardware": "GPU", "routes": []}])");
  succeed("--from run.json --markdown --chart chart.svg");
  EXPECT_THAT(out, HasSubstr("| Ratio | Floor ms | First call ms |\n"));
  EXPECT_THAT(out, HasSubstr("| 2.00 | p | 9.00 | 4.50 | 1.00 | 3.00 |\n"));
  EXPECT_THAT(test::contents_of(folder / "chart.svg"),
              testing::AllOf(HasSubstr(">a &lt; b<"), HasSubstr(">4.50×<")));
  write("other.json", "[1]");
  expect_failure("--from other.json", 2, "is not the output of --json");
}

}  // namespace
}  // namespace plinalg::bench
