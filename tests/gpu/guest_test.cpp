// The program's errors, special streams and current context are as it left them.
#include <cuda_device/driver.hpp>
#include <future>

#include "gpu/streams.hpp"

namespace plinalg::test {
namespace {

class Guest : public OnGpu {
 protected:
  static CUcontext current_context() {
    CUcontext context = nullptr;
    gpu::check(gpu::Driver::get().get_context(&context), "cuCtxGetCurrent");
    return context;
  }

  template <class Function>
  static Function driver_function(const char* name, [[maybe_unused]] unsigned version) {
    void* function = nullptr;
#if CUDART_VERSION >= 12050
    ok(cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault));
#else
    ok(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault));
#endif
    return reinterpret_cast<Function>(function);
  }

  /// Starts a context, uses all that it has, and ends it.
  static void come_and_go(CUcontext expected) {
    {
      Context ctx = started();
      EXPECT_EQ(current_context(), expected);
      ctx.time([&] { mixed_calls(ctx, 0); });
      eig(ctx, random_matrix(600, 600));
      EXPECT_EQ(current_context(), expected);
    }
    EXPECT_EQ(current_context(), expected);
  }

  static void work_around_a_reset() {
    for (int turn = 0; turn < 2; ++turn) {
      {
        Context ctx = started();
        mixed_calls(ctx, 0);
        const Host a = scaled_identity(600, 2);
        EXPECT_EQ(solve(ctx, a, a).to_host(), scaled_identity(600, 1));
      }
      ok(cudaSetDevice(0));
      ok(cudaDeviceReset());
    }
  }
};
using GuestDeathTest = Guest;

INSTANTIATE_TEST_SUITE_P(, Guest, testing::Values("cuda", "cuda-kernels"), backend_name);
INSTANTIATE_TEST_SUITE_P(, GuestDeathTest, testing::Values("cuda", "cuda-kernels"), backend_name);

TEST_P(Guest, NeitherTakesNorClearsTheProgramsError) {
  void* memory = nullptr;
  ASSERT_EQ(cudaMalloc(&memory, std::size_t{1} << 50U), cudaErrorMemoryAllocation);
  {
    Context ctx = started();
    const Matrix<double> a = ctx.upload(Host(8, 8, 1));
    Matrix<double> c = ctx.zeros<double>(8, 8);
    gemm(ctx, 1.0, a, a, 1.0, c);
    EXPECT_EQ(c.to_host(), Host(8, 8, 8));
    mixed_calls(ctx, 0);
    EXPECT_THROW(ctx.zeros<double>(1 << 20, 1 << 20), OutOfMemoryError);
  }
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);

  EXPECT_THROW(started().zeros<double>(1 << 20, 1 << 20), OutOfMemoryError);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_P(Guest, WaitsOnAnyThreadForWorkQueuedOnThePerThreadStream) {
  Context ctx = on_stream(GetParam(), cudaStreamPerThread);
  EXPECT_EQ(ctx.stream(), cudaStreamPerThread);
  double* pinned = nullptr;
  ok(cudaMallocHost(reinterpret_cast<void**>(&pinned), sizeof *pinned));
  const auto x = col_major(pinned, 1, 1, Location::device);
  scal(ctx, 2.0, x);
  ctx.wait();
  *pinned = 1;
  const auto slowly_set = [](void* value) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    *static_cast<double*>(value) = 3;
  };
  ok(cudaLaunchHostFunc(cudaStreamPerThread, slowly_set, pinned));
  scal(ctx, 2.0, x);
  std::async(std::launch::async, [&] { ctx.wait(); }).get();
  EXPECT_EQ(*pinned, 6);

  // The program's next work on its own thread comes after the call.
  ok(cudaLaunchHostFunc(cudaStreamPerThread, slowly_set, pinned));
  scal(ctx, 3.0, x);
  ok(cudaStreamSynchronize(cudaStreamPerThread));
  EXPECT_EQ(*pinned, 9);
  ok(cudaFreeHost(pinned));
}

TEST_P(Guest, RecordsOnEverySpecialStream) {
  for (cudaStream_t stream : {cudaStream_t{}, cudaStreamLegacy, cudaStreamPerThread}) {
    SCOPED_TRACE(stream);
    Context ctx = on_stream(GetParam(), stream);
    const Host four = scaled_identity(600, 4);
    const Matrix<double> a = ctx.upload(four);
    Matrix<double> factor = ctx.upload(four);
    Matrix<double> x = ctx.upload(Host(600, 2, 1));
    Status status;
    const auto step = [&] {
      ok(cudaMemcpyAsync(factor.data(), a.data(), sizeof(double) * 600 * 600, cudaMemcpyDefault,
                         static_cast<cudaStream_t>(ctx.stream())));
      posv(ctx, factor, x, status);
    };
    step();
    const Recording recording = ctx.record(step);
    EXPECT_EQ(ctx.stream(), stream);
    EXPECT_EQ(x.to_host(), Host(600, 2, 0.25));
    recording.replay();
    step();
    EXPECT_EQ(x.to_host(), Host(600, 2, 1.0 / 64));
    for (const Index round : {0, 1}) mixed_calls(ctx, round);
  }
}

// A context that a thread gets unasked is GPU 0's, whichever GPU the program uses.
TEST_P(Guest, LeavesAThreadWithoutACudaContext) {
  std::async(std::launch::async, come_and_go, nullptr).get();

  std::optional<Context> ctx = started();
  std::optional<Batch<double>> batch = ctx->upload(std::vector{Host{{1}}, Host(40, 40, 1)});
  std::optional<Recording> recording = ctx->record([&] { scal(*ctx, 2.0, *batch); });
  std::async(std::launch::async, [&] {
    recording.reset();
    batch.reset();
    ctx.reset();
    EXPECT_EQ(current_context(), nullptr);
  }).get();
}

TEST_P(Guest, LeavesTheProgramsOwnCudaContextCurrent) {
  Context older = started();
  const auto create =
      driver_function<CUresult (*)(CUcontext*, unsigned, CUdevice)>("cuCtxCreate", 3020);
  const auto destroy = driver_function<PFN_cuCtxDestroy_v4000>("cuCtxDestroy", 4000);
  std::async(std::launch::async, [&] {
    CUcontext own = nullptr;
    ASSERT_EQ(create(&own, 0, 0), CUDA_SUCCESS);
    mixed_calls(older, 0);
    EXPECT_EQ(current_context(), own);
    come_and_go(own);
    EXPECT_EQ(destroy(own), CUDA_SUCCESS);
  }).get();
  mixed_calls(older, 1);
}

TEST_P(GuestDeathTest, StartsAgainAfterTheProgramResetsTheGpu) {
  EXPECT_EXIT((work_around_a_reset(), conclude()), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace plinalg::test
