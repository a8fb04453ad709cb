// The commands that compute nothing, the choice of backend, and usage errors.
#include "cli/command.hpp"

namespace plinalg::test {
namespace {

using testing::ContainsRegex;

constexpr const char* hide_gpus = "CUDA_VISIBLE_DEVICES=";

TEST_F(Command, EveryHelpHasAnExample) {
  succeed("--help");
  EXPECT_THAT(out, HasSubstr("Examples:"));
  for (const std::string command :
       {"backends", "tune", "verify", "random", "info", "convert", "matmul", "solve", "lstsq",
        "inv", "det", "cholesky", "lu", "qr", "eigh", "eig", "svd"}) {
    succeed(command + " --help");
    EXPECT_THAT(out, HasSubstr("Example:\n  plinalg " + command));
  }
}

TEST_F(Command, RefusesBadUsage) {
  write("a.csv", "1\n");
  expect_failure("", 2, "Usage:");
  expect_failure("invert a.csv", 2, "'invert' is not a command");
  expect_failure("solve a.csv", 2, "B is required; see plinalg solve --help");
  expect_failure("inv a.csv --dtype f16", 2, "f16 is not f32, f64, c64 or c128");
  expect_failure("inv a.csv -o x.xlsx", 2, "must be .mtx, .npy, .npz");
  expect_failure("inv absent.csv", 2, "absent.csv: cannot be read");
  expect_failure("lstsq a.csv a.csv --rcond nan", 2, "--rcond");
  expect_failure("verify --table --json", 2, "excludes");
  expect_failure("--help >/dev/full", 2, "cannot be written");
  expect_failure("random 1e3 2", 2, "'1e3' is not a whole number");
  expect_failure("random 3 2 --spd", 2, "--spd needs a square shape");
  expect_failure("random 9000000 9000000", 2, "9000000x9000000");
}

TEST_F(Command, RandomDependsOnItsSeedAlone) {
  succeed("random 3 2 --seed 5");
  const std::string first = out;
  EXPECT_EQ(std::ranges::count(first, '\n'), 3);
  succeed("random 3 2 --seed 5");
  EXPECT_EQ(out, first);
  succeed("random 3 2 --seed 6");
  EXPECT_NE(out, first);
}

TEST_F(Command, ConvertKeepsEveryBit) {
  succeed("random 5 4 --dtype c128 -o a.npy");
  for (const char* files : {"a.npy b.mtx", "b.mtx c.csv", "c.csv d.txt", "d.txt e.npy"}) {
    succeed(std::string("convert ") + files);
  }
  EXPECT_EQ(contents_of(folder / "e.npy"), contents_of(folder / "a.npy"));
  expect_failure("convert a.npy f.npy --dtype f64", 2, "would lose its imaginary part");
}

TEST_F(Command, InfoDescribesAFileOrNamesItsFault) {
  const std::string banner = "%%MatrixMarket matrix coordinate real symmetric\n";
  write("a.mtx", banner + "4 4 2\n1 1 1\n3 1 2\n");
  succeed("info a.mtx");
  EXPECT_THAT(out, HasSubstr("shape    4x4\ntype     f64\nentries  3 (2 stored)"));
  succeed("info a.mtx --json");
  EXPECT_THAT(out, HasSubstr(R"("shape":[4,4],"dtype":"f64","sparse":true)"));
  write("a.mtx", banner + "2 2 2\n1 1 1\n");
  expect_failure("info a.mtx", 2, "a.mtx:3: the size line promises 2 entries");
}

TEST_F(Command, ListsBackends) {
  succeed("backends");
  EXPECT_THAT(out, ContainsRegex("cpu +available"));
  succeed("backends --json");
  EXPECT_THAT(out, HasSubstr(R"({"name":"cpu","available":true,)"));
}

TEST_F(Command, WithoutAGpuWarnsOnceOrFailsIfStrict) {
  write("a.csv", "2\n");
  EXPECT_EQ(run("solve a.csv a.csv --backend cuda --verify", hide_gpus), 0);
  EXPECT_THAT(err, testing::MatchesRegex("plinalg: warning: backend cuda is unavailable: [^\n]+\n"
                                         "solve: [^\n]+ on cpu-kernels [^\n]+\n"));
  EXPECT_EQ(run("solve a.csv a.csv --backend cuda --strict", hide_gpus), 3);
  EXPECT_EQ(out, "");
  expect_failure("inv a.csv --backend ./a.csv", 3, "unavailable: " + (folder / "a.csv").string());
  expect_failure("inv a.csv --backend cdua", 3, "no plugin named cdua");
}

TEST_F(Command, VerifyRunsTheCasesThatAreAskedFor) {
  succeed("verify --backend cpu --quick --filter gemm/f64");
  EXPECT_THAT(out, ContainsRegex("^cpu: [1-9][0-9]* passed, 0 failed"));
  succeed("verify --list --filter gemm/f32");
  EXPECT_THAT(out, testing::StartsWith("gemm/f32/"));
  expect_failure("verify --backend cpu --filter nothing", 3, "no case ran");
  EXPECT_EQ(run("verify --backend cuda", hide_gpus), 3);
  EXPECT_THAT(err, HasSubstr("cuda: unavailable: "));
}

}  // namespace
}  // namespace plinalg::test
