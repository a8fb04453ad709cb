// The options for tables, standard input, and files that earlier releases wrote.
#include "cli/command.hpp"

namespace plinalg::test {
namespace {

using Files = Command;

TEST_F(Files, TakeAnOptionForBothInputsOrForEach) {
  write("a.csv", "0,1\n2.0,0\n0,4\n");
  write("b.csv", "0\n6\n8\n");
  expect_failure("solve a.csv b.csv", 2, "a.csv:1: '0,1' may name the columns; give --header yes");
  succeed("solve --header yes a.csv b.csv");
  EXPECT_EQ(out, "3\n2\n");
  write("b.csv", "x:6,0\ny:8\n");
  succeed(
      "solve a.csv b.csv --header yes --header auto --index no --index yes --separator comma "
      "--separator :");
  EXPECT_EQ(out, "3\n2\n");
  expect_failure("inv a.csv --header yes --header no", 2, "more often than there are inputs");
  expect_failure("info a.csv --decimal dot", 2, "'dot' is not one of point|comma");
}

TEST_F(Files, AreRefusedWhereTheOtherInputHintsAtDecimalCommas) {
  write("a.csv", "0,5;0\n0;2\n");
  write("b.csv", "1,5\n2,25\n");
  for (const std::string command : {"matmul", "spmv"}) {
    expect_failure(command + " a.csv b.csv", 2,
                   "b.csv: its commas may be decimal marks, as in a.csv");
  }
  succeed("matmul a.csv b.csv --decimal comma");
  EXPECT_EQ(out, "0.75\n4.5\n");
  succeed("matmul a.csv b.csv --decimal comma --decimal point");
  EXPECT_EQ(out, "0.5 2.5\n4 50\n");
  succeed("matmul b.csv b.csv");
}

TEST_F(Files, ComeThroughPipes) {
  write("a.csv", "0,1,2\n");
  write("-.csv", "5\n");
  EXPECT_EQ(run("matmul - -", "echo 3 |"), 0) << err;
  EXPECT_EQ(out, "9\n");
  write("column.csv", "1\n7\n");
  succeed(fmt::format("matmul column.csv a.csv -o - | '{}' convert - -", program.string()));
  EXPECT_EQ(out, "0.0 1 2\n0 7 14\n");
  expect_failure("inv - </dev/null", 2, "standard input: the file is empty");
}

TEST_F(Files, MayHaveAColonInTheirName) {
  write("run:1.csv", "2\n");
  succeed("inv run:1.csv");
  EXPECT_EQ(out, "0.5\n");
  expect_failure("inv run:1.csv:A", 2, "the file holds one array, which has no name");
}

/// Each is what release 0.1.0 wrote for the matrix beside it.
TEST_F(Files, OfEarlierReleasesOpenWhole) {
  struct Stored {
    std::string name, contents, option;
    Reals matrix;
  };
  const double values[] = {1, 3, 2, 4};
  std::string header = "{'descr': '<f8', 'fortran_order': True, 'shape': (2, 2), }";
  header.resize(117, ' ');
  for (const auto& [name, contents, option, matrix] : std::initializer_list<Stored>{
           {"a.npy",
            std::string("\x93NUMPY\1\0v\0", 10) + header + '\n' +
                std::string(reinterpret_cast<const char*>(values), sizeof values),
            "",
            {{1, 2}, {3, 4}}},
           {"a.mtx",
            "%%MatrixMarket matrix array real general\n1 2\n0.1\n1e-300\n",
            "",
            {{0.1, 1e-300}}},
           {"a.csv", "1.234,2.5\n3,1e+20\n", "", {{1.234, 2.5}, {3, 1e20}}},
           {"a.csv", "0,1\n1,0\n", "", {{0, 1}, {1, 0}}},
           {"a.csv", "1,234\n5,678\n", "", {{1, 234}, {5, 678}}},
           {"a.txt", "0\n0.5\n", "", {{0}, {0.5}}},
           {"a.txt", "# empty matrix: 0 3\n", "", Reals(0, 3)},
           {"a.csv", "0,1,2\n0.5,7,8\n", "--header no", {{0, 1, 2}, {0.5, 7, 8}}},
           {"a.txt", "0 1 2\n9 8 7\n", "--header no", {{0, 1, 2}, {9, 8, 7}}},
           {"a.csv", "2020,2021\n1,2\n", "--header no", {{2020, 2021}, {1, 2}}},
           {"a.csv", "1,2\n-0,5\n", "--separator comma", {{1, 2}, {0, 5}}}}) {
    write(name, contents);
    if (!option.empty()) expect_failure("info " + name, 2, option);
    succeed(fmt::format("convert {0} {0} {1}", name, option));
    EXPECT_EQ(read_matrix<double>(folder / name), matrix) << contents;
  }
}

}  // namespace
}  // namespace plinalg::test
