// The `spectral` suite: batches of any element type, in place and warm.
#include <fmt/core.h>

#include <plinalg/plinalg.hpp>

#include "check.hpp"
#include "operand.hpp"
#include "runner.hpp"
#include "vendor_routines.hpp"

namespace plinalg::bench {
namespace {

using Function = Decomposition::Function;
using Wide = std::complex<double>;
using Dense = HostMatrix<Wide>;

/// One item's input and outputs. `a` is the product of the others, but for `eig` and `expm`.
struct Parts {
  Dense a, left, values, right;
};

/// The Taylor series of A / 2^8, squared 8 times.
Dense exponential(Context& cpu, const Dense& given) {
  constexpr int squarings = 8;
  Matrix<Wide> a = cpu.upload(given);
  scal(cpu, Wide(std::ldexp(1, -squarings)), a);
  Matrix<Wide> sum = cpu.identity<Wide>(a.rows());
  for (int k = 16; k > 0; --k) {
    sum = matmul(cpu, a, sum);
    scal(cpu, Wide(1.0 / k), sum);
    add_to_diagonal(cpu, Wide(1), sum);
  }
  for (int k = 0; k < squarings; ++k) sum = matmul(cpu, sum, sum);
  return sum.to_host();
}

/// LAPACK's residual ratios, over the threshold that `factorization_error` has.
double error_of(Function function, DType type, const Parts& item) {
  Context cpu("cpu");
  const residuals::Judge<Wide> judge{
      Norm::one, [&](const auto& x, const auto& y) { return matmul(cpu, x, y).to_host(); }};
  const auto size = judge.norm_of(item.a);
  const auto scaled = [&] { return residuals::with_scaled_columns(item.left, item.values); };
  double error = 0;
  if (function == Function::expm) {
    const Dense truth = exponential(cpu, item.a);
    error = judge.difference(item.left, truth, (1 + size) * judge.norm_of(truth)).error;
  } else if (function == Function::eig) {
    error = judge.difference(judge.product(item.a, item.left), scaled(), size).error;
  } else {
    error = worse(
        judge.orthogonality(item.left).error,
        judge.factors(item.a, size, function == Function::qr ? item.left : scaled(), item.right)
            .error);
    if (function == Function::svd) error = worse(error, judge.orthogonality(item.right.h()).error);
  }
  return error / (120 * residuals::unit_roundoff(type) * static_cast<double>(item.a.rows()));
}

/// The operands, which are batches of `context`, or laid out for the vendor if that is null.
template <class T>
class Decomposer : public Contender {
 public:
  void restore() override {
    a_.fill(function_ == Function::eigh   ? Pattern::symmetric
            : function_ == Function::expm ? Pattern::normal
                                          : Pattern::general,
            1);
  }

  double error() override {
    const std::vector<Index> positions = spread(std::ssize(problems_), 8);
    std::vector<Parts> items;
    items.reserve(positions.size());
    for (const Index i : positions) items.push_back(results(i));
    restore();
    double worst = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i].a = fetch(a_, positions[i]);
      worst = worse(worst, error_of(function_, dtype_of<T>, items[i]));
    }
    return worst;
  }

 protected:
  Decomposer(Function function, Gpu& gpu, Context* context, std::vector<Problem> problems)
      : function_(function), problems_(std::move(problems)) {
    const auto make = [&]<class U>(Operand<U>& operand, bool is_column) {
      operand = {gpu, context, problems_, [&](const Extent& e) {
                   return Shape{e.m, is_column ? 1 : e.n};
                 }};
    };
    make(a_, false);
    if (function == Function::eigh || function == Function::svd) make(values_, true);
    if (function == Function::svd || function == Function::expm) make(left_, false);
    if (function == Function::svd || function == Function::qr) make(right_, false);
    if (function == Function::qr) make(tau_, true);
    if (function != Function::eig) return;
    make(complex_values_, true);
    make(complex_vectors_, false);
  }

  Function function_;
  std::vector<Problem> problems_;
  Operand<T> a_, left_, right_, tau_;
  Operand<Real<T>> values_;
  Operand<Complex<T>> complex_values_, complex_vectors_;

