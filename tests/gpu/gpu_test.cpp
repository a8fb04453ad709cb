// Faults that take a real GPU. Those that need it to themselves run if PLINALG_TEST_WHOLE_GPU=1.
#include <sys/wait.h>

#include <future>

#include "gpu/on_gpu.hpp"

namespace plinalg::test {
namespace {

using testing::ContainsRegex;

class Gpu : public OnGpu {
 protected:
  /// Points an item of a resident batch at memory that does not exist.
  static Batch<double> wild_batch(Context& ctx) {
    Batch<double> batch = ctx.upload(std::vector{Host(64, 64), Host(1, 1)});
    ctx.wait();
    const Index wild = Index{1} << 41U;
    gpu::check(cudaMemcpy(const_cast<Index*>(batch.table().layouts.starts), &wild, sizeof wild,
                          cudaMemcpyHostToDevice),
               "cudaMemcpy");
    gpu::check(cudaDeviceSynchronize(), "waiting");
    return batch;
  }

  static void expect_cpu_alone(const char* cause) {
    EXPECT_THAT([] { started(); }, ThrowsMessage<BackendError>(HasSubstr(cause)));
    Context cpu("cpu");
    mixed_calls(cpu, 0);
  }

  static void lose_the_device() {
    Context ctx = started();
    mixed_calls(ctx, 0);
    const Matrix<double> a = ctx.identity<double>(700);
    Matrix<double> c = matmul(ctx, a, a);
    Batch<double> batch = wild_batch(ctx);
    const auto lost = ThrowsMessage<DeviceLostError>(HasSubstr("the device is lost"));
    EXPECT_THAT([&] { ctx.time([&] { scal(ctx, 2.0, batch); }); }, lost);
    EXPECT_THAT([&] { gemm(ctx, 1.0, a, a, 0.0, c); }, lost);
    EXPECT_THAT([&] { solve(ctx, a, a); }, lost);
    EXPECT_THAT([&] { (void)a.to_host(); }, lost);
    expect_cpu_alone("the device is lost");
  }

  static void fork_a_child() {
    std::optional<Context> ctx = started();
    mixed_calls(*ctx, 0);
    Matrix<double> a = ctx->identity<double>(3);
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      EXPECT_THAT([&] { scal(*ctx, 2.0, a); }, ThrowsMessage<DeviceLostError>(HasSubstr("forked")));
      expect_cpu_alone("forked");
      a = {};
      ctx.reset();
      conclude();
    }
    int outcome = -1;
    waitpid(child, &outcome, 0);
    EXPECT_EQ(outcome, 0);
    EXPECT_EQ(a.to_host(), scaled_identity(3, 1));
    mixed_calls(*ctx, 1);
  }

