#include <random>

#include "io/reading.hpp"

namespace plinalg::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

struct Table : Reading {
  Table() : Reading("t.csv") {}
};

TEST_F(Table, ReadsTheSameHoweverItWasSaved) {
  const Reals expected{{1.5, -2, 300}, {4, 0.005, 6}};
  for (const char* contents : {
           "1.5,-2,300\n4,0.005,6\n",
           "1.5,-2,300\r\n4,0.005,6",
           "1.5,-2,300\r4,0.005,6\r",
           "\uFEFF1.5,-2,300\n4,0.005,6\n",
           "1.5;-2;300\n4;0.005;6\n",
           "1,5;-2;300\n4;0,005;6\n",
           "1,5\t-2\t300\n4\t5,0E-3\t6\n",
           "1,5 -2 300\n4 0,005 6\n",
           "\"1,5\",-2,300\n4,\"0,005\",6\n",
           "1.5\t-2\t300\t\n4 0.005 6\n",
           "   1.5   -2  300  \n     4 .005   6.\n",
           "1.5, -2,\t300\n4 , 0.005 , 6\n",
           "\"1.5\",\"-2\",\"300\"\n\"4\", \"0.005\",\"6\"\n",
           "+1.5,\u22122,3D2\n4,5e-3,\u00A06\n",
           "\n,,,\n1.5,-2,300,\n\n  \n4,0.005,6,\n,,,\n",
           "\u03B20,\u6E29\u5EA61,\uFF08a\uFF09\n1.5,-2,300\n4,0.005,6\n",
           "# name: A\n# type: matrix\n 1.5 -2 300\n####\n#I/O test\n 4 0.005 6\n",
           ",,,\n,x,y,z\n,1.5,-2,300\n,4,0.005,6\n",
           "My results,,\n,,\nx1,x2,x3\n-,m,s\n1.5,-2,300\n4,0.005,6\n",
           "Run A; second try\n\"a, b\",c,d\n1.5,-2,300\n4,0.005,6\n",
           "#x,y,z\n% note\n1.5,-2,300 # first\n#1,2,3\n4,0.005,6\n",
           "sep=:\n1.5:-2:300\n4:0.005:6\n",
           "| x | y | z |\n|---|---|---|\n| 1.5 | -2 | 300 |\n| 4 | 0.005 | 6 |\n",
           "```csv\n1.5,-2,300\n4,0.005,6\n```\n",
       }) {
    EXPECT_EQ(read(contents), expected) << contents;
    EXPECT_EQ(warnings, "") << contents;
  }
}

TEST_F(Table, ReadsComplexValuesAsOtherProgramsWriteThem) {
  const Complexes expected{{1, {1, -2}}, {{0, 3}, {-150, 0.5}}};
  for (const char* contents :
       {"1,1-2j\n3j,-1.5e+2+5e-1j\n", " (1+0j)  (1+-2j)\n (0+3j)  (-150+0.5j)\n",
        "1,1 - 2i\n3i,-150 + 0.5im\n", "(1,0) (1,-2)\n(0,3) (-150,0.5)\n",
        "1;1-2i\n3i;-150+0,5i"}) {
    EXPECT_EQ(read<C128>(contents), expected) << contents;
    EXPECT_EQ(describe(contents).type, DType::c128);
  }
  EXPECT_EQ(read("i,j\n1+0j,2\n"), (Reals{{1, 2}}));
}