 private:
  template <class U>
  static Dense fetch(const Operand<U>& operand, Index item) {
    const HostMatrix<U> found = operand.fetch(item);
    Dense wide(found.rows(), found.cols());
    std::copy_n(found.data(), found.rows() * found.cols(), wide.data());
    return wide;
  }

  [[nodiscard]] Parts results(Index i) const {
    if (function_ == Function::eig)
      return {.left = fetch(complex_vectors_, i), .values = fetch(complex_values_, i)};
    Parts found{.left = fetch(left_.present() ? left_ : a_, i),
                .values = fetch(values_, i),
                .right = fetch(right_, i)};
    if (function_ == Function::eigh) found.right = residuals::copy_of<Wide>(found.left.h());
    for (Index j = 0; j < found.right.cols() && function_ == Function::qr; ++j) {
      for (Index k = j + 1; k < found.right.rows(); ++k) found.right(k, j) = 0;
    }
    return found;
  }
};

template <class T>
class OurDecomposer final : public Decomposer<T> {
 public:
  OurDecomposer(Function function, Gpu& gpu, Context& context, std::vector<Problem> problems)
      : Decomposer<T>(function, gpu, &context, std::move(problems)), context_(context) {}

  void run() override {
    Batch<T>& a = this->a_.batch();
    switch (this->function_) {
      case Function::eigh:
        return syevd(context_, a, this->values_.batch(), status_);
      case Function::svd:
        return gesvd(context_, a, this->values_.batch(), this->left_.batch(), this->right_.batch(),
                     status_);
      case Function::qr:
        geqrf(context_, a, this->tau_.batch(), status_);
        copy(context_, a, this->right_.batch());
        return orgqr(context_, a, this->tau_.batch());
      case Function::eig:
        return geev(context_, a, this->complex_values_.batch(), this->complex_vectors_.batch(),
                    status_);
      case Function::expm:
        return expm(context_, a, this->left_.batch(), status_);
    }
  }

  double error() override {
    status_.check("the decomposition");
    return Decomposer<T>::error();
  }

 private:
  Context& context_;
  Status status_;
};

/// A call of XsyevBatched for each group, dealt over streams.
template <class T>
class VendorEigh final : public Decomposer<T> {
 public:
  VendorEigh(Gpu& gpu, std::vector<Problem> problems, Launchers launchers)
      : Decomposer<T>(Function::eigh, gpu, nullptr, std::move(problems)),
        info_(device_array<int>(this->problems_.size())),
        jobs_(gpu, launchers) {
    for (const Group& group : groups_of(this->problems_)) {
      jobs_.add([&](Lane& lane) {
        return syev_batched(lane, dtype_of<T>, group.size.n, group.count,
                            this->a_.data(group.first), this->values_.data(group.first),
                            info_.get() + group.first);
      });
    }
    jobs_.allocate();
  }

  void run() override { jobs_.run(); }

 private:
  std::shared_ptr<int> info_;
  Jobs jobs_;
};

template <class T>
void enter_vendor(const Sizes& sizes, Gpu& gpu, std::span<const Problem> problems,
                  Contest& contest) {
  const auto route = [&](const std::string& remark, int step, Launchers launchers) {
    contest.peer("XsyevBatched" + remark, [&] {
      return std::make_unique<VendorEigh<T>>(gpu, arranged(problems, to_multiple_of(step)),
                                             launchers);
    });
  };
  route(sizes.mixed() ? ", padded" : "", sizes.high, Launchers::one_thread);
  if (!sizes.mixed()) return;
  for (const int step : {sizes.high / 2, sizes.high / 4, sizes.high / 8, sizes.high / 16}) {
    route(fmt::format(", buckets of {}", step), step, Launchers::one_thread);
    route(fmt::format(", buckets of {}, threads", step), step, Launchers::thread_per_stream);
  }
}

}  // namespace

void enter(const Decomposition& work, Gpu& gpu, Context& context, Contest& contest) {
  const std::vector<Problem> problems = draw_problems(work.sizes, Sides::square);
  with_element(work.type, [&]<class T>(Type<T>) {
    contest.ours(std::make_unique<OurDecomposer<T>>(work.function, gpu, context, problems));
    if (work.stated.name != nullptr) return contest.stated_peer(work.stated.name, work.stated.ms);
    enter_vendor<T>(work.sizes, gpu, problems, contest);
  });
}

}  // namespace plinalg::bench