  static void blame_a_fault() {
    Context ctx = started(true);
    Batch<double> batch = wild_batch(ctx);
    EXPECT_THAT(
        [&] { scal(ctx, 2.0, batch); },
        ThrowsMessage<DeviceLostError>(ContainsRegex("^call 1, scal.*illegal memory access")));
  }
};
using GpuDeathTest = Gpu;

class WholeGpu : public Gpu {
 protected:
  void SetUp() override {
    if (number_in("PLINALG_TEST_WHOLE_GPU", 0) == 0) GTEST_SKIP() << "it needs the whole GPU";
    Gpu::SetUp();
  }
};

INSTANTIATE_TEST_SUITE_P(, Gpu, testing::Values("cuda", "cuda-kernels"));
INSTANTIATE_TEST_SUITE_P(, GpuDeathTest, testing::Values("cuda", "cuda-kernels"));
INSTANTIATE_TEST_SUITE_P(, WholeGpu, testing::Values("cuda-kernels"));

TEST_P(GpuDeathTest, IsLostAfterAFaultAndLeavesTheCpu) {
  EXPECT_EXIT((lose_the_device(), conclude()), testing::ExitedWithCode(0), "");
}

TEST_P(GpuDeathTest, FaultsInTheGuiltyCallWhenChecked) {
  EXPECT_EXIT((blame_a_fault(), conclude()), testing::ExitedWithCode(0), "");
}

// In a process of its own: once any code has used cudaStreamPerThread, the driver crashes when a
// forked child exits.
TEST_P(GpuDeathTest, IsLostToAForkAndKeptByItsParent) {
  EXPECT_EXIT((fork_a_child(), conclude()), testing::ExitedWithCode(0), "");
}

TEST_P(Gpu, KeepsARecordingWhateverOtherContextsDo) {
  Context ctx = started();
  Matrix<double> x = ctx.upload(Host{{1}});
  const Host a = random_matrix(150, 150);
  const std::vector<std::function<void(Context&)>> deeds{
      [&](Context& other) { mixed_calls(other, 0); },
      [&](Context& other) { lstsq(other, a, solve(other, a, a)); },
      [&](Context& other) { eigh(other, a, Triangle::lower); },
      [&](Context& other) { svd(other, a); },
      [&](Context& other) { eig(other, a); },
      [&](Context& other) {
        EXPECT_THROW(other.zeros<double>(1 << 20, 1 << 20), OutOfMemoryError);
      }};
  for (const auto& deed : deeds) {
    SCOPED_TRACE(&deed - deeds.data());
    const auto interrupted = [&] {
      std::async(std::launch::async, [&] {
        Context other = started();
        deed(other);
      }).get();
      scal(ctx, 2.0, x);
    };
    EXPECT_NO_THROW(ctx.record(interrupted).replay());
  }
  EXPECT_EQ(x.to_host(), Host{{64}});
}

constexpr Index length = Index{1} << 18U;

/// The checked mode's refusal of a column at `data`; or nothing.
std::string refusal(Context& ctx, void* data, Location location, Index rows = length) {
  try {
    fill(ctx, col_major(static_cast<double*>(data), rows, 1, location), 0.0);
    return "";
  } catch (const ArgumentError& error) {
    return error.what();
  }
}

TEST_P(Gpu, HasTheProgramsOwnMemoryChecked) {
  Context ctx = started(true);
  void* plain = nullptr;
  gpu::check(cudaMalloc(&plain, length * sizeof(double)), "cudaMalloc");
  EXPECT_EQ(refusal(ctx, plain, Location::device), "");
  EXPECT_THAT(refusal(ctx, plain, Location::device, length + 1),
              HasSubstr("reaches past its allocation"));
  EXPECT_THAT(refusal(ctx, plain, Location::host), HasSubstr("the host cannot read it"));
  cudaFree(plain);
  EXPECT_THAT(refusal(ctx, Host(length, 1).data(), Location::device),
              HasSubstr("the GPU cannot reach it"));
}

TEST_P(Gpu, TakesPooledMemoryWhenChecked) {
  Context ctx = started(true);
  auto* stream = static_cast<cudaStream_t>(ctx.stream());
  void* pooled = nullptr;
  gpu::check(cudaMallocAsync(&pooled, length * sizeof(double), stream), "cudaMallocAsync");
  EXPECT_EQ(refusal(ctx, pooled, Location::device), "");
  cudaFreeAsync(pooled, stream);
}

TEST_P(Gpu, TakesPinnedMemoryWhenChecked) {
  Context ctx = started(true);
  void* pinned = nullptr;
  gpu::check(cudaMallocHost(&pinned, length * sizeof(double)), "cudaMallocHost");
  EXPECT_EQ(refusal(ctx, pinned, Location::device), "");
  EXPECT_EQ(refusal(ctx, pinned, Location::host), "");
  cudaFreeHost(pinned);
}

TEST_P(Gpu, HasTheProgramsOwnWritesChecked) {
  Context ctx = started(true);
  Matrix<double> a = ctx.zeros<double>(2, 2);
  cudaMemsetAsync(a.data(), 0, 5 * sizeof(double), static_cast<cudaStream_t>(ctx.stream()));
  EXPECT_THAT([&] { scal(ctx, 2.0, a); },
              ThrowsMessage<ArgumentError>(HasSubstr("at byte 32 of an allocation of 32")));
}

TEST_P(Gpu, HasWorkspacesThatArePoisonedAndGuardedWhenChecked) {
  gpu::Device device({.guard_bytes = 256});
  double fresh = 0;
  device.transfer({.destination = Location::host,
                   .to = &fresh,
                   .from = device.workspace(100),
                   .run_bytes = sizeof fresh,
                   .runs = 1});
  EXPECT_TRUE(std::isnan(fresh));
  cudaMemsetAsync(device.workspace(100), 0, 100, device.stream());
  EXPECT_NO_THROW(device.wait());
  cudaMemsetAsync(device.workspace(40), 0, 41, device.stream());
  EXPECT_THAT([&] { device.wait(); },
              ThrowsMessage<backend::Fault>("it wrote outside a workspace, at byte 40 of 40"));
  EXPECT_NO_THROW(device.wait());
}

TEST_P(WholeGpu, RunsOutOfMemoryAndRecovers) {
  const Index most = free_bytes() / 8 / 10 * 7;
  Context first = started();
  Context second({.backend = "cuda", .strict = true});
  // The first context's pool keeps this, and the second needs it.
  first.zeros<double>(most, 1);
  std::vector<Matrix<double>> hoard;
  hoard.push_back(second.zeros<double>(most, 1));
  EXPECT_THAT([&] { first.zeros<double>(most, 1); },
              ThrowsMessage<OutOfMemoryError>(ContainsRegex(
                  "^zeros: .* " + std::to_string(8 * most) + " bytes wanted, [0-9]+ free$")));

  const Host a = scaled_identity(600, 2);
  for (Index rows = most; rows >= 1 << 17; rows /= 4) {
    try {
      while (true) hoard.push_back(second.zeros<double>(rows, 1));
    } catch (const OutOfMemoryError& error) {
      EXPECT_THAT(error.what(), HasSubstr(" free"));
    }
  }
  // With ever more room, handles, kernels and workspaces each get their turn to fail.
  for (bool solved = false; !solved && !hoard.empty(); hoard.pop_back()) {
    try {
      EXPECT_EQ(solve(second, a, a).to_host(), scaled_identity(600, 1));
      solved = true;
    } catch (const OutOfMemoryError& error) {
      EXPECT_THAT(error.what(), HasSubstr(" free"));
      std::cout << error.what() << '\n';
    }
  }
  hoard.clear();
  mixed_calls(first, 0);
  mixed_calls(second, 0);
}

TEST_P(WholeGpu, HoldsNoMoreMemoryAfterAMillionCalls) {
  Context ctx = started();
  const Index unused = free_bytes();
  const auto held = [&] { return std::vector{heap_bytes(), unused - free_bytes()}; };
  const std::vector<Index> growth = growth_over_a_million_calls(ctx, 200, held);
  std::cout << "growth in bytes on the host and the GPU: " << testing::PrintToString(growth)
            << '\n';
  EXPECT_THAT(growth, ElementsAre(testing::Le(1 << 20), testing::Le(0)));
}

}  // namespace
}  // namespace plinalg::test
