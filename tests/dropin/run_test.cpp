// Programs under `plinalg run`, against the same programs without it.
#include <cmath>

#include "cli/command.hpp"

namespace plinalg::test {
namespace {

using testing::ContainsRegex;

constexpr const char* everything = "PLINALG_OFFLOAD_MIN=0 ";
constexpr const char* failing_gpu = DROPIN_PLUGIN_DIR "/plinalg_backend_failing_gpu.so";
constexpr const char* blas_plugin = DROPIN_PLUGIN_DIR "/blas/plinalg_backend_blas.so";

std::string everything_and(const std::string& variables) { return everything + variables; }

std::vector<double> numbers_in(const std::string& text) {
  std::vector<double> numbers;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) numbers.push_back(std::stod(line));
  return numbers;
}

class DropIn : public Command {
 protected:
  /// Leaves the program's output in `plain`, and that under the drop-in in `out` and `err`.
  void run_both(const std::string& backend, const std::string& words,
                const std::string& variables = everything) {
    const std::string common = "PLINALG_TRACE=1 OPENBLAS_NUM_THREADS=1 " + variables;
    if (std::exchange(plain_words_, words) != words) {
      const auto command = std::exchange(program, "env");
      ASSERT_EQ(run(words, common), 0) << err;
      program = command;
      plain = out;
    }
    ASSERT_EQ(run(fmt::format("run --backend '{}' -- {}", backend, words), common), 0) << err;
  }

  void call(const std::string& backend, const std::string& scenario,
            const std::string& variables = everything) {
    run_both(backend, fmt::format("'{}' {}", CALLER, scenario), variables);
  }

  /// The matrices are well conditioned, and their elements are near 1.
  void expect_close() const {
    const std::vector<double> actual = numbers_in(out);
    const std::vector<double> expected = numbers_in(plain);
    ASSERT_EQ(actual.size(), expected.size());
    ASSERT_FALSE(actual.empty());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      if (std::isnan(actual[i]) && std::isnan(expected[i])) continue;
      ASSERT_NEAR(actual[i], expected[i], 1e-11) << "line " << i + 1;
    }
  }

  /// Every bit agrees only if the program's own library was given the operands unmodified.
  void expect_left(const std::string& reason) const {
    EXPECT_TRUE(out == plain) << err;
    EXPECT_THAT(err, ContainsRegex("left: [^\n]*" + reason));
    EXPECT_EQ(count("taken by"), 0) << err;
  }

  [[nodiscard]] int count(const std::string& words) const {
    int found = 0;
    for (auto at = err.find(words); at != std::string::npos; at = err.find(words, at + 1)) ++found;
    return found;
  }

  std::string plain;

 private:
  std::string plain_words_;
};

class DropInOn : public DropIn, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (!GetParam().starts_with("cuda")) return;
    succeed("backends");
    if (!testing::Value(out, ContainsRegex("(^|\n)" + GetParam() + " +available")))
      GTEST_SKIP() << "there is no GPU";
  }
};
INSTANTIATE_TEST_SUITE_P(, DropInOn, testing::Values("cpu", failing_gpu, "cuda", "cuda-kernels"));

TEST_P(DropInOn, TakesEachCallOnceAndWritesOnlyItsOutputs) {
  for (const std::string routine : {"dgemm", "dsyrk", "dtrsm", "dposv", "dgesv"}) {
    call(GetParam(), routine + " 70");
    expect_close();
    EXPECT_THAT(err, HasSubstr("drop-in: " + routine + "_ 70x70x70 taken by"));
    EXPECT_EQ(count("drop-in:"), 1) << err;
  }
}

TEST_P(DropInOn, DoesNotReadWhatAZeroScales) {
  call(GetParam(), "square 9");
  // OpenBLAS itself may read them.
  ASSERT_EQ(run(fmt::format("run --backend '{}' '{}' unread 9", GetParam(), CALLER),
                everything_and("PLINALG_TRACE=1")),
            0);
  expect_close();
  EXPECT_EQ(count("taken by"), 2) << err;
  call(GetParam(), "gram 9");
  expect_close();
  EXPECT_EQ(count("taken by"), 2) << err;
}

