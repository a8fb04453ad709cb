#include "io/reading.hpp"

namespace plinalg::test {
namespace {

struct Market : Reading {
  Market() : Reading("m.mtx") {}
};

std::string file(const std::string& rest) { return "%%MatrixMarket matrix " + rest; }

TEST_F(Market, ReadsArraysByColumns) {
  EXPECT_EQ(read(file("array integer general\n2 3\n1\n2\n3\n4\n5\n6")),
            (Reals{{1, 3, 5}, {2, 4, 6}}));
  EXPECT_EQ(read(file("array real symmetric\n2 2\n1\n2\n3")), (Reals{{1, 2}, {2, 3}}));
  EXPECT_EQ(read(file("array real skew-symmetric\n3 3\n1\n2\n3")),
            (Reals{{0, -1, -2}, {1, 0, -3}, {2, 3, 0}}));
}

TEST_F(Market, MirrorsAsTheSymmetrySays) {
  const std::string entry = "\n2 2 1\n2 1 3 4\n";
  const C128 z(3, 4);
  EXPECT_EQ(read<C128>(file("coordinate complex symmetric" + entry)), (Complexes{{0, z}, {z, 0}}));
  EXPECT_EQ(read<C128>(file("coordinate complex hermitian" + entry)),
            (Complexes{{0, std::conj(z)}, {z, 0}}));
  EXPECT_EQ(read<C128>(file("coordinate complex skew-symmetric" + entry)),
            (Complexes{{0, -z}, {z, 0}}));
  EXPECT_EQ(read(file("coordinate pattern symmetric\n2 2 2\n1 2\n2 2")), (Reals{{0, 1}, {1, 1}}));
}

TEST_F(Market, SumsRepeatsAndAcceptsLooseSpelling) {
  EXPECT_EQ(read("\xEF\xBB\xBF %matrixmarket MATRIX Coordinate Double General\r\n% note\r\n\r\n"
                 "1 2 4\r\n\t1 1 +1D3 \r\n% more\r\n+1\t1 .5\r\n1 2 1e-400\r\n1 2 -2"),
            (Reals{{1000.5, -2}}));
}

TEST_F(Market, ReadsWhatFortranProgramsWrite) {
  EXPECT_EQ(read(file("array float general\n3 1\n0.3125-104\n-.5+101\n0.25D+01")),
            (Reals{{0.3125e-104}, {-0.5e101}, {2.5}}));
  expect_refusals({{file("array real general\n1 1\n10.5-200"), ":3: '10.5-200' is not a number"}});
}

TEST_F(Market, KeepsADiagonalAsItIsWritten) {
  EXPECT_EQ(read(file("coordinate real skew-symmetric\n1 1 1\n1 1 5")), (Reals{{5}}));
}

TEST_F(Market, RefusesWithLineAndCause) {
  const std::string general = file("coordinate real general\n");
  expect_refusals({
      {general + "2 2 2\n1 1 1\n",
       ":3: the size line promises 2 entries, but the file ends after 1"},
      {general + "2 2 1\n1 1 1\n2 2 1\n", ":4: the size line promises 1 entries, but '2 2 1'"},
      {general + "2 2 1\n1 3 1\n", ":3: the column index is 3, outside 1 to 2"},
      {general + "2 2 1\n1.5 1 1\n", ":3: the row index is '1.5', which is not a whole number"},
      {general + "2 2 1\n1 1 1 2\n", ":3: '2' follows a whole entry"},
      {general + "2 2 1\n1 1 1,5\n", ":3: '1,5' is not a number; write one number with a decimal"},
      {general + "1 1 2\n1 1 1e308\n1 1 1e308\n", ":4: the sum of this repeated entry overflows"},
      {file("coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n"),
       ":4: line 3 is above the diagonal"},
      {file("coordinate real symmetric\n2 3 0\n"), ":2: the matrix is 2x3"},
      {file("array pattern general\n1 1\n"), ":1: a pattern has no values"},
      {file("array complex general\n1 1\n1 2\n"), ":3: 1+2j would lose its imaginary part"},
  });
}

TEST_F(Market, RefusesHugePromisesWithoutAllocating) {
  const std::string general = file("coordinate real general\n");
  expect_refusals({
      {file("array real general\n40000 40000\n1\n"), ":3: the size line promises 1600000000"},
      {file("array real general\n1000000000000 1000000000000\n"), ":2: the size line promises"},
      {general + "2 2 9000000000\n" + std::string(5 << 20, '\n'), ":2: the size line promises"},
      {general + "9000000 9000000 0\n", ": too large to hold as a dense matrix"},
      {general + "10000 10000 1\nx\n", ":3: the row index is 'x'"},
  });
}

TEST_F(Market, DescribesACoordinateFileWithoutMakingItDense) {
  const FileInfo info =
      describe(file("coordinate real symmetric\n9000000 9000000 2\n1 1 1\n9 1 1"));
  EXPECT_EQ(info.shape, (Shape{9'000'000, 9'000'000}));
  EXPECT_TRUE(info.sparse);
  EXPECT_EQ(info.stored, 2);
  EXPECT_EQ(info.entries, 3);
  EXPECT_EQ(info.storage, "coordinate real symmetric");
}

TEST(MarketSamples, AllLoadAndEqualTheirGeneralTwins) {
  PLINALG_REQUIRE_SHARED_DATA();
  int twins = 0;
  for (const char* folder : {"formats", "real"}) {
    for (const auto& entry : std::filesystem::directory_iterator(shared_data(folder))) {
      if (entry.is_directory()) continue;
      const AnyMatrix matrix = read_matrix(entry.path());
      const auto twin = shared_data(folder) / (entry.path().stem().string() + "_general.mtx");
      if (!exists(twin)) continue;
      EXPECT_TRUE(matrix == read_matrix(twin)) << twin;
      ++twins;
    }
  }
  EXPECT_GE(twins, 7);
}

TEST(MarketSamples, InvalidOnesAreRefusedWithFileAndLine) {
  PLINALG_REQUIRE_SHARED_DATA();
  for (const auto& entry : std::filesystem::directory_iterator(shared_data("formats/invalid"))) {
    EXPECT_THAT([&] { read_matrix(entry.path()); },
                testing::ThrowsMessage<FileError>(testing::ContainsRegex("\\.mtx:[0-9]+: .+")))
        << entry.path();
  }
}

TEST(MarketSamples, EdgeCasesLoadUnlessANumberOverflows) {
  PLINALG_REQUIRE_SHARED_DATA();
  const auto overflows = testing::ContainsRegex("(dim|index)_gt_int64|gt_(float|complex)");
  for (const auto& entry : std::filesystem::directory_iterator(shared_data("formats/edge"))) {
    if (testing::Value(entry.path().filename().string(), overflows)) {
      EXPECT_THROW(read_matrix(entry.path()), FileError) << entry.path();
    } else {
      EXPECT_NO_THROW(read_matrix(entry.path())) << entry.path();
    }
  }
  EXPECT_EQ(read_matrix<double>(shared_data("formats/edge/vector_coordinate_dupes.mtx")),
            (Reals{{101}, {202}, {0}, {404}}));
}

}  // namespace
}  // namespace plinalg::test
