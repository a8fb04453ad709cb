#include "host_product.hpp"

#include <cblas.h>
#include <fmt/core.h>

#include <algorithm>
#include <plinalg/blas.hpp>
#include <random>

#include "check.hpp"
#include "runner.hpp"

namespace plinalg::bench {
namespace {

HostMatrix<double> random_matrix(int size, unsigned seed) {
  HostMatrix<double> matrix(size, size);
  std::mt19937_64 engine(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::generate_n(matrix.data(), matrix.rows() * matrix.cols(), [&] { return uniform(engine); });
  return matrix;
}

class HostMultiplier final : public Contender {
 public:
  HostMultiplier(HostFactors factors, HostFactors::Multiply multiply)
      : factors_(std::move(factors)),
        multiply_(std::move(multiply)),
        c_(factors_.a->rows(), factors_.a->rows(), std::numeric_limits<double>::quiet_NaN()) {}

  void run() override { multiply_(*factors_.a, *factors_.b, c_); }

  /// Of stretches of columns, from the first corner to the last.
  double error() override {
    const Index size = c_.rows();
    const Index rows = std::min<Index>(size, 1024);
    double worst = 0;
    for (const Index j : spread(size, 4)) {
      const Index top = std::min(j, size - rows);
      worst = worse(worst, product_error<double>(factors_.a->block(top, 0, rows, size),
                                                 factors_.b->col(j), c_.block(top, j, rows, 1)));
    }
    return worst;
  }

 private:
  HostFactors factors_;
  HostFactors::Multiply multiply_;
  HostMatrix<double> c_;
};

}  // namespace

HostFactors::HostFactors(int size)
    : a(std::make_shared<Square>(random_matrix(size, 1))),
      b(std::make_shared<Square>(random_matrix(size, 2))) {}

std::unique_ptr<Contender> HostFactors::by(Multiply multiply) const {
  return std::make_unique<HostMultiplier>(*this, std::move(multiply));
}

std::unique_ptr<Contender> HostFactors::by(Context& context) const {
  return by(
      [&context](const Square& x, const Square& y, Square& c) { gemm(context, 1, x, y, 0, c); });
}

void enter(const HostProduct& work, Context& context, Contest& contest) {
  const HostFactors factors(work.size);
  contest.ours(factors.by(context));
  contest.peer("cblas_dgemm", [&] {
    return factors.by([n = work.size](const auto& a, const auto& b, auto& c) {
      cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a.data(), n, b.data(), n,
                  0, c.data(), n);
    });
  });
}

std::string describe_host() {
  return fmt::format("CPU, {} threads of OpenBLAS's {} kernels", openblas_get_num_threads(),
                     openblas_get_corename());
}

}  // namespace plinalg::bench
