// The steps of the examples in apps/examples/jobs, each time with new sizes.
#include <cblas.h>
#include <lapack.h>

#include <atomic>
#include <jobs/groups.hpp>
#include <jobs/plain.hpp>
#include <jobs/tebd.hpp>
#include <numeric>
#include <random>
#include <thread>

#include "check.hpp"
#include "runner.hpp"

namespace plinalg::bench {
namespace {

using namespace jobs;
using Reals = HostMatrix<double>;

/// The plain computations take other steps, whose errors grow with the problems' condition.
constexpr double allowed = 1e-10;

double error_of(double found, double expected) {
  return std::abs(found - expected) / (allowed * (1 + std::abs(expected)));
}

double error_of(const Reals& found, const double* expected) {
  double worst = 0;
  for (Index at = 0; at < found.rows() * found.cols(); ++at)
    worst = worse(worst, error_of(found.data()[at], expected[at]));
  return worst;
}

/// Each core takes the next `chunk` items that are left, and BLAS runs on that core alone.
void on_all_cores(Index count, Index chunk, const std::function<void(Index, Index)>& work) {
  const int threads = openblas_get_num_threads();
  openblas_set_num_threads(1);
  std::atomic<Index> next = 0;
  std::vector<std::jthread> cores(std::thread::hardware_concurrency());
  for (std::jthread& core : cores) {
    core = std::jthread([&] {
      for (Index first = next.fetch_add(chunk); first < count; first = next.fetch_add(chunk))
        work(first, std::min(first + chunk, count));
    });
  }
  cores.clear();
  openblas_set_num_threads(threads);
}

/// Its time includes the simulation, which draws the measurements.
class KalmanStep final : public Contender {
 public:
  KalmanStep(Index count, Context& context)
      : context_(context), scene_(context, count, 1), after_(scene_.first_guess()) {}

  void restore() override {
    before_ = std::move(after_);
    seen_ = {};
    context_.wait();
  }

  void run() override {
    seen_ = scene_.advance();
    after_ = kalman::predict_and_update(context_, scene_.model(), before_, seen_);
    context_.wait();
  }

  double error() override {
    double worst = 0;
    for (const Index i : spread(after_.x.size(), 48)) {
      const auto item = [&](const auto& batch) { return context_.download(batch[i]); };
      const Reals expected = plain::predict_and_update(
          scene_.model(), item(before_.x), item(before_.p), item(seen_.h), item(seen_.z));
      worst = worse(worst, worse(error_of(item(after_.x), expected.data()),
                                 error_of(item(after_.p), expected.col(1).data())));
    }
    return worst;
  }

 private:
  Context& context_;
  kalman::Scene scene_;
  kalman::Tracks before_, after_;
  kalman::Measurements seen_;
};

class VecchiaLikelihood final : public Contender {
 public:
  VecchiaLikelihood(Index count, Context& context)
      : context_(context), survey_(vecchia::simulate(count, 30, 1)), field_(context, survey_) {}

  /// One more point loses its farthest neighbour, which makes the sizes new.
  void restore() override {
    const auto point = survey_.counts.end() - 1 - changed_++ % (std::ssize(survey_.counts) / 2);
    survey_.neighbours.erase(survey_.neighbours.begin() +
                             std::reduce(survey_.counts.begin(), point));
    --*point;
    field_.neighbours =
        context_.upload(col_major(survey_.neighbours.data(), std::ssize(survey_.neighbours), 1));
    context_.wait();
  }

  void run() override {
    field_.counts = context_.sizes(survey_.counts);
    found_ = vecchia::log_likelihood(context_, field_, vecchia::exponential(range));
  }

  double error() override { return error_of(found_, plain::log_likelihood(survey_, range)); }

 private:
  static constexpr double range = 0.05;

  Context& context_;
  vecchia::Survey survey_;
  vecchia::Field field_;
  Index changed_ = 0;
  double found_ = 0;
};

/// Cuts one table into the same groups in a new order each time.
class GroupFits : public Contender {
 public:
  static constexpr int cols = 6;

