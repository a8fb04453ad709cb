#include <chrono>
#include <plinalg/sparse.hpp>

#include "cusparse_matrix.hpp"
#include "kernels.hpp"
#include "runner.hpp"

namespace plinalg::bench {
namespace {

using SharedCsr = std::shared_ptr<const HostCsr>;

/// A contender that turns a random vector into another: x into A x, or b into a solution.
class VectorWork : public Contender {
 public:
  VectorWork(Gpu& gpu, SharedCsr a, bool solves)
      : gpu_(gpu), a_(std::move(a)), rows_(static_cast<int>(a_->rows())), solves_(solves) {}

  void restore() override {
    if (solves_) check(cudaMemsetAsync(output_.get(), 0, bytes(), gpu_.stream()));
  }

  double error() override {
    constexpr double allowed_residual = 1e-6;
    std::vector<double> result(rows_);
    check(cudaStreamSynchronize(gpu_.stream()));
    check(cudaMemcpy(result.data(), output_.get(), bytes(), cudaMemcpyDeviceToHost));
    return solves_ ? relative_residual(*a_, result, given_) / allowed_residual
                   : product_error(*a_, given_, result);
  }

 protected:
  [[nodiscard]] std::size_t bytes() const { return rows_ * sizeof(double); }

  Gpu& gpu_;
  SharedCsr a_;
  int rows_;
  bool solves_;
  std::vector<double> given_ = random_vector(rows_);
  std::shared_ptr<double> input_ = gpu_.upload(given_);
  std::shared_ptr<double> output_ = gpu_.upload(given_);
};

/// A product, or so many steps of cg.
class OurSparseWork final : public VectorWork {
 public:
  OurSparseWork(Gpu& gpu, Context& context, SharedCsr a, SparseMatrix<double> matrix, int steps)
      : VectorWork(gpu, std::move(a), steps > 0),
        context_(context),
        matrix_(std::move(matrix)),
        steps_(steps) {}

  void run() override {
    const auto input = col_major(input_.get(), rows_, 1, Location::device);
    const auto output = col_major(output_.get(), rows_, 1, Location::device);
    if (steps_ == 0) return spmm(context_, 1, matrix_, input, 0, output);
    try {
      cg(context_, matrix_, input, output, {.tolerance = 0, .max_iterations = steps_});
    } catch (const ConvergenceError& error) {
      if (error.reached().iterations != steps_) throw;
    }
  }

 private:
  Context& context_;
  SparseMatrix<double> matrix_;
  int steps_;
};

class VendorProduct final : public VectorWork {
 public:
  VendorProduct(Gpu& gpu, SharedCsr a, const SparseRoute& route)
      : VectorWork(gpu, std::move(a), false),
        matrix_(gpu, *a_, route, input_.get(), output_.get()) {}

  void run() override { matrix_.multiply(); }

 private:
  CusparseMatrix matrix_;
};

/// It keeps its scalars on the GPU and never tests for convergence, so it never waits.
class VendorCg final : public VectorWork {
 public:
  VendorCg(Gpu& gpu, SharedCsr a, const SparseRoute& route, int steps)
      : VectorWork(gpu, std::move(a), true),
        steps_(steps),
        matrix_(gpu, *a_, route, p_.get(), q_.get()) {
    check(cublasSetStream(blas_.get(), gpu.stream()));
    check(cublasSetPointerMode(blas_.get(), CUBLAS_POINTER_MODE_DEVICE));
  }

  void run() override {
    cublasHandle_t blas = blas_.get();
    double* p = p_.get();
    double* q = q_.get();
    double* r = r_.get();
    const double* one = scalars_.get();
    double* rho = scalars_.get() + 1;
    double* next_rho = rho + 1;
    double* curvature = rho + 2;
    double* ratio = rho + 3;
    check(cublasDcopy(blas, rows_, input_.get(), 1, r, 1));
    check(cublasDcopy(blas, rows_, r, 1, p, 1));
    check(cublasDdot(blas, rows_, r, 1, r, 1, rho));
    for (int step = 0; step < steps_; ++step) {
      matrix_.multiply();
      check(cublasDdot(blas, rows_, p, 1, q, 1, curvature));
      check(signed_ratios(rho, curvature, ratio, gpu_.stream()));
      check(cublasDaxpy(blas, rows_, ratio, p, 1, output_.get(), 1));
      check(cublasDaxpy(blas, rows_, ratio + 1, q, 1, r, 1));
      check(cublasDdot(blas, rows_, r, 1, r, 1, next_rho));
      check(signed_ratios(next_rho, rho, ratio, gpu_.stream()));
      check(cublasDgeam(blas, CUBLAS_OP_N, CUBLAS_OP_N, rows_, 1, ratio, p, rows_, one, r, rows_, p,
                        rows_));
      std::swap(rho, next_rho);
    }
  }

 private:
  int steps_;
  std::shared_ptr<cublasContext> blas_ = owned(cublasCreate, cublasDestroy);
  std::shared_ptr<double> scalars_ = gpu_.upload(std::vector<double>(6, 1));
  std::shared_ptr<double> p_ = gpu_.upload(given_), q_ = gpu_.upload(given_),
                          r_ = gpu_.upload(given_);
  CusparseMatrix matrix_;
};

/// The floor counts the values and the vectors, since a format may leave its indices implicit.
void enter_ours(const SharedCsr& a, int steps, Gpu& gpu, Context& context, Contest& contest) {
  const auto start = std::chrono::steady_clock::now();
  auto matrix = SparseMatrix<double>::from_csr(context, {a->rows(), a->rows()}, a->offsets,
                                               a->columns, a->values, SparseFormat::ell);
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;
  contest.set_conversion(elapsed.count());
  const auto numbers = static_cast<double>((a->entries() + 2 * a->rows()) * std::max(steps, 1));
  contest.set_floor(Gpu::floor_ms({2 * numbers, sizeof(double) * numbers}, DType::f64));
  contest.ours(std::make_unique<OurSparseWork>(gpu, context, a, std::move(matrix), steps));
}

}  // namespace

void enter(const SparseProduct& work, Gpu& gpu, Context& context, Contest& contest) {
  const auto a = std::make_shared<const HostCsr>(generate(work));
  enter_ours(a, 0, gpu, context, contest);
  for (const SparseRoute& route : sparse_routes(*a, work.sparsity == Sparsity::blocks)) {
    contest.peer(std::string("cusparseSpMV, ") + route.name,
                 [&] { return std::make_unique<VendorProduct>(gpu, a, route); });
  }
}

void enter(const ConjugateGradients& work, Gpu& gpu, Context& context, Contest& contest) {
  const auto a = std::make_shared<const HostCsr>(generate(work));
  enter_ours(a, work.steps, gpu, context, contest);
  for (const SparseRoute& route : sparse_routes(*a, false)) {
    contest.peer(std::string("cuBLAS and cusparseSpMV, ") + route.name,
                 [&] { return std::make_unique<VendorCg>(gpu, a, route, work.steps); });
  }
}

}  // namespace plinalg::bench