TEST_F(Table, NeverTakesADamagedRowForAHeading) {
  expect_refusals({
      {"about 1.5,2,3\n4,5,6\n", ":1: column 1: 'about 1.5' is not a number"},
      {"x,y\noops,2\n4,5\n", ":2: column 1: 'oops' is not a number"},
      {"#DIV/0!,2\n4,5\n", ":1: column 1: '#DIV/0!' is not a number"},
      {"1,2\n#N/A,5\n", ":2: column 1: '#N/A' is not a number"},
      {"1,2\n####,5\n", ":2: column 1: '####' is not a number"},
      {"1;2\n#YOK;-5\n", ":2: column 1: '#YOK' is not a number"},
      {"1\n#\u041D/\u0414\n2\n", ":2: column 1: '#"},
      {"Err:502\n4\n", ":1: column 1: 'Err:502' is not a number"},
      {"<NA>\n4\n", ":1: column 1: '<NA>' is not a number"},
      {"\u20AC5\n4\n", ":1: column 1: '"},
      {"\uFF15\n4\n", ":1: column 1: '"},
      {"n/a\n4\n", ":1: column 1: 'n/a' is not a number"},
      {"1.5x\n4\n", ":1: column 1: '1.5x' is not a number"},
      {"a,1\nb,2\n", ":1: column 1: 'a' is not a number"},
      {"1,2\n3,4\nTotal,6\n", ":3: column 1: 'Total' is not a number"},
      {"x,y\n", ":1: there is no row of numbers"},
  });
}

TEST_F(Table, NeverTakesRowLabelsForValues) {
  const std::string message = ":1: column 1 has no name, so it may label the rows";
  expect_refusals({
      {",a,b\n0,1.5,2\n1,3,4\n", message},
      {"|   | a |\n|--:|--:|\n| 0 | 1.5 |\n", message},
      {"\ta\n0\t1.5\n", message},
      {"\"\",\"V1\"\n\"1\",1.5\n", message},
      {"\"V1\" \"V2\"\n\"1\" 1.5 2\n", message},
  });
  EXPECT_EQ(read("My results\n1 2 3\n"), (Reals{{1, 2, 3}}));
}

TEST_F(Table, WarnsOfValuesThatMayBeLabels) {
  for (const char* contents : {"V1 V2\n1 1.5 2\n2 3 4\n", "   a  b\n0  1.5  2\n", "a,b\n7,1.5,2\n",
                               "\"1\" 1.5 2\n\"2\" 3 4\n"}) {
    EXPECT_EQ(read(contents).cols(), 3);
    EXPECT_THAT(warnings, HasSubstr("if it labels the rows")) << contents;
  }
  for (const char* contents :
       {"0\t1\n2.5\t3\n", "0;1\n2,5;3\n", "0,1,2\n7,8,9\n", "\"1\",\"2\"\n3,4\n"}) {
    EXPECT_EQ(read(contents).rows(), 2);
    EXPECT_THAT(warnings, HasSubstr("such names for columns")) << contents;
  }
  for (const char* contents :
       {"0,1\n1,0\n", "0,1,2\n3,4,5\n", "0\n0.5\n", "\"1,5\",\"2,5\"\n3,4\n"}) {
    EXPECT_EQ(read(contents).rows(), 2);
    EXPECT_EQ(warnings, "") << contents;
  }
}

TEST_F(Table, RefusesOctaveFilesThatAreNotOneDenseMatrix) {
  expect_refusals({
      {"# type: matrix\n1 2\n\n# name: b\n# type: matrix\n3 4\n", ":5: Octave saved another"},
      {"# type: sparse matrix\n1 1 5\n", ":1: this is Octave's list"},
  });
}

TEST_F(Table, RefusesMissingAndSurplusCells) {
  expect_refusals({
      {"1,2,3\n4,5\n", ":2: the row has 2 values up to column 2, but line 1 has 3"},
      {"2\n3 4\n5 6\n",
       ":2: the row has 2 values up to column 2, but line 1 has 1 up to column 1; if line 1 is a "
       "heading"},
      {"1 2\n3 4 5\n", ":2: the row has 3 values"},
      {"1,,3\n4,5,6\n", ":1: column 2: the cell is empty"},
      {"1\t\t3\n4\t5\t\n", ":1: column 2: the cell is empty"},
      {"x,y\n1,\n2,\n", ":2: column 2: the cell is empty"},
      {",0,1\n0,1.5,2\n", ":1: column 1 is empty here, but not on line 2"},
      {"", ": the file is empty"},
      {"\n# nothing\n", ": there are only blank lines and comments"},
  });
}

