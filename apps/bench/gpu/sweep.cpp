// A drawn call under `auto` and on each backend by name. The operations are submitted as the public
// functions submit them, but without their types, so that this is compiled once.
#include <plinalg/plinalg.hpp>
#include <plinalg/sparse.hpp>

#include "operand.hpp"
#include "runner.hpp"
#include "sparse_matrices.hpp"

namespace plinalg::bench {
namespace {

namespace ops = backend::ops;
using View = backend::Operand;

std::vector<Problem> problems_of(const Draw& draw) {
  std::vector<Problem> problems;
  for (const auto [m, n, k] : sides_of(draw)) {
    const Extent extent{k, m, n};
    problems.push_back({static_cast<int>(problems.size()), extent, extent});
  }
  return problems;
}

/// A batch of what `replace` makes of each item. Its table goes into `kept`.
View gathered(Context& context, const View& batch, std::vector<std::shared_ptr<void>>& kept,
              const std::function<View(const View&)>& replace) {
  const auto gather = [&]<class T>(Type<T>) {
    std::vector<MatrixView<T>> items;
    items.reserve(batch.table->count);
    for (Index i = 0; i < batch.table->count; ++i) items.emplace_back(replace(batch.item(i)));
    const auto made = std::make_shared<BatchView<T>>(context.batch(items));
    kept.push_back(made);
    return made->operand();
  };
  return batch.type == DType::i32 ? gather(Type<std::int32_t>{}) : with_element(batch.type, gather);
}

/// A drawn call's operands. All contenders share them, so that their place in memory favours none.
class SampledCall {
 public:
  SampledCall(const Draw& draw, Gpu& gpu)
      : draw_(draw), gpu_(gpu), maker_(gpu.context("cuda")), problems_(problems_of(draw)) {
    shaped_like(draw.operation) <= Swept::syrk ? pose_product() : pose_solver();
    if (draw.on_host) move_to_host();
  }

  void restore() const {
    Context& copier = draw_.on_host ? gpu_.context("cpu") : maker_;
    for (const auto& [master, working] : masters_) detail::run(copier, ops::Copy{master, working});
  }
  [[nodiscard]] const detail::Request& request() const { return request_; }

 private:
  template <class T>
  View make_as(const ShapeOf& shape) {
    const auto operand = std::make_shared<Operand<T>>(gpu_, &maker_, problems_, shape);
    if constexpr (Element<T>) operand->fill(Pattern::zero_padded, static_cast<int>(kept_.size()));
    kept_.push_back(operand);
    const View batch = operand->batch().view().operand();
    return draw_.count > 1 ? batch : batch.item(0);
  }
  View make(DType type, const ShapeOf& shape) {
    if (type == DType::i32) return make_as<std::int32_t>(shape);
    return with_element(type, [&]<class T>(Type<T>) { return make_as<T>(shape); });
  }
  /// With the problems' sides as rows and columns; null stands for 1.
  View make(int Extent::*rows, int Extent::*cols, std::optional<DType> type = {}) {
    return make(type.value_or(draw_.type), [=](const Extent& e) {
      return Shape{e.*rows, cols != nullptr ? e.*cols : 1};
    });
  }
  /// A copy that `restore` renews.
  View renewed(const View& master) {
    const auto copy =
        std::make_shared<detail::Array>(detail::copied(maker_, master, ops::Part::all, "bench"));
    kept_.push_back(copy);
    const View working = *copy;
    masters_.emplace_back(master, working);
    return working;
  }
  [[nodiscard]] View number(double value) const { return View::from_number(value, draw_.type); }

  void pose_product() {
    using E = Extent;
    const View a = draw_.turned ? make(&E::k, &E::m).t() : make(&E::m, &E::k);
    if (draw_.operation == Swept::syrk) {
      request_ = detail::Request(ops::Syrk{number(1), a, number(0), make(&E::m, &E::m)});
    } else if (draw_.operation == Swept::syr2k) {
      const View b = draw_.turned ? make(&E::k, &E::m).t() : make(&E::m, &E::k);
      request_ = detail::Request(ops::Syr2k{number(1), a, b, number(0), make(&E::m, &E::m)});
    } else {
      request_ = detail::Request(
          ops::Gemm{number(1), a, make(&E::k, &E::n), number(0), make(&E::m, &E::n)});
    }
  }