TEST_P(DropInOn, ServesConcurrentCallers) {
  call(GetParam(), "threads 30");
  expect_close();
  EXPECT_EQ(count("taken by"), 160);
}

TEST_P(DropInOn, LeavesAForkedChildAndAnExitingProgramTheirOwnLibrary) {
  call(GetParam(), "fork 20");
  expect_close();
  EXPECT_THAT(err, HasSubstr("dposv_ 20x20x20 left: the process has forked"));
  EXPECT_THAT(err, HasSubstr("dgesv_ 20x20x20 taken by"));
  call(GetParam(), "exit 20");
  expect_close();
  EXPECT_THAT(err, HasSubstr("dposv_ 20x20x20 left: the process is exiting"));
}

TEST_P(DropInOn, LeavesAFailedFactorizationToTheProgramsLapack) {
  call(GetParam(), "dposv 20 -1");
  expect_left("the factorization failed");
  EXPECT_THAT(out, testing::StartsWith("11\n"));
}

TEST_F(DropIn, DrawsTheLineWhereTheVariableSays) {
  call("cpu", "dgemm 40", "PLINALG_OFFLOAD_MIN=41");
  expect_left("small");
  call("cpu", "dgemm 40", "PLINALG_OFFLOAD_MIN=40");
  EXPECT_EQ(count("taken by cpu"), 1);
  call("cpu", "dgemm 40", "");
  expect_left("small");
}

TEST_F(DropIn, ScansAndCopiesLargeMatricesOnSeveralThreads) {
  call("cpu", "dsyrk 1030", "");
  expect_close();
  EXPECT_EQ(count("taken by cpu"), 1);
}

TEST_F(DropIn, ByDefaultTakesOnlyWhatAGpuRepays) {
  call("auto", "dgemm 40", "PLINALG_OFFLOAD_MIN=1 LD_DEBUG=files");
  expect_left("too little work");
  EXPECT_THAT(err, Not(HasSubstr("libplinalg_offload")));
  call("auto", "repeat 1000", "CUDA_VISIBLE_DEVICES=");
  expect_left("no GPU would save time");
  call("auto", "repeat 1000", "PLINALG_PLUGIN_PATH='" DROPIN_PLUGIN_DIR "'");
  expect_close();
  EXPECT_THAT(err, HasSubstr("taken by failing_gpu"));
}

TEST_F(DropIn, LeavesInputThatIsNotFinite) {
  for (const char* scenario :
       {"dgemm 9 nan", "dsyrk 9 inf", "dtrsm 9 -inf", "dposv 9 nan", "dgesv 9 inf"}) {
    call("cpu", scenario);
    expect_left("the input is not finite");
  }
}

TEST_F(DropIn, LeavesADivisionThatOverflows) {
  for (const char* scenario : {"dtrsm 1 1e-310", "dposv 1 1e-310", "dgesv 1 1e-310"}) {
    call("cpu", scenario);
    expect_left("the result is not finite");
  }
}

TEST_F(DropIn, GoesOnAfterAnXerblaThatNeverReturns) {
  call("auto", "complaint 9", "PLINALG_OFFLOAD_MIN=1");
  EXPECT_THAT(err, HasSubstr("dgemm_ 9x9x9 left: a bad argument"));
  EXPECT_THAT(err, HasSubstr("dposv_ 9x9x9 left: too little work"));
}

TEST_F(DropIn, CountsNoWorkspaceQueryAsWork) {
  call("auto", "workspaces 0", "PLINALG_OFFLOAD_MIN=1");
  EXPECT_GE(count("left: a workspace query"), 6 * 17);
}

