// Input with no sure result gives exit status 1 and no file. All other input gives the right one.
#include "cli/command.hpp"

namespace plinalg::test {
namespace {

class RightOrFailure : public Command {
 protected:
  RightOrFailure() {
    write("tenths.csv", "0.1,0.2,0.3\n0.4,0.5,0.6\n0.7,0.8,0.9\n");
    write("e1.csv", "1\n0\n0\n");
    write("near.csv", "1,1\n1,1.0000000000000002\n");
    write("ones.csv", "1\n1\n");
  }
};

TEST_F(RightOrFailure, SingularToWorkingPrecisionWritesNothing) {
  for (const std::string command :
       {"solve tenths.csv e1.csv", "inv tenths.csv", "solve tenths.csv e1.csv --method gmres",
        "solve near.csv ones.csv --method cholesky"}) {
    expect_failure(command + " --verify --json -o x.csv", 1, "singular");
    EXPECT_THAT(out, HasSubstr(R"("ok":false)")) << command;
    EXPECT_THAT(out, Not(HasSubstr(R"("verified":true)"))) << command;
    EXPECT_FALSE(has("x.csv")) << command;
  }
}

TEST_F(RightOrFailure, WhatTheOptOutLetsThroughIsNotVerified) {
  write("e2.csv", "0\n1\n");
  expect_failure("inv near.csv", 1, "--allow-near-singular");
  for (const std::string method : {"direct", "cholesky"}) {
    succeed("solve near.csv e2.csv --allow-near-singular --verify --method " + method);
    EXPECT_EQ(out, "-4503599627370496\n4503599627370496\n");
    EXPECT_THAT(err, HasSubstr("not verified"));
  }
  run("solve tenths.csv e1.csv --method gmres --allow-near-singular --verify --json");
  EXPECT_THAT(out, Not(HasSubstr(R"("verified":true)")));
}

TEST_F(RightOrFailure, ASmallResidualAloneVerifiesNoIteration) {
  write("graded.csv", "1e-12,0\n0,1\n");
  write("b.csv", "1e-12\n1\n");
  succeed("solve graded.csv b.csv --method cg --verify");
  EXPECT_THAT(err, HasSubstr("not verified"));
  succeed("solve graded.csv b.csv --method cg --jacobi --verify -o x.csv");
  EXPECT_THAT(err, HasSubstr(", verified"));
  expect_near("x.csv", {{1}, {1}});
}

TEST_F(RightOrFailure, ABadlyScaledSystemSolvesInSilence) {
  write("graded.csv", "1e-20,0\n0,1\n");
  succeed("solve graded.csv ones.csv --verify");
  EXPECT_EQ(out, "1e+20\n1\n");
  EXPECT_THAT(err, Not(HasSubstr("warning")));
}

TEST_F(RightOrFailure, RcondCutsTheMatrixsOwnSingularValues) {
  write("graded.csv", "1,0\n0,1e-10\n");
  succeed("lstsq graded.csv ones.csv --rcond 1e-3 --verify -o x.csv");
  EXPECT_THAT(err, HasSubstr("rank 1"));
  expect_near("x.csv", {{1}, {0}});
  succeed("lstsq graded.csv ones.csv --rcond 0");
  EXPECT_THAT(err, HasSubstr("rank 2"));
}

TEST_F(RightOrFailure, AColumnOfRoundingErrorsAsksForRcond) {
  write("noise.csv", "1,1e-17\n-1,1e-17\n0,1e-17\n");
  write("y.csv", "7\n3\n5\n");
  expect_failure("lstsq noise.csv y.csv --verify -o x.csv", 1, "column 2 is no larger");
  EXPECT_THAT(err, HasSubstr("--rcond"));
  EXPECT_FALSE(has("x.csv"));
  succeed("lstsq noise.csv y.csv --rcond 1e-12 --verify -o x.csv");
  expect_near("x.csv", {{2}, {0}});
}

TEST_F(RightOrFailure, ASingularMatrixHasLuFactors) {
  write("flat.csv", "1,2\n2,4\n");
  succeed("lu flat.csv --verify -o lu.csv");
  expect_near("lu.csv", {{2, 4}, {0.5, 0}});
}

}  // namespace
}  // namespace plinalg::test
