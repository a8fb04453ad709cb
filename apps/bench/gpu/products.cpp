#include <plinalg/blas.hpp>

#include "check.hpp"
#include "operand.hpp"
#include "runner.hpp"

namespace plinalg::bench {
namespace {

template <class T>
struct Cublas;

template <>
struct Cublas<float> {
  using Number = float;
  static constexpr Number one = 1;
  static constexpr auto name = "cublasSgemm";
  static constexpr auto gemm = cublasSgemm;
  static constexpr auto strided = cublasSgemmStridedBatched;
  static constexpr auto grouped = cublasSgemmGroupedBatched;
};

template <>
struct Cublas<double> {
  using Number = double;
  static constexpr Number one = 1;
  static constexpr auto name = "cublasDgemm";
  static constexpr auto gemm = cublasDgemm;
  static constexpr auto strided = cublasDgemmStridedBatched;
  static constexpr auto grouped = cublasDgemmGroupedBatched;
};

template <>
struct Cublas<std::complex<double>> {
  using Number = cuDoubleComplex;
  static constexpr Number one = {1, 0};
  static constexpr auto name = "cublasZgemm";
  static constexpr auto gemm = cublasZgemm;
  static constexpr auto strided = cublasZgemmStridedBatched;
};

/// The operands of a case's products, and their check.
template <class T>
class Multiplier : public Contender {
 public:
  Multiplier(const Product& work, Gpu& gpu, Context* context, std::vector<Problem> problems)
      : gpu_(gpu),
        calls_(work.calls),
        batched_(work.sizes.count > 1),
        inner_(work.form == Form::inner),
        problems_(std::move(problems)),
        a_(gpu, context, problems_,
           [this](const Extent& e) {
             return inner_ ? Shape{e.k, e.m} : Shape{e.m, e.k};
           }),
        b_(gpu, context, problems_,
           [this](const Extent& e) {
             return batched_ ? Shape{e.n, e.k} : Shape{e.k, e.n};
           }),
        c_(gpu, context, problems_, [](const Extent& e) {
          return Shape{e.m, e.n};
        }) {
    a_.fill(Pattern::zero_padded, 1);
    b_.fill(Pattern::zero_padded, 2);
  }

  /// Of blocks along C's diagonal, from its first corner to its last.
  double error() override {
    const Index steps = batched_ ? 1 : 4;
    double worst = 0;
    for (const Index item : checked_items(problems_)) {
      const Extent size = problems_[item].used;
      const Shape block{std::min<Index>(size.m, side), std::min<Index>(size.n, side)};
      for (Index step = 0; step <= (inner_ ? 0 : steps); ++step) {
        worst = worse(worst, block_error(item, (size.m - block.rows) * step / steps,
                                         (size.n - block.cols) * step / steps, block));
      }
    }
    return worst;
  }

  /// Of the first corner of a large square.
  double typical_error() override {
    const Index k = problems_[0].used.k;
    return relative_error(a_.fetch(0, 0, 0, {side, k}), b_.fetch(0, 0, 0, {k, side}),
                          c_.fetch(0, 0, 0, {side, side}));
  }

 protected:
  static constexpr Index side = 32;

  Gpu& gpu_;
  int calls_;
  /// In which case B is transposed.
  bool batched_;
  /// In which case A is.
  bool inner_;
  std::vector<Problem> problems_;
  Operand<T> a_, b_, c_;

 private:
  double block_error(Index item, Index row, Index col, Shape block) {
    const Index k = problems_[item].used.k;
    const HostMatrix<T> b = batched_ ? b_.fetch(item, col, 0, {block.cols, k})
                                     : b_.fetch(item, 0, col, {k, block.cols});
    const HostMatrix<T> a =
        inner_ ? a_.fetch(item, 0, row, {k, block.rows}) : a_.fetch(item, row, 0, {block.rows, k});
    return product_error<T>(inner_ ? a.t() : a.view(), batched_ ? b.t() : b.view(),
                            c_.fetch(item, row, col, block));
  }
};

template <class T>
class OurProduct final : public Multiplier<T> {
 public:
  OurProduct(const Product& work, Gpu& gpu, Context& context, std::vector<Problem> problems)
      : Multiplier<T>(work, gpu, &context, std::move(problems)), context_(context) {}

  void run() override {
    Batch<T>& a = this->a_.batch();
    Batch<T>& b = this->b_.batch();
    Batch<T>& c = this->c_.batch();
    if (this->batched_) return multiply(a, b.t(), c);
    multiply(this->inner_ ? a[0].t() : a[0], b[0], c[0]);
  }

 private:
  void multiply(const auto& a, const auto& b, auto&& c) {
    for (int call = 0; call < this->calls_; ++call) gemm(context_, 1, a, b, 0, c);
  }

  Context& context_;
};

/// A call for each item, over streams if there are several, or one call for equally padded items.
template <class T, bool strided, auto gemm = Cublas<T>::gemm>
class VendorProduct final : public Multiplier<T> {
 public:
  using Multiplier<T>::Multiplier;

