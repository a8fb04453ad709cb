// A value function as a user calls it: from raw arrays and new sizes to a finished result.
#include <plinalg/plinalg.hpp>
#include <random>

#include "check.hpp"
#include "runner.hpp"

namespace plinalg::bench {
namespace {

using Reals = HostMatrix<double>;

class FreshCaller final : public Contender {
 public:
  FreshCaller(const FreshCall& work, Context& context)
      : work_(work), context_(context), sides_(work.sizes.mixed() ? work.sizes.count : 0) {
    const Index elements = Index{work.sizes.count} * rows_for(work.sizes.high) * work.sizes.high;
    host_ = Reals(elements + 1, 1);
    std::generate_n(host_.data(), host_.rows(),
                    [&] { return std::uniform_real_distribution(-1.0, 1.0)(random_); });
    if (work.on_host) {
      host_result_ = Reals(Index{work.sizes.count} * work.sizes.high, 1);
    } else {
      elements_ = context.upload(host_);
    }
    if (work.function == Function::matmul) other_ = context.upload(host_.block(1, 0, elements, 1));
    if (work.function == Function::cholesky) definite_ = context.zeros<double>(elements, 1);
  }

  void restore() override {
    results_.clear();
    std::ranges::generate(sides_, [&] {
      return std::uniform_int_distribution(work_.sizes.low, work_.sizes.high)(random_);
    });
    if (work_.function == Function::cholesky) {
      const plinalg::Sizes n = sizes();
      const auto a = packed(definite_.data(), n, n, Order::row_major, definite_.location());
      geam(context_, 1.0, input(n, n), 1.0, input(n, n).t(), a);
      add_to_diagonal(context_, 2.0 * work_.sizes.high, a);
    }
    context_.wait();
  }

  void run() override {
    const auto [a, b] = operands();
    switch (work_.function) {
      case Function::matmul:
        results_.push_back(matmul(context_, a, b));
        break;
      case Function::solve:
        results_.push_back(solve(context_, a, b));
        break;
      case Function::cholesky:
        results_.push_back(cholesky(context_, a).solve(b));
        break;
      case Function::inv:
        results_.push_back(inv(context_, a));
        break;
      case Function::lstsq:
        results_.push_back(lstsq(context_, a, b).x);
        break;
      case Function::svd: {
        auto found = svd(context_, a);
        for (Batch<double>* part : {&found.u, &found.values, &found.vh})
          results_.push_back(std::move(*part));
      }
    }
    if (work_.on_host)
      copy(context_, results_.front(), packed(host_result_.data(), a.cols(), 1, Order::row_major));
    context_.wait();
  }

  double error() override {
    const auto [a, b] = operands();
    double worst = 0;
    for (const Index i : spread(a.size(), 48)) {
      worst = worse(worst, item_error(i, context_.download(a[i]), context_.download(b[i])));
    }
    return worst;
  }

 private:
  using Function = FreshCall::Function;
  using Input = BatchView<const double>;

  [[nodiscard]] int rows_for(int side) const { return work_.rows > 0 ? work_.rows : side; }

  [[nodiscard]] plinalg::Sizes sizes() const {
    return work_.sizes.mixed() ? context_.sizes(sides_)
                               : plinalg::Sizes(work_.sizes.count, work_.sizes.high);
  }

  [[nodiscard]] Input input(const plinalg::Sizes& rows, const plinalg::Sizes& cols,
                            Index skip = 0) const {
    return work_.on_host ? packed(host_.data() + skip, rows, cols, Order::row_major)
                         : packed(elements_.data() + skip, rows, cols, Order::row_major,
                                  elements_.location());
  }

  [[nodiscard]] std::pair<Input, Input> operands() const {
    const plinalg::Sizes n = sizes();
    const plinalg::Sizes m = work_.rows > 0 ? plinalg::Sizes(work_.sizes.count, work_.rows) : n;
    // The factors of a product must not share the cache.
    if (work_.function == Function::matmul) {
      return {input(n, n), packed(other_.data(), n, n, Order::row_major, other_.location())};
    }
    return {work_.function == Function::cholesky
                ? packed(definite_.data(), n, n, Order::row_major, definite_.location())
                : input(m, n),
            input(m, 1, 1)};
  }

  /// LAPACK's residual ratios, over their threshold.
  double item_error(Index i, const Reals& a, Reals b) {
    Reals x = context_.download(results_.front()[i]);
    if (work_.on_host) x = cpu_.download(host_result_.block(i * x.rows(), 0, x.rows(), 1));
    if (work_.function == Function::matmul) return product_error<double>(a, b, x);
    const double allowed =
        30 * std::numeric_limits<double>::epsilon() * static_cast<double>(a.rows()) * norm(cpu_, a);
    if (work_.function == Function::svd) {
      scale_cols(cpu_, context_.download(results_[1][i]), x);
      return norm(cpu_, subtract(cpu_, matmul(cpu_, x, context_.download(results_[2][i])), a)) /
             allowed;
    }
    if (work_.function == Function::inv) b = cpu_.identity<double>(a.rows()).to_host();
    const Matrix<double> residual = subtract(cpu_, matmul(cpu_, a, x), b);
    if (work_.function != Function::lstsq) return norm(cpu_, residual) / (allowed * norm(cpu_, x));
    return norm(cpu_, matmul(cpu_, a.t(), residual)) /
           (allowed * (norm(cpu_, a) * norm(cpu_, x) + norm(cpu_, b)));
  }

  FreshCall work_;
  Context& context_;
  Context cpu_{"cpu"};
  std::mt19937_64 random_{1};
  std::vector<int> sides_;
  Reals host_;
  Reals host_result_;
  Matrix<double> elements_;
  Matrix<double> other_;
  Matrix<double> definite_;
  std::vector<Batch<double>> results_;
};

}  // namespace

void enter(const FreshCall& work, Context& context, Contest& contest) {
  contest.allow_allocations();
  contest.ours(std::make_unique<FreshCaller>(work, context));
  contest.stated_peer(work.sizes.mixed() ? "PyTorch 2.11, padded" : "PyTorch 2.11", work.peer_ms);
}

}  // namespace plinalg::bench
