#include "cli/command.hpp"

namespace plinalg::test {
namespace {

class SparseCommands : public Command {
 protected:
  SparseCommands() {
    write("a.mtx", banner + "symmetric\n3 3 4\n1 1 2\n2 1 1\n2 2 2\n3 3 4\n");
    write("b.csv", "4\n5\n12\n");
  }

  const std::string banner = "%%MatrixMarket matrix coordinate real ";
};

TEST_F(SparseCommands, MultiplyInEitherFormat) {
  for (const std::string format : {"csr", "ell"}) {
    succeed("spmv a.mtx b.csv --verify --format " + format);
    EXPECT_EQ(out, "13\n14\n48\n");
    EXPECT_THAT(err, HasSubstr("3x3 (" + format + ")"));
  }
  write("x.csv", "1\n2\n");
  expect_failure("spmv a.mtx x.csv", 2, "A's columns must equal B's rows");
}

TEST_F(SparseCommands, SolveOrSayHowFarTheyCame) {
  for (const std::string method :
       {"cg", "gmres", "cg --jacobi", "cg --block-jacobi 2", "gmres --restart 2"}) {
    succeed("solve a.mtx b.csv --verify --tol 1e-15 -o x.npy --method " + method);
    expect_near("x.npy", {{1}, {2}, {3}});
  }
  expect_failure("solve a.mtx b.csv --method cg --max-iter 1 -o y.npy", 1, "after 1 iteration");
  EXPECT_FALSE(has("y.npy"));
  write("a.mtx", banner + "general\n3 3 3\n1 1 1\n2 2 1\n3 3 -1\n");
  expect_failure("solve a.mtx b.csv --method cg", 1, "not positive definite");
  expect_failure("solve a.mtx b.csv --tol 1e-3", 2, "--method");
  expect_failure("solve a.mtx b.csv --tol 1e-3 --method direct", 2, "--method cg");
  for (const std::string method : {"direct", "cholesky", "cg"}) {
    expect_failure("solve a.mtx b.csv --restart 5 --method " + method, 2, "needs --method gmres");
  }
}

TEST_F(SparseCommands, ReadAOnceInAnyFormat) {
  EXPECT_EQ(run("spmv - b.csv --verify", "cat a.mtx |"), 0) << err;
  EXPECT_EQ(out, "13\n14\n48\n");
  write("z.csv", "4\n5\n12j\n");
  for (const std::string name : {"a.npz", "a.mat", "a.mtx.gz", "a.csv"}) {
    succeed("convert a.mtx " + name);
    succeed("spmv " + name + " z.csv --verify");
    EXPECT_EQ(out, "13+0j\n14+0j\n0+48j\n") << name;
  }
  expect_failure("spmv . b.csv", 2, "not folders");
}

TEST_F(SparseCommands, ConvertKeepsASparseMatrixSparse) {
  const std::string wide = banner + "general\n5000 5000 2\n1 1 1.5\n5000 2 -3\n";
  write("wide.mtx", wide);
  for (const char* files : {"wide.mtx b.npz", "b.npz c.mat", "c.mat d.mtx"}) {
    succeed(std::string("convert ") + files);
  }
  EXPECT_EQ(contents_of(folder / "d.mtx"), wide);
}

TEST_F(SparseCommands, AreNamedWhereAFileIsTooLargeToBeDense) {
  write("huge.mtx", banner + "general\n3000000 3000000 1\n2 1 3\n");
  expect_failure("inv huge.mtx", 2, "spmv, solve --method cg|gmres");
  succeed("info huge.mtx");
  EXPECT_THAT(out, HasSubstr("rows     0 to 1 entries"));
  EXPECT_THAT(out, HasSubstr("padding"));
  write("huge.mtx", banner + "general\n1900000000 3 1\n2 1 3\n");
  succeed("info huge.mtx");
  EXPECT_THAT(err, HasSubstr("nearly all of the 1900000000 rows are empty"));
}

TEST_F(SparseCommands, SolveRealSystems) {
  PLINALG_REQUIRE_SHARED_DATA();
  for (const auto& [name, rows, method] : {std::tuple{"1138_bus", 1138, "cg"},
                                           {"bcsstk01", 48, "cg --jacobi"},
                                           {"west0067", 67, "gmres --restart 67"},
                                           {"young1c", 841, "gmres --restart 300"}}) {
    const std::string a = shared_data("real") / (std::string(name) + ".mtx");
    succeed(fmt::format("random {} 1 -o x.npy", rows));
    succeed(fmt::format("spmv '{}' x.npy --verify -o b.npy", a));
    succeed(fmt::format("solve '{}' b.npy --method {} --verify -o x.npy", a, method));
  }
}

}  // namespace
}  // namespace plinalg::test
