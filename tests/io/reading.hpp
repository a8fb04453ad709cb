#pragma once

#include <gmock/gmock.h>

#include <plinalg/io.hpp>

#include "support/files.hpp"

namespace plinalg::test {

using C128 = std::complex<double>;
using Reals = HostMatrix<double>;
using Complexes = HostMatrix<C128>;

/// Reads files that a test gives as text.
class Reading : public testing::Test {
 protected:
  explicit Reading(std::string name) : name_(std::move(name)) {}

  template <class T = double>
  HostMatrix<T> read(std::string_view contents, const ReadOptions& options = {}) {
    return read_matrix<T>(folder.write(name_, contents), options);
  }

  FileInfo describe(std::string_view contents) {
    return describe_file(folder.write(name_, contents));
  }

  /// The message with which the file is refused.
  template <class T = double>
  std::string refusal(std::string_view contents, const ReadOptions& options = {}) {
    try {
      read<T>(contents, options);
    } catch (const FileError& error) {
      return error.what();
    }
    return "accepted";
  }

  void expect_refusals(std::initializer_list<std::pair<std::string, std::string>> cases) {
    for (const auto& [contents, message] : cases) {
      EXPECT_THAT(refusal(contents), testing::HasSubstr(name_ + message)) << contents;
    }
  }

  TemporaryFolder folder;

 private:
  std::string name_;
};

}  // namespace plinalg::test
