// One evaluation of the example's likelihood, from an amplitude to a number on the host.
#include <numeric>
#include <plinalg/elementwise.hpp>

#include "operand.hpp"
#include "pulsar/likelihood.hpp"
#include "pulsar/sources.hpp"
#include "runner.hpp"

namespace plinalg::bench {
namespace {

constexpr double amplitude = 2e-15;

/// A case's products, on the GPU and on the host, and the CPU's likelihood from them.
struct Array {
  Array(const PulsarLikelihood& work, Context& context) {
    const pulsar::RedNoise noise;
    const pulsar::Simulation simulation{work.columns.count, work.fewest_arrivals,
                                        work.most_arrivals, work.columns.low, work.columns.high};
    resident = pulsar::form_products(context, pulsar::simulate(simulation, noise), noise);
    Context cpu("cpu");
    host = {cpu.upload(resident.gram.to_host()), cpu.upload(resident.projection.to_host()),
            cpu.upload(resident.red_precision.to_host()), resident.constant};
    expected = pulsar::Uncorrelated(cpu, host)(amplitude);
    for (const Shape shape : host.gram.shapes()) {
      const Extent extent{0, static_cast<int>(shape.rows), static_cast<int>(shape.cols)};
      problems.push_back({static_cast<int>(problems.size()), extent, extent});
    }
  }

  pulsar::Products resident, host;
  double expected = 0;
  std::vector<Problem> problems;
};

class Evaluator : public Contender {
 public:
  explicit Evaluator(std::shared_ptr<const Array> array) : array_(std::move(array)) {}

  double error() override { return std::abs(result_ / array_->expected - 1) / 1e-12; }

 protected:
  std::shared_ptr<const Array> array_;
  double result_ = 0;
};

class OurEvaluator final : public Evaluator {
 public:
  OurEvaluator(const std::shared_ptr<const Array>& array, Context& context)
      : Evaluator(array), likelihood_(context, array->resident) {}

  void run() override { result_ = likelihood_(amplitude); }

 private:
  pulsar::Uncorrelated likelihood_;
};

/// Two calls for each pulsar, since d^T S^-1 d needs only the first triangular solve. Every other
/// step is one call on all the pulsars' memory.
class VendorEvaluator final : public Evaluator {
 public:
  VendorEvaluator(const std::shared_ptr<const Array>& array, Gpu& gpu, Launchers launchers)
      : Evaluator(array),
        gpu_(gpu),
        launchers_(launchers),
        problems_(arranged(array->problems, to_multiple_of(1))),
        s_(gpu, nullptr, problems_,
           [](const Extent& e) {
             return Shape{e.n, e.n};
           }),
        x_(gpu, nullptr, problems_,
           [](const Extent& e) {
             return Shape{e.n, 1};
           }),
        terms_(device_array<double>(problems_.size() + 1)),
        info_(device_array<int>(problems_.size())) {
    upload_products();
    for (int i = 0; i < count(); ++i) {
      int size = 0;
      const int n = problems_[i].used.n;
      check(cusolverDnDpotrf_bufferSize(gpu.lane(0).solver(), lower, n, s_.data(i), n, &size));
      workspace_size_ = std::max(workspace_size_, size);
    }
    for (auto& workspace : workspaces_) workspace = device_array<double>(workspace_size_);
  }

  /// Makes later evaluations replay a CUDA graph of the calls.
  void capture() {
    run();
    check(cudaStreamBeginCapture(gpu_.stream(), cudaStreamCaptureModeRelaxed));
    std::exception_ptr failure;
    try {
      queue();
    } catch (const Error&) {
      failure = std::current_exception();
    }
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(gpu_.stream(), &graph));
    const std::shared_ptr<CUgraph_st> owner(graph, cudaGraphDestroy);
    if (failure) std::rethrow_exception(failure);
    cudaGraphExec_t replay = nullptr;
    check(cudaGraphInstantiate(&replay, graph));
    replay_.reset(replay, cudaGraphExecDestroy);
  }

  void run() override {
    if (replay_) {
      check(cudaGraphLaunch(replay_.get(), gpu_.stream()));
    } else {
      queue();
    }
    std::vector<double> terms(count() + 1);
    check(cudaMemcpyAsync(terms.data(), terms_.get(), terms.size() * sizeof(double),
                          cudaMemcpyDeviceToHost, gpu_.stream()));
    check(cudaStreamSynchronize(gpu_.stream()));
    const double logdet = std::accumulate(terms.begin() + 1, terms.end(), 0.0);
    result_ = array_->host.log_likelihood(amplitude, logdet, terms[0]);
  }

