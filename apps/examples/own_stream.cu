// Your own kernel between two plinalg calls, on your own stream and in your own memory: kernel
// ridge regression. gemm forms X X^T, the kernel makes it (1 + X X^T)^2 + I, and posv solves.
#include <chrono>
#include <future>
#include <iostream>
#include <plinalg/plinalg.hpp>
#include <random>

namespace pl = plinalg;

constexpr int points = 256;
constexpr int features = 8;

/// A block takes a column and a thread takes a row.
__global__ void polynomial_kernel(double* gram) {
  double& entry = gram[threadIdx.x + blockIdx.x * points];
  entry = (1 + entry) * (1 + entry) + (threadIdx.x == blockIdx.x ? 1 : 0);
}

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

using DeviceMemory = std::unique_ptr<double, cudaError_t (*)(void*)>;

DeviceMemory allocate(int count) {
  double* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(double)));
  return {memory, cudaFree};
}

/// Queues the three steps, after which `y` holds the weights.
void fit(pl::Context& ctx, cudaStream_t stream, const double* samples, double* gram, double* y,
         pl::Status& status) {
  const auto x = pl::col_major(samples, points, features, pl::Location::device);
  const auto k = pl::col_major(gram, points, points, pl::Location::device);
  pl::gemm(ctx, 1.0, x, x.t(), 0.0, k);
  polynomial_kernel<<<points, points, 0, stream>>>(gram);
  check(cudaGetLastError());
  pl::posv(ctx, k, pl::col_major(y, points, 1, pl::Location::device), status);
}

/// Holds the stream up during `queue`, and tells whether that returned all the same.
bool returns_without_waiting(cudaStream_t stream, const std::function<void()>& queue) {
  std::promise<void> returned;
  std::packaged_task<bool()> hold([signal = returned.get_future()] {
    return signal.wait_for(std::chrono::seconds(5)) == std::future_status::ready;
  });
  check(cudaLaunchHostFunc(
      stream, [](void* task) { (*static_cast<decltype(hold)*>(task))(); }, &hold));
  std::packaged_task<void()> attempt(queue);
  attempt();  // Keeps an exception back until the stream has finished with `hold`.
  returned.set_value();
  check(cudaStreamSynchronize(stream));
  attempt.get_future().get();
  return hold.get_future().get();
}

pl::HostMatrix<double> random_matrix(int rows, int cols, std::mt19937& engine) {
  pl::HostMatrix<double> a(rows, cols);
  std::generate_n(a.data(), rows * cols, [&] { return std::normal_distribution()(engine); });
  return a;
}

/// Whether the model with these weights gives y, in the host's own arithmetic.
bool reproduces(const pl::HostMatrix<double>& x, const std::vector<double>& weights,
                const pl::HostMatrix<double>& y) {
  for (int i = 0; i < points; ++i) {
    double sum = weights[i];
    for (int j = 0; j < points; ++j) {
      double product = 1;
      for (int f = 0; f < features; ++f) product += x(i, f) * x(j, f);
      sum += product * product * weights[j];
    }
    if (!(std::abs(sum - y(i, 0)) < 1e-9)) return false;
  }
  return true;
}

bool demonstrate(const char* backend, cudaStream_t stream) {
  // Strict, since the kernel cannot follow the library to the CPU.
  pl::Context ctx(pl::ContextOptions{.backend = backend, .strict = true, .stream = stream});
  std::mt19937 engine(1);
  const pl::HostMatrix<double> x = random_matrix(points, features, engine);
  const pl::HostMatrix<double> y = random_matrix(points, 1, engine);
  const DeviceMemory samples = allocate(points * features);
  const DeviceMemory gram = allocate(points * points);
  const DeviceMemory result = allocate(points);
  const auto send = [&](const DeviceMemory& to, const pl::HostMatrix<double>& from) {
    check(cudaMemcpyAsync(to.get(), from.data(), from.rows() * from.cols() * sizeof(double),
                          cudaMemcpyHostToDevice, stream));
  };
  pl::Status status;
  const auto queue = [&] { fit(ctx, stream, samples.get(), gram.get(), result.get(), status); };

  // The first round loads the kernels and allocates workspaces, which may wait.
  send(samples, x);
  send(result, y);
  queue();

  send(result, y);
  const pl::Usage before = ctx.usage();
  const bool at_once = returns_without_waiting(stream, queue);
  const pl::Index copies = ctx.usage().transfers - before.transfers;
  const pl::Index allocations = ctx.usage().allocations - before.allocations;

  status.check("posv");
  std::vector<double> weights(points);
  check(cudaMemcpy(weights.data(), result.get(), points * sizeof(double), cudaMemcpyDeviceToHost));
  const bool right = reproduces(x, weights, y);
  std::cout << backend << ": " << (right ? "right" : "wrong") << " weights, "
            << (at_once ? "no wait, " : "a wait, ") << copies << " copies, " << allocations
            << " allocations\n";
  return right && at_once && copies == 0;
}

int main(int argc, char** argv) try {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  // The stream must outlive the context.
  const bool held = demonstrate(argc > 1 ? argv[1] : "cuda-kernels", stream);
  check(cudaStreamDestroy(stream));
  return held ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "own-stream: " << error.what() << '\n';
  return 3;
}
