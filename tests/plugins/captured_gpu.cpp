// A mock GPU whose stream the program seems to capture while PLINALG_TEST_CAPTURING is set. That
// graph lives while PLINALG_TEST_GRAPH_LIVES is.
#include "mock_gpu.hpp"

namespace plinalg::test {
namespace {

class CapturedGpu final : public MockGpu {
 public:
  using MockGpu::MockGpu;

  std::uint64_t program_capture() noexcept override {
    return std::getenv("PLINALG_TEST_CAPTURING") != nullptr ? 1 : 0;
  }
  bool graph_lives(std::uint64_t /*graph*/) noexcept override {
    return std::getenv("PLINALG_TEST_GRAPH_LIVES") != nullptr;
  }
};

}  // namespace
}  // namespace plinalg::test

const plinalg::backend::Plugin* plinalg_plugin() noexcept {
  static constexpr auto plugin =
      plinalg::test::mock_plugin<plinalg::test::CapturedGpu>("captured_gpu", 10);
  return &plugin;
}
