// A batch as most programs first hold it: a vector of matrices, each in its own allocation.
#include <plinalg/plinalg.hpp>
#include <random>

#include "check.hpp"
#include "runner.hpp"

namespace plinalg::bench {
namespace {

using Reals = HostMatrix<double>;

class ListSolver final : public Contender {
 public:
  ListSolver(const Sizes& sizes, Context& context) : context_(context) {
    for (int i = 0; i < sizes.count; ++i) {
      const int n = std::uniform_int_distribution(sizes.low, sizes.high)(random_);
      a_.push_back(random_matrix(n, n));
      b_.push_back(random_matrix(n, 1));
    }
  }

  /// In another order, the sizes are new to the library.
  void restore() override {
    x_.clear();
    std::mt19937_64 twin = random_;
    std::ranges::shuffle(a_, twin);
    std::ranges::shuffle(b_, random_);
    context_.wait();
  }

  void run() override { x_ = solve(context_, context_.upload(a_), context_.upload(b_)).to_host(); }

  /// LAPACK's residual ratio, over its threshold.
  double error() override {
    Context cpu("cpu");
    double worst = 0;
    for (const Index i : spread(std::ssize(a_), 480)) {
      const double allowed = 30 * std::numeric_limits<double>::epsilon() *
                             static_cast<double>(a_[i].rows()) * norm(cpu, a_[i]) *
                             norm(cpu, x_[i]);
      worst = worse(worst, norm(cpu, subtract(cpu, matmul(cpu, a_[i], x_[i]), b_[i])) / allowed);
    }
    return worst;
  }

 private:
  Reals random_matrix(Index rows, Index cols) {
    Reals a(rows, cols);
    std::generate_n(a.data(), rows * cols,
                    [&] { return std::uniform_real_distribution(-1.0, 1.0)(random_); });
    return a;
  }

  Context& context_;
  std::mt19937_64 random_{1};
  std::vector<Reals> a_;
  std::vector<Reals> b_;
  std::vector<Reals> x_;
};

}  // namespace

void enter(const HostListSolve& work, Context& context, Contest& contest) {
  contest.allow_allocations();
  contest.ours(std::make_unique<ListSolver>(work.sizes, context));
  contest.stated_peer("the time allowed", work.allowed_ms);
}

}  // namespace plinalg::bench