  GroupFits(Index count, Context& context)
      : context_(context),
        rows_(groups::draw_rows(count, 1)),
        table_(groups::simulate(context, std::reduce(rows_.begin(), rows_.end()), cols, 1)) {}

  void restore() override {
    std::ranges::shuffle(rows_, random_);
    std::exclusive_scan(rows_.begin(), rows_.end(), starts_.begin(), 0);
    context_.wait();
  }

  double error() override {
    double worst = 0;
    for (const Index i : spread(std::ssize(rows_), 48)) {
      const plain::Regression expected =
          plain::fit(context_.download(table_.x.block(starts_[i], 0, rows_[i], cols)),
                     context_.download(table_.y.block(starts_[i], 0, rows_[i], 1)));
      worst = worse(worst, error_of(coefficients(i), expected.coefficients.data()));
    }
    return worst;
  }

 protected:
  virtual Reals coefficients(Index group) = 0;

  Context& context_;
  std::vector<std::int32_t> rows_;
  std::vector<std::int32_t> starts_ = rows_;
  groups::Table table_;
  std::mt19937_64 random_{1};
};

class OurGroupFits final : public GroupFits {
 public:
  using GroupFits::GroupFits;

  void restore() override {
    fits_ = {};
    GroupFits::restore();
  }

  void run() override {
    fits_ = groups::fit(context_, table_, context_.sizes(rows_), Covariance::none);
    context_.wait();
  }

 private:
  Reals coefficients(Index group) override { return context_.download(fits_.x[group]); }

  groups::Fits fits_;
};

class LapackGroupFits final : public GroupFits {
 public:
  using GroupFits::GroupFits;

  void run() override {
    on_all_cores(std::ssize(rows_), 256, [&](Index first, Index end) {
      constexpr int one = 1;
      constexpr int work_length = 1024;
      std::array<double, work_length> work{};
      std::vector<double> a;
      for (Index i = first; i < end; ++i) {
        const int m = rows_[i];
        a.clear();
        for (int j = 0; j <= cols; ++j) {
          const double* column = (j < cols ? &x_(0, j) : y_.data()) + starts_[i];
          a.insert(a.end(), column, column + m);
        }
        double* b = &a[a.size() - m];
        int info = 0;
        LAPACK_dgels("N", &m, &cols, &one, a.data(), &m, b, &m, work.data(), &work_length, &info);
        std::copy_n(b, cols, &found_(0, i));
      }
    });
  }

 private:
  Reals coefficients(Index group) override { return context_.download(found_.col(group)); }

  Reals x_ = table_.x.to_host(), y_ = table_.y.to_host();
  Reals found_{cols, std::ssize(rows_)};
};

using Blocks = std::vector<HostMatrix<tebd::Complex>>;

/// The singular values of one matrix of a layer. Its vectors are computed too.
std::vector<double> contract_and_split(const tebd::Contraction& contraction, const Blocks& blocks,
                                       Index matrix) {
  const auto m = static_cast<int>(contraction.matrices[matrix].rows);
  const auto n = static_cast<int>(contraction.matrices[matrix].cols);
  const tebd::Complex one = 1;
  HostMatrix<tebd::Complex> a(m, n);
  for (std::size_t i = 0; i < contraction.targets.size(); ++i) {
    const auto& quarter = contraction.quarters[contraction.targets[i]];
    if (quarter.matrix != matrix) continue;
    const auto& left = blocks[contraction.left[i]];
    const auto rows = static_cast<int>(left.rows());
    const auto inner = static_cast<int>(left.cols());
    cblas_zgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, rows, static_cast<int>(quarter.cols),
                inner, &contraction.factors[i], left.data(), rows,
                blocks[contraction.right[i]].data(), inner, &one, &a(quarter.row, quarter.col), m);
  }
  const int k = std::min(m, n);
  const int work_length = k * (k + 3) + 64 * (m + n);
  HostMatrix<tebd::Complex> u(m, k), vh(k, n), work(work_length, 1);
  std::vector<double> values(k), real_work(std::size_t{7} * k * (m + n));
  std::vector<int> integer_work(std::size_t{8} * k);
  const auto raw = [](auto& x) { return reinterpret_cast<lapack_complex_double*>(x.data()); };
  int info = 0;
  LAPACK_zgesdd("S", &m, &n, raw(a), &m, values.data(), raw(u), &m, raw(vh), &k, raw(work),
                &work_length, real_work.data(), integer_work.data(), &info);
  return values;
}

/// A chain with new bonds each time.
class ChainLayer : public Contender {
 public:
  ChainLayer(const WholeJob& work, Context& context) : work_(work), context_(context) {}

