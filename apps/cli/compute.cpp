#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <plinalg/linalg.hpp>
#include <plinalg/matrix_functions.hpp>
#include <plinalg/values.hpp>

#include "job.hpp"

namespace plinalg::cli {
namespace {

template <class T>
std::vector<T> per_problem(std::vector<T> values) {
  return values;
}

template <class T>
std::vector<T> per_problem(T value) {
  std::vector<T> values;
  values.push_back(std::move(value));
  return values;
}

/// LAPACK and BLAS report no overflow; they leave infinities and NaNs in their results.
void fail_if_overflowed(Problem& problem, DType type) {
  const auto not_finite = [](const AnyMatrix& matrix) {
    return find_not_finite(matrix).has_value();
  };
  if (std::ranges::any_of(problem.results, not_finite) &&
      std::ranges::none_of(
          problem.inputs, not_finite, [](const auto& input) -> auto& { return *input; })) {
    problem.failure = overflow_in(type);
  }
}

/// The library's words, with the command's options as the way out.
std::string explain(ItemStatus status, const Job& job) {
  if (status.failure == Failure::out_of_range) {
    return fmt::format("{} cannot hold the determinant; --log gives its logarithm",
                       name_of(job.type));
  }
  if (status.failure == Failure::negligible_column) return status.message() + " (see --rcond)";
  const Kind kind = job.operation().kind;
  if (status == ItemStatus{Failure::singular} && (kind == Kind::solve || kind == Kind::inv)) {
    return status.message() + ", and --allow-near-singular goes on all the same";
  }
  return status.message();
}

/// Runs the operation on one matrix or on a batch, and hands each problem its results.
class Computation {
 public:
  Computation(const Job& job, Context& context, std::vector<Problem*> problems)
      : job_(job), options_(job.options), context_(context), problems_(std::move(problems)) {}

  template <class T>
  void run() {
    const std::size_t last = options_.inputs.size() - 1;
    if (!job_.batch) return dispatch(views<T>(0).front(), views<T>(last).front());
    const auto a = context_.batch(views<T>(0));
    dispatch(a, last == 0 ? a : context_.batch(views<T>(last)));
  }

 private:
  template <class T>
  [[nodiscard]] std::vector<MatrixView<const T>> views(std::size_t input) const {
    std::vector<MatrixView<const T>> result;
    result.reserve(problems_.size());
    for (const Problem* problem : problems_) {
      result.push_back(std::get<HostMatrix<T>>(*problem->inputs[input]));
    }
    return result;
  }

  template <class X>
  void dispatch(const X& a, const X& b) {
    switch (job_.operation().kind) {
      case Kind::matmul:
        return keep(0, matmul(context_, a, b));
      case Kind::solve:
        if (options_.sparse.method == Method::cholesky) return solve_definite(a, b);
        return keep(0, solve(context_, a, b, options_.near_singular(), &status_));
      case Kind::lstsq:
        return least_squares(a, b);
      case Kind::inv:
        return keep(0, inverse(context_, a, options_.near_singular(), &status_));
      case Kind::det:
        return determinant(a);
      case Kind::cholesky:
        return keep(0, noted(cholesky(context_, a, Triangle::lower)).l());
      case Kind::lu:
        return keep_lu(lu(context_, a));
      case Kind::qr:
        if (options_.pivots_columns()) return keep_pivoted_qr(pivoted_qr(context_, a));
        return keep_qr(noted(qr(context_, a)));
      case Kind::eigh:
        if (job_.has_vectors()) return keep_eigenpairs(eigh(context_, a, Triangle::lower));
        return keep(0, eigvalsh(context_, a, Triangle::lower, &status_));
      case Kind::eig:
        if (job_.has_vectors()) return keep_eigenpairs(eig(context_, a));
        return keep(0, eigvals(context_, a, &status_));
      case Kind::svd:
        if (options_.truncates()) return truncate(a);
        if (job_.has_vectors()) return keep_svd(svd(context_, a, extent()));
        return keep(0, svdvals(context_, a, &status_));
      case Kind::expm:
        return keep(0, expm(context_, a, &status_));
      case Kind::powm:
        return keep(0, powm(context_, a, options_.exponent, &status_));
      case Kind::logm:
        return keep(0, logm(context_, a, &status_));
      case Kind::polar:
        return keep_polar(polar(context_, a));
    }
  }

  [[nodiscard]] Extent extent() const { return options_.full ? Extent::full : Extent::thin; }

  template <class Result>
  void keep(std::size_t index, const Result& result) {
    auto matrices = per_problem(result.to_host());
    for (std::size_t i = 0; i < problems_.size(); ++i) {
      problems_[i]->results[index] = std::move(matrices[i]);
    }
    if (status_.size() > 0) note(status_);
  }

  void note(const Status& status, Failure harmless = Failure::none) {
    const std::vector<ItemStatus> outcomes = status.read();
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      if (outcomes[i].ok() || outcomes[i].failure == harmless) continue;
      problems_[i]->failure = explain(outcomes[i], job_);
    }
  }

  template <class Factors>
  Factors noted(Factors factors) {
    note(factors.status());
    return factors;
  }

