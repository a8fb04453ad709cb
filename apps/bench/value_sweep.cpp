// A value function on sizes that the library has not seen, beside its warm in-place call or
// beside itself on the side before.
#include <fmt/core.h>

#include <plinalg/plinalg.hpp>
#include <random>

#include "check.hpp"
#include "runner.hpp"

namespace plinalg::bench {
namespace {

using Function = ValueCall::Function;
using Wide = std::complex<double>;
using Results = std::function<std::vector<HostMatrix<Wide>>(const std::vector<Index>&)>;

/// Positive definite matrices with a condition number near 1, and a column for each.
template <class T>
class Inputs {
 public:
  Inputs(const ValueCall& work, Context& context)
      : function_(work.function), range_(work.sizes), context_(context), sides_(range_.count) {
    // A prime period keeps the items apart without a random number for each element.
    constexpr Index period = 100003;
    HostMatrix<T> values(period, 1);
    std::generate_n(reinterpret_cast<Real<T>*>(values.data()), period * sizeof(T) / sizeof(Real<T>),
                    [&] { return std::uniform_real_distribution<Real<T>>(-1, 1)(random_); });
    const Index periods = Index{range_.count} * range_.high * range_.high / period + 1;
    noise_ = matmul(context, values, context.upload(HostMatrix<T>(1, periods, T(1))));
    elements_ = context.zeros<T>(period, periods);
  }

  void draw() {
    std::ranges::generate(
        sides_, [&] { return std::uniform_int_distribution(range_.low, range_.high)(random_); });
    const plinalg::Sizes n = sizes();
    const auto side = static_cast<Real<T>>(range_.high);
    // An exponential would overflow, so its matrix has a norm near 4 at any side.
    const T scale = function_ == Function::expm ? 1 / side : 1;
    geam(context_, scale, view(noise_, n, n), scale, view(noise_, n, n).h(), view(elements_, n, n));
    add_to_diagonal(context_, T(4) * scale * side, view(elements_, n, n));
  }

  [[nodiscard]] plinalg::Sizes sizes() const {
    return range_.mixed() ? context_.sizes(sides_) : plinalg::Sizes(range_.count, range_.high);
  }
  BatchView<T> a(const plinalg::Sizes& n) { return view(elements_, n, n); }
  BatchView<T> b(const plinalg::Sizes& n) { return view(noise_, n, 1); }

 private:
  static BatchView<T> view(Matrix<T>& memory, const plinalg::Sizes& rows,
                           const plinalg::Sizes& cols) {
    return packed(memory.data(), rows, cols, Order::col_major, memory.location());
  }

  Function function_;
  Sizes range_;
  Context& context_;
  std::mt19937_64 random_{1};
  std::vector<int> sides_;
  Matrix<T> noise_;
  Matrix<T> elements_;
};

/// Makes the call. What it returns gives, later, a result that is unique up to signs.
template <class T>
Results call_value(Function function, Context& context, BatchView<const T> a,
                   BatchView<const T> b) {
  const auto keep = [&](auto result, auto main_part) {
    return [&context, main_part, kept = std::make_shared<decltype(result)>(std::move(result))](
               const std::vector<Index>& items) {
      const auto all = astype<Wide>(context, main_part(*kept));
      std::vector<HostMatrix<Wide>> found;
      for (const Index i : items) {
        if constexpr (Batched<decltype(all)>) {
          found.push_back(context.download(all[i]));
        } else {
          found.push_back(context.download(all.row(i)));
        }
      }
      return found;
    };
  };
  const auto itself = [](const auto& result) { return result.view(); };
  const auto values = [](const auto& result) { return result.values.view(); };
  switch (function) {
    case Function::matmul:
      return keep(matmul(context, a, a), itself);
    case Function::solve:
      return keep(solve(context, a, b), itself);
    case Function::inv:
      return keep(inv(context, a), itself);
    case Function::slogdet:
      return keep(slogdet(context, a, resident).log_abs, itself);
    case Function::cholesky:
      return keep(cholesky(context, a), [](const auto& factors) { return factors.l(); });
    case Function::lu:
      return keep(lu(context, a), [](const auto& factors) { return factors.u(); });
    case Function::qr:
      return keep(qr(context, a), [](const auto& factors) { return factors.r(); });
    case Function::lstsq:
      return keep(lstsq(context, a, b, resident).x, itself);
    case Function::eigh:
      return keep(eigh(context, a), values);
    case Function::eig:
      return keep(eig(context, a), values);
    case Function::expm:
      return keep(expm(context, a), itself);
    default:
      return keep(svd(context, a), values);
  }
}

template <class T>
class ValueCaller final : public Contender {
 public:
  ValueCaller(const ValueCall& work, Context& context, std::shared_ptr<Inputs<T>> inputs)
      : work_(work), context_(context), inputs_(std::move(inputs)) {}

  void restore() override {
    result_ = nullptr;
    inputs_->draw();
    context_.wait();
  }

  void run() override {
    const plinalg::Sizes n = inputs_->sizes();
    result_ = call_value<T>(work_.function, context_, inputs_->a(n), inputs_->b(n));
    context_.wait();
  }