  void run() override {
    const int jobs = strided ? 1 : static_cast<int>(this->problems_.size());
    this->gpu_.deal(jobs, Launchers::one_thread, [this](int lane, int item) {
      cublasHandle_t handle = this->gpu_.lane(lane).blas();
      for (int call = 0; call < this->calls_; ++call) multiply(handle, item);
    });
  }

 private:
  using Number = typename Cublas<T>::Number;

  void multiply(cublasHandle_t handle, int item) {
    const auto [k, m, n] = this->problems_[item].stored;
    const auto* a = reinterpret_cast<Number*>(this->a_.data(item));
    const auto* b = reinterpret_cast<Number*>(this->b_.data(item));
    auto* c = reinterpret_cast<Number*>(this->c_.data(item));
    const Number zero{};
    if constexpr (strided) {
      check(Cublas<T>::strided(handle, CUBLAS_OP_N, CUBLAS_OP_T, m, n, k, &Cublas<T>::one, a, m,
                               m * k, b, n, n * k, &zero, c, m, m * n,
                               static_cast<int>(this->problems_.size())));
    } else {
      check(gemm(handle, this->inner_ ? CUBLAS_OP_T : CUBLAS_OP_N,
                 this->batched_ ? CUBLAS_OP_T : CUBLAS_OP_N, m, n, k, &Cublas<T>::one, a,
                 this->inner_ ? k : m, b, this->batched_ ? n : k, &zero, c, m));
    }
  }
};

template <class T>
class GroupedProduct final : public Multiplier<T> {
 public:
  GroupedProduct(const Product& work, Gpu& gpu, std::vector<Problem> problems)
      : Multiplier<T>(work, gpu, nullptr, std::move(problems)) {
    for (const Group& group : groups_of(this->problems_)) {
      m_.push_back(group.size.m);
      n_.push_back(group.size.n);
      k_.push_back(group.size.k);
      counts_.push_back(group.count);
      plain_.push_back(CUBLAS_OP_N);
      transposed_.push_back(CUBLAS_OP_T);
      ones_.push_back(1);
      zeros_.push_back(0);
    }
  }

  void run() override {
    check(Cublas<T>::grouped(this->gpu_.lane(0).blas(), plain_.data(), transposed_.data(),
                             m_.data(), n_.data(), k_.data(), ones_.data(), this->a_.pointers(0),
                             m_.data(), this->b_.pointers(0), n_.data(), zeros_.data(),
                             this->c_.pointers(0), m_.data(), static_cast<int>(counts_.size()),
                             counts_.data()));
  }

 private:
  std::vector<int> m_, n_, k_, counts_;
  std::vector<cublasOperation_t> plain_, transposed_;
  std::vector<T> ones_, zeros_;
};

Cost cost_of(const Product& work, std::span<const Problem> problems) {
  const double flops_per_term = is_complex(work.type) ? 8 : 2;
  Cost cost;
  for (const Problem& problem : problems) {
    const double m = problem.used.m, n = problem.used.n, k = problem.used.k;
    cost.flops += work.calls * flops_per_term * m * n * k;
    cost.bytes += work.calls * static_cast<double>(size_of(work.type)) * (m * k + n * k + m * n);
  }
  return cost;
}

template <class T>
void enter_as(const Product& work, Gpu& gpu, Context& context, Contest& contest) {
  std::vector<Problem> problems = draw_problems(work.sizes, Sides::product);
  if (work.form != Form::square) {
    Problem& only = problems.front();
    (work.form == Form::inner ? only.used.k : only.used.m) = work.length;
    only.stored = only.used;
  }
  contest.set_floor(Gpu::floor_ms(cost_of(work, problems), work.type));
  contest.ours(std::make_unique<OurProduct<T>>(work, gpu, context, problems));

  const auto item_by_item = [&](int count) {
    return std::make_unique<VendorProduct<T, false>>(
        work, gpu, nullptr, arranged(std::span(problems).first(count), to_multiple_of(1)));
  };
  if (work.sizes.count == 1) {
    contest.looping_peer(Cublas<T>::name, 1, item_by_item);
    if constexpr (ComplexElement<T>) {
      contest.peer("cublasZgemm3m", [&] {
        return std::make_unique<VendorProduct<T, false, cublasZgemm3m>>(work, gpu, nullptr,
                                                                        problems);
      });
    }
    return;
  }
  if constexpr (RealElement<T>) {
    contest.peer("gemmGroupedBatched", [&] {
      return std::make_unique<GroupedProduct<T>>(work, gpu, arranged(problems, to_multiple_of(1)));
    });
  }
  contest.peer("gemmStridedBatched, padded", [&] {
    return std::make_unique<VendorProduct<T, true>>(
        work, gpu, nullptr, arranged(problems, to_multiple_of(work.sizes.high)));
  });
  contest.looping_peer("gemm over streams", work.sizes.count, item_by_item);
}

}  // namespace

void enter(const Product& work, Gpu& gpu, Context& context, Contest& contest) {
  if (work.type == DType::f32) return enter_as<float>(work, gpu, context, contest);
  if (work.type == DType::f64) return enter_as<double>(work, gpu, context, contest);
  if (work.type == DType::c128) return enter_as<std::complex<double>>(work, gpu, context, contest);
  throw ArgumentError(std::string("there is no peer for products of ") + name_of(work.type));
}

}  // namespace plinalg::bench
