#include "io/reading.hpp"

namespace plinalg::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

struct Npy : Reading {
  Npy() : Reading("a.NPY") {}
};

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string with_header(const std::string& header, const std::string& data, char version = 1) {
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

std::string file(const std::string& descr, const std::string& shape, const std::string& data,
                 const std::string& fortran = "False") {
  return with_header(
      "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n",
      data);
}

TEST_F(Npy, ReadsBothOrdersAndEveryRank) {
  const std::string data = bytes_of<double>({1, 2, 3, 4, 5, 6});
  EXPECT_EQ(read(file("<f8", "(2, 3)", data)), (Reals{{1, 2, 3}, {4, 5, 6}}));
  EXPECT_EQ(read(file("<f8", "(2, 3)", data, "True")), (Reals{{1, 3, 5}, {2, 4, 6}}));
  EXPECT_EQ(read(file("<f8", "(2,)", data)), (Reals{{1}, {2}}));
  EXPECT_EQ(read(file("<f8", "()", data)), (Reals{{1}}));
  EXPECT_EQ(read(file("<f8", "(0, 1000000000000)", "")), Reals(0, 1'000'000'000'000));
}

TEST_F(Npy, ReadsEveryNumericType) {
  EXPECT_EQ(read(file("|b1", "(2,)", "\1\0"s)), (Reals{{1}, {0}}));
  EXPECT_EQ(read(file("|i1", "()", "\xFF")), (Reals{{-1}}));
  EXPECT_EQ(read(file("<u2", "()", "\xFF\xFF")), (Reals{{65535}}));
  EXPECT_EQ(read(file(">i4", "()", "\0\0\1\2"s)), (Reals{{258}}));
  EXPECT_EQ(read(file("<i8", "()", bytes_of<Index>({-7}))), (Reals{{-7}}));
  EXPECT_EQ(read(file("<f2", "(3,)", "\0\xC1\1\0\0\x7C"s)), (Reals{{-2.5}, {0x1p-24}, {HUGE_VAL}}));
  EXPECT_EQ(read<C128>(file(">c8", "()", "\x3F\x80\0\0\x40\0\0\0"s)), Complexes(1, 1, {1, 2}));
  EXPECT_EQ(describe(file("<f4", "(0,)", "")).type, DType::f32);
  EXPECT_EQ(describe(file("<i4", "(0,)", "")).type, DType::f64);
}

TEST_F(Npy, ReadsEveryVersionAndOlderSpellings) {
  const std::string header = R"({"shape":(1L,1L),"fortran_order":True,"descr":"|u1"})";
  for (const char version : {1, 2, 3}) EXPECT_EQ(read(with_header(header, "\7", version))(0, 0), 7);
}

TEST_F(Npy, ConvertsAcrossChunks) {
  std::vector<std::int32_t> counts(600'000);
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] = static_cast<std::int32_t>(i);
  for (const std::string shape : {"(2, 300000)", "(1000, 600)"}) {
    const Reals matrix = read(file("<i4", shape, bytes_of(counts)));
    Index wrong = 0;
    for (Index i = 0; i < std::ssize(counts); ++i) {
      wrong += matrix(i / matrix.cols(), i % matrix.cols()) != static_cast<double>(i);
    }
    EXPECT_EQ(wrong, 0) << shape;
  }
}

TEST_F(Npy, RefusesWhatItCannotHold) {
  expect_refusals({
      {file("<f8", "(40000, 40000)", "12345678"),
       ": the header promises 40000x40000 values, but the file ends after 1"},
      {file("<f8", "(1099511627776, 1099511627776)", ""), ": the header promises"},
      {file("<f8", "(-1,)", ""), ": the header has '-1,), }"},
      {file("<f8", "(1, 1, 1)", "12345678"), ": holds an array of 3 dimensions"},
      {file("|O", "(1,)", ""), ": holds pickled objects"},
      {file("<U3", "(1,)", ""), ": holds elements of type '<U3'"},
      {with_header("{'descr': [('a', '<f8')]}", ""), ": holds a structured array"},
      {with_header("{'descr': '<f8'}", ""), ": the header lacks"},
      {with_header("{}", "", 4), ": is of .npy version 4"},
      {file("<f8", "()", "").substr(0, 20), ": the file ends inside its header"},
      {"PK\3\4", ": is a ZIP archive"},
      {"1,2\n", ": is not a .npy file"},
      {file("<c16", "(1, 2)", bytes_of<double>({1, 0, 2, 3})), ": element [0, 1]: 2+3j would lose"},
  });
  EXPECT_THAT(refusal<float>(file("<f8", "()", bytes_of<double>({1e300}))),
              HasSubstr("1e+300 is too large for single precision"));
}

TEST_F(Npy, ReadsStacksInBothOrders) {
  const std::string data = bytes_of<std::int16_t>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  auto batch = read_batch<double>(folder.write("a.npy", file("<i2", "(2, 3, 1, 2)", data)));
  EXPECT_THAT(batch.stack_shape, testing::ElementsAre(2, 3));
  ASSERT_EQ(batch.matrices.size(), 6);
  EXPECT_EQ(batch.matrices[1], (Reals{{2, 3}}));
  batch = read_batch<double>(folder.write("a.npy", file("<i2", "(2, 3, 1, 2)", data, "True")));
  EXPECT_EQ(batch.matrices.at(1), (Reals{{2, 8}}));
  EXPECT_EQ(batch.matrices.at(3), (Reals{{1, 7}}));
  EXPECT_EQ(describe_file(folder / "a.npy").items, 6);
  EXPECT_EQ(read_batch<double>(folder.write("a.npy", file("<f8", "(0, 3, 3)", ""))).matrices.size(),
            0);
  expect_refusals(
      {{file("<f8", "(1000000000000, 0, 3)", ""), ": the stack has more than the limit"}});
}

TEST_F(Npy, WritesStacksThatReadBackAcrossChunks) {
  for (const auto& [count, side] : {std::pair{3000, 10}, {2, 600}}) {
    FileBatch<Reals> stack{.stack_shape = {count / 2, 2}};
    for (int k = 0; k < count; ++k) stack.matrices.emplace_back(side, side + 1, k)(1, 2) = -1;
    write_batch(folder / "a.npy", stack);
    const FileBatch<Reals> copy = read_batch<double>(folder / "a.npy");
    EXPECT_TRUE(copy.matrices == stack.matrices);
    EXPECT_EQ(copy.stack_shape, stack.stack_shape);
  }
}

TEST_F(Npy, WritesWhatNumPyWrites) {
  std::ostringstream out;
  write_matrix(out, FileFormat::npy, Reals{{1, 2}, {3, 4}});
  std::string header = "{'descr': '<f8', 'fortran_order': True, 'shape': (2, 2), }";
  header.resize(117, ' ');
  EXPECT_EQ(out.str(), with_header(header + '\n', bytes_of<double>({1, 3, 2, 4})));
}

}  // namespace
}  // namespace plinalg::test
