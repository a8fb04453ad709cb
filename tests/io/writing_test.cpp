#include <sys/resource.h>

#include <csignal>

#include "io/reading.hpp"

namespace plinalg::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array names{"a.mtx", "a.npy", "a.CSV", "a.txt",    "a.tsv",
                           "a.dat", "a.npz", "a.mat", "a.csv.gz", "a.mat.GZ"};

Index files_in(const TemporaryFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

TEST(Writing, TakesAnyViewAndAnyShape) {
  const TemporaryFolder folder;
  const Complexes matrix{{1, {2, 3}, 4}, {5, 6, {7, -8}}};
  for (const char* name : names) {
    write_matrix(folder / name, matrix.block(0, 1, 2, 2).h());
    EXPECT_EQ(read_matrix<C128>(folder / name), (Complexes{{{2, -3}, 6}, {4, {7, 8}}})) << name;
    write_matrix(folder / name, HostMatrix<std::int32_t>{{1, -2}});
    EXPECT_EQ(read_matrix<double>(folder / name), (Reals{{1, -2}})) << name;
    write_matrix(folder / name, Reals(0, 3));
    EXPECT_EQ(read_matrix<double>(folder / name), Reals(0, 3)) << name;
  }
}

TEST(Writing, KeepsASparseMatrixSparse) {
  const TemporaryFolder folder;
  const CooArrays<C128> a{{2'000'000, 3}, {7, 1'999'999}, {0, 2}, {{0.1, -2}, 3}};
  for (const char* name : {"a.mtx", "a.npz", "a.mat", "a.mtx.gz"}) {
    write_matrix(folder / name, a);
    EXPECT_LT(file_size(folder / name), 2000) << name;
    EXPECT_EQ(read_sparse<C128>(folder / name), a) << name;
    write_matrix(folder / name, CooArrays<float>{{2, 2}, {1, 0, 1}, {0, 1, 0}, {1, 2, 4}});
    EXPECT_EQ(read_matrix<double>(folder / name), (Reals{{0, 2}, {5, 0}})) << name;
    write_matrix(folder / name, CooArrays<double>{{2, 3}});
    EXPECT_EQ(read_matrix<double>(folder / name), Reals(2, 3)) << name;
  }
}

TEST(Writing, KeepsTheNamesAndShapesOfARaggedBatch) {
  const TemporaryFolder folder;
  const FileBatch<Reals> batch{{Reals{{1, 2}, {3, 4}}, Reals(0, 2), Reals{{5}}},
                               {"z", "\u03B2 1", "../a"}};
  write_batch(folder / "a.npz", batch);
  const FileBatch<Reals> copy = read_batch<double>(folder / "a.npz");
  EXPECT_EQ(copy.matrices, batch.matrices);
  EXPECT_EQ(copy.names, batch.names);
  EXPECT_EQ(read_matrix<double>(folder / "a.npz:../a"), (Reals{{5}}));
  EXPECT_THAT([&] { read_matrix(folder / "a.npz"); },
              ThrowsMessage<FileError>(HasSubstr("3 arrays: z, \u03B2 1, ../a; pick one")));
  EXPECT_EQ(files_in(folder), 1);
}

TEST(Writing, NeverWritesATableThatNeedsAnOption) {
  const TemporaryFolder folder;
  for (const Reals& matrix :
       {Reals{{0, 1, 2}, {0.5, 7, 8}}, Reals{{0, 1, 2, 3}, {9, 8, 7, 6}},
        Reals{{0, 1}, {1, 2}, {2, 0}}, Reals{{2020, 2021}, {1, 2}}, Reals{{1, 2}, {-0.0, 5}}}) {
    for (const char* name : {"a.csv", "a.txt", "a.tsv"}) {
      write_matrix(folder / name, matrix);
      EXPECT_EQ(read_matrix<double>(folder / name), matrix) << contents_of(folder / name);
    }
  }
  write_matrix(folder / "a.csv", Reals{{0, 1}, {1, 0}});
  EXPECT_EQ(contents_of(folder / "a.csv"), "0,1\n1,0\n");
}

TEST(Writing, RefusesWhatCannotBeWritten) {
  const TemporaryFolder folder;
  const Reals one{{1}};
  EXPECT_THAT([&] { write_matrix(folder / "a.xlsx", one); },
              ThrowsMessage<FileError>(HasSubstr("must be .mtx, .npy, .npz")));
  EXPECT_THAT([&] { write_matrix(folder / "absent/a.csv", one); },
              ThrowsMessage<FileError>(HasSubstr("absent/a.csv: cannot be written: No such")));
  EXPECT_THROW(write_matrix(folder / "a.csv", col_major(one.data(), 1, 1, Location::device)),
               ArgumentError);
  EXPECT_THAT([&] { write_matrix(folder / "a.rb", one); },
              ThrowsMessage<FileError>(HasSubstr("only read")));
  const FileBatch<Reals> ragged{{one, Reals(2, 2)}, {"a", "a"}};
  EXPECT_THAT([&] { write_batch(folder / "a.npy", ragged); },
              ThrowsMessage<FileError>(HasSubstr("matrix 1 is 2x2 f64; write an .npz")));
  EXPECT_THAT([&] { write_batch(folder / "a.npz", ragged); },
              ThrowsMessage<FileError>(HasSubstr("two matrices are named 'a'")));
  EXPECT_THROW(write_batch(folder / "a.csv", ragged), FileError);
  EXPECT_THROW(write_matrix(folder / "a.csv", CooArrays<double>{}), FileError);
  EXPECT_THROW(write_matrix(folder / "a.mtx", CooArrays<double>{{1, 1}, {1}, {0}, {2}}),
               ArgumentError);
  std::ofstream closed;
  EXPECT_THROW(write_matrix(closed, FileFormat::csv, one), FileError);
  EXPECT_EQ(files_in(folder), 0);
}

TEST(Writing, AFailureHalfwayKeepsTheOldFile) {
  const TemporaryFolder folder;
  const fs::path path = folder.write("a.npy", "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  for (const char* name : {"a.npy", "a.npz", "a.mat"}) {
    EXPECT_THROW(write_matrix(folder / name, Reals(100, 100)), FileError) << name;
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(contents_of(path), "old");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(Writing, APendingFileAppearsOnlyWhenCommitted) {
  const TemporaryFolder folder;
  const fs::path path = folder.write("a.csv", "old");
  { const PendingFile abandoned(path, Reals{{1}}); }
  PendingFile(path, Reals{{1}}).close();
  PendingFile pending(path, Reals{{0.1, 2}});
  pending.close();
  EXPECT_EQ(contents_of(path), "old");
  pending.commit();
  EXPECT_EQ(contents_of(path), "0.1,2\n");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(Writing, KeepsLinksAndPermissions) {
  const TemporaryFolder folder;
  const fs::path path = folder.write("a.txt", "old");
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, owner_only);
  fs::create_symlink(path, folder / "link.txt");
  write_matrix(folder / "link.txt", Reals{{1, 2}});
  EXPECT_EQ(contents_of(path), "1 2\n");
  EXPECT_EQ(fs::status(path).permissions(), owner_only);
  fs::create_symlink("new.txt", folder / "ahead.txt");
  write_matrix(folder / "ahead.txt", Reals{{3}});
  EXPECT_EQ(contents_of(folder / "new.txt"), "3\n");
  fs::create_symlink("loop.txt", folder / "loop.txt");
  EXPECT_THROW(write_matrix(folder / "loop.txt", Reals{{3}}), FileError);
}

}  // namespace
}  // namespace plinalg::test
