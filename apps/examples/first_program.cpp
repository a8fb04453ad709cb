// The same program runs on any backend: PLINALG_BACKEND=cuda first-program
#include <iostream>
#include <plinalg/plinalg.hpp>
#include <vector>

namespace pl = plinalg;

int main() try {
  pl::Context ctx;

  // A view says how your own memory is laid out. An upload stays on the GPU, if there is one.
  const std::vector<double> host_a{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  const std::vector<double> host_b{1, 0, 1, 0, 1, 0};
  const pl::Matrix<double> a = ctx.upload(pl::row_major(host_a.data(), 4, 3));
  const pl::Matrix<double> b = ctx.upload(pl::col_major(host_b.data(), 3, 2));

  // NumPy's names return a value. BLAS's work in place, here on a block of a larger matrix.
  const pl::Matrix<double> c = pl::matmul(ctx, a, b);
  pl::Matrix<double> big = ctx.zeros<double>(8, 8);
  pl::gemm(ctx, 1.0, a.t(), c, 0.0, big.block(5, 6, 3, 2));
  const pl::HostMatrix<double> h = big.to_host();
  std::cout << "A^T A B, by " << ctx.last_backend() << ":\n";
  for (pl::Index i = 5; i < 8; ++i) std::cout << "  " << h(i, 6) << ' ' << h(i, 7) << '\n';

  // The same functions take a batch of matrices of any sizes.
  const std::vector<pl::HostMatrix<double>> systems{{{4}}, {{2, 1}, {1, 2}}};
  const std::vector<pl::HostMatrix<double>> right_sides{{{2}}, {{4}, {5}}};
  const auto factor = pl::cholesky(ctx, ctx.upload(systems));
  factor.status().check("cholesky");
  const std::vector<pl::HostMatrix<double>> x = factor.solve(ctx.upload(right_sides)).to_host();
  const std::vector<double> logdets = factor.logdet();
  for (std::size_t item = 0; item < x.size(); ++item) {
    std::cout << "system " << item << ": log det " << logdets[item] << ", x =";
    for (pl::Index i = 0; i < x[item].rows(); ++i) std::cout << ' ' << x[item](i, 0);
    std::cout << '\n';
  }
} catch (const pl::Error& error) {
  std::cerr << "first-program: " << error.what() << '\n';
  return 1;
}
