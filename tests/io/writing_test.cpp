#include <sys/resource.h>

#include <csignal>

#include "io/reading.hpp"

namespace plinalg::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array names{"a.mtx", "a.npy", "a.CSV", "a.txt"};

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

TEST(Writing, RefusesWhatCannotBeWritten) {
  const TemporaryFolder folder;
  const Reals one{{1}};
  EXPECT_THAT([&] { write_matrix(folder / "a.xlsx", one); },
              ThrowsMessage<FileError>(HasSubstr("must be .mtx, .npy, .csv or .txt")));
  EXPECT_THAT([&] { write_matrix(folder / "absent/a.csv", one); },
              ThrowsMessage<FileError>(HasSubstr("absent/a.csv: cannot be written: No such")));
  EXPECT_THROW(write_matrix(folder / "a.csv", col_major(one.data(), 1, 1, Location::device)),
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
  EXPECT_THROW(write_matrix(path, Reals(100, 100)), FileError);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(contents_of(path), "old");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(Writing, APendingFileAppearsOnlyWhenCommitted) {
  const TemporaryFolder folder;
  const fs::path path = folder.write("a.csv", "old");
  { const PendingFile abandoned(path, Reals{{1}}); }
  PendingFile pending(path, Reals{{0.1, 2}});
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
