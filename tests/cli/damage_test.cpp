// Headers that lie, and writes that are cut short.
#include <unistd.h>

#include <csignal>

#include "cli/command.hpp"

namespace plinalg::test {
namespace {

#ifdef __SANITIZE_ADDRESS__
// The sanitizer reserves terabytes of addresses.
constexpr const char* memory_cap = "";
#else
constexpr const char* memory_cap = "ulimit -v 2000000 &&";
#endif

std::string npy(const std::string& shape) {
  const std::string header = "{'descr': '<f8', 'fortran_order': False, 'shape': (" + shape + ")}\n";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         "12345678";
}

TEST_F(Command, RefusesAHeaderThatPromisesTooMuch) {
  const std::string banner = "%%MatrixMarket matrix ";
  const std::pair<std::string, std::string> files[] = {
      {"array.mtx", banner + "array real general\n30000 30000\n1\n"},
      {"vast.mtx", banner + "array complex general\n4000000000 4000000000\n1 1\n"},
      {"entries.mtx", banner + "coordinate real general\n1 1 1500000000\n1 1 1\n"},
      {"sides.mtx", banner + "coordinate real general\n900000000000 1 1\n1 1 1\n"},
      {"rows.mtx", banner + "coordinate real general\n1999999999 1 1\n1 1 1\n"},
      {"short.npy", npy("30000, 30000")},
      {"vast.npy", npy("4294967296, 4294967296")},
      {"header.npy", std::string("\x93NUMPY\2\0\xff\xff\xff\xff{}", 14)},
      {"empty.txt", "# empty matrix: 4000000000 4000000000\n"}};
  write("x.csv", "1\n");
  for (const auto& [name, contents] : files) {
    write(name, contents);
    for (const std::string& command :
         {"convert " + name + " out.npy", "svd " + name, "spmv " + name + " x.csv"}) {
      if (name == "rows.mtx" && *memory_cap == '\0') continue;
      EXPECT_EQ(run(command, memory_cap), 2) << command << '\n' << err;
      EXPECT_THAT(err, HasSubstr(name)) << command;
    }
  }
  EXPECT_FALSE(has("out.npy"));
}

class CutShort : public Command {
 protected:
  CutShort() {
    write("l.csv", "old");
    succeed("random 300 300 -o a.npy");
  }

  void expect_only_the_old_files() const {
    EXPECT_EQ(contents_of(folder / "l.csv"), "old");
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);
  }
};

TEST_F(CutShort, ByAFullDisk) {
  EXPECT_EQ(run("convert a.npy l.csv", "ulimit -f 100 &&"), 2);
  EXPECT_THAT(err, HasSubstr("l.csv: cannot be written"));
  expect_failure("lu a.npy --l l.csv >/dev/full", 2, "cannot be written");
  expect_only_the_old_files();
}

// In these two, the command is printing its main result. L is written, but has not taken its name.

TEST_F(CutShort, ByAClosedPipe) {
  run("lu a.npy --l l.csv | head -c 1");
  EXPECT_EQ(out.size(), 1);
  expect_only_the_old_files();
}

TEST_F(CutShort, ByCtrlC) {
  int ends[2];
  ASSERT_EQ(::pipe(ends), 0);
  const std::string a = folder / "a.npy";
  const std::string l = folder / "l.csv";
  const pid_t child = ::fork();
  if (child == 0) {
    std::signal(SIGINT, SIG_DFL);
    ::dup2(ends[1], STDOUT_FILENO);
    ::_exit(::execl(program.c_str(), "plinalg", "lu", a.c_str(), "--l", l.c_str(), nullptr));
  }
  ::close(ends[1]);
  char first = 0;
  EXPECT_EQ(::read(ends[0], &first, 1), 1);
  ::kill(child, SIGINT);
  int status = 0;
  ::waitpid(child, &status, 0);
  ::close(ends[0]);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGINT);
  expect_only_the_old_files();
}

}  // namespace
}  // namespace plinalg::test
