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
  }
  EXPECT_EQ(read("\xFF\xFE\xB2\3\t\0b\0\r\0\n\0"
                 "1\0\t\0"
                 "2\0"s),
            (Reals{{1, 2}}));
  EXPECT_EQ(read("\xFE\xFF\0"
                 "1\0,\0"
                 "2"s),
            (Reals{{1, 2}}));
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
      {"My results\noops 2 3\n4 5 6\n", ":2: column 1: 'oops' is not a number"},
      {",a\nx,1\nTotal,1\n", ":3: this line may be totals"},
      {"x,y\n", ":1: there is no row of numbers"},
  });
}

TEST_F(Table, DropsLabelsThatTheFileMarksAsSuch) {
  for (const char* contents : {
           ",a,b\n0,1.5,2\n1,3,4\n",
           ",0,1\n7,1.5,2\n3,3,4\n",
           ",2020,2021\nNew York,1.5,2\n\"Washington, \"\"D.C.\"\"\",3,4\n",
           ",2020,2021\n0,1.5,2\n1,3,4\n",
           " 2021 2020\n0 1.5 2\n1 3 4\n",
           ",a,b\n2020-01-01,1.5,2\n2020-01-02,3,4\n",
           ";a;b\n0.25;1,5;2\n0.75;3;4\n",
           ",,a,b\nx,u,1.5,2\nx,v,3,4\n",
           "Unnamed: 0,0,1\n0,1.5,2\n1,3,4\n",
           ",Unnamed: 0,a,b\n0,0,1.5,2\n1,1,3,4\n",
           "My report,,\n,a,b\n0,1.5,2\n1,3,4\n",
           "|   | a | b |\n|--:|--:|--:|\n| 0 | 1.5 | 2 |\n| 1 | 3 | 4 |\n",
           "\ta\tb c\nNew York\t1.5\t2\nRome\t3\t4\n",
           "\"\",\"V1\",\"V2\"\n\"1\",1.5,2\n\"2\",3,4\n",
           "\"\",\"1\",\"2\"\n\"1\",1.5,2\n\"2\",3,4\n",
           "\"V1\" \"V2\"\n\"5\" 1.5 2\n\"9\" 3 4\n",
           "\"2020\" \"2021\"\n\"1\" 1.5 2\n\"2\" 3 4\n",
           "V1 V2\n1 1.5 2\n2 3 4\n",
           "   a  b\n0  1.5  2\n1  3  4\n",
           " 0 1\n0 1.5 2\n1 3 4\n",
           "a,b\n7,1.5,2\n3,3,4\n",
       }) {
    EXPECT_EQ(read(contents), (Reals{{1.5, 2}, {3, 4}})) << contents;
  }
  EXPECT_EQ(read(",x\na,1\nb,2\n"), (Reals{{1}, {2}}));
  EXPECT_EQ(read("\"x\"\n\"1\",5\n\"2\",6\n"), (Reals{{5}, {6}}));
}

TEST_F(Table, ReadsPlainNumbersWithoutAnOption) {
  for (const char* contents :
       {"0,1\n1,0\n", "0,1,2\n3,4,5\n", "1,2,3\n0.5,0.25,7\n", "0\n0.5\n", "0,0.5\n1,0.7\n",
        "2020,2021\n2022,2023\n", "\"1,5\",\"2,5\"\n3,4\n", "1,5\n2,25\n", "a,b\n0,1\n2.5,3\n",
        "x,y,z\n,m,s\n1,2,3\n2,5,6\n", "a,b\n1,05\n-0,5\n"}) {
    EXPECT_EQ(read(contents).rows(), 2) << contents;
  }
  EXPECT_EQ(read("x,y,z\n,m,s\n1,2,3\n"), (Reals{{1, 2, 3}}));
  EXPECT_EQ(read("Title\n\"\"\nx\n2\n"), (Reals{{2}}));
  EXPECT_EQ(read("2\n\n3\n"), (Reals{{2}, {3}}));
  EXPECT_EQ(read("1,2\n,\n3,4\n"), (Reals{{1, 2}, {3, 4}}));
  EXPECT_EQ(read("sep=;\nb\n1,5\n2,25\n"), (Reals{{1.5}, {2.25}}));
}