TEST_F(Table, RefusesNumbersThatCouldBeMisread) {
  expect_refusals({
      {"1,\"1,234\"\n", ":1: the comma in '1,234' may be a decimal mark or separate thousands"},
      {"1\t12,345\n", ":1: the comma in '12,345' may be"},
      {"1,5;2\n1.234;3\n", ":2: line 2 has a point in a number and line 1 a comma"},
      {"1,5;2\n1;3.000,5\n", ":2: column 2: '3.000,5' is not a number"},
      {"1;3.000,5\n", ":1: column 2: '3.000,5' is not a number; write one number"},
      {"1,(7)\n", ":1: column 2: '(7)' is not a number; write a negative number as -7"},
      {"1,7-\n", ":1: column 2: '7-' is not a number; put the minus sign first"},
      {"1,5%\n", ":1: column 2: '5%' is not a number"},
      {"1,0x10\n", ":1: column 2: '0x10' is not a number"},
      {"1,1e999\n", ":1: column 2: '1e999' is too large for double precision"},
      {"1,2+3j\n", ":1: column 2: 2+3j would lose its imaginary part as f64"},
      {"\xFF\xFE"
       "1\0,\0"s,
       ":1: holds a NUL byte"},
      {"%%MatrixMarket matrix array real general\n1 1\n1\n", ":1: this is a Matrix Market file"},
  });
  EXPECT_THAT(refusal<float>("1e39\n"), HasSubstr("too large for single precision"));
}

TEST_F(Table, WarnsWhereItHadToChoose) {
  EXPECT_EQ(read("about 1.5\n2\n"), (Reals{{2}}));
  EXPECT_THAT(warnings, HasSubstr(":1: 'about 1.5' is skipped as a heading"));
  for (const char* contents : {"\"\"\n2\n", "b\n\n2\n", "2\n\n3\n", "1,2\n,\n3,4\n"}) {
    read(contents);
    EXPECT_THAT(warnings, HasSubstr("this empty row is skipped")) << contents;
  }
  EXPECT_EQ(read("b\n1,5\n2,25\n"), (Reals{{1, 5}, {2, 25}}));
  EXPECT_THAT(warnings, HasSubstr("if they are decimal commas"));
  EXPECT_THAT(warnings, testing::Not(HasSubstr("labels")));
  EXPECT_EQ(read("1,5\n2,05\n"), (Reals{{1, 5}, {2, 5}}));
  EXPECT_THAT(warnings, HasSubstr(":2: the commas are read as separators"));
  EXPECT_EQ(read("1;2\n3;4.000\n"), (Reals{{1, 2}, {3, 4}}));
  EXPECT_THAT(warnings, HasSubstr(":2: the points are read as decimal points"));
  EXPECT_EQ(read("sep=;\nb\n1,5\n2,25\n"), (Reals{{1.5}, {2.25}}));
  EXPECT_EQ(read("0,1\n2.5,3\n"), (Reals{{0, 1}, {2.5, 3}}));
  EXPECT_THAT(warnings, HasSubstr("pandas"));
  EXPECT_EQ(read("1,5\n-0,5\n"), (Reals{{1, 5}, {0, 5}}));
  EXPECT_THAT(warnings, HasSubstr(":2: the commas are read as separators"));
  EXPECT_EQ(read("1,2;\n3,4;\n"), (Reals{{1.2}, {3.4}}));
  EXPECT_THAT(warnings, HasSubstr("the commas are read as decimal commas"));
  EXPECT_EQ(read("1 234,5\t6\n"), (Reals{{1, 234.5, 6}}));
  EXPECT_THAT(warnings, HasSubstr("the spaces are read as separators"));
  EXPECT_EQ(read(",a,b,c\n,1,2,\n"), (Reals{{1, 2}}));
  EXPECT_THAT(warnings, HasSubstr("3 names, but the values fill only 2"));
}

