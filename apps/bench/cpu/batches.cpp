// Batches on the CPU, beside loops over LAPACK and Eigen.
#include <cblas.h>
#include <dlfcn.h>

#include <filesystem>
#include <numeric>
#include <plinalg/detail/thread_pool.hpp>
#include <plinalg/plinalg.hpp>
#include <random>

#include "check.hpp"
#include "runner.hpp"

namespace plinalg::bench {
namespace {

using enum HostRoutine;

class HostContender : public Contender {
 public:
  explicit HostContender(const HostBatch& work)
      : work_(work), sides_(work.sizes.count, work.sizes.high) {
    const Index columns = Index{work.sizes.count} * work.sizes.high;
    const Index squares = columns * work.sizes.high;
    given_a_.resize(squares);
    given_b_.resize(work.routine == gemm ? squares : columns);
    // A page that is never written costs nothing.
    x_.reset(new double[squares]);
    y_.reset(new double[squares]);
    draw();
  }

  void restore() override {
    if (work_.sizes.mixed()) draw();
    a_ = given_a_;
    b_ = given_b_;
  }

  double error() override {
    HostArrays found = arrays();
    double worst = 0;
    Index item = 0;
    for (const Index wanted : spread(found.count, 32)) {
      for (; item < wanted; ++item) found.pass(sides_[item]);
      worst = worse(worst, item_error(found, sides_[item]));
    }
    return worst;
  }

 protected:
  virtual HostArrays arrays() {
    return {work_.routine,    work_.sizes.count,
            work_.sizes.high, work_.sizes.mixed() ? sides_.data() : nullptr,
            a_.data(),        b_.data(),
            x_.get(),         y_.get()};
  }

  HostBatch work_;
  std::vector<int> sides_;

 private:
  void draw() {
    std::uniform_real_distribution uniform(-1.0, 1.0);
    double* next = given_a_.data();
    for (int& n : sides_) {
      n = std::uniform_int_distribution(work_.sizes.low, work_.sizes.high)(random_);
      for (int j = 0; j < n; ++j) {
        for (int i = 0; i < n; ++i) {
          const bool mirrors = i < j && (work_.routine == posv || work_.routine == eigh);
          next[i + j * n] = mirrors ? next[j + i * n] : uniform(random_);
        }
        if (work_.routine == posv) next[j + j * n] += n + 1;
      }
      next += Index{n} * n;
    }
    std::ranges::generate(given_b_, [&] { return uniform(random_); });
  }

  /// LAPACK's residual ratios, over their threshold.
  double item_error(const HostArrays& found, Index n) {
    const auto a = col_major(given_a_.data() + (found.a - a_.data()), n, n);
    const auto b =
        col_major(given_b_.data() + (found.b - b_.data()), n, found.routine == gemm ? n : 1);
    const auto copy_of = [&](const double* data, Index cols) {
      return cpu_.upload(col_major(data, n, cols));
    };
    const double allowed =
        30 * std::numeric_limits<double>::epsilon() * static_cast<double>(n) * norm(cpu_, a);
    const auto apart = [&](const auto& x, const auto& y) {
      return norm(cpu_, subtract(cpu_, x, y)) / allowed;
    };
    if (found.routine == gemm) return product_error<double>(a, b, col_major(found.x, n, n));
    if (found.routine == qr) {
      const Matrix<double> r = triu(cpu_, col_major(found.a, n, n));
      return apart(matmul(cpu_, r.t(), r), matmul(cpu_, a.t(), a)) / norm(cpu_, a);
    }
    if (found.routine == eigh || found.routine == svd) {
      const bool is_svd = found.routine == svd;
      Matrix<double> scaled = copy_of(is_svd ? found.x : found.a, n);
      scale_cols(cpu_, col_major(found.b, n, 1), scaled);
      return apart(
          matmul(cpu_, scaled, is_svd ? col_major(found.y, n, n) : col_major(found.a, n, n).t()),
          a);
    }
    const Matrix<double> x = copy_of(found.routine == solve ? found.x : found.b, 1);
    return apart(matmul(cpu_, a, x), b) / norm(cpu_, x);
  }

  Context cpu_{"cpu"};
  std::mt19937_64 random_{1};
  std::vector<double> given_a_, given_b_, a_, b_;
  std::unique_ptr<double[]> x_, y_;
};

class OurBatch final : public HostContender {
 public:
  OurBatch(const HostBatch& work, Context& context)
      : HostContender(work),
        context_(context),
        pivots_(Index{work.sizes.count} * work.sizes.high) {}

