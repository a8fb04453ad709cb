#pragma once

#include <cuda_device/device.hpp>

#include "threads/mixed_calls.hpp"

namespace plinalg::test {

/// Runs a test on the backend that its parameter names, or skips it.
class OnGpu : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    // A child that was only forked could not use CUDA.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    try {
      started().wait();
    } catch (const BackendError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  static Context started(bool check = false) {
    return Context({.backend = GetParam(), .strict = true, .check = check});
  }

  /// Ends a death test's child, with the test's failures as its status and on standard error.
  [[noreturn]] static void conclude() {
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::exit(HasFailure() ? 1 : 0);
  }
};

inline Index free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  gpu::check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return static_cast<Index>(free);
}

}  // namespace plinalg::test