TEST_F(DropIn, LeavesACallThatFailsAtAnyStepWithItsOperandsUnmodified) {
  for (const char* scenario : {"dgemm 9", "dposv 9", "dgesv 9"}) {
    int step = 1;
    for (; step < 30; ++step) {
      call(failing_gpu, scenario, everything_and(fmt::format("FAIL_AT={}", step)));
      if (count("taken by") > 0) break;
      expect_left("a planted fault");
      EXPECT_EQ(count("plinalg: warning:"), 1);
    }
    expect_close();
    EXPECT_GT(step, 8);
    EXPECT_EQ(count("taken by"), 1);
  }
}

TEST_F(DropIn, GoesOnAfterOneFaultButGivesUpALostGpu) {
  call(failing_gpu, "threads 9", everything_and("FAIL_AT=100"));
  expect_close();
  EXPECT_EQ(count("taken by"), 159);
  call(failing_gpu, "threads 9", everything_and("FAIL_AT=100 GPU_IS_LOST=1"));
  expect_close();
  EXPECT_EQ(count("the program keeps its own BLAS"), 1) << err;
  EXPECT_GT(count("left: the backend is unavailable"), 100);
}

TEST_F(DropIn, LeavesACallForWhichThereIsNoMemory) {
  call("cpu", "memory 1000");
  EXPECT_TRUE(out == plain);
  EXPECT_THAT(err, HasSubstr("1000x1000x1 left: out of host memory"));
}

TEST_F(DropIn, WarnsOnceOfAMissingGpu) {
  call("cuda:0", "threads 9", everything_and("CUDA_VISIBLE_DEVICES="));
  expect_left("backend is unavailable");
  EXPECT_EQ(count("plinalg: warning: backend cuda is unavailable"), 1) << err;
}

TEST_F(DropIn, AcceptsTheVeryWorkspacesThatLapackDoes) {
  call("cpu", "workspaces 0");
  expect_close();
  EXPECT_EQ(count("taken by cpu"), 6 * 17);
  EXPECT_THAT(err, HasSubstr("left: a workspace query"));
}

TEST_F(DropIn, LeavesABlasWith64BitIntegersAlone) {
  call("cpu", "dgemm 9", everything_and("LD_PRELOAD='" WIDE_BLAS "'"));
  expect_left("64-bit integers");
  EXPECT_THAT(err, HasSubstr("the wide dgemm"));
  call("cpu", "dgesv 9", everything_and("LD_PRELOAD='" WIDE_LAPACK ":" WIDE_BLAS "'"));
  expect_left("64-bit integers");
  EXPECT_THAT(err, HasSubstr("the wide dgesv"));
}

TEST_F(DropIn, LeavesTheCallsOfAProgramThatItselfUsesPlinalg) {
  const auto pulsar = program.parent_path() / "pulsar-likelihood";
  const std::string words = fmt::format(
      "env OPENBLAS_NUM_THREADS=2 '{}' --backend cpu --pulsars 3 --steps 2", pulsar.string());
  run_both("cpu", words);
  EXPECT_TRUE(out == plain);
  EXPECT_EQ(count("drop-in:"), 0) << err;

  write("a.csv", "1,2\n3,4\n");
  run_both("cpu",
           fmt::format("'{}' matmul a.csv a.csv --backend '{}'", program.string(), blas_plugin));
  expect_left("a plinalg plugin made the call");
}

TEST_F(DropIn, GivesAPluginTheBlasThatItWasLinkedWith) {
  call(blas_plugin, "dgemm 9");
  expect_close();
  EXPECT_EQ(count("taken by blas"), 1) << err;
  EXPECT_EQ(count("drop-in:"), 1) << err;
}

