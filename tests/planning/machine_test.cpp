// What is read of a machine's GPUs without CUDA, from mock /sys and /dev folders, and what a user
// is told when they cannot be used.
#include <gmock/gmock.h>

#include <cuda_device/host_link.hpp>
#include <cuda_device/start_advice.hpp>

#include "routing/unusable_gpu.hpp"
#include "support/files.hpp"

namespace plinalg::test {
namespace {

using detail::GpuRefusal;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class Machine : public testing::Test {
 protected:
  Machine() { unsetenv("CUDA_VISIBLE_DEVICES"); }

  double link_after_adding(const std::string& address, const char* speed, const char* width) const {
    const std::string card = "sys/bus/pci/drivers/nvidia/" + address;
    root.write(card + "/max_link_speed", speed);
    root.write(card + "/max_link_width", width);
    root.write(card + "/current_link_speed", "2.5 GT/s PCIe\n");
    return gpu::link_bytes_per_second(root.path());
  }
  void add_device(const std::string& address, const char* vendor, const char* kind,
                  const std::string& driver = "") const {
    const std::string device = "sys/bus/pci/devices/" + address;
    root.write(device + "/vendor", vendor);
    root.write(device + "/class", kind);
    if (!driver.empty())
      std::filesystem::create_symlink("../../drivers/" + driver, root / (device + "/driver"));
  }
  [[nodiscard]] bool has_gpu() const { return detail::has_nvidia_gpu(root.path()); }

  TemporaryFolder root;
};

TEST_F(Machine, HasTheLinkOfItsFastestCard) {
  root.write("sys/bus/pci/drivers/nvidia/bind", "");
  EXPECT_NEAR(link_after_adding("0000:01:00.0", "8.0 GT/s PCIe\n", "16\n"), 1.2e10, 1e9);
  EXPECT_NEAR(link_after_adding("0000:02:00.0", "16.0 GT/s PCIe\n", "16\n"), 2.5e10, 1e9);
  EXPECT_NEAR(link_after_adding("0000:03:00.0", "16.0 GT/s PCIe\n", "4\n"), 2.5e10, 1e9);
}

TEST_F(Machine, HasTheUsualLinkWhereItCannotBeRead) {
  constexpr double usual = gpu::transfer_bytes_per_second;
  EXPECT_EQ(gpu::link_bytes_per_second(root.path()), usual);
  EXPECT_EQ(link_after_adding("0000:01:00.0", "Unknown\n", "255\n"), usual);
  EXPECT_EQ(link_after_adding("0000:01:00.0", "16.0 GT/s PCIe\n", "1\n"), usual);
}

TEST_F(Machine, HasNoGpuIfNoneIsMeantForThisProcess) {
  EXPECT_FALSE(has_gpu());
  add_device("0000:00:01.0", "0x8086\n", "0x030000\n");
  add_device("0000:00:02.0", "0x10de\n", "0x040300\n");
  add_device("0000:00:03.0", "0x10de\n", "0x030200\n", "vfio-pci");
  // A container sees its host's cards, but has no node for them.
  add_device("0000:00:04.0", "0x10de\n", "0x030200\n", "nvidia");
  root.write("dev/nvidiactl", "");
  EXPECT_FALSE(has_gpu());
}

TEST_F(Machine, HasAGpuWithANodeUnlessItIsHidden) {
  root.write("dev/nvidia12", "");
  EXPECT_TRUE(has_gpu());
  for (const char* visible : {"", "-1", "NoDevFiles", "0"}) {
    setenv("CUDA_VISIBLE_DEVICES", visible, 1);
    EXPECT_EQ(has_gpu(), *visible == '0') << visible;
  }
}

TEST_F(Machine, HasAGpuThatLacksItsDriver) {
  add_device("0000:01:00.0", "0x10de\n", "0x030000\n", "nouveau");
  EXPECT_TRUE(has_gpu());
}

TEST(UnusableGpu, IsNotMentionedOnAMachineWithoutOne) {
  EXPECT_EQ(detail::unusable_gpu_warning({}, false), "");
  const std::vector<GpuRefusal> refusals{{"cuda", "no driver"}};
  EXPECT_EQ(detail::unusable_gpu_warning(refusals, false), "");
}

TEST(UnusableGpu, IsExplainedByTheBackendThatGotFurthest) {
  EXPECT_THAT(detail::unusable_gpu_warning({}, true), HasSubstr("build plinalg with CUDA 12.4"));
  std::vector<GpuRefusal> refusals{{"first", "no driver"}};
  EXPECT_THAT(detail::unusable_gpu_warning(refusals, true),
              HasSubstr("first cannot use it: no driver"));
  refusals.push_back({"second", "no code", true});
  EXPECT_THAT(detail::unusable_gpu_warning(refusals, false),
              HasSubstr("second cannot use it: no code"));
}

TEST(StartAdvice, OffersAnOlderToolkitOnlyWhereOneWouldWork) {
  EXPECT_THAT(gpu::old_driver_advice(12080, 13000),
              AllOf(HasSubstr("is for CUDA 12.8, but plinalg was built with CUDA 13.0"),
                    EndsWith("build plinalg with CUDA 12.8")));
  EXPECT_THAT(gpu::old_driver_advice(12020, 13000), EndsWith("with CUDA 12.4"));
  EXPECT_THAT(gpu::old_driver_advice(11080, 12040), EndsWith("update the driver"));
}

TEST(StartAdvice, NamesTheArchitecture) {
  EXPECT_THAT(gpu::old_gpu_advice(70), AllOf(HasSubstr("is sm_70"), HasSubstr("needs sm_75")));
  EXPECT_THAT(gpu::missing_code_advice(86, 13000, 13000),
              AllOf(HasSubstr("-DCMAKE_CUDA_ARCHITECTURES=86"), Not(HasSubstr("driver"))));
  EXPECT_THAT(gpu::missing_code_advice(86, 12040, 12080), EndsWith("one for CUDA 12.8"));
}

}  // namespace
}  // namespace plinalg::test