TEST_F(Table, RefusesWhatCouldMeanTwoThingsAndReadsItWithTheOptionNamed) {
  using enum DecimalMark;
  struct Case {
    const char* contents;
    const char* option;
    ReadOptions options;
    Reals expected;
  };
  for (const Case& one : std::initializer_list<Case>{
           {"0,1,2\n7,8,9\n", "--header yes", {.header = true}, {{7, 8, 9}}},
           {"0,1,2\n7,8,9\n", "--header no", {.header = false}, {{0, 1, 2}, {7, 8, 9}}},
           {"0\t1\n2.5\t3\n", "--header yes", {.header = true}, {{2.5, 3}}},
           {"0;1\n2,5;3\n", "--header no", {.header = false}, {{0, 1}, {2.5, 3}}},
           {"0,1\n5,6\n7,8\n", "--header yes", {.header = true}, {{5, 6}, {7, 8}}},
           {"1990,2000\n2.5,3\n", "--header yes", {.header = true}, {{2.5, 3}}},
           {"\"1\",\"2\"\n3,4\n", "--header yes", {.header = true}, {{3, 4}}},
           {",5,7\n0,1.5,2\n", "--header yes", {.header = true}, {{1.5, 2}}},
           {"x,2020\n1,2\n", "--header yes", {.header = true}, {{1, 2}}},
           {"about 1.5\n2\n", "--header yes", {.header = true}, {{2}}},
           {"name,x\na,1\nb,2\n", "--index yes", {.index = true}, {{1}, {2}}},
           {"a,1,2\nb,3,4\n", "--index yes", {.index = true}, {{1, 2}, {3, 4}}},
           {"\"1\" 1.5\n\"2\" 3\n", "--index yes", {.index = true}, {{1.5}, {3}}},
           {"My results\n1 2 3\n4 5 6\n", "--index no", {.index = false}, {{1, 2, 3}, {4, 5, 6}}},
           {"V1 V2\n400.5 1 2\n", "--index yes", {.index = true}, {{1, 2}}},
           {"Results, run A\n1,2,3\n5,6,7\n",
            "--index no",
            {.index = false},
            {{1, 2, 3}, {5, 6, 7}}},
           {",a,b\n-,m,s\n0,1,5.5\n", "--index yes", {.index = true}, {{1, 5.5}}},
           {",,a\n0,1,5.5\n", "--index yes", {.index = true}, {{5.5}}},
           {"b\n1,5\n2,25\n", "--decimal comma", {.decimal = comma}, {{1.5}, {2.25}}},
           {"b\n1,5\n2,25\n", "--decimal point", {.decimal = point}, {{5}, {25}}},
           {"1,5\n2,05\n", "--decimal comma", {.decimal = comma}, {{1.5}, {2.05}}},
           {"1,5\n-0,5\n", "--separator comma", {.separator = ','}, {{1, 5}, {0, 5}}},
           {"1,5\n2\n", "--decimal comma", {.decimal = comma}, {{1.5}, {2}}},
           {"1.234;2.500\n3.000;12.750\n",
            "--decimal comma",
            {.decimal = comma},
            {{1234, 2500}, {3000, 12750}}},
           {"1.234;2.500\n", "--decimal point", {.decimal = point}, {{1.234, 2.5}}},
           {"1;3.000,5\n", "--decimal comma", {.decimal = comma}, {{1, 3000.5}}},
           {"1,5;2\n1.234;3\n", "--decimal comma", {.decimal = comma}, {{1.5, 2}, {1234, 3}}},
           {"1,\"1,234\"\n", "--decimal point", {.decimal = point}, {{1, 1234}}},
           {"1\t12,345\n", "--decimal comma", {.decimal = comma}, {{1, 12.345}}},
           {"1,2;\n3,4;\n", "--decimal comma", {.decimal = comma}, {{1.2}, {3.4}}},
           {"1 234\t6\n", "--separator space", {.separator = ' '}, {{1, 234, 6}}},
       }) {
    EXPECT_THAT(refusal(one.contents), HasSubstr(one.option)) << one.contents;
    EXPECT_EQ(read(one.contents, one.options), one.expected) << one.contents;
  }
}

