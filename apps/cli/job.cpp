#include "job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "sparse.hpp"

namespace plinalg::cli {
namespace {

std::string subject_of(const Job& job) {
  const std::size_t count = job.problems.size();
  if (job.batch) return fmt::format("{} item{}", count, count == 1 ? "" : "s");
  const Problem& only = job.problems.front();
  std::string shapes = only.sparse_format
                           ? fmt::format("{} ({})", text_of(only.sparse_shape.value_or(Shape{})),
                                         name_of(*only.sparse_format))
                           : "";
  for (const auto& input : only.inputs) {
    shapes += fmt::format("{}{}", shapes.empty() ? "" : " and ", text_of(shape_of(*input)));
  }
  return shapes;
}

std::optional<double> worst_residual(const Job& job) {
  std::optional<double> worst;
  for (const Problem& problem : job.problems) {
    if (!problem.residual) continue;
    if (!worst || std::isnan(*problem.residual) || *problem.residual > *worst) {
      worst = problem.residual;
    }
  }
  return worst;
}

std::string summary_of(const Job& job, Index failed) {
  std::string line =
      fmt::format("{}: {}, {}", job.operation().name, subject_of(job), name_of(job.type));
  const char* joint = " on";
  for (const Usage::Share& share : job.usage.backends) {
    line += fmt::format("{} {}", std::exchange(joint, " and"), share.backend);
  }
  line += job.seconds < 1 ? fmt::format(" in {:.3g} ms", job.seconds * 1e3)
                          : fmt::format(" in {:.2f} s", job.seconds);
  const std::optional<Index> rank = job.problems.front().rank;
  if (rank && !job.batch) line += fmt::format(", rank {}", *rank);
  if (const auto iterations = job.problems.front().iterations) {
    line += fmt::format(", {} iteration{}", *iterations, *iterations == 1 ? "" : "s");
  }
  if (const auto error = job.problems.front().backward_error; error && !job.batch) {
    line += fmt::format(", backward error {:.2g}", *error);
  }
  if (const auto residual = worst_residual(job)) {
    line += fmt::format(", {}residual {:.2g}", job.batch ? "worst " : "", std::abs(*residual));
  }
  if (failed > 0) return line + fmt::format(", {} failed", failed);
  if (std::ranges::any_of(job.problems, &Problem::beyond_checking)) return line + ", not verified";
  return job.options.verify ? line + ", verified" : line;
}

void compute_dense(Job& job) {
  read_inputs(job);
  check_inputs(job);

  Context context(job.options.context());
  const auto start = std::chrono::steady_clock::now();
  compute(job, context);
  job.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  job.usage = context.usage();

  measure(job);
}

}  // namespace

Exit run_operation(const ComputeOptions& options) {
  Job job{.options = options};
  find_problems(job);
  check_outputs(job);
  const bool sparse = job.operation().sparse || options.sparse.iterative();
  if (options.sparse.restart && options.sparse.method != Method::gmres) {
    throw ArgumentError("solve: --restart needs --method gmres");
  }
  if (!sparse && options.sparse.tuned) {
    throw ArgumentError(
        "solve: --format, --tol, --max-iter and --jacobi need --method cg or gmres");
  }
  sparse ? compute_sparse(job) : compute_dense(job);
  write_outputs(job);
  Index failed = 0;
  for (const Problem& problem : job.problems) {
    if (problem.ok()) continue;
    tell(fmt::format("plinalg: error: {}: {}", problem.name, problem.failure));
    ++failed;
  }
  if (job.batch || failed == 0) tell(summary_of(job, failed));
  return failed == 0 ? Exit::done : Exit::failed;
}

}  // namespace plinalg::cli
