// Batches in one file, and what keeps a batch's outputs from harming its inputs or each other.
#include <poll.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "cli/command.hpp"

namespace plinalg::test {
namespace {

namespace fs = std::filesystem;
using Items = FileBatch<Reals>;

struct BatchFiles : Command {
  BatchFiles() {
    write_batch(folder / "a.npy", Items{{Reals{{2}}, Reals{{4}}}});
    write_batch(folder / "a.npz", Items{{Reals{{2, 0}, {0, 4}}, Reals{{8}}}, {"q", "p"}});
    write("m/a.csv", "2\n");
    write("m/b.csv", "4\n");
  }

  [[nodiscard]] Items batch(const std::string& name) const {
    return read_batch<double>(folder / name);
  }
};

TEST_F(BatchFiles, ShowProgressOnATerminalAlone) {
  succeed("inv m -o x");
  EXPECT_THAT(err, Not(HasSubstr("file 1")));
  // util-linux's `script` gives the command a terminal.
  const fs::path command = std::exchange(program, "script");
  succeed(fmt::format(R"(-qec "'{}' inv m -o y" /dev/null </dev/null)", command.string()));
  EXPECT_THAT(out, testing::ContainsRegex("reading file 1 of 2.*writing file 1 of 2"));
}

TEST_F(BatchFiles, RunEveryCommand) {
  for (const std::string kind : {"npy", "npz"}) {
    for (const char* command :
         {"matmul a.{0}", "solve a.{0}", "lstsq a.{0}", "inv", "det", "cholesky", "lu --p y.{0}",
          "qr --q y.{0}", "eigh --vectors y.{0}", "eig --vectors y.{0}", "svd --u y.{0} --vh z"}) {
      succeed(fmt::format(fmt::runtime(command), kind) +
              fmt::format(" a.{0} --verify -o x.{0}", kind));
      EXPECT_THAT(err, testing::ContainsRegex("2 items.*verified\n")) << command;
      EXPECT_EQ(describe_file(folder / ("x." + kind)).items, 2) << command;
    }
  }
}

TEST_F(BatchFiles, PairByNameWithFoldersAndEachOther) {
  write("b/p.csv", "16\n");
  write("b/q.csv", "2\n8\n");
  succeed("solve a.npz b -o x.npz");
  EXPECT_EQ(batch("x.npz").names, (std::vector<std::string>{"q", "p"}));
  EXPECT_EQ(batch("x.npz").matrices, (std::vector{Reals{{1}, {2}}, Reals{{2}}}));
  succeed("inv a.npy -o inverses");
  succeed("matmul inverses a.npy");
  EXPECT_EQ(out, "# 0\n1\n# 1\n1\n");
  succeed("matmul a.npz:p a.npy -o x.npy");
  EXPECT_EQ(batch("x.npy").matrices, (std::vector{Reals{{16}}, Reals{{32}}}));
  succeed("inv a.npz:p -o one.npz");
  EXPECT_EQ(batch("one.npz").names, std::vector<std::string>{"p"});
  succeed("convert a.npy b.npz");
  succeed("solve b.npz a.npy --json");
  EXPECT_THAT(out, HasSubstr(R"("ok":true,"items":[{"name":"0","ok":true,)"));
  EXPECT_THAT(out, testing::EndsWith("\"result\":[[1.0]]}]}\n"));
}

TEST_F(BatchFiles, StackAFolderInTheOrderOfItsNumbers) {
  for (const char* name : {"10", "9", "1"}) write(fmt::format("n/t{}.csv", name), name);
  succeed("det n -o x.npy");
  EXPECT_EQ(batch("x.npy").matrices, (std::vector{Reals{{1}}, Reals{{9}}, Reals{{10}}}));
}

TEST_F(BatchFiles, AreRefusedUnlessTheyPairUp) {
  write_batch(folder / "three.npy", Items{{3, Reals{{1}}}});
  expect_failure("solve a.npy three.npy", 2,
                 "a.npy is a stack of 2 matrices, but three.npy one of 3");
  expect_failure("solve a.npz m", 2, "a.npz:q has no partner named q in m");
  expect_failure("inv a.npz -o x.npy", 2, "write an .npz");
  write("vectors.csv", "1\n2\n");
  expect_failure("solve a.npy vectors.csv", 2, "b[..., None]");
  expect_failure("solve a.npz vectors.csv", 2, "a.npz:NAME picks one array");
  expect_failure("convert a.npz x.csv", 2, "2 arrays: q, p; pick one, as in a.npz:q");
  EXPECT_FALSE(has("x.npy"));
}

TEST_F(BatchFiles, KeepEveryItemInItsPlaceAcrossRounds) {
  Items stack{.stack_shape = {2, 8200}};
  for (int i = 0; i < 16400; ++i) stack.matrices.push_back({{i - 16390.0}});
  write_batch(folder / "many.npy", stack);
  expect_failure("solve many.npy many.npy -o x.npy", 1, "error: item 1_8190: ");
  EXPECT_THAT(err, testing::ContainsRegex("16400 items.*1 failed"));
  const Items x = batch("x.npy");
  EXPECT_EQ(x.stack_shape, stack.stack_shape);
  EXPECT_TRUE(std::isnan(x.matrices.at(16390)(0, 0)));
  EXPECT_NEAR(x.matrices.at(16391)(0, 0), 1, 1e-15);
}

TEST_F(BatchFiles, LeaveNoOldResultForAFailedItem) {
  succeed("inv m -o x");
  write("m/b.csv", "0\n");
  expect_failure("inv m -o x", 1, "x/b.npy is from an earlier run, so it is now x/b.npy.old");
  EXPECT_FALSE(has("x/b.npy"));
  fs::rename(folder / "x/b.npy.old", folder / "old.npy");
  expect_near("old.npy", {{0.25}});
  EXPECT_EQ(run("inv m -o x.npz"), 1);
  EXPECT_TRUE(std::isnan(read_matrix<double>(folder / "x.npz:b")(0, 0)));
}

TEST_F(BatchFiles, FailAnUnreadableItemAlone) {
  write("m/b.csv", "1,oops\n3,4\n");
  fs::create_symlink("self.csv", folder / "m/self.csv");
  expect_failure("solve m m -o x", 2, "error: b: m/b.csv:1: column 2: 'oops' is not a number");
  EXPECT_THAT(err, HasSubstr("m/self.csv: cannot be read"));
  EXPECT_THAT(err, HasSubstr("2 failed"));
  expect_near("x/a.npy", {{1}});
  EXPECT_FALSE(has("x/b.npy"));
}

TEST_F(BatchFiles, NeverWriteOverOrAmongTheirInputs) {
  fs::create_directory(folder / "out");
  write_matrix(folder / "out/a.npy", Reals{{6}});
  fs::create_symlink("m", folder / "link");
  fs::create_directory(folder / "trap");
  fs::create_symlink("../m/c.npy", folder / "trap/a.npy");
  fs::create_directory(folder / "linked");
  fs::create_symlink("../out/a.npy", folder / "linked/a.npy");
  for (const std::string output : {"m/new/..", "link", "new/../link", "m/x.npz", "trap"}) {
    expect_failure("inv m -o " + output, 2, "holds the inputs");
  }
  for (const char* command : {"solve m out/a.npy -o out", "solve m out/a.npy -o new/../out",
                              "solve m out/a.npy -o out/a.npy", "solve m out/a.npy -o linked",
                              "inv linked -o out", "inv a.npz -o a.npz"}) {
    expect_failure(command, 2, "would replace the input");
  }
  expect_failure("svd m -o x --u new/../x", 2, "named for two results");
  expect_failure("inv a.npz:p -o a.npz", 2, "its other contents would be lost");
  expect_failure("convert a.npz:p a.npz", 2, "its other contents would be lost");
  expect_failure("inv out/a.npy -o linked/a.npy", 2, "another name for the input");
  expect_near("out/a.npy", {{6}});
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "m"), {}), 2);
  EXPECT_FALSE(has("new"));
  succeed("inv m/a.csv -o ./m/a.csv");
  expect_near("m/a.csv", {{0.5}});
}

