// The case list as GoogleTest tests: one per backend and function.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <cli/coverage.hpp>
#include <plinalg/conformance.hpp>
#include <plinalg/context.hpp>

namespace plinalg::conformance {
namespace {

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const std::string& name : case_names({})) names.push_back(name.substr(0, name.find('/')));
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

class Conformance : public testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(Conformance, Passes) {
  const auto& [backend, function] = GetParam();
  const Report report =
      verify({.backend = backend, .filter = function, .coverage = cli::own_coverage});
  const bool on_gpu = backend.starts_with("cuda");
  if (on_gpu && !report.unavailable.empty()) GTEST_SKIP() << report.unavailable;
  ASSERT_FALSE(report.cases.empty());
  for (const CaseResult& result : report.cases) {
    // The suite itself fails a case that our kernels should cover.
    if (result.outcome == Outcome::unsupported && backend.ends_with("kernels")) continue;
    // A small GPU has no room for the largest cases.
    if (result.outcome == Outcome::unavailable && on_gpu) continue;
    EXPECT_EQ(result.outcome, Outcome::passed) << result.name << ": " << result.detail << "\n"
                                               << result.repeat;
  }
}

class InstructionSet : public testing::TestWithParam<const char*> {
 protected:
  void TearDown() override { unsetenv("PLINALG_SIMD"); }
};

TEST_P(InstructionSet, PassesTheKernelsCases) {
  const auto is_in_use = [](const BackendInfo& each) {
    return each.description.find(GetParam()) != std::string::npos;
  };
  if (std::ranges::any_of(list_backends(), is_in_use)) GTEST_SKIP() << "the other tests use it";
  setenv("PLINALG_SIMD", GetParam(), 1);
  // The scenarios of larger sizes would mostly run on the reference.
  std::string filter = "solve/*/tile-edges,inverse/*/tile-edges,gemm/*/tile-edges";
  for (const char* function :
       {"gemm", "trsm", "posv", "potrs", "getrf", "getrs", "gesv", "geqrf", "orgqr", "ormqr",
        "syevd", "gesvd", "cholesky", "solve", "inverse", "det", "lstsq"}) {
    for (const char* scenario :
         {"views", "scalars", "empty", "ill-conditioned", "rank-deficient", "*-scale", "failures",
          "ragged", "stacks", "tiny-items", "fused-edges", "shared"})
      filter += fmt::format(",{}/*/{}", function, scenario);
  }
  const Report report =
      verify({.backend = "cpu-kernels", .filter = filter, .coverage = cli::own_coverage});
  if (!report.unavailable.empty()) GTEST_SKIP() << report.unavailable;
  for (const CaseResult& result : report.cases)
    EXPECT_EQ(result.outcome, Outcome::passed) << result.name << ": " << result.detail;
}

INSTANTIATE_TEST_SUITE_P(, InstructionSet, testing::Values("AVX2", "SSE4", "portable"));

TEST(EmulatedMath, PassesTheSameCases) {
  const Report report = verify({.backend = "cuda",
                                .filter = "gemm,gemv,matmul,refined_posv",
                                .math = Math::always_emulated,
                                .coverage = cli::own_coverage});
  if (!report.unavailable.empty()) GTEST_SKIP() << report.unavailable;
  for (const CaseResult& result : report.cases) {
    EXPECT_NE(result.outcome, Outcome::failed) << result.detail << "\n" << result.repeat;
  }
  EXPECT_GT(report.count(Outcome::passed), 0);
}

std::string test_name(const testing::TestParamInfo<Conformance::ParamType>& info) {
  std::string name = std::get<0>(info.param) + "_" + std::get<1>(info.param);
  std::replace_if(
      name.begin(), name.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; },
      '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Backends, Conformance,
                         testing::Combine(testing::Values("cpu", "cpu-kernels", "cuda",
                                                          "cuda-kernels"),
                                          testing::ValuesIn(function_names())),
                         test_name);

}  // namespace
}  // namespace plinalg::conformance
