// Your own kernel over a batch: the largest eigenvalue of each matrix, by power iteration.
// A block takes an item and a thread takes a row, so that reads of a column are coalesced.
#include <algorithm>
#include <iostream>
#include <plinalg/plinalg.hpp>
#include <random>

namespace pl = plinalg;

constexpr int steps = 100;

/// `scratch` has two columns for each item: the current vector and the next.
__global__ void power_iteration(pl::BatchTable<const double> matrices,
                                pl::BatchTable<double> scratch, double* eigenvalues) {
  const pl::Item<const double> a = matrices[blockIdx.x];
  const pl::Item<double> x = scratch[blockIdx.x];
  for (pl::Index i = threadIdx.x; i < a.rows; i += blockDim.x) x(i, 0) = 1;
  for (int step = 0; step < steps; ++step) {
    const int now = step % 2;
    __syncthreads();
    for (pl::Index i = threadIdx.x; i < a.rows; i += blockDim.x) {
      double sum = 0;
      for (pl::Index j = 0; j < a.cols; ++j) sum += a(i, j) * x(j, now);
      // The entries are positive, so the first can stand in for the norm.
      x(i, 1 - now) = sum / x(0, now);
    }
  }
  if (threadIdx.x == 0) eigenvalues[blockIdx.x] = x(0, steps % 2);
}

std::vector<pl::HostMatrix<double>> symmetric_matrices(int count, int largest) {
  std::mt19937 engine(1);
  std::uniform_real_distribution<double> entry(1, 2);
  std::vector<pl::HostMatrix<double>> matrices;
  for (int item = 0; item < count; ++item) {
    const int n = std::uniform_int_distribution(1, largest)(engine);
    pl::HostMatrix<double>& a = matrices.emplace_back(n, n);
    for (int j = 0; j < n; ++j) {
      for (int i = j; i < n; ++i) a(i, j) = a(j, i) = entry(engine);
    }
  }
  return matrices;
}

int main() try {
  // Strict, since the kernel cannot follow the library to the CPU.
  pl::Context ctx(pl::ContextOptions{.backend = "cuda-kernels", .strict = true});
  const pl::Batch<double> matrices = ctx.upload(symmetric_matrices(1000, 64));

  std::vector<pl::Shape> shapes = matrices.shapes();
  for (pl::Shape& shape : shapes) shape.cols = 2;
  pl::Batch<double> scratch = ctx.zeros<double>(shapes);
  pl::Matrix<double> largest = ctx.zeros<double>(matrices.size(), 1);

  // On the context's stream, the kernel runs after the calls above and before those below.
  power_iteration<<<matrices.size(), 64, 0, static_cast<cudaStream_t>(ctx.stream())>>>(
      matrices.table(), scratch.table(), largest.data());
  if (const cudaError_t launch = cudaGetLastError(); launch != cudaSuccess) {
    throw pl::BackendError(cudaGetErrorString(launch));
  }

  const pl::HostMatrix<double> found = largest.to_host();
  const std::vector<pl::HostMatrix<double>> spectra = pl::eigvalsh(ctx, matrices).to_host();
  pl::Index agreeing = 0;
  for (pl::Index item = 0; item < found.rows(); ++item) {
    const double expected = spectra[item](spectra[item].rows() - 1, 0);
    if (std::abs(found(item, 0) - expected) <= 1e-12 * expected) ++agreeing;
  }
  std::cout << agreeing << " of " << found.rows() << " largest eigenvalues agree with eigvalsh\n";
  return agreeing == found.rows() ? 0 : 1;
} catch (const pl::Error& error) {
  std::cerr << "own-kernel: " << error.what() << '\n';
  return 3;
}
