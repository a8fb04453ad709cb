#include <plinalg/detail/tuning.hpp>

#include "cli/command.hpp"

namespace plinalg::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Key;
using testing::StartsWith;

constexpr const char* quickly = "tune --seconds 0";

TEST_F(Command, TuneMeasuresEachBackendAndKeepsOtherMachinesResults) {
  const std::filesystem::path mock = PLINALG_TEST_PLUGIN_DIR "/plinalg_backend_mock_vendor.so";
  std::filesystem::create_symlink(mock, folder.path() / mock.filename());
  write("cache/plinalg/tuning", "plinalg tuning 2\nbackend elsewhere\nlink 1e9\nend\n");
  ASSERT_EQ(run(quickly,
                "CUDA_VISIBLE_DEVICES= PLINALG_PLUGIN_PATH=. PLINALG_TUNING= "
                "XDG_CACHE_HOME=\"$PWD/cache\""),
            0)
      << err;
  EXPECT_THAT(out, AllOf(HasSubstr("GB/s"), HasSubstr("/cache/plinalg/tuning\n"),
                         Not(HasSubstr("No GPU"))));
  const detail::Tuning saved = detail::read_tuning(folder / "cache/plinalg/tuning");
  EXPECT_THAT(saved, Contains(Key("elsewhere")));
  Context gpu(mock);
  const detail::BackendTuning& measured = saved.at(detail::tuning_key(gpu));
  EXPECT_GT(measured.link_bytes_per_second, 0);
  // On a busy machine some are left out, and that is said.
  EXPECT_EQ(measured.ratios.size() == 4 * detail::tuned_families.size(),
            err.find("mock_vendor's times") == std::string::npos)
      << err;
}

TEST_F(Command, TuneWorksWithoutAGpuAndReplacesADamagedFile) {
  write(".cache/plinalg/tuning", "damaged");
  ASSERT_EQ(run(quickly, "CUDA_VISIBLE_DEVICES= PLINALG_TUNING= XDG_CACHE_HOME= HOME=\"$PWD\""), 0)
      << err;
  EXPECT_THAT(out, HasSubstr("No GPU works here"));
  EXPECT_THAT(detail::read_tuning(folder / ".cache/plinalg/tuning"),
              testing::UnorderedElementsAre(Key(StartsWith("cpu: OpenBLAS")),
                                            Key(StartsWith("cpu-kernels: "))));
}

TEST_F(Command, TuneFailsAtOnceIfItCouldNotSave) {
  write("file", "");
  for (const char* place : {"off", ".", "file/tuning"}) {
    EXPECT_EQ(run("tune", fmt::format("PLINALG_TUNING={}", place)), 2) << place;
    EXPECT_THAT(err, HasSubstr("PLINALG_TUNING"));
    EXPECT_EQ(out, "");
  }
  expect_failure("tune --seconds -1", 2, "--seconds");
}

}  // namespace
}  // namespace plinalg::test
