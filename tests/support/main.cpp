#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

int main(int argc, char** argv) {
  // Neither the developer's tuning nor a warning of a GPU that this build cannot use may reach a
  // test.
  setenv("PLINALG_TUNING", "off", 1);
  if (!std::filesystem::exists(PLINALG_PLUGIN_DIR "/plinalg_backend_cuda.so"))
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