TEST_F(Table, HoldsTheFileToItsOptions) {
  EXPECT_THAT(refusal("1.5;2\n", {.decimal = DecimalMark::comma}),
              HasSubstr("'1.5' does not suit --decimal comma"));
  EXPECT_THAT(refusal("oops\n2\n", {.header = false}), HasSubstr("'oops' is not a number"));
  EXPECT_THAT(refusal("x,y\noops,2\n3,4\n", {.header = true}), HasSubstr("'oops' is not a number"));
  EXPECT_THAT(refusal("Title\n2020,2021,2022\n1.5,2,3\n", {.header = true}),
              HasSubstr("put # before the lines above it"));
  EXPECT_THAT(refusal("1 234\t5\n", {.separator = '\t'}), HasSubstr("'1 234' is not a number"));
  EXPECT_THAT(refusal("1\n", {.index = true}), HasSubstr("labels, but no values"));
  EXPECT_EQ(read("x,y\n1,2\n", {.header = true}), (Reals{{1, 2}}));
  EXPECT_EQ(read(",a\n1,2\n", {.index = false}), (Reals{{1, 2}}));
  EXPECT_THROW(read("1.2\n", {.separator = '.'}), ArgumentError);
}

TEST(TableSamples, AreReadOrRefusedAsTheirAuthorsWouldWish) {
  PLINALG_REQUIRE_SHARED_DATA();
  const auto sample = [](const std::string& name, const ReadOptions& options = {}) {
    return read_matrix<double>(shared_data("cases/" + name), options);
  };
  const Reals frame = sample("pandas_default.csv");
  EXPECT_EQ(frame.shape(), (Shape{4, 3}));
  EXPECT_EQ(frame(0, 0), 0.345584192064786);
  EXPECT_EQ(sample("pandas_unnamed.csv"), frame);
  for (const char* name : {"pandas_no_index.csv", "years_as_names.csv"}) {
    EXPECT_THAT([&] { sample(name); }, testing::ThrowsMessage<FileError>(HasSubstr("--header")));
    EXPECT_EQ(sample(name, {.header = true}), frame);
  }
  EXPECT_EQ(sample("pandas_correlation.csv").shape(), (Shape{3, 3}));
  EXPECT_EQ(sample("r_write_csv.csv"), (Reals{{-0.626, 0.33, 0.576},
                                              {0.184, -0.82, -0.305},
                                              {-0.836, 0.487, 1.512},
                                              {1.595, 0.738, 0.39}}));
  EXPECT_EQ(sample("r_write_table.txt"), sample("r_write_csv.csv"));
  EXPECT_THAT([&] { sample("r_write_csv2_column.csv"); },
              testing::ThrowsMessage<FileError>(HasSubstr("--decimal")));
  EXPECT_EQ(sample("r_write_csv2_column.csv", {.decimal = DecimalMark::comma}),
            (Reals{{1.626}, {1.184}, {1.836}, {2.595}}));
  EXPECT_EQ(sample("octave_diagonal.txt"), (Reals{{1, 0, 0}, {0, 2, 0}, {0, 0, 3}}));
  EXPECT_EQ(sample("octave_permutation.txt"),
            (Reals{{1, 0, 0, 0}, {0, 0, 0, 1}, {0, 1, 0, 0}, {0, 0, 1, 0}}));
  EXPECT_TRUE(describe_file(shared_data("cases/octave_sparse.txt")).sparse);
  EXPECT_EQ(sample("octave_sparse.txt")(3, 2), 0.382);
}

