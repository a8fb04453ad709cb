#include <plinalg/context.hpp>

#include "cli/command.hpp"

namespace plinalg::test {
namespace {

class Example : public Command {
 protected:
  void choose(const std::string& name) { program.replace_filename(name); }
};

TEST_F(Example, FirstProgramPrintsItsResults) {
  choose("first-program");
  ASSERT_EQ(run(""), 0) << err;
  EXPECT_THAT(out, testing::EndsWith("  376 188\n  428 214\n  480 240\n"
                                     "system 0: log det 1.38629, x = 0.5\n"
                                     "system 1: log det 1.09861, x = 1 2\n"));
}

TEST_F(Example, OwnKernelAgreesOrSaysWhyItCannotRun) {
  choose("own-kernel");
  if (!exists(program)) GTEST_SKIP() << "built without CUDA";
  if (Context("cuda-kernels").location() == Location::host)
    return expect_failure("", 3, "cuda-kernels");
  succeed("");
  EXPECT_THAT(out, HasSubstr("1000 of 1000"));
}

TEST_F(Example, OwnStreamNeitherWaitsNorCopies) {
  choose("own-stream");
  if (!exists(program)) GTEST_SKIP() << "built without CUDA";
  if (!Context("cuda-kernels").device()) return expect_failure("", 3, "own-stream: ");
  succeed("");
  EXPECT_THAT(out, HasSubstr("right weights, no wait, 0 copies, 0 allocations"));
}

TEST_F(Example, EachWholeJobRuns) {
  choose("whole-jobs");
  for (const auto& [job, line] : {std::pair{"kalman --count 50", "step 10: error 0.0"},
                                  {"vecchia --count 100", "range 1: log likelihood -"},
                                  {"groups --count 100", "coefficient 6: "},
                                  {"tebd --count 1", "rank 600: discarded weight "}}) {
    succeed(std::string(job) + " --backend cpu");
    EXPECT_THAT(out, HasSubstr(line));
  }
  expect_failure("groups --count 0", 2, "--count");
}

TEST_F(Example, PulsarScanFindsTheInjectedAmplitude) {
  choose("pulsar-likelihood");
  for (const std::string variant : {"", " --correlated"}) {
    succeed("--backend cpu --pulsars 4 --inject -14 --from -15 --to -13 --steps 5" + variant);
    EXPECT_THAT(err, HasSubstr("amplitude is -14\n"));
    EXPECT_THAT(err, HasSubstr("evaluations per second, mostly on cpu"));
    write("scan.csv", out);
    EXPECT_EQ(read_matrix<double>(folder / "scan.csv").shape(), (Shape{5, 2}));
  }
}

TEST_F(Example, PulsarScanRefusesBadInput) {
  choose("pulsar-likelihood");
  write("unnamed.csv", "50000,430,0,1\n50100,430,0,1\n");
  write("narrow.csv", "50000,430,0\n");
  write("exact.csv", "50000,430,0,1\n50100,430,0,0\n");
  write("instant.csv", "50000,430,0,1\n50000,1400,0,1\n");
  write("seconds.csv", "0,430,0,1\n4e8,430,0,1\n");
  succeed("unnamed.csv");
  expect_failure("unnamed.csv --correlated", 2, "unnamed.csv: correlations need its position");
  expect_failure("narrow.csv", 2, "narrow.csv: it needs the four columns");
  expect_failure("exact.csv", 2, "exact.csv: arrival 2 needs");
  expect_failure("instant.csv", 2, "instant.csv: it needs arrivals at two or more");
  expect_failure("seconds.csv", 2, "must be MJD");
  expect_failure("missing.csv", 2, "missing.csv");
  expect_failure("--from nan", 2, "nan is not from -20 to -10");
  expect_failure("unnamed.csv --pulsars 3", 2, "excludes");
}

}  // namespace
}  // namespace plinalg::test
