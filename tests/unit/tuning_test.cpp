// What `auto` makes of the file of `plinalg tune`.
#include <fmt/core.h>
#include <sys/stat.h>

#include <plinalg/detail/tuning.hpp>

#include "fixtures.hpp"

namespace plinalg::test {
namespace {

using backend::ops::Family;

class Tuned : public WithMockGpu {
 protected:
  Tuned() { setenv("PLINALG_TUNING", file.c_str(), 1); }
  ~Tuned() override { setenv("PLINALG_TUNING", "off", 1); }

  static std::string key_of(const std::string& backend) {
    Context ctx({.backend = backend, .threads = 1});
    return detail::tuning_key(ctx);
  }
  /// Both mocks' copies are so slow that no product repays them.
  static std::string slow_link(const std::string& more_lines = "") {
    return fmt::format("plinalg tuning 2\nbackend {}\nlink 1e7\n{}end\n", key_of("mock_kernels"),
                       more_lines);
  }
  template <class T = double>
  std::string backend_for_product() {
    ContextOptions one_thread = options("auto");
    one_thread.threads = 1;
    Context ctx(one_thread);
    EXPECT_EQ(ctx.location(), Location::device);
    const HostMatrix<T> a(300, 300, 1);
    HostMatrix<T> c(300, 300);
    gemm(ctx, 1, a, a, 0, c);
    EXPECT_EQ(c(299, 299), 300);
    return ctx.last_backend();
  }

  TemporaryFolder folder;
  std::filesystem::path file = folder / "tuning";
};

TEST_F(Tuned, AutoGoesByTheMeasuredLink) {
  EXPECT_EQ(backend_for_product(), "mock_kernels");
  folder.write("tuning", slow_link());
  EXPECT_EQ(backend_for_product(), "cpu");
  setenv("PLINALG_TUNING", "off", 1);
  EXPECT_EQ(backend_for_product(), "mock_kernels");
}

TEST_F(Tuned, AutoGoesByTheRatiosOfTheCallsOwnClass) {
  const detail::CallClass products{Family::product};
  detail::write_tuning(file, {{key_of("cpu"), {.ratios = {{products, 0.01}}}},
                              {key_of("mock_kernels"), {.ratios = {{products, 100}}}}});
  EXPECT_EQ(backend_for_product(), "cpu");
  EXPECT_EQ(backend_for_product<float>(), "mock_kernels");
}

TEST_F(Tuned, RatiosLeaveTheOrderOfAGpusBackendsAlone) {
  detail::write_tuning(file, {{key_of("mock_vendor"), {2e12, {{{Family::product}, 0.5}}}}});
  EXPECT_EQ(backend_for_product(), "mock_kernels");
}

TEST_F(Tuned, OtherHardwareAndThreadCountsHaveOtherKeys) {
  EXPECT_THAT(key_of("cpu"), HasSubstr(", 1 threads; on "));
  detail::write_tuning(file, {{key_of("mock_kernels") + " Mark II", {1e7}}});
  EXPECT_EQ(backend_for_product(), "mock_kernels");
}

TEST_F(Tuned, AFileThatIsCutShortAnywhereIsIgnored) {
  const std::string whole = slow_link("ratio lu f32 batch 1.25\n");
  EXPECT_THAT(detail::read_tuning(folder.write("tuning", whole)), testing::SizeIs(1));
  for (std::size_t length = 0; length + 1 < whole.size(); ++length) {
    EXPECT_THAT(detail::read_tuning(folder.write("tuning", whole.substr(0, length))), IsEmpty())
        << length;
  }
}

TEST_F(Tuned, ADamagedFileIsIgnoredWhole) {
  std::vector<std::string> texts{"plinalg tuning 1" + slow_link().substr(16),
                                 "plinalg tuning 2\nlink 1e7\nend\n", std::string(100, '\0'),
                                 slow_link("backend " + std::string(1U << 20U, 'x') + "\n")};
  for (const char* number : {"nan", "inf", "-1", "0", "1e300", "1e999", "1,5", "2 3", ""}) {
    texts.push_back(slow_link(fmt::format("ratio lu f64 one {}\n", number)));
    texts.push_back(slow_link(fmt::format("link {}\n", number)));
  }
  for (const char* line : {"ratio fft f64 one 1\n", "ratio lu f16 one 1\n", "ratio lu f64 1\n"})
    texts.push_back(slow_link(line));
  for (const std::string& text : texts)
    EXPECT_THAT(detail::read_tuning(folder.write("tuning", text)), IsEmpty())
        << text.substr(0, 200);
  EXPECT_EQ(backend_for_product(), "mock_kernels");
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Tuned, AFolderOrAPipeIsNeitherReadNorReplaced) {
  for (const auto make : {mkdir, mkfifo}) {
    ASSERT_EQ(make(file.c_str(), 0700), 0);
    EXPECT_EQ(backend_for_product(), "mock_kernels");
    EXPECT_THAT([&] { detail::write_tuning(file, {}); },
                ThrowsMessage<FileError>(HasSubstr("not a regular file")));
    std::filesystem::remove(file);
  }
}

TEST_F(Tuned, AnExtremeMeasurementDoesNotSpoilTheFile) {
  const detail::CallClass calls{Family::qr, true, true};
  detail::write_tuning(file, {{"odd", {1, {{calls, 1e9}}}}});
  const detail::BackendTuning read = detail::read_tuning(file).at("odd");
  EXPECT_EQ(read.link_bytes_per_second, 1e7);
  EXPECT_EQ(read.ratios.at(calls), 100);
}

}  // namespace
}  // namespace plinalg::test