TEST_F(Table, RefusesMissingAndSurplusCells) {
  expect_refusals({
      {"1,2,3\n4,5\n", ":2: the row has 2 cells, but the table has 3 columns"},
      {"2\n3 4\n5 6\n",
       ":2: the row has 2 cells, but the table has 1 column; if line 1 is a heading"},
      {"1 2\n3 4 5\n", ":2: the row has 3 cells"},
      {",a,b,c\n,1,2,\n", ":2: column 4: the cell is empty"},
      {",a,b\n0,1,\n1,2,\n", ":2: column 3: the cell is empty"},
      {"x,y\n,1\n,2\n", ":2: column 1: the cell is empty"},
      {",a,b\nfirst,,\nsecond,1,2\n", ":2: column 2: the cell is empty"},
      {"x\n\"\"\n2\n", ":2: column 1: the cell is empty"},
      {"1\n2\n\"\"\n", ":3: column 1: the cell is empty"},
      {",a\nsum,1\n% change,2\n", ":3: this line may be a comment or a row"},
      {"1,,3\n4,5,6\n", ":1: column 2: the cell is empty"},
      {"1\t\t3\n4\t5\t\n", ":1: column 2: the cell is empty"},
      {"x,y\n1,\n2,\n", ":2: column 2: the cell is empty"},
      {",2,1\n0,1.5,2\n", ":1: column 1 is empty here, but not on line 2"},
      {",2020,2021\n1990,1991,1992\n", ":1: column 1 is empty here, but not on line 2"},
      {"x,y,note\n1,2,ok\n", ":2: column 3: 'ok' is not a number; if the column holds text"},
      {"", ": the file is empty"},
      {"\n# nothing\n", ": there are only blank lines and comments"},
  });
}

TEST_F(Table, RefusesNumbersThatCouldBeMisread) {
  expect_refusals({
      {"1,\"1,234\"\n", ":1: the comma in '1,234' may be a decimal mark or separate thousands"},
      {"1\t12,345\n", ":1: the comma in '12,345' may be"},
      {"1,5;2\n1.234;3\n", ":2: '1.234' and line 1 differ in their decimal mark"},
      {"1,5;2\n1;3.000,5\n", ":2: column 2: '3.000,5' is not a number"},
      {"1;3.000,5\n", ":1: column 2: '3.000,5' is not a number; write one number"},
      {"1,(7)\n", ":1: column 2: '(7)' is not a number; write a negative number as -7"},
      {"1,7-\n", ":1: column 2: '7-' is not a number; put the minus sign first"},
      {"1,5%\n", ":1: column 2: '5%' is not a number"},
      {"1,0x10\n", ":1: column 2: '0x10' is not a number"},
      {"1,1e999\n", ":1: column 2: '1e999' is too large for double precision"},
      {"1,2+3j\n", ":1: column 2: 2+3j would lose its imaginary part as f64"},
      {"1\0,\0"s, ":1: holds a NUL byte"},
      {"\xFF\xFE"
       "1\0,"s,
       ": it begins as UTF-16 text"},
      {"%%MatrixMarket matrix array real general\n1 1\n1\n", ":1: this is a Matrix Market file"},
  });
  EXPECT_THAT(refusal<float>("1e39\n"), HasSubstr("too large for single precision"));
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
  expect_refusals({{"0,1,9\n1.5,2\n", ":2: the row has 2 cells"},
                   {"0,1,9\n1,:,2\n", ":2: column 2"},
                   {"0 1 9\n1 2-3\n", ":2: the row has 2 cells"}});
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
  EXPECT_THAT(refusal(contents), HasSubstr(":2: the row has 1 cell"));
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