  /// Beside the CPU's result.
  double error() override {
    const plinalg::Sizes n = inputs_->sizes();
    const std::vector<Index> items = spread(work_.sizes.count, 16);
    std::vector<HostMatrix<T>> a;
    std::vector<HostMatrix<T>> b;
    std::vector<Index> places;
    for (const Index i : items) {
      places.push_back(std::ssize(a));
      a.push_back(context_.download(inputs_->a(n)[i]));
      b.push_back(context_.download(inputs_->b(n)[i]));
    }
    Context cpu("cpu");
    const auto expected = call_value<T>(work_.function, cpu, cpu.upload(a), cpu.upload(b))(places);
    const auto found = result_(items);
    double worst = 0;
    for (const Index i : places) {
      const double allowed = 30.0 * std::numeric_limits<Real<T>>::epsilon() * work_.sizes.high *
                             norm(cpu, expected[i]);
      for (Index k = 0; k < found[i].rows() * found[i].cols(); ++k) {
        const double gap = std::abs(found[i].data()[k]) - std::abs(expected[i].data()[k]);
        worst = worse(worst, std::abs(gap) / allowed);
      }
    }
    return worst;
  }

 private:
  ValueCall work_;
  Context& context_;
  std::shared_ptr<Inputs<T>> inputs_;
  Results result_;
};

template <class T>
class InPlaceCaller final : public Contender {
 public:
  InPlaceCaller(Function function, Context& context, Inputs<T>& inputs)
      : function_(function),
        context_(context),
        n_(inputs.sizes()),
        given_(copy(context, inputs.a(n_))),
        a_(copy(context, given_)),
        b_(copy(context, inputs.b(n_))),
        tau_(copy(context, b_)),
        left_(copy(context, given_)),
        right_(copy(context, given_)),
        values_(context.zeros<Real<T>>(n_, 1)),
        complex_values_(context.zeros<Complex<T>>(n_, 1)),
        complex_vectors_(context.zeros<Complex<T>>(n_, n_)),
        pivots_(context.zeros<std::int32_t>(n_, 1)) {}

  void restore() override {
    copy(context_, given_, a_);
    fill(context_, b_, T(1));
    if (function_ == Function::inv) copy(context_, given_, left_);
    context_.wait();
  }

  void run() override {
    switch (function_) {
      case Function::matmul:
        gemm(context_, T(1), a_, a_, T(0), left_);
        break;
      case Function::solve:
        gesv(context_, a_, pivots_, b_, status_);
        break;
      case Function::inv:
        gesv(context_, a_, pivots_, left_, status_);
        break;
      case Function::cholesky:
        potrf(context_, a_, status_);
        break;
      case Function::slogdet:
      case Function::lu:
        getrf(context_, a_, pivots_, status_);
        break;
      case Function::qr:
        geqrf(context_, a_, tau_, status_);
        break;
      case Function::lstsq:
        gels(context_, a_, tau_, b_, status_);
        break;
      case Function::eigh:
        syevd(context_, a_, values_, status_);
        break;
      case Function::eig:
        geev(context_, a_, complex_values_, complex_vectors_, status_);
        break;
      case Function::expm:
        expm(context_, a_, left_, status_);
        break;
      case Function::svd:
        gesvd(context_, a_, values_, left_, right_, status_);
    }
    context_.wait();
  }

  double error() override { return status_.ok() ? 0 : HUGE_VAL; }

 private:
  Function function_;
  Context& context_;
  plinalg::Sizes n_;
  Batch<T> given_, a_, b_, tau_, left_, right_;
  Batch<Real<T>> values_;
  Batch<Complex<T>> complex_values_, complex_vectors_;
  Batch<std::int32_t> pivots_;
  Status status_;
};

}  // namespace

void enter(const ValueCall& work, Context& context, Contest& contest) {
  contest.allow_allocations();
  contest.stretch_peer(2, 0.15);
  with_element(work.type, [&]<class T>(Type<T>) {
    const auto inputs = std::make_shared<Inputs<T>>(work, context);
    contest.ours(std::make_unique<ValueCaller<T>>(work, context, inputs));
    contest.peer("twice in place, plus 0.15 ms", [&] {
      return std::make_unique<InPlaceCaller<T>>(work.function, context, *inputs);
    });
  });
}

void enter(const WorstStep& work, Context& context, Contest& contest) {
  // Both sides of an edge have as many items: some 4 10^6 elements in all, but at least 16.
  const auto caller = [&](int edge, int side) {
    const ValueCall call{
        work.function, {std::max(16, (1 << 22) / (edge * edge)), side, side}, work.type};
    std::unique_ptr<Contender> made;
    with_element(work.type, [&]<class T>(Type<T>) {
      made = std::make_unique<ValueCaller<T>>(call, context,
                                              std::make_shared<Inputs<T>>(call, context));
    });
    return made;
  };
  const auto warm_ms = [&](int edge, int side) {
    const std::unique_ptr<Contender> contender = caller(edge, side);
    const double first = contest.time(*contender);
    // A slow call is timed once, but loading a library can take a few hundred milliseconds too.
    if (first > 500) return first;
    const double second = contest.time(*contender);
    return second > 100 ? second : std::min(second, contest.time(*contender));
  };
  int worst = 0;
  double most = 0;
  for (const int edge : {8,  10, 12, 14, 15, 16, 18, 19,  20,  23,  24,  31,  32,  39, 40,
                         47, 48, 56, 63, 64, 80, 96, 112, 128, 160, 192, 256, 384, 512}) {
    const double step = warm_ms(edge, edge + 1) / warm_ms(edge, edge);
    if (step > most) std::tie(worst, most) = std::pair(edge, step);
  }
  contest.allow_allocations();
  contest.stretch_peer(2, 0);
  contest.ours(caller(worst, worst + 1));
  contest.peer(fmt::format("twice the time at side {}", worst),
               [&] { return caller(worst, worst); });
}

}  // namespace plinalg::bench
