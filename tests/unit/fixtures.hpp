#pragma once

#include <gmock/gmock.h>

#include <plinalg/plinalg.hpp>
#include <random>

#include "support/files.hpp"

namespace plinalg::test {

using Host = HostMatrix<double>;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

inline std::string test_plugin(const std::string& name) {
  return PLINALG_TEST_PLUGIN_DIR "/plinalg_backend_" + name + ".so";
}

/// Sets an environment variable while it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { unsetenv(name_); }

 private:
  const char* name_;
};

/// Puts these mock GPU plugins, and no other test plugin, on the search path.
class WithMockGpu : public testing::Test {
 protected:
  explicit WithMockGpu(const std::vector<std::string>& names = {"mock_vendor", "mock_kernels"}) {
    for (const std::string& name : names) {
      const std::filesystem::path file = test_plugin(name);
      std::filesystem::create_symlink(file, folder_.path() / file.filename());
    }
  }

  ContextOptions options(const std::string& backend, bool strict = false) {
    return {.backend = backend, .strict = strict, .on_warning = [this](const std::string& message) {
              warnings.push_back(message);
            }};
  }

  std::vector<std::string> warnings;

 private:
  TemporaryFolder folder_;
  Variable path_{"PLINALG_PLUGIN_PATH", folder_.path()};
};

/// Runs a test on each backend that works here.
class OnEachBackend : public WithMockGpu, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    try {
      ctx = Context(options(GetParam(), true));
    } catch (const BackendError& error) {
      if (!std::string_view(GetParam()).starts_with("cuda")) throw;
      GTEST_SKIP() << error.what();
    }
  }

  Context ctx;
};

inline std::string backend_name(const testing::TestParamInfo<const char*>& named) {
  std::string name = named.param;
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare
#define PLINALG_ON_EACH_BACKEND(Suite)                                                       \
  using Suite = OnEachBackend;                                                               \
  INSTANTIATE_TEST_SUITE_P(                                                                  \
      , Suite, testing::Values("cpu", "cpu-kernels", "mock_vendor", "cuda", "cuda-kernels"), \
      backend_name)
// NOLINTEND(bugprone-macro-parentheses)

inline Host random_matrix(Index rows, Index cols, unsigned seed = 1) {
  std::mt19937 generator(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  Host a(rows, cols);
  std::generate_n(a.data(), rows * cols, [&] { return uniform(generator); });
  return a;
}

inline Host scaled_identity(Index size, double value) {
  Host a(size, size);
  for (Index i = 0; i < size; ++i) a(i, i) = value;
  return a;
}

inline std::vector<double> entries(const Host& a) {
  return {a.data(), a.data() + a.rows() * a.cols()};
}

inline void expect_near(const Host& actual, const Host& expected, double tolerance = 1e-13) {
  ASSERT_EQ(actual.shape(), expected.shape());
  EXPECT_THAT(entries(actual),
              testing::Pointwise(testing::DoubleNear(tolerance), entries(expected)));
}

}  // namespace plinalg::test
