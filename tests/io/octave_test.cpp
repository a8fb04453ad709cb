// The text of Octave's `save`. The samples are as Octave 7 writes them.
#include "io/reading.hpp"

namespace plinalg::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

struct Octave : Reading {
  Octave() : Reading("o.mat") {}
};

std::string variable(const std::string& type, const std::string& rest,
                     const std::string& name = "A") {
  return "# name: " + name + "\n# type: " + type + "\n" + rest + "\n\n\n";
}

TEST_F(Octave, ReadsEveryKindOfMatrix) {
  const std::pair<std::string, Reals> cases[] = {
      {variable("matrix", "# rows: 2\n# columns: 3\n 0 1 2\n 7 8 9"), {{0, 1, 2}, {7, 8, 9}}},
      {variable("int32 matrix", "# ndims: 2\n 2 2\n 1\n 4\n 2\n 5"), {{1, 2}, {4, 5}}},
      {variable("diagonal matrix", "# rows: 2\n# columns: 3\n1\n2"), {{1, 0, 0}, {0, 2, 0}}},
      {variable("permutation matrix", "# size: 3\n# orient: c\n2\n3\n1"),
       {{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}},
      {variable("permutation matrix", "# size: 3\n# orient: r\n2\n3\n1"),
       {{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}},
      {variable("sparse matrix", "# nnz: 1\n# rows: 1\n# columns: 2\n1 2 5"), {{0, 5}}},
      {variable("range", "# base, limit, increment\n3 0 -2"), {{3, 1}}},
      {variable("double_range",
                "# base, limit, increment\n0 0.29999999999999999 0.10000000000000001"),
       {{0, 0.1, 0.2, 0.3}}},
      {variable("global scalar", "3"), {{3}}},
      {variable("matrix", "# rows: 0\n# columns: 3"), Reals(0, 3)},
      {variable("string", "# elements: 1\n# length: 2\nhi", "s") + variable("bool", "1"), {{1}}},
  };
  for (const auto& [contents, expected] : cases) {
    EXPECT_EQ(read("# Created by Octave 7.3.0\n" + contents), expected) << contents;
  }
  const std::string complex =
      variable("float complex matrix", "# rows: 1\n# columns: 2\n (1,2) (3,0)");
  EXPECT_EQ(read<C128>(complex), (Complexes{{{1, 2}, 3}}));
  EXPECT_EQ(describe(complex).type, DType::c64);
  EXPECT_TRUE(std::isnan(read(variable("scalar", "NA"))(0, 0)));
}

TEST_F(Octave, PicksOneVariableByName) {
  expect_refusals({{variable("scalar", "1") + variable("scalar", "2", "b"),
                    ": it holds 2 arrays: A, b; pick one"}});
  EXPECT_EQ(read_matrix<double>(folder / "o.mat:b"), (Reals{{2}}));
  EXPECT_THAT([&] { read_matrix(folder / "o.mat:c"); },
              ThrowsMessage<FileError>(HasSubstr("the file holds A, b")));
}

TEST_F(Octave, RefusesValuesThatDoNotMatchTheSizes) {
  expect_refusals({
      {variable("matrix", "# rows: 1\n# columns: 2\n 1"),
       ":7: the file ends before the last value"},
      {variable("matrix", "# rows: 1\n# columns: 1\n 1\n 2"), ":6: '2' follows the last value"},
      {variable("matrix", "# rows: 40000\n# columns: 40000\n 1"), ":5: the sizes promise"},
      {variable("sparse matrix", "# nnz: 1\n# rows: 1\n# columns: 2\n2 2 5"),
       ":6: the row index is 2"},
      {variable("range", "1 1e15 1"), ":3: the range is endless, or longer"},
      {"# Created by Octave\n" + variable("matrix", "# ndims: 3\n 1 1 2\n 1\n 2"),
       ":5: the array has more than 2"},
  });
}

}  // namespace
}  // namespace plinalg::test
