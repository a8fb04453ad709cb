#include "cli/command.hpp"

namespace plinalg::test {
namespace {

using testing::ContainsRegex;

struct Computing : Command {
  Computing() {
    write("spd.csv", "4,2\n2,10\n");
    write("general.txt", "1 2\n4 2\n");
    write("singular.csv", "1,2\n2,4\n");
    write("b.csv", "8\n22\n");
  }
};

TEST_F(Computing, PrintsTheResultAndOneSummaryLine) {
  succeed("matmul spd.csv general.txt --backend cpu");
  EXPECT_EQ(out, "12 12\n42 24\n");
  EXPECT_THAT(err, testing::MatchesRegex("matmul: 2x2 and 2x2, f64 on cpu in .*, residual 0\n"));
}

TEST_F(Computing, SolvesAndInverts) {
  succeed("solve spd.csv b.csv -o x.mtx");
  EXPECT_EQ(out, "");
  expect_near("x.mtx", {{1}, {2}});
  succeed("inv general.txt -o inverse.npy");
  expect_near("inverse.npy", {{-1.0 / 3, 1.0 / 3}, {2.0 / 3, -1.0 / 6}});
  succeed("lstsq singular.csv singular.csv -o x.csv");
  expect_near("x.csv", {{0.2, 0.4}, {0.4, 0.8}});
  EXPECT_THAT(err, HasSubstr("rank 1"));
}

TEST_F(Computing, SolvesByCholeskyAndGivesTheBackwardError) {
  succeed("solve spd.csv b.csv --method cholesky --math emulated --verify -o x.csv");
  expect_near("x.csv", {{1}, {2}});
  EXPECT_THAT(err, ContainsRegex("backward error 0, .*verified"));
  succeed("solve spd.csv b.csv --method cholesky --json");
  EXPECT_THAT(out, HasSubstr(R"("backward_error":0.0)"));
  expect_failure("solve general.txt b.csv --method cholesky", 2, "the default method takes any");
  expect_failure("solve singular.csv b.csv --method cholesky", 1, "not positive definite");
  expect_failure("matmul spd.csv b.csv --math fast", 2, "always-emulated");
}

TEST_F(Computing, GivesDeterminantsOfAnySize) {
  succeed("det general.txt");
  EXPECT_EQ(out, "-6\n");
  succeed("det singular.csv");
  EXPECT_EQ(out, "0\n");
  write("huge.csv", "1e200,0\n0,-1e200\n");
  expect_failure("det huge.csv", 1, "f64 cannot hold the determinant; --log");
  EXPECT_EQ(out, "");
  succeed("det singular.csv --log");
  EXPECT_EQ(out, "0 -inf\n");
  succeed("det general.txt --log -o d.csv");
  expect_near("d.csv", {{-1, std::log(6.0)}});
}

TEST_F(Computing, WritesEveryFactor) {
  succeed("cholesky spd.csv");
  EXPECT_EQ(out, "2 0\n1 3\n");
  succeed("lu general.txt --l l.csv --u u.csv --p p.csv");
  EXPECT_EQ(out, "4 2\n0.25 1.5\n");
  expect_near("l.csv", {{1, 0}, {0.25, 1}});
  expect_near("u.csv", {{4, 2}, {0, 1.5}});
  expect_near("p.csv", {{0, 1}, {1, 0}});
  write("tall.csv", "3\n4\n");
  succeed("qr tall.csv --full -o r.csv --q q.csv");
  expect_near("r.csv", {{-5}, {0}});
  expect_near("q.csv", {{-0.6, -0.8}, {-0.8, 0.6}});
}

TEST_F(Computing, OrdersEigenvaluesAndSingularValues) {
  succeed("eigh singular.csv -o w.csv --vectors z.npy");
  expect_near("w.csv", {{0}, {5}});
  succeed("matmul singular.csv z.npy -o az.csv");
  EXPECT_NEAR(std::abs(read_matrix<double>(folder / "az.csv")(1, 1)), 2 * std::sqrt(5.0), 1e-13);
  succeed("svd singular.csv -o s.csv");
  expect_near("s.csv", {{5}, {0}});
  write("turn.csv", "0,-1\n1,0\n");
  succeed("eig turn.csv");
  EXPECT_EQ(out, "0-1j\n0+1j\n");
}

TEST_F(Computing, GivesFunctionsOfAMatrix) {
  write("shift.csv", "0,3\n0,0\n");
  succeed("expm shift.csv -o x.csv");
  expect_near("x.csv", {{1, 3}, {0, 1}});
  write("square.csv", "5,4\n4,5\n");
  succeed("sqrtm square.csv -o x.csv");
  expect_near("x.csv", {{2, 1}, {1, 2}});
  succeed("invsqrtm square.csv -o x.csv");
  expect_near("x.csv", {{2.0 / 3, -1.0 / 3}, {-1.0 / 3, 2.0 / 3}});
  succeed("powm square.csv --exponent 1.5 -o x.csv");
  expect_near("x.csv", {{14, 13}, {13, 14}});
  succeed("logm square.csv -o x.csv");
  expect_near("x.csv", Reals(2, 2, std::log(3.0)));
  write("turned.csv", "0,-3\n2,0\n");
  succeed("polar turned.csv -o u.csv --p p.csv");
  expect_near("u.csv", {{0, -1}, {1, 0}});
  expect_near("p.csv", {{2, 0}, {0, 3}});
}

TEST_F(Computing, RefusesAFunctionThatTheMatrixDoesNotHave) {
  write("indefinite.csv", "1,2\n2,1\n");
  expect_failure("sqrtm indefinite.csv", 1, "negative eigenvalue");
  expect_failure("logm singular.csv", 1, "singular to working precision");
  EXPECT_THAT(err, Not(HasSubstr("--allow-near-singular")));
  expect_failure("sqrtm general.txt", 2, "not symmetric");
  expect_failure("powm spd.csv", 2, "--exponent is required");
  expect_failure("powm spd.csv --exponent nan", 2, "must be finite");
  write("large.csv", "800\n");
  expect_failure("expm large.csv", 1, "overflow");
}

TEST_F(Computing, TruncatesAnSvdAndPivotsAQr) {
  write("steps.csv", "1,0,0\n0,4,0\n0,0,2\n");
  succeed("svd steps.csv --max-rank 1 --u u.csv");
  EXPECT_EQ(out, "4\n");
  EXPECT_THAT(err, HasSubstr("rank 1, discarded weight 5,"));
  EXPECT_EQ(read_matrix<double>(folder / "u.csv").shape(), (Shape{3, 1}));
  succeed("svd steps.csv --cutoff 0.3 --json");
  EXPECT_THAT(out, HasSubstr(R"("rank":2,"discarded":1.0)"));
  expect_failure("svd steps.csv --cutoff 2", 2, "from 0 to 1");
  expect_failure("svd steps.csv --max-rank 1 --full", 2, "excludes");
  succeed("qr steps.csv --pivot order.csv -o r.csv");
  expect_near("order.csv", {{2}, {3}, {1}});
}

TEST_F(Computing, VerifiesEveryCommandInEveryType) {
  for (const std::string type : {"f32", "f64", "c64", "c128"}) {
    succeed("random 40 40 --spd -o a.npy --dtype " + type);
    succeed("random 40 35 -o t.npy --dtype " + type);
    succeed("random 40 40 -o s.npy --dtype " + type);
    for (const std::string command :
         {"matmul a.npy t.npy", "solve a.npy t.npy", "lstsq t.npy a.npy", "inv a.npy",
          "det a.npy --log", "cholesky a.npy", "lu t.npy", "qr t.npy --full",
          "eigh a.npy --vectors z.npy", "eig a.npy", "svd t.npy --full --u u.npy --vh v.npy",
          "svd t.npy --max-rank 3", "qr t.npy --pivot p.npy", "polar t.npy", "expm s.npy",
          "sqrtm a.npy", "invsqrtm a.npy", "powm a.npy --exponent -2", "logm a.npy"}) {
      succeed(command + " --verify -o result.npy");
      EXPECT_THAT(err, ContainsRegex(type + " on .*, verified\n")) << command;
    }
  }
}

TEST_F(Computing, VerifyCatchesAWrongBackendAndWritesNothing) {
  succeed("random 10 10 --spd -o a.npy");
  for (const char* command : {"matmul a.npy", "det", "cholesky", "lu", "qr", "eigh", "eig", "svd",
                              "expm", "sqrtm", "polar"}) {
    EXPECT_EQ(run(fmt::format(
                      "{} a.npy --verify -o x.npy --backend '{}/plinalg_backend_nudges_results.so'",
                      command, PLINALG_TEST_PLUGIN_DIR),
                  "PLINALG_TEST_NO_FALSE_FAILURES=1 PLINALG_TEST_CPU_PLUGIN='" PLINALG_PLUGIN_DIR
                  "/plinalg_backend_cpu.so'"),
              1)
        << command;
    EXPECT_THAT(err, HasSubstr("verification failed")) << command;
  }
  EXPECT_FALSE(has("x.npy"));
}

TEST_F(Computing, VerifySaysWhatItCannotCheck) {
  write("near.csv", "1,1\n1,1.0000000000000002\n");
  succeed("det near.csv --verify");
  EXPECT_THAT(err, ContainsRegex("too ill-conditioned.*not verified\n"));
  succeed("det near.csv --verify --json");
  EXPECT_THAT(out, HasSubstr(R"("ok":true,"verified":false)"));
}

TEST_F(Computing, EstimatesResidualsWithoutVerify) {
  succeed("random 60 60 --spd -o a.npy");
  for (const std::string command :
       {"matmul a.npy a.npy", "solve a.npy a.npy", "inv a.npy", "cholesky a.npy", "lu a.npy",
        "qr a.npy", "eigh a.npy --vectors z.npy", "svd a.npy --u u.npy"}) {
    succeed(command + " -o result.npy");
    EXPECT_THAT(err, ContainsRegex("residual (0|[0-9.]+e-(1[5-9]|[2-9].))\n")) << command;
  }
}

TEST_F(Computing, TakesEmptyMatrices) {
  succeed("random 0 0 -o e.npy");
  for (const std::string command : {"matmul e.npy", "solve e.npy", "lstsq e.npy", "inv", "cholesky",
                                    "lu", "qr", "eigh", "eig", "svd"}) {
    succeed(command + " e.npy --verify");
    EXPECT_THAT(out, HasSubstr("# empty matrix: 0")) << command;
  }
  succeed("det e.npy --verify");
  EXPECT_EQ(out, "1\n");
}

TEST_F(Computing, ComputesInTheWidestTypeOfItsFiles) {
  succeed("convert spd.csv single.npy --dtype c64");
  succeed("matmul single.npy spd.csv");
  EXPECT_THAT(err, HasSubstr("c128 on"));
  succeed("matmul single.npy spd.csv --dtype f32");
  EXPECT_THAT(err, HasSubstr("f32 on"));
}

TEST_F(Computing, PrintsJson) {
  succeed("solve spd.csv b.csv --backend cpu --verify --json");
  EXPECT_THAT(out, testing::StartsWith(R"({"command":"solve","backend":"cpu",)"));
  EXPECT_THAT(out, testing::EndsWith("\"shape\":[2,1],\"result\":[[1.0],[2.0]]}\n"));
  EXPECT_EQ(run("inv singular.csv --json"), 1);
  EXPECT_THAT(out, HasSubstr(R"("ok":false,"error":")"));
}

TEST_F(Computing, NamesNumericalFailuresAndKeepsTheOldOutput) {
  write("x.csv", "old");
  write("nan.csv", "1,nan\n0,1\n");
  expect_failure("solve singular.csv b.csv -o x.csv", 1, "singular at column 2");
  expect_failure("cholesky singular.csv -o x.csv", 1, "not positive definite at column 2");
  expect_failure("svd nan.csv -o x.csv", 1, "is not finite: row 1, column 2 is nan");
  EXPECT_EQ(contents_of(folder / "x.csv"), "old");
}

TEST_F(Computing, FailsWhereFiniteInputOverflows) {
  write("huge/a.csv", "1.5e308,1.5e308\n1.5e308,-1.5e308\n");
  for (const std::string input : {"huge/a.csv", "huge"}) {
    for (const std::string command :
         {"matmul huge/a.csv ", "lu ", "qr ", "eigh ", "eig ", "svd "}) {
      expect_failure(command + input, 1, "overflowed");
      EXPECT_EQ(out, "") << command;
    }
  }
  write("nan.csv", "nan\n");
  succeed("matmul nan.csv nan.csv");
  EXPECT_EQ(out, "nan\n");
}

TEST_F(Computing, SeesAsymmetryBesideAHugeElement) {
  write("graded.csv", "1e20,0,0\n0,2,1\n0,-1,2\n");
  const std::string pair = "row 3, column 2 is -1 but row 2, column 3 is 1";
  expect_failure("cholesky graded.csv", 2, pair);
  expect_failure("eigh graded.csv", 2, pair);
  write("cancelled.csv", "1,0,0\n0,1e-10,1e-17\n0,-1e-17,1e-10\n");
  succeed("cholesky cancelled.csv");
}

TEST_F(Computing, RefusesInputsThatDoNotSuit) {
  expect_failure("matmul b.csv spd.csv", 2, "A (b.csv) is 2x1 but B (spd.csv) is 2x2");
  expect_failure("inv b.csv", 2, "must be square");
  expect_failure("eigh general.txt", 2, "row 2, column 1 is 4 but row 1, column 2 is 2");
  expect_failure("cholesky general.txt", 2, "not symmetric");
  write("rounded.csv", "2,1\n1.000000000001,2\n");
  succeed("cholesky rounded.csv --verify");
}

TEST_F(Computing, WritesAllOfItsFilesOrNone) {
  write("s.csv", "old");
  succeed("random 100 100 -o a.npy");
  EXPECT_EQ(run("svd a.npy -o s.csv --u u.csv", "ulimit -f 20 &&"), 2);
  EXPECT_THAT(err, HasSubstr("u.csv: cannot be written: File too large"));
  expect_failure("svd a.npy --u u.csv >/dev/full", 2, "cannot be written");
  expect_failure("svd a.npy --u u.csv >&-", 2, "cannot be written");
  expect_failure("svd a.npy -o s.csv --u absent/u.csv", 2, "there is no folder absent");
  expect_failure("svd a.npy -o s.csv --u ./s.csv", 2, "named for two results");
  EXPECT_EQ(contents_of(folder / "s.csv"), "old");
  EXPECT_FALSE(has("u.csv"));
}

struct Folders : Command {
  Folders() {
    write("a/one.csv", "2\n");
    write("a/two.txt", "4 2\n2 10\n");
    write("b/one.txt", "6\n");
    write("b/two.csv", "8\n22\n");
  }
};

TEST_F(Folders, PairFilesByName) {
  succeed("solve a b --verify -o out/x");
  expect_near("out/x/one.npy", {{3}});
  expect_near("out/x/two.npy", {{1}, {2}});
  EXPECT_THAT(err, HasSubstr("solve: 2 items"));
  succeed("det a");
  EXPECT_EQ(out, "# one\n2\n# two\n36\n");
}

TEST_F(Folders, ShareAFileAmongAllItems) {
  write("k.csv", "10\n");
  succeed("matmul b k.csv");
  EXPECT_EQ(out, "# one\n60\n# two\n80\n220\n");
}

TEST_F(Folders, NameFailedItemsAndWriteTheOthers) {
  write("a/flat.csv", "1,1\n1,1\n");
  write("a/hole.csv", "nan\n");
  write("a/near.csv", "1,1\n1,1.0000000000000002\n");
  write("a/tiny.csv", "1e-310\n");
  expect_failure("inv a -o x", 1, "error: flat: the matrix is singular at column 2");
  EXPECT_THAT(err, HasSubstr("error: hole: A (a/hole.csv) is not finite"));
  EXPECT_THAT(err, HasSubstr("error: near: the matrix is singular to working precision"));
  EXPECT_THAT(err, HasSubstr("4 failed"));
  expect_near("x/one.npy", {{0.5}});
  EXPECT_FALSE(has("x/flat.npy") || has("x/hole.npy") || has("x/tiny.npy"));
}

TEST_F(Folders, NameTheItemThatCholeskyFindsNearlySingular) {
  write("spd/far.csv", "2,1\n1,2\n");
  write("spd/near.csv", "1,1\n1,1.0000000000000002\n");
  write("ones.csv", "1\n1\n");
  expect_failure("solve spd ones.csv --method cholesky", 1,
                 "error: near: the matrix is singular to working precision");
  EXPECT_THAT(err, testing::Not(HasSubstr("far:")));
}

TEST_F(Folders, WriteAllOfTheirItemsOrNone) {
  write("x/one.npy", "old");
  succeed("random 100 100 -o a/wide.npy");
  EXPECT_EQ(run("inv a -o x", "ulimit -f 20 &&"), 2);
  EXPECT_THAT(err, HasSubstr("x/wide.npy: cannot be written"));
  EXPECT_EQ(contents_of(folder / "x/one.npy"), "old");
  EXPECT_FALSE(has("x/two.npy"));
}

TEST_F(Folders, MayHaveMoreItemsThanFilesCanBeOpen) {
  for (int i = 0; i < 100; ++i) write(fmt::format("a/{}.csv", i), "2\n");
  EXPECT_EQ(run("inv a -o x", "ulimit -n 40 &&"), 0) << err;
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / "x"), {}), 102);
}