 private:
  static constexpr auto lower = CUBLAS_FILL_MODE_LOWER;

  [[nodiscard]] int count() const { return static_cast<int>(problems_.size()); }

  void queue() {
    cublasHandle_t blas = gpu_.lane(0).blas();
    const double one = 1;
    const double weight = 1 / (amplitude * amplitude);
    check(cublasDgeam(blas, CUBLAS_OP_N, CUBLAS_OP_N, s_length_, 1, &one, gram_.get(), s_length_,
                      &weight, precision_.get(), s_length_, s_.data(0), s_length_));
    check(cublasDcopy(blas, x_length_, projection_.get(), 1, x_.data(0), 1));
    gpu_.deal(count(), launchers_, [this](int lane, int i) { factor_and_solve(lane, i); });
    check(log_determinants(s_.slots(), terms_.get() + 1, gpu_.stream()));
    check(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
    check(cublasDdot(blas, x_length_, x_.data(0), 1, x_.data(0), 1, terms_.get()));
    check(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_HOST));
  }

  /// Laid out like `s_` and `x_`, with zeros in the gaps.
  void upload_products() {
    const int last = problems_.back().used.n;
    s_length_ = static_cast<int>(s_.data(count() - 1) - s_.data(0)) + last * last;
    x_length_ = static_cast<int>(x_.data(count() - 1) - x_.data(0)) + last;
    std::vector<double> gram(s_length_), precision(s_length_), projection(x_length_);
    const pulsar::Products& host = array_->host;
    Context cpu("cpu");
    for (int i = 0; i < count(); ++i) {
      const Index n = problems_[i].used.n;
      const Index square = s_.data(i) - s_.data(0);
      copy(cpu, host.gram[problems_[i].id], col_major(&gram[square], n, n));
      copy(cpu, host.red_precision,
           strided(&precision[square], host.red_precision.rows(), 1, n + 1, 1));
      copy(cpu, host.projection[problems_[i].id],
           col_major(&projection[x_.data(i) - x_.data(0)], n, 1));
    }
    gram_ = gpu_.upload(gram);
    precision_ = gpu_.upload(precision);
    projection_ = gpu_.upload(projection);
  }

  void factor_and_solve(int lane, int i) {
    const int n = problems_[i].used.n;
    check(cusolverDnDpotrf(gpu_.lane(lane).solver(), lower, n, s_.data(i), n,
                           workspaces_[lane].get(), workspace_size_, info_.get() + i));
    check(cublasDtrsv(gpu_.lane(lane).blas(), lower, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n,
                      s_.data(i), n, x_.data(i), 1));
  }

  Gpu& gpu_;
  Launchers launchers_;
  std::vector<Problem> problems_;
  Operand<double> s_, x_;
  int s_length_ = 0;
  int x_length_ = 0;
  std::shared_ptr<double> gram_, precision_, projection_;
  /// The sum of d^T S^-1 d, then each log det S.
  std::shared_ptr<double> terms_;
  std::shared_ptr<int> info_;
  std::shared_ptr<CUgraphExec_st> replay_;
  int workspace_size_ = 0;
  std::array<std::shared_ptr<double>, Gpu::lane_count> workspaces_;
};

}  // namespace

void enter(const PulsarLikelihood& work, Gpu& gpu, Context& context, Contest& contest) {
  const auto array = std::make_shared<const Array>(work, context);
  Cost cost;
  for (const Problem& problem : array->problems) {
    const double n = problem.used.n;
    cost.flops += n * n * n / 3 + n * n;
    cost.bytes += sizeof(double) * n * (n + 3) / 2;
  }
  contest.set_floor(Gpu::floor_ms(cost, DType::f64));
  contest.ours(std::make_unique<OurEvaluator>(array, context));
  contest.peer("potrf and trsv over streams", [&] {
    return std::make_unique<VendorEvaluator>(array, gpu, Launchers::one_thread);
  });
  contest.peer("potrf and trsv over streams, threads", [&] {
    return std::make_unique<VendorEvaluator>(array, gpu, Launchers::thread_per_stream);
  });
  contest.aside("the same calls as a CUDA graph", [&] {
    auto evaluator = std::make_unique<VendorEvaluator>(array, gpu, Launchers::one_thread);
    evaluator->capture();
    return evaluator;
  });
}

}  // namespace plinalg::bench
