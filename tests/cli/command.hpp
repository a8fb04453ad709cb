#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <plinalg/io.hpp>

#include "support/files.hpp"

namespace plinalg::test {

using testing::HasSubstr;
using testing::Not;
using Reals = HostMatrix<double>;

/// Runs the built command from a shell, in a folder of its own.
class Command : public testing::Test {
 protected:
  /// Returns the exit status. `before` is shell text, such as a variable or a limit.
  int run(const std::string& arguments, const std::string& before = "") {
    const std::string line = fmt::format("cd '{0}' && exec >'{1}/out' 2>'{1}/err' && {2} '{3}' {4}",
                                         folder.path().string(), streams_.path().string(), before,
                                         program.string(), arguments);
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
    out = contents_of(streams_ / "out");
    err = contents_of(streams_ / "err");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

  void succeed(const std::string& arguments) {
    EXPECT_EQ(run(arguments), 0) << arguments << '\n' << err;
  }

  void expect_failure(const std::string& arguments, int status, const std::string& message) {
    EXPECT_EQ(run(arguments), status) << arguments;
    EXPECT_THAT(err, HasSubstr(message)) << arguments;
  }

  void write(const std::string& name, std::string_view contents) { folder.write(name, contents); }
  [[nodiscard]] bool has(const std::string& name) const { return exists(folder / name); }

  void expect_near(const std::string& name, const Reals& expected) const {
    const Reals found = read_matrix<double>(folder / name);
    ASSERT_EQ(found.shape(), expected.shape()) << name;
    for (Index i = 0; i < found.rows() * found.cols(); ++i) {
      EXPECT_NEAR(found.data()[i], expected.data()[i], 1e-13) << name << ", element " << i;
    }
  }

  std::filesystem::path program = PLINALG_COMMAND;
  TemporaryFolder folder;
  std::string out;
  std::string err;

 private:
  TemporaryFolder streams_;
};

}  // namespace plinalg::test