  template <class X>
  void solve_definite(const X& a, const X& b) {
    const auto solution = solve_spd(context_, a, b, Triangle::lower, options_.near_singular());
    note(solution.status);
    keep(0, solution.x);
    const auto errors = per_problem(solution.backward_error);
    const std::vector<Index> steps = per_problem(solution.refinements);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      problems_[i]->backward_error = errors[i];
      if (steps[i] > 0) problems_[i]->iterations = steps[i];
    }
  }

  template <class X>
  void least_squares(const X& a, const X& b) {
    const auto fit = lstsq(context_, a, b, options_.rcond);
    note(fit.status);
    keep(0, fit.x);
    const std::vector<Index> ranks = per_problem(fit.rank);
    for (std::size_t i = 0; i < ranks.size(); ++i) problems_[i]->rank = ranks[i];
  }

  template <class X>
  void determinant(const X& a) {
    using T = ElementOf<X>;
    if (options_.logarithm) {
      const auto found = slogdet(context_, a, &status_);
      const auto signs = per_problem(found.sign);
      const auto sizes = per_problem(found.log_abs);
      for (std::size_t i = 0; i < problems_.size(); ++i) {
        problems_[i]->results[0] = HostMatrix<T>{{signs[i], sizes[i]}};
      }
    } else {
      const auto values = per_problem(det(context_, a, &status_));
      for (std::size_t i = 0; i < problems_.size(); ++i) {
        problems_[i]->results[0] = HostMatrix<T>{{values[i]}};
      }
    }
    note(status_);
  }

  template <class Factors>
  void keep_lu(const Factors& factors) {
    note(factors.status(), Failure::singular);
    keep(0, copy(context_, factors.packed()));
    keep(1, factors.l());
    keep(2, factors.u());
    if (options_.wants(3)) keep(3, factors.p());
    auto pivots = per_problem(context_.download(factors.pivots()));
    for (std::size_t i = 0; i < pivots.size(); ++i) problems_[i]->pivots = std::move(pivots[i]);
  }

  template <class Factors>
  void keep_qr(const Factors& factors) {
    keep(0, factors.r());
    if (job_.has_vectors()) keep(1, factors.q(extent()));
    if (!options_.full) return;
    // A square Q needs rows of zeros below R.
    for (Problem* problem : problems_) {
      auto& r = std::get<HostMatrix<typename Factors::T>>(problem->results[0]);
      HostMatrix<typename Factors::T> tall(shape_of(*problem->inputs[0]).rows, r.cols());
      for (Index j = 0; j < r.cols() && r.rows() > 0; ++j) {
        std::copy_n(&r(0, j), r.rows(), &tall(0, j));
      }
      r = std::move(tall);
    }
  }

  template <class Factors>
  void keep_pivoted_qr(const Factors& factors) {
    note(factors.status);
    keep(0, factors.r);
    keep(1, factors.q);
    const auto orders = per_problem(factors.columns.to_host());
    for (std::size_t i = 0; i < orders.size(); ++i) {
      HostMatrix<double> columns(orders[i].rows(), 1);
      std::copy_n(orders[i].data(), columns.rows(), columns.data());
      problems_[i]->results[2] = std::move(columns);
    }
  }

  template <class Factors>
  void keep_polar(const Factors& factors) {
    note(factors.status);
    keep(0, factors.u);
    keep(1, factors.p);
  }

  template <class X>
  void truncate(const X& a) {
    const auto kept = truncated_svd(context_, a, {options_.max_rank, options_.cutoff.value_or(0)});
    keep_svd(kept);
    const auto discarded = kept.discarded.to_host();
    for (Index i = 0; i < discarded.rows(); ++i) {
      problems_[i]->rank = shape_of(problems_[i]->results[0]).rows;
      problems_[i]->discarded = discarded(i, 0);
    }
  }

  template <class Pairs>
  void keep_eigenpairs(const Pairs& pairs) {
    note(pairs.status);
    keep(0, pairs.values);
    keep(1, pairs.vectors);
  }

  template <class Triplets>
  void keep_svd(const Triplets& triplets) {
    note(triplets.status);
    keep(0, triplets.values);
    keep(1, triplets.u);
    keep(2, triplets.vh);
  }

  const Job& job_;
  const ComputeOptions& options_;
  Context& context_;
  std::vector<Problem*> problems_;
  /// Filled by the functions whose result has no status of its own.
  Status status_;
};

}  // namespace

std::string overflow_in(DType type) {
  return fmt::format("the computation overflowed {}; scale the input{}", name_of(type),
                     is_single(type) ? " or use double precision" : "");
}

void compute(Job& job, Context& context) {
  std::vector<Problem*> sound;
  for (Problem& problem : job.problems) {
    problem.results.resize(job.options.outputs.size());
    if (problem.ok()) sound.push_back(&problem);
  }
  if (sound.empty()) return;
  Computation computation(job, context, std::move(sound));
  try {
    with_element(job.type, [&]<class T>(Type<T>) { computation.run<T>(); });
  } catch (const NumericalError& error) {
    if (job.batch) throw;
    job.problems.front().failure = explain(error.status(), job);
  }
  // The logarithm of a singular matrix's determinant is infinite.
  if (job.operation().kind == Kind::det) return;
  for (Problem& problem : job.problems) {
    if (problem.ok()) fail_if_overflowed(problem, job.type);
  }
}

}  // namespace plinalg::cli
