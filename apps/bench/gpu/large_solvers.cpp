// The tall QR and the large positive definite solve. Their matrices are too large to check on the
// host, so cuBLAS forms the residuals.
#include <algorithm>
#include <numeric>
#include <plinalg/plinalg.hpp>
#include <random>

#include "check.hpp"
#include "operand.hpp"
#include "runner.hpp"
#include "vendor_routines.hpp"

namespace plinalg::bench {
namespace {

constexpr double unit_roundoff = 0x1p-53;

/// A packed matrix outside any context.
class Resident {
 public:
  Resident(Index rows, Index cols)
      : memory_(device_array<double>(rows * cols)),
        view(col_major(memory_.get(), rows, cols, Location::device)) {}

 private:
  std::shared_ptr<double> memory_;

 public:
  MatrixView<double> view;
};

void randomize(Gpu& gpu, MatrixView<double> a) {
  const auto rows = static_cast<int>(a.rows());
  const auto cols = static_cast<int>(a.cols());
  const auto slot = gpu.upload(std::vector{Slot{a.data(), rows, cols, rows, rows, cols, 0}});
  check(generate<double>({slot.get(), 1}, 1, Pattern::zero_padded, 1, gpu.stream()));
  check(cudaStreamSynchronize(gpu.stream()));
}

/// The vendor's routine for one matrix, with its workspaces.
class VendorJob {
 public:
  VendorJob(Gpu& gpu, Routine routine, Arguments arguments) : lane_(gpu.lane(0)) {
    arguments.count = 1;
    arguments.info = info.get();
    job_ = single_routine(routine, false).prepare(lane_, arguments);
    device_ = device_array<double>(job_.device_bytes / sizeof(double) + 1);
    host_.resize(job_.host_bytes);
  }

  void launch() { job_.launch(lane_, {device_.get(), host_.data()}); }

  std::shared_ptr<int> info = device_array<int>(1);

 private:
  Lane& lane_;
  Job job_;
  std::shared_ptr<double> device_;
  std::vector<char> host_;
};

/// Through `context`, or through cuSOLVER if that is null.
class TallFactorizer final : public Contender {
 public:
  TallFactorizer(const TallQr& work, Gpu& gpu, Context* context)
      : gpu_(gpu),
        judge_(gpu.context("cuda")),
        context_(context),
        m_(work.rows),
        n_(work.cols),
        a_(m_, n_),
        q_(m_, n_),
        r_(n_, n_),
        tau_(n_, 1) {
    randomize(gpu, a_.view);
    if (work.digits > 0) {
      HostMatrix<double> grading(n_, n_);
      for (int i = 0; i < n_; ++i) {
        for (int j = i; j < n_; ++j) grading(i, j) = std::pow(10, -work.digits * i / (n_ - 1.0));
      }
      trmm(judge_, Side::right, Triangle::upper, 1, grading, a_.view);
    }
    fill(judge_, r_.view, 0);
    if (context != nullptr) return;
    geqrf_.emplace(gpu, Routine::qr,
                   Arguments{.m = m_, .n = n_, .a = q_.view.data(), .values = tau_.view.data()});
    check(cusolverDnDorgqr_bufferSize(gpu.lane(0).solver(), m_, n_, n_, q_.view.data(), m_,
                                      tau_.view.data(), &work_length_));
    work_ = device_array<double>(work_length_);
  }

  void restore() override { copy(judge_, a_.view, q_.view); }

  void run() override {
    if (geqrf_) return run_vendor(*geqrf_);
    geqrf(*context_, q_.view, tau_.view, status_);
    copy_triangle(*context_, Triangle::upper, q_.view.block(0, 0, n_, n_), r_.view);
    orgqr(*context_, q_.view, tau_.view);
  }

  /// LAPACK's ratios, but with the columns for their n, which is far stricter than the rows.
  double error() override {
    Matrix<double> residual = copy(judge_, a_.view);
    gemm(judge_, -1, q_.view, triu(judge_, r_.view), 1, residual);
    Matrix<double> defect = judge_.identity<double>(n_);
    gemm(judge_, -1, q_.view.t(), q_.view, 1, defect);
    return worse(norm(judge_, residual, Norm::one) / norm(judge_, a_.view, Norm::one),
                 norm(judge_, defect, Norm::one)) /
           (30 * n_ * unit_roundoff);
  }

