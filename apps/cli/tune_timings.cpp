#include "tune_timings.hpp"

#include <cmath>
#include <plinalg/plinalg.hpp>
#include <random>

#include "stopwatch.hpp"

namespace plinalg::cli {
namespace {

namespace ops = backend::ops;
using detail::Operand;
using detail::Request;

struct BatchSize {
  Index side;
  Index count;
};

// These span the sizes at which a CPU and a GPU are close.
constexpr std::array single_sizes{BatchSize{128, 1}, BatchSize{256, 1}, BatchSize{512, 1},
                                  BatchSize{1024, 1}, BatchSize{2048, 1}};
constexpr std::array batch_sizes{BatchSize{16, 256}, BatchSize{8, 8192}, BatchSize{32, 1024},
                                 BatchSize{64, 512}, BatchSize{128, 256}};
/// A size takes up to about this many times as long as the one before.
constexpr double growth = 8;

/// The first run loads kernels and allocates. Of the others, the least disturbed counts.
double least_seconds(const std::function<void()>& prepare, const std::function<void()>& work) {
  constexpr int timed_runs = 2;
  double least = std::numeric_limits<double>::infinity();
  for (int run = 0; run <= timed_runs; ++run) {
    prepare();
    const Stopwatch watch;
    work();
    if (run > 0) least = std::min(least, watch.seconds());
  }
  return least;
}

/// Symmetric and positive definite, so that every family takes them.
template <class T>
std::vector<T> definite_matrices(BatchSize size) {
  const Index side = size.side;
  std::vector<T> elements(side * side * size.count);
  std::minstd_rand generator;
  std::uniform_real_distribution<T> uniform(-1, 1);
  for (T* item = elements.data(); item != elements.data() + elements.size(); item += side * side) {
    for (Index j = 0; j < side; ++j) {
      item[j + j * side] = static_cast<T>(side);
      for (Index i = 0; i < j; ++i) item[i + j * side] = item[j + i * side] = uniform(generator);
    }
  }
  return elements;
}

/// The operands of one family's typical call.
template <class T>
class Problem {
 public:
  explicit Problem(BatchSize size) : size_(size), original_(definite_matrices<T>(size)) {}

  /// Undoes what a call has overwritten.
  void restore() {
    std::ranges::copy(original_, a_.begin());
    std::ranges::copy(original_, b_.begin());
  }

  Request request(ops::Family family) {
    const Operand a = view(a_, size_.side, size_.side);
    const Operand b = view(b_, size_.side, size_.side);
    const Operand status = detail::operand_of(col_major(status_.data(), size_.count, 1));
    const Operand one = detail::number_like(a, 1);
    switch (family) {
      case ops::Family::triangular:
        return Request(ops::Trsm{{one, a, b}});
      case ops::Family::cholesky:
        return Request(ops::Potrf{a, status});
      case ops::Family::lu:
        return Request(ops::Getrf{a, view(pivots_, size_.side, 1), status});
      case ops::Family::qr:
        return Request(ops::Geqrf{a, view(values_, size_.side, 1), status});
      case ops::Family::spectral:
        return Request(ops::Syevd{a, view(values_, size_.side, 1), status});
      default:
        return Request(ops::Gemm{one, view(original_, size_.side, size_.side), a,
                                 detail::number_like(a, 0), b});
    }
  }

 private:
  template <class Element>
  Operand view(std::vector<Element>& elements, Index rows, Index cols) {
    if (size_.count == 1) return detail::operand_of(col_major(elements.data(), rows, cols));
    return tables_.emplace_back(detail::packed(elements.data(), dtype_of<Element>,
                                               Sizes(size_.count, rows), cols, Order::col_major,
                                               Location::host));
  }

  BatchSize size_;
  std::vector<T> original_;
  std::vector<T> a_ = original_;
  std::vector<T> b_ = original_;
  std::vector<T> values_ = std::vector<T>(size_.side * size_.count);
  std::vector<std::int32_t> pivots_ = std::vector<std::int32_t>(values_.size());
  std::vector<std::int32_t> status_ = std::vector<std::int32_t>(size_.count);
  /// An operand only borrows its batch's table.
  std::vector<detail::Array> tables_;
};

template <class T>
std::optional<double> ratio_at(Context& context, ops::Family family, BatchSize size, double link) {
  Problem<T> problem(size);
  const Request request = problem.request(family);
  try {
    const double estimate = detail::untuned_seconds(context, request, link);
    if (!std::isfinite(estimate) || estimate <= 0) return std::nullopt;
    const auto run = [&] {
      Request submitted = request;
      detail::submit(context, submitted);
    };
    return least_seconds([&] { problem.restore(); }, run) / estimate;
  } catch (const UnsupportedError&) {
    return std::nullopt;
  }
}

}  // namespace

double measure_link(Context& context) {
  if (context.location() == Location::host) return 0;
  constexpr Index length = Index{1} << 23U;
  HostMatrix<double> host(length, 1, 1);
  Matrix<double> resident = context.zeros<double>(length, 1);
  const auto there_and_back = [&] {
    copy(context, host, resident);
    copy(context, resident, host);
  };
  return 2.0 * length * sizeof(double) / least_seconds([&] { context.wait(); }, there_and_back);
}

std::optional<double> measure_ratio(Context& context, detail::CallClass calls,
                                    double link_bytes_per_second, double seconds, int least_sizes) {
  const auto measure = calls.is_single_precision ? ratio_at<float> : ratio_at<double>;
  const Stopwatch watch;
  std::vector<double> ratios;
  int tried = 0;
  for (const BatchSize size : calls.is_batch ? batch_sizes : single_sizes) {
    const Stopwatch step;
    if (const auto ratio = measure(context, calls.family, size, link_bytes_per_second))
      ratios.push_back(*ratio);
    if (++tried >= least_sizes && watch.seconds() + growth * step.seconds() > seconds) break;
  }
  if (ratios.empty()) return std::nullopt;
  // A disturbance only ever adds time, so of two middle values the lower one counts.
  std::ranges::sort(ratios);
  return ratios[(ratios.size() - 1) / 2];
}

}  // namespace plinalg::cli