  void pose_solver() {
    using E = Extent;
    const Swept operation = draw_.operation;
    const View a = make(&E::m, &E::k);
    const View b = draw_.turned ? make(&E::n, &E::m) : make(&E::m, &E::n);
    const View status = status_.prepare(maker_, a);
    const View pivots = make(&E::k, nullptr, DType::i32);
    const View values = make(&E::k, nullptr, operation >= Swept::syevd ? real_of(a.type) : a.type);
    if (shaped_like(operation) <= Swept::posv) {
      const View dominant = number(2 * draw_.m);
      detail::run(maker_, ops::Fill{dominant, dominant, detail::diagonal_of(maker_, a)});
    }
    if (operation == Swept::potrs) detail::run(maker_, ops::Potrf{a, status});
    if (operation == Swept::getrs) detail::run(maker_, ops::Getrf{a, pivots, status});
    if (operation == Swept::orgqr || operation == Swept::ormqr)
      detail::run(maker_, ops::Geqrf{a, values, status});
    const auto pose = [&](const auto& op) { request_ = detail::Request(op); };
    const Side side = draw_.turned ? Side::right : Side::left;
    switch (operation) {
      case Swept::trsm:
        return pose(ops::Trsm{{number(1), a, renewed(b), side}});
      case Swept::trmm:
        return pose(ops::Trmm{{number(1), a, renewed(b), side}});
      case Swept::symm:
        return pose(ops::Symm{number(1), a, b, number(0), renewed(b), side});
      case Swept::refined_posv: {
        const View error = make(real_of(a.type), [](const E&) { return Shape{1, 1}; });
        return pose(ops::RefinedPosv{a, b, renewed(b), status, error});
      }
      case Swept::geev:
        return pose(ops::Geev{renewed(a), make(&E::m, nullptr, complex_of(a.type)),
                              make(&E::m, &E::m, complex_of(a.type)), status});
      case Swept::potrf:
        return pose(ops::Potrf{renewed(a), status});
      case Swept::potrs:
        return pose(ops::Potrs{a, renewed(b), status});
      case Swept::posv:
        return pose(ops::Posv{renewed(a), renewed(b), status});
      case Swept::getrf:
        return pose(ops::Getrf{renewed(a), pivots, status});
      case Swept::getrs:
        return pose(ops::Getrs{a, pivots, renewed(b), status});
      case Swept::gesv:
        return pose(ops::Gesv{renewed(a), pivots, renewed(b), status});
      case Swept::geqrf:
        return pose(ops::Geqrf{renewed(a), values, status});
      case Swept::orgqr:
        return pose(ops::Orgqr{renewed(a), values});
      case Swept::ormqr:
        return pose(ops::Ormqr{a, values, renewed(b), Side::left, true});
      case Swept::syevd:
        return pose(ops::Syevd{renewed(a), values, status});
      default:
        return pose(ops::Gesvd{renewed(a), values, make(&E::m, &E::k), make(&E::k, &E::k), status});
    }
  }

  View downloaded(const View& x) {
    if (x.kind != backend::OperandKind::memory) return x;
    if (x.table != nullptr) {
      return gathered(gpu_.context("cpu"), x, kept_,
                      [&](const View& item) { return downloaded(item); });
    }
    const auto memory = std::make_shared<std::vector<std::byte>>(x.elements() * size_of(x.type));
    kept_.push_back(memory);
    const bool by_rows = !x.is_plain();
    const View copy = detail::borrow(memory->data(), x.type, x.shape(), by_rows ? x.cols : 1,
                                     by_rows ? 1 : x.rows, Location::host);
    detail::run(maker_, ops::Copy{x, copy});
    return copy;
  }

  void move_to_host() {
    for (View& operand : std::span(request_.operands).first(request_.operand_count)) {
      const View copy = downloaded(operand);
      for (auto& [master, working] : masters_) {
        if (working.data == operand.data)
          std::tie(master, working) = std::pair(downloaded(master), copy);
      }
      operand = copy;
    }
  }

