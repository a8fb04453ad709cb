#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace plinalg::test {

/// Public data sets, which are kept beside the source tree and not in it.
inline std::filesystem::path shared_data(const std::string& name = "") {
  const char* chosen = std::getenv("PLINALG_TEST_DATA");
  return std::filesystem::path(chosen ? chosen : PLINALG_SOURCE_DIR "/../shared/data") / name;
}

#define PLINALG_REQUIRE_SHARED_DATA()                         \
  if (!std::filesystem::exists(plinalg::test::shared_data())) \
  GTEST_SKIP() << "there is no data in " << plinalg::test::shared_data()

inline std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

/// A new folder that is removed with everything in it.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = testing::TempDir() + "plinalg-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  /// Creates the file, and the folders that lead to it.
  std::filesystem::path write(const std::string& name, std::string_view contents) const {
    std::filesystem::path file = path_ / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << contents;
    return file;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace plinalg::test
