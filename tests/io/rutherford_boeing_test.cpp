#include "io/reading.hpp"

namespace plinalg::test {
namespace {

struct RutherfordBoeing : Reading {
  RutherfordBoeing() : Reading("m.rua") {}
};

/// A 2x2 matrix with entries at (1, 1), (2, 1) and (2, 2).
std::string file(const std::string& type, const std::string& format, const std::string& values) {
  return "A title, 1 2 3\n 3 1 1 1\n" + type + " 2 2 3 0\n(3I1)  (2I2)  " + format +
         "\n134\n 1 2\n 2\n" + values;
}

TEST_F(RutherfordBoeing, ReadsFieldsAsTheirFormatSays) {
  const Reals expected{{1.5, 0}, {-25, 0.125}};
  for (const auto& [format, values] : {
           std::pair{"(3E9.3)", "0.150E+01-.250E+020.125E+00"},
           {"(1P,2D10.2)", "  1.50D+00 -2.50D+01\n  1.25D-01"},
           {"(1P3ES10.2E2)", "  1.50E 00 -2.50E 01  1.25E-01"},
           {"(3(F6.3))", " 1.500-25.00 0.125 CARD 7"},
           {"(1P,3F8.2)", "   15.00 -250.00    1.25"},
           {"(3E9.2)", " 1.5E+00 -2.5E+01 1.25E-1"},
       }) {
    EXPECT_EQ(read(file("RUA", format, values)), expected) << format;
  }
}

TEST_F(RutherfordBoeing, ReadsEveryAssembledType) {
  EXPECT_EQ(read(file("psa", "", "")), (Reals{{1, 1}, {1, 1}}));
  EXPECT_EQ(read(file("iza", "(3I2)", " 0 2 0")), (Reals{{0, -2}, {2, 0}}));
  EXPECT_EQ(read<C128>(file("cha", "(6F3.0)", " 1. 0. 2. 3. 4. 0.")),
            (Complexes{{1, {2, -3}}, {{2, 3}, 4}}));
  const FileInfo info = describe(file("rsa", "(3I2)", " 1 2 3"));
  EXPECT_TRUE(info.sparse);
  EXPECT_EQ(info.entries, 4);
}

TEST_F(RutherfordBoeing, PassesOverRightHandSides) {
  EXPECT_EQ(read("Title\n 4 1 1 1 1\nRRA 2 1 1\n(2I2) (1I2) (1F4.1) (2F4.1)\nF 1 0\n 1 2\n 2\n "
                 "7.5\n 1.0 2.0\n"),
            (Reals{{0}, {7.5}}));
}

TEST_F(RutherfordBoeing, RefusesWithLineAndCause) {
  const std::string top = "Title\n 3 1 1 1\n";
  expect_refusals({
      {file("rue", "(3I2)", ""), ":3: the matrix's type is 'rue'"},
      {file("rua", "(3A2)", ""), ":4: the format of the values is '(3A2)'"},
      {file("rua", "(3I2)", " 1 2"), ":8: one of the line's values is missing"},
      {file("rua", "(2I2)", " 1 2"), ":8: the file ends before the last of the values"},
      {file("rua", "(3F4.1)", "  15 2.0 3.0"), ":8: '15' has no decimal point"},
      {top + "pua 2 2 1000000000\n", ":3: the header promises"},
      {top + "pua 2 2 2\n(3I2) (2I2)\n 1 3 2\n", ":5: the pointers must begin at 1 and never fall"},
      {top + "pua 2 2 2\n(3I2) (2I2)\n 1 2 3\n 1 3\n", ":6: the row index is 3, outside 1 to 2"},
  });
}

}  // namespace
}  // namespace plinalg::test