TEST_F(Table, ReadsTheEndsOfTheRange) {
  const Reals values = read("1e-400 5e-324 -inf NaN");
  EXPECT_EQ(values(0, 0), 0);
  EXPECT_EQ(values(0, 1), std::numeric_limits<double>::denorm_min());
  EXPECT_EQ(values(0, 2), -HUGE_VAL);
  EXPECT_TRUE(std::isnan(values(0, 3)));
  // Rounding the first to double and then to float would give the neighbouring float.
  EXPECT_EQ(read<float>("7.038531e-26 1e-60"), (HostMatrix<float>{{7.038531e-26F, 0}}));
}

TEST_F(Table, RoundsDecimalsOfEveryLengthAsStrtodDoes) {
  std::mt19937_64 random(1);
  std::string contents;
  Reals expected(20'000, 1);
  for (Index i = 0; i < expected.rows(); ++i) {
    std::string text = std::to_string(random()).substr(0, 1 + i % 19);
    text.insert(random() % (text.size() + 1), 1, '.');
    if (i % 2 == 0) text.insert(0, 1, '-');
    expected(i, 0) = std::strtod(text.c_str(), nullptr);
    contents += text + '\n';
  }
  EXPECT_EQ(read(contents), expected);
}

TEST_F(Table, ReadsIntegersOfEveryLength) {
  std::mt19937_64 random(1);
  std::string contents;
  Reals expected(500, 300);
  for (Index i = 0; i < expected.rows(); ++i) {
    for (Index j = 0; j < expected.cols(); ++j) {
      const std::string text = (random() % 2 == 0 ? "-" : "") +
                               std::to_string(random()).substr(1, 1 + random() % 10) +
                               (random() % 9 == 0 ? "e2" : "");
      expected(i, j) = std::strtod(text.c_str(), nullptr);
      contents += text + (j + 1 == expected.cols() ? '\n' : ';');
    }
  }
  EXPECT_EQ(read(contents), expected);
}

TEST_F(Table, ReadsRowsOfSingleDigitsAndOthersOfTheirLength) {
  for (const char* text : {"0,1,9\n7,0,1\n", "0 1 9\n7 0 1\n", "0\t1\t9\n7 0 1", "0;1;9\n7;0;1"}) {
    EXPECT_EQ(read(text), (Reals{{0, 1, 9}, {7, 0, 1}})) << text;
  }
  expect_refusals({{"0,1,9\n1.5,2\n", ":2: the row has 2 values"},
                   {"0,1,9\n1,:,2\n", ":2: column 2"},
                   {"0 1 9\n1 2-3\n", ":2: the row has 2 values"}});
}

TEST_F(Table, TurnsComplexAtItsLastValue) {
  std::string contents;
  for (int i = 0; i < 200'000; ++i) contents += "1\n";
  Complexes expected(200'001, 1, 1);
  expected(200'000, 0) = {0, 2};
  EXPECT_EQ(std::get<Complexes>(read_matrix(folder.write("t.csv", contents + "2j\n"))), expected);
}

TEST_F(Table, NamesAShortRowBeforeItAllocates) {
  std::string contents;
  for (int i = 0; i < 300'000; ++i) contents += "1 ";
  for (int i = 0; i < 300'000; ++i) contents += "\n1";
  EXPECT_THAT(refusal(contents), HasSubstr(":2: the row has 1 value"));
}

TEST_F(Table, CountsLinesAcrossBuffers) {
  for (const std::string padding : {"", " ", "  "}) {
    std::string contents = padding;
    for (int i = 0; i < 200'000; ++i) contents += "1\r\n";
    EXPECT_EQ(read(contents), Reals(200'000, 1, 1));
    EXPECT_THAT(refusal(contents + "x"), HasSubstr(":200001: "));
  }
}

TEST_F(Table, ReadsALineLongerThanItsBuffer) {
  std::string contents;
  for (int i = 0; i < 300'000; ++i) contents += "2 ";
  EXPECT_EQ(read(contents), Reals(1, 300'000, 2));
}

}  // namespace
}  // namespace plinalg::test
