// The cases whose data starts in pageable host memory.
#include <cublasXt.h>
#include <fmt/core.h>

#include <numeric>
#include <plinalg/elementwise.hpp>

#include "gpu.hpp"
#include "host_product.hpp"
#include "runner.hpp"

namespace plinalg::bench {
namespace {

/// Through `context`, or through cudaMemcpy if that is null.
class Uploader final : public Contender {
 public:
  Uploader(Index count, Context* context)
      : context_(context), source_(count), target_(device_array<double>(count)) {
    std::iota(source_.begin(), source_.end(), 1);
  }

  void restore() override {
    check(cudaMemset(target_.get(), 0, bytes()));
    check(cudaDeviceSynchronize());
  }

  void run() override {
    if (context_ == nullptr) {
      return check(cudaMemcpy(target_.get(), source_.data(), bytes(), cudaMemcpyHostToDevice));
    }
    const Index count = std::ssize(source_);
    copy(*context_, col_major(source_.data(), count, 1),
         col_major(target_.get(), count, 1, Location::device));
  }

  double error() override {
    std::vector<double> arrived(source_.size());
    check(cudaMemcpy(arrived.data(), target_.get(), bytes(), cudaMemcpyDeviceToHost));
    return arrived == source_ ? 0 : std::numeric_limits<double>::infinity();
  }

 private:
  [[nodiscard]] std::size_t bytes() const { return source_.size() * sizeof(double); }

  Context* context_;
  std::vector<double> source_;
  std::shared_ptr<double> target_;
};

constexpr double one = 1;
constexpr double zero = 0;

HostFactors::Multiply copying_around_dgemm(Gpu& gpu, int n) {
  const std::size_t count = std::size_t(n) * n;
  return [&gpu, n, count, memory = device_array<double>(3 * count)](const auto& a, const auto& b,
                                                                    auto& c) {
    const auto move = [&](double* to, const double* from) {
      check(cudaMemcpyAsync(to, from, count * sizeof(double), cudaMemcpyDefault, gpu.stream()));
    };
    double* resident = memory.get();
    move(resident, a.data());
    move(resident + count, b.data());
    check(cublasDgemm(gpu.lane(0).blas(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, resident, n,
                      resident + count, n, &zero, resident + 2 * count, n));
    move(c.data(), resident + 2 * count);
  };
}

HostFactors::Multiply tiled_by_cublas(int n, int block, bool pins) {
  const auto handle = owned(cublasXtCreate, cublasXtDestroy);
  int device = 0;
  check(cublasXtDeviceSelect(handle.get(), 1, &device));
  check(cublasXtSetBlockDim(handle.get(), block));
  check(cublasXtSetPinningMemMode(handle.get(),
                                  pins ? CUBLASXT_PINNING_ENABLED : CUBLASXT_PINNING_DISABLED));
  return [handle, n](const auto& a, const auto& b, auto& c) {
    check(cublasXtDgemm(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a.data(), n,
                        b.data(), n, &zero, c.data(), n));
  };
}

}  // namespace

void enter(const Upload& work, Gpu& /*gpu*/, Context& context, Contest& contest) {
  const Index count = (Index{work.mebibytes} << 20U) / Index{sizeof(double)};
  contest.expect_only_transfers();
  contest.ours(std::make_unique<Uploader>(count, &context));
  contest.peer("cudaMemcpy", [&] { return std::make_unique<Uploader>(count, nullptr); });
}

void enter(const StagedProduct& work, Gpu& gpu, Context& context, Contest& contest) {
  const HostFactors factors(work.size);
  contest.ours(factors.by(context));
  contest.peer("cudaMemcpy and cublasDgemm",
               [&] { return factors.by(copying_around_dgemm(gpu, work.size)); });
  for (const bool pins : {false, true}) {
    const int block = work.size / 2;
    contest.peer(fmt::format("cublasXtDgemm, tiles of {}{}", block, pins ? ", pinning" : ""),
                 [&] { return factors.by(tiled_by_cublas(work.size, block, pins)); });
  }
}

}  // namespace plinalg::bench
