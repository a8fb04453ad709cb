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

/// Through `context`, or through CBLAS if that is null.
class HostMultiplier final : public Contender {
 public:
  HostMultiplier(int size, Context* context)
      : context_(context),
        size_(size),
        a_(random_matrix(size, 1)),
        b_(random_matrix(size, 2)),
        c_(size, size, std::numeric_limits<double>::quiet_NaN()) {}

  void run() override {
    if (context_ != nullptr) return gemm(*context_, 1, a_, b_, 0, c_);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, size_, size_, size_, 1, a_.data(), size_,
                b_.data(), size_, 0, c_.data(), size_);
  }

  double error() override {
    double worst = 0;
    for (const Index j : spread(size_, 4)) {
      worst = worse(worst, product_error<double>(a_, b_.col(j), c_.col(j)));
    }
    return worst;
  }

 private:
  Context* context_;
  int size_;
  HostMatrix<double> a_, b_, c_;
};

}  // namespace

void enter(const HostProduct& work, Context& context, Contest& contest) {
  contest.ours(std::make_unique<HostMultiplier>(work.size, &context));
  contest.peer("cblas_dgemm", [&] { return std::make_unique<HostMultiplier>(work.size, nullptr); });
}

std::string describe_host() {
  return fmt::format("CPU, {} threads of OpenBLAS's {} kernels", openblas_get_num_threads(),
                     openblas_get_corename());
}

}  // namespace plinalg::bench