  void restore() override {
    ++seed_;
    chain_ = std::make_unique<tebd::Chain>(
        context_, tebd::Bonds::draw(work_.count, work_.side, seed_), seed_);
    blocks_ = chain_->blocks.to_host();
  }

  double error() override { return error_of(discarded_, discarded_by_lapack()); }

 protected:
  [[nodiscard]] tebd::Contraction contraction() const {
    return {chain_->bonds, tebd::heisenberg(0.1)};
  }
  [[nodiscard]] Index max_rank() const { return Index{3} * work_.side; }

  /// The largest matrices are begun first.
  [[nodiscard]] double discarded_by_lapack() const {
    const tebd::Contraction terms = contraction();
    std::vector<Index> order(terms.matrices.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](Index i) { return terms.matrices[i].rows; });
    std::vector<std::vector<double>> values(order.size());
    on_all_cores(std::ssize(order), 1, [&](Index i, Index /*end*/) {
      values[order[i]] = contract_and_split(terms, blocks_, order[i]);
    });
    double discarded = 0;
    for (auto next = values.begin(); next != values.end();) {
      std::vector<double> pair;
      for (Index i = 0; i < tebd::Bonds::sectors; ++i, ++next)
        pair.insert(pair.end(), next->begin(), next->end());
      std::ranges::sort(pair, std::greater());
      for (Index i = max_rank(); i < std::ssize(pair); ++i) discarded += pair[i] * pair[i];
    }
    return discarded;
  }

  WholeJob work_;
  Context& context_;
  std::uint64_t seed_ = 0;
  std::unique_ptr<tebd::Chain> chain_;
  Blocks blocks_;
  double discarded_ = 0;
};

class OurChainLayer final : public ChainLayer {
 public:
  using ChainLayer::ChainLayer;

  void run() override {
    discarded_ =
        tebd::Layer(context_, *chain_, contraction()).apply(context_, max_rank()).discarded;
  }
};

class LapackChainLayer final : public ChainLayer {
 public:
  using ChainLayer::ChainLayer;

  void run() override { discarded_ = discarded_by_lapack(); }
};

}  // namespace

void enter(const WholeJob& work, Context& context, Contest& contest) {
  contest.allow_allocations();
  switch (work.kind) {
    case WholeJob::Kind::kalman:
      contest.ours(std::make_unique<KalmanStep>(work.count, context));
      return contest.stated_peer("PyTorch 2.11, padded", work.peer_ms);
    case WholeJob::Kind::vecchia:
      contest.ours(std::make_unique<VecchiaLikelihood>(work.count, context));
      return contest.stated_peer("PyTorch 2.11", work.peer_ms);
    case WholeJob::Kind::groups:
      contest.ours(std::make_unique<OurGroupFits>(work.count, context));
      return contest.peer("dgels on all cores",
                          [&] { return std::make_unique<LapackGroupFits>(work.count, context); });
    case WholeJob::Kind::tebd:
      contest.ours(std::make_unique<OurChainLayer>(work, context));
      return contest.peer("zgemm and zgesdd on all cores",
                          [&] { return std::make_unique<LapackChainLayer>(work, context); });
  }
}

}  // namespace plinalg::bench