TEST_F(DropIn, ServesNumPyAndSciPy) {
  if (run("run -- /usr/bin/python3 -c 'import scipy'") != 0)
    GTEST_SKIP() << "Debian's python3-scipy is not installed";
  run_both("cpu", "/usr/bin/python3 '" PLINALG_SOURCE_DIR "/tests/dropin/science.py'");
  EXPECT_EQ(out, "all correct\n");
  for (const char type : {'s', 'd', 'c', 'z'}) {
    const bool real = type == 's' || type == 'd';
    for (const char* routine : {"cblas_{}gemm", "cblas_{}syrk", "{}potrf_", "{}posv_", "{}getrf_",
                                "{}geqrf_", "{}gesdd_", real ? "{}syevd_" : "{}heevd_"}) {
      const std::string name = fmt::format(fmt::runtime(routine), type);
      EXPECT_TRUE(testing::Value(err, ContainsRegex(" " + name + " [0-9x]+ taken by cpu"))) << name;
    }
  }
  EXPECT_EQ(count("left:") - count("left: a workspace query"), 3) << err;
}

TEST_F(DropIn, ServesTheManualsTimingProgram) {
  succeed("run -- cc -O2 -Wall -Werror '" PLINALG_SOURCE_DIR
          "/apps/dropin/timing/unmodified.c' -o unmodified -lopenblas -lm");
  EXPECT_EQ(run("run --backend cpu -- ./unmodified 512 1", "PLINALG_TRACE=1"), 0) << out;
  EXPECT_EQ(count("512x512x512 taken by cpu"), 2) << err;
}

TEST_F(DropIn, LoadsNothingElseIntoAProgramThatNeverCallsBlas) {
  succeed("run -- cat /proc/self/maps");
  EXPECT_THAT(out, HasSubstr("libplinalg_dropin.so"));
  EXPECT_THAT(out, Not(ContainsRegex("libplinalg\\.so|libstdc|libm\\.so|blas")));
}

TEST_F(DropIn, PassesOnArgumentsStatusAndSignalsAsTheyAre) {
  succeed("run --backend=cpu printf '<%s>' --help '' '[a,b]' -- ++ 'x y'");
  EXPECT_EQ(out, "<--help><><[a,b]><--><++><x y>");
  EXPECT_EQ(run("run -- sh -c 'exit 42'"), 42);
  run_both("cpu", "grep SigIgn /proc/self/status");
  EXPECT_EQ(out, plain);
}

TEST_F(DropIn, WorksFromAFolderWithSpacesAndFromAnotherDirectory) {
  namespace fs = std::filesystem;
  const fs::path lib = folder / "my tools/lib";
  fs::create_directories(lib / "plinalg");
  fs::copy(fs::path(PLINALG_PLUGIN_DIR) / "../libplinalg.so.0", lib);
  fs::copy(failing_gpu, folder.path());
  for (const char* file : {"libplinalg_dropin.so", "libplinalg_offload.so"}) {
    fs::copy(fs::path(PLINALG_PLUGIN_DIR) / file, lib / "plinalg");
  }
  run_both("plinalg_backend_failing_gpu.so", "env -C / '" CALLER "' dgemm 9",
           everything_and("LD_LIBRARY_PATH='my tools/lib'"));
  expect_close();
  EXPECT_EQ(count("taken by failing_gpu"), 1) << err;
  run_both("failing_gpu", "env -C / '" CALLER "' dgemm 9",
           everything_and("PLINALG_PLUGIN_PATH=missing::."));
  EXPECT_EQ(count("taken by failing_gpu"), 1) << err;
}

TEST_F(DropIn, RefusesBadUsageBeforeTheProgramStarts) {
  expect_failure("run", 2, "name a program");
  expect_failure("run --", 2, "name a program");
  expect_failure("run --backend", 2, "--backend");
  expect_failure("run --fast -- true", 2, "--fast");
  expect_failure("run -- ./missing", 2, "./missing cannot be started: No such file");
  expect_failure("run --backend cude -- true", 3, "no plugin named cude");
  expect_failure("run --backend cuda:first -- true", 2, "as in cuda:1");
  EXPECT_EQ(run("run -- true", "PLINALG_OFFLOAD_MIN=1e3"), 2);
  EXPECT_THAT(err, HasSubstr("PLINALG_OFFLOAD_MIN must be"));
}

}  // namespace
}  // namespace plinalg::test