TEST_F(BatchFiles, KeepTheirNamesOutOfOtherFolders) {
  write_batch(folder / "a.npz", Items{{2, Reals{{2}}}, {"fine", "../up"}});
  expect_failure("inv a.npz -o x", 2, "the item '../up' cannot name a file in x");
  EXPECT_FALSE(has("up.npy") || has("x"));
}

/// Inverts a stack into the folder x, with room for few open files, and sends a signal at the first
/// `event` there.
class Interrupted : public Command {
 protected:
  static constexpr int items = 2000;

  void interrupt(int signal, std::uint32_t event) {
    const std::string a = folder / "a.npy";
    const std::string x = folder / "x";
    write_batch(a, Items{{items, Reals{{2}}}});
    fs::remove_all(x);
    fs::create_directory(x);
    const int watch = ::inotify_init1(IN_CLOEXEC);
    ASSERT_GE(::inotify_add_watch(watch, x.c_str(), event), 0);
    const pid_t child = ::fork();
    if (child == 0) {
      const rlimit few{40, 40};
      ::setrlimit(RLIMIT_NOFILE, &few);
      std::signal(signal, SIG_DFL);
      ::_exit(::execl(program.c_str(), "plinalg", "inv", a.c_str(), "-o", x.c_str(), nullptr));
    }
    constexpr int patience_ms = 120'000;
    pollfd ready{watch, POLLIN};
    EXPECT_EQ(::poll(&ready, 1, patience_ms), 1);
    ::kill(child, signal);
    ::waitpid(child, nullptr, 0);
    ::close(watch);
  }

  [[nodiscard]] Index files(const std::string& extension) const {
    return std::ranges::count_if(fs::directory_iterator(folder / "x"), [&](const fs::path& path) {
      return path.extension() == extension;
    });
  }
};

TEST_F(Interrupted, WhileFilesTakeTheirNamesGivesAll) {
  for (const int signal : {SIGINT, SIGTERM}) {
    interrupt(signal, IN_MOVED_TO);
    EXPECT_EQ(files(".npy"), items);
    EXPECT_EQ(files(""), 0);
  }
}

TEST_F(Interrupted, WhileFilesAreWrittenGivesAllOrNone) {
  interrupt(SIGINT, IN_CREATE);
  EXPECT_THAT(files(".npy"), testing::AnyOf(0, items));
  EXPECT_EQ(files(""), 0);
}

}  // namespace
}  // namespace plinalg::test
