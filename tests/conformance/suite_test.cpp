// Proves that the suite can fail, and that it reports what it finds.
#include <gmock/gmock.h>

#include <cli/coverage.hpp>
#include <cstdlib>
#include <map>
#include <plinalg/conformance.hpp>
#include <plinalg/error.hpp>

namespace plinalg::conformance {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string plugin(const std::string& name) {
  return PLINALG_TEST_PLUGIN_DIR "/plinalg_backend_" + name + ".so";
}

CaseResult run_one(const std::string& name, const std::string& filter) {
  return verify({.backend = plugin(name), .filter = filter, .coverage = cli::own_coverage})
      .cases.at(0);
}

TEST(PlantedFault, DroppedLastTileIsCaught) {
  const CaseResult result = run_one("drops_last_tile", "gemm/f64/tile-edges");
  EXPECT_EQ(result.outcome, Outcome::failed);
  EXPECT_THAT(result.detail,
              AllOf(ContainsRegex("^C\\(16, [0-3]\\) is"), HasSubstr("m=17 n=4 k=4")));
}

TEST(PlantedFault, ReadingCWhenBetaIsZeroIsCaught) {
  const CaseResult result = run_one("reads_c", "gemm/f64/scalars");
  EXPECT_EQ(result.outcome, Outcome::failed);
  EXPECT_THAT(result.detail, ContainsRegex("is -?nan but should be"));
}

TEST(PlantedFault, WritingPastTheEdgeIsCaught) {
  const CaseResult result = run_one("writes_past_edge", "gemm/c64/tile-edges");
  EXPECT_EQ(result.outcome, Outcome::failed);
  EXPECT_THAT(result.detail, AllOf(HasSubstr("guard cell"), HasSubstr("at C(4, 0)")));
}

TEST(PlantedFault, RoundingToTf32IsCaught) {
  EXPECT_THAT(run_one("rounds_to_tf32", "gemm/f32/full-precision").detail,
              HasSubstr("is 1025 but should be 1024.5"));
  EXPECT_EQ(run_one("rounds_to_tf32", "gemm/f32/ragged").outcome, Outcome::failed);
  EXPECT_EQ(run_one("rounds_to_tf32", "gemm/f64/ragged").outcome, Outcome::passed);
}

TEST(PlantedFault, DecliningWhatWasClaimedIsAFailure) {
  const CaseResult result = run_one("declines_transposes", "gemm/f64/views");
  EXPECT_EQ(result.outcome, Outcome::failed);
  EXPECT_THAT(result.detail, HasSubstr("A is transposed"));
}

TEST(PlantedFault, AnOperationThatOneOfOurPluginsHasLostIsAFailure) {
  const CaseResult result = run_one("loses_operations", "geqrf/f64/views");
  EXPECT_EQ(result.outcome, Outcome::failed);
  EXPECT_THAT(result.detail, HasSubstr("should have the function"));
  EXPECT_EQ(run_one("loses_operations", "symm/c64/views").outcome, Outcome::unsupported);
  EXPECT_EQ(run_one("loses_operations", "gemm/f64/views").outcome, Outcome::passed);
}

TEST(PlantedFault, OneSlightlyWrongElementIsCaughtInEveryFunctionAndType) {
  setenv("PLINALG_TEST_CPU_PLUGIN", PLINALG_PLUGIN_DIR "/plinalg_backend_cpu.so", 1);
  const Report report = verify({.backend = plugin("nudges_results"), .filter = "*/*/views"});
  ASSERT_GT(report.cases.size(), 300);
  for (const CaseResult& result : report.cases) {
    // A condition estimate need only be roughly right, and a real tau only gives QR's det its sign.
    if (result.name.find("rcond") != std::string::npos || result.name.starts_with("qr.det/f")) {
      continue;
    }
    EXPECT_EQ(result.outcome, Outcome::failed) << result.name;
  }
}

TEST(Suite, PassesAPluginWithGemmAloneAndCallsTheRestUnsupported) {
  // The plugin is unoptimised, so it is spared the large products.
  const Report report = verify({.backend = plugin("gemm_only"),
                                .filter = "*/*/known-answers,*/*/views,*/*/scalars,*/*/empty,"
                                          "*/*/shared,*/*/warm,*/*/replay,*/*/overlap"});
  EXPECT_EQ(report.backend, "gemm-only");
  for (const CaseResult& result : report.cases) {
    const std::string function = result.name.substr(0, result.name.find('/'));
    const bool is_gemm =
        function == "gemm" || function == "gemv" || function == "ger" || function == "matmul";
    EXPECT_EQ(result.outcome, is_gemm ? Outcome::passed : Outcome::unsupported)
        << result.name << ": " << result.detail;
  }
  EXPECT_THAT(support_table({&report, 1}),
              AllOf(HasSubstr("| Function | `gemm-only` |\n|---|---|\n"),
                    HasSubstr("| `gemm` | f32 f64 c64 c128 |\n"), HasSubstr("| `potrf` | - |\n")));
}

TEST(Suite, LeavesAFailingTypeOutOfTheSupportTable) {
  const Report report = verify({.backend = plugin("rounds_to_tf32"), .filter = "gemm/*/views"});
  EXPECT_THAT(support_table({&report, 1}), HasSubstr("| `gemm` | f64 c64 c128 |\n"));
}

TEST(Suite, RepeatsAFailureAloneAndChangesItWithTheSeed) {
  Options options{.backend = plugin("rounds_to_tf32"), .filter = "gem?/f32/views", .seed = 7};
  const CaseResult among_others = verify(options).cases.at(1);
  EXPECT_THAT(among_others.repeat, AllOf(HasSubstr("plinalg verify --backend "),
                                         HasSubstr(" --filter gemv/f32/views --seed 7")));
  options.filter = among_others.name;
  EXPECT_EQ(verify(options).cases.at(0).detail, among_others.detail);
  options.seed = 8;
  EXPECT_NE(verify(options).cases.at(0).detail, among_others.detail);
}

TEST(Suite, ReportsEachCaseOnce) {
  std::map<std::string, int> seen;
  const Report report =
      verify({.filter = "dot", .quick = true, .jobs = 3, .on_result = [&](const CaseResult& done) {
                ++seen[done.name];
              }});
  EXPECT_EQ(report.count(Outcome::passed), 4);
  for (const CaseResult& result : report.cases) EXPECT_EQ(seen[result.name], 1);
}

TEST(Suite, CallsEveryCaseOfAMissingBackendUnavailable) {
  const Report report = verify({.backend = "absent", .filter = "gemm"});
  EXPECT_THAT(report.unavailable, HasSubstr("absent"));
  EXPECT_EQ(report.count(Outcome::unavailable), case_names({.filter = "gemm"}).size());
}

TEST(Suite, RefusesAutoSinceItWouldProveNoBackend) {
  unsetenv("PLINALG_BACKEND");
  EXPECT_THROW(verify({.backend = "auto", .filter = "dot"}), ArgumentError);
}

TEST(Suite, FiltersByPatternsAndCost) {
  EXPECT_THAT(case_names({.filter = "ge[rx]/f32/empty,dot/c*/ragged"}),
              ElementsAre("ger/f32/empty", "dot/c64/ragged", "dot/c128/ragged"));
  EXPECT_THAT(case_names({.filter = "gem"}), testing::IsEmpty());
  const auto giant = testing::Contains("gemm/f32/past-2g-elements");
  EXPECT_THAT(case_names({}), Not(giant));
  EXPECT_THAT(case_names({.large = true}), giant);
}

}  // namespace
}  // namespace plinalg::conformance