TEST_F(Folders, AreNotWrittenOverTheirInputs) {
  expect_failure("solve a b -o ./b/", 2, "./b/ holds the inputs");
  EXPECT_FALSE(has("b/one.npy"));
}

TEST_F(Folders, RunEveryCommand) {
  succeed("random 37 37 --spd -o a/large.npy");
  succeed("random 0 0 -o a/empty.npy");
  for (const std::string command :
       {"matmul a a", "solve a a", "lstsq a a", "inv a", "det a", "cholesky a", "lu a --p p",
        "qr a --q q", "eigh a --vectors z", "eig a --vectors w", "svd a --u u --vh v"}) {
    succeed(command + " --verify -o x");
    EXPECT_THAT(err, ContainsRegex("4 items.*verified\n")) << command;
  }
}

TEST_F(Folders, AreRefusedUnlessTheirFilesPairUp) {
  expect_failure("solve a b -o x.csv", 2, "x.csv must be a folder, .npy or .npz");
  write("a/three.csv", "1\n");
  expect_failure("solve a b -o x", 2, "a/three.csv has no partner named three in b");
  write("a/one.txt", "1\n");
  expect_failure("inv a -o x", 2, "have the same name without extension");
  write("notes/readme.md", "text");
  expect_failure("inv notes -o x", 2, "the folder has no .mtx");
  EXPECT_FALSE(has("x"));
}

}  // namespace
}  // namespace plinalg::test