 private:
  void run_vendor(VendorJob& factor) {
    factor.launch();
    const std::size_t column_bytes = n_ * sizeof(double);
    check(cudaMemcpy2DAsync(r_.view.data(), column_bytes, q_.view.data(), m_ * sizeof(double),
                            column_bytes, n_, cudaMemcpyDeviceToDevice, gpu_.stream()));
    check(cusolverDnDorgqr(gpu_.lane(0).solver(), m_, n_, n_, q_.view.data(), m_, tau_.view.data(),
                           work_.get(), work_length_, factor.info.get()));
  }

  Gpu& gpu_;
  Context& judge_;
  Context* context_;
  int m_, n_;
  Resident a_, q_, r_, tau_;
  Status status_;
  std::optional<VendorJob> geqrf_;
  int work_length_ = 0;
  std::shared_ptr<double> work_;
};

/// A dense matrix with eigenvalues spread evenly in their logarithm from 1e-4 to 1. Its
/// eigenvectors are Hadamard's, with rows shuffled and signed at random, so it is far from
/// diagonally dominant.
class DyadicMatrix {
 public:
  DyadicMatrix(Gpu& gpu, int size) : stream_(gpu.stream()), size_(size) {
    std::mt19937 engine(1);
    std::vector<double> kernel(size);
    for (int i = 0; i < size; ++i) kernel[i] = std::pow(1e-4, i / (size - 1.0)) / size;
    std::ranges::shuffle(kernel, engine);
    for (int bit = 1; bit < size; bit *= 2) {
      for (int i = 0; i < size; ++i) {
        if ((i & bit) != 0) continue;
        const double other = kernel[i + bit];
        kernel[i + bit] = kernel[i] - other;
        kernel[i] += other;
      }
    }
    std::vector<int> labels(size);
    std::iota(labels.begin(), labels.end(), 0);
    std::ranges::shuffle(labels, engine);
    std::vector<double> signs(size);
    std::ranges::generate(signs, [&] { return engine() % 2 == 0 ? 1 : -1; });
    kernel_ = gpu.upload(kernel);
    labels_ = gpu.upload(labels);
    signs_ = gpu.upload(signs);
  }

  void write(MatrixView<double> a) const {
    check(generate_dyadic(a.data(), size_, kernel_.get(), labels_.get(), signs_.get(), stream_));
  }

 private:
  cudaStream_t stream_;
  int size_;
  std::shared_ptr<double> kernel_, signs_;
  std::shared_ptr<int> labels_;
};

/// Through `context`, or through cuSOLVER if that is null.
class DefiniteSolver final : public Contender {
 public:
  DefiniteSolver(int n, Gpu& gpu, Context* context)
      : judge_(gpu.context("cuda")),
        context_(context),
        matrix_(gpu, n),
        a_(n, n),
        b_(n, 1),
        x_(n, 1) {
    randomize(gpu, b_.view);
    if (context != nullptr) return;
    vendor_.emplace(gpu, Routine::posv,
                    Arguments{.m = n, .n = n, .a = a_.view.data(), .b = x_.view.data()});
  }

  void restore() override {
    matrix_.write(a_.view);
    copy(judge_, b_.view, x_.view);
  }

  void run() override {
    if (vendor_) return vendor_->launch();
    refined_posv(*context_, a_.view, b_.view, x_.view, reported_.view, status_);
  }

  /// A backward error of a few roundings, where LAPACK's tests would allow 30.
  double error() override {
    matrix_.write(a_.view);
    const Matrix<double> residual = subtract(judge_, b_.view, matmul(judge_, a_.view, x_.view));
    return norm(judge_, residual, Norm::one) /
           (4 * unit_roundoff * norm(judge_, a_.view, Norm::one) *
            norm(judge_, x_.view, Norm::one));
  }

 private:
  Context& judge_;
  Context* context_;
  DyadicMatrix matrix_;
  Resident a_, b_, x_;
  Resident reported_{1, 1};
  Status status_;
  std::optional<VendorJob> vendor_;
};

}  // namespace

void enter(const TallQr& work, Gpu& gpu, Context& context, Contest& contest) {
  const double elements = static_cast<double>(work.rows) * work.cols;
  contest.set_floor(
      Gpu::floor_ms({2 * elements * work.cols, 2 * elements * sizeof(double)}, DType::f64));
  contest.ours(std::make_unique<TallFactorizer>(work, gpu, &context));
  contest.peer("geqrf and orgqr",
               [&] { return std::make_unique<TallFactorizer>(work, gpu, nullptr); });
}

void enter(const SpdSolve& work, Gpu& gpu, Context& context, Contest& contest) {
  contest.ours(std::make_unique<DefiniteSolver>(work.size, gpu, &context));
  contest.peer("potrf and potrs",
               [&] { return std::make_unique<DefiniteSolver>(work.size, gpu, nullptr); });
}

}  // namespace plinalg::bench