  Draw draw_;
  Gpu& gpu_;
  /// Host data too is made on the GPU.
  Context& maker_;
  std::vector<Problem> problems_;
  std::vector<std::shared_ptr<void>> kept_;
  /// The inputs that the call overwrites, each after its original.
  std::vector<std::pair<View, View>> masters_;
  Status status_;
  detail::Request request_{ops::Copy{}};
};

class DenseCall final : public Contender {
 public:
  DenseCall(std::shared_ptr<const SampledCall> posed, Context& context)
      : posed_(std::move(posed)), context_(context), request_(posed_->request()) {
    for (View& operand : operands()) {
      if (operand.location == Location::device) operand = borrowed(operand);
    }
  }

  void restore() override { posed_->restore(); }
  void run() override {
    detail::Request request = request_;
    detail::submit(context_, request);
  }

  /// The conformance suite judges each backend's results. Here they must only be there.
  double error() override {
    restore();
    run();
    for (std::size_t i = 0; i < request_.operand_count; ++i) {
      const View& x = request_.operands.at(i);
      if (request_.slots.at(i).role == ops::Role::read || !x.present() || x.type == DType::i32)
        continue;
      for (const auto finite : detail::all_finite(context_, x)) {
        if (finite == 0.0) return std::numeric_limits<double>::infinity();
      }
    }
    return 0;
  }

 private:
  std::span<View> operands() { return std::span(request_.operands).first(request_.operand_count); }

  /// A context takes another's memory only as its user's.
  View borrowed(View operand) {
    operand.owner = nullptr;
    if (operand.table == nullptr) return operand;
    return gathered(context_, operand, batches_, [&](const View& item) { return borrowed(item); });
  }

  std::shared_ptr<const SampledCall> posed_;
  Context& context_;
  detail::Request request_;
  std::vector<std::shared_ptr<void>> batches_;
};

class SparseCall final : public Contender {
 public:
  SparseCall(const HostCsr& a, Index cols, Context& context)
      : context_(context),
        a_(SparseMatrix<double>::from_csr(context, {a.rows(), a.rows()}, a.offsets, a.columns,
                                          a.values)),
        x_(context.upload(HostMatrix<double>(a.rows(), cols, 1))),
        y_(context.zeros<double>(a.rows(), cols)) {}

  void run() override { plinalg::spmm(context_, 1, a_, x_, 0, y_); }
  double error() override {
    return all_finite(context_, y_) ? 0 : std::numeric_limits<double>::infinity();
  }

 private:
  Context& context_;
  SparseMatrix<double> a_;
  Matrix<double> x_, y_;
};

}  // namespace

void enter(const Draw& work, Gpu& gpu, Context& context, Contest& contest) {
  // A resident call starts the GPU's backends, which calls on host data would have to repay first.
  if (work.on_host) norm(context, context.zeros<double>(1, 1));
  HostCsr sparse;
  if (work.operation == Swept::spmm) {
    const auto pattern = static_cast<Sparsity>(work.k - 1);
    sparse = generate(SparseProduct{pattern, pattern == Sparsity::stencil
                                                 ? static_cast<int>(std::cbrt(work.m))
                                             : pattern == Sparsity::blocks ? work.m / sparse_block
                                                                           : work.m});
  }
  const auto posed =
      work.operation == Swept::spmm ? nullptr : std::make_shared<SampledCall>(work, gpu);
  const auto on = [&](Context& runner) -> std::unique_ptr<Contender> {
    if (work.operation == Swept::spmm) return std::make_unique<SparseCall>(sparse, work.n, runner);
    return std::make_unique<DenseCall>(posed, runner);
  };
  contest.ours(on(context));
  for (const char* backend : {"cuda-kernels", "cuda"}) {
    contest.peer(backend, [&] { return on(gpu.context(backend)); });
  }
  if (work.on_host) contest.peer("cpu", [&] { return on(gpu.context("cpu")); });
}

}  // namespace plinalg::bench