  void run() override {
    const HostArrays data = HostContender::arrays();
    if (work_.is_one_by_one) return solve_one_by_one(data);
    const plinalg::Sizes n =
        work_.sizes.mixed() ? context_.sizes(sides_) : plinalg::Sizes(data.count, data.side);
    const auto squares = [&](double* first) { return packed(first, n, n, Order::col_major); };
    const auto a = squares(data.a);
    const auto b = data.routine == gemm ? squares(data.b) : packed(data.b, n, 1, Order::col_major);
    Status status;
    switch (data.routine) {
      case posv:
        return plinalg::posv(context_, a, b, status);
      case gesv:
        return plinalg::gesv(context_, a, packed(pivots_.data(), n, 1, Order::col_major), b,
                             status);
      case gemm:
        return plinalg::gemm(context_, 1, a, b, 0, squares(data.x));
      case qr:
        return geqrf(context_, a, b, status);
      case eigh:
        return syevd(context_, a, b, status);
      case svd:
        return gesvd(context_, a, b, squares(data.x), squares(data.y), status);
      case solve:
        solutions_ = plinalg::solve(context_, a, b);
    }
  }

  void restore() override {
    solutions_ = {};
    HostContender::restore();
  }

 private:
  void solve_one_by_one(HostArrays data) {
    const Index n = data.side;
    for (Index i = 0; i < data.count; ++i, data.pass(n)) {
      const Matrix<double> x =
          plinalg::solve(context_, col_major(data.a, n, n), col_major(data.b, n, 1));
      std::copy_n(x.data(), n, data.x);
    }
  }

  HostArrays arrays() override {
    HostArrays data = HostContender::arrays();
    if (solutions_.size() > 0) data.x = solutions_[0].data();
    return data;
  }

  Context& context_;
  std::vector<std::int32_t> pivots_;
  Batch<double> solutions_;
};

/// With all cores, each takes its share of equal items in several turns.
class PeerLoop final : public HostContender {
 public:
  PeerLoop(const HostBatch& work, HostLoop loop) : HostContender(work), loop_(loop) {}
  PeerLoop(const PeerLoop&) = delete;
  PeerLoop& operator=(const PeerLoop&) = delete;
  ~PeerLoop() override { openblas_set_num_threads(blas_threads_); }

  void run() override {
    const HostArrays all = arrays();
    if (!work_.on_all_cores) return loop_(all);
    const cpu_set_t cores = detail::allowed_cores();
    const Index share = all.count / (Index{8} * CPU_COUNT(&cores)) + 1;
    std::atomic<Index> next = 0;
    const auto take_turns = [&] {
      for (Index first = next.fetch_add(share); first < all.count; first = next.fetch_add(share)) {
        HostArrays part = all;
        part.pass(all.side, first);
        part.count = std::min(share, all.count - first);
        loop_(part);
      }
    };
    pool_.run(cores, CPU_COUNT(&cores) - 1, take_turns, take_turns);
  }

  void restore() override {
    openblas_set_num_threads(1);
    HostContender::restore();
  }

 private:
  /// As they were before the first loop.
  static int blas_threads() {
    static const int threads = openblas_get_num_threads();
    return threads;
  }

  int blas_threads_ = blas_threads();
  HostLoop loop_;
  detail::ThreadPool pool_{[](int /*started*/) { return true; }};
};

HostLoop load_eigen_loop() {
  const std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe").parent_path() /
                                     "../lib/plinalg_eigen_loop.so";
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) throw BackendError("it is only in a tree that was built with Eigen 3.4");
  return reinterpret_cast<HostLoop>(dlsym(library, "plinalg_eigen_loop"));
}

}  // namespace

void enter(const HostBatch& work, Context& context, Contest& contest) {
  contest.allow_allocations();
  if (!work.has_eigen_peer) contest.allow_other_backends();
  contest.ours(std::make_unique<OurBatch>(work, context));
  contest.peer("a LAPACK loop", [&] { return std::make_unique<PeerLoop>(work, lapack_loop); });
  if (work.has_eigen_peer)
    contest.peer("Eigen", [&] { return std::make_unique<PeerLoop>(work, load_eigen_loop()); });
}

}  // namespace plinalg::bench
