// A GPU that cannot be used is told of once. tests/planning has the search for the hardware.
#include "fixtures.hpp"

namespace plinalg::test {
namespace {

class UnusableGpu : public testing::Test {
 protected:
  void add(const std::filesystem::path& file) const {
    std::filesystem::create_symlink(file, folder.path() / file.filename());
  }
  Context context(const std::string& backend = "auto") {
    return Context({.backend = backend, .on_warning = [this](const std::string& message) {
                      warnings.push_back(message);
                    }});
  }
  /// So that a real GPU does not step in.
  void replace_real_plugins_with(const std::string& contents) const {
    folder.write("plinalg_backend_cuda.so", contents);
    folder.write("plinalg_backend_cuda-kernels.so", contents);
  }

  TemporaryFolder folder;
  Variable path{"PLINALG_PLUGIN_PATH", folder.path()};
  std::vector<std::string> warnings;
};

TEST_F(UnusableGpu, IsToldOfOnceUnderAutoWhenWorkWouldGoToIt) {
  replace_real_plugins_with(contents_of(test_plugin("absent_gpu")));
  add(test_plugin("unusable_gpu"));
  Context ctx = context();
  const Host small(2, 2, 1);
  EXPECT_EQ(matmul(ctx, small, small).to_host(), Host(2, 2, 2));
  EXPECT_THAT(warnings, IsEmpty());
  const Host large(400, 400, 1);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(matmul(ctx, large, large).to_host(), Host(400, 400, 400));
  EXPECT_EQ(ctx.location(), Location::host);
  EXPECT_THAT(warnings, ElementsAre("this machine has a GPU, but backend unusable_gpu cannot use "
                                    "it: the card is too old; buy another; using the CPU"));
}

TEST_F(UnusableGpu, IsPrintedOnceForAllOfAProcesssContexts) {
  replace_real_plugins_with(contents_of(test_plugin("absent_gpu")));
  add(test_plugin("unusable_gpu"));
  testing::internal::CaptureStderr();
  for (int i = 0; i < 3; ++i) EXPECT_EQ(Context().location(), Location::host);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::MatchesRegex("plinalg: warning: [^\n]+too old[^\n]+\n"));
}

TEST_F(UnusableGpu, IsNoConcernOfAContextThatNamesTheCpu) {
  add(test_plugin("unusable_gpu"));
  EXPECT_EQ(context("cpu").location(), Location::host);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(UnusableGpu, ForOneBackendIsToldOfWhileAnotherUsesIt) {
  for (const char* name : {"mock_vendor", "unusable_gpu", "absent_gpu"}) add(test_plugin(name));
  Context ctx = context();
  const Matrix<double> a = ctx.upload(Host{{2}});
  for (int i = 0; i < 2; ++i) EXPECT_EQ(inverse(ctx, a).to_host(), Host{{0.5}});
  EXPECT_THAT(warnings, ElementsAre("backend unusable_gpu cannot use the GPU: the card is too old; "
                                    "buy another; using mock_vendor without it"));
}

TEST_F(UnusableGpu, ForWantOfALibraryNamesItAndTheCure) {
  std::string plugin = contents_of(test_plugin("mock_vendor"));
  const std::string needed = "libstdc++.so.6";
  plugin.replace(plugin.find(needed), needed.size(), "libmissing.so6");
  folder.write("plinalg_backend_cuda.so", plugin);
  add(test_plugin("mock_kernels"));
  EXPECT_EQ(context().location(), Location::device);
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("backend cuda cannot use the GPU: libmissing"),
                                          HasSubstr("LD_LIBRARY_PATH"))));
}

}  // namespace
}  // namespace plinalg::test
