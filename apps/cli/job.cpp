#include "job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "json.hpp"
#include "outputs.hpp"
#include "sparse.hpp"
#include "stopwatch.hpp"

namespace plinalg::cli {
namespace {

/// A problem takes about a kilobyte, which for a stack of small matrices is far more than they do.
constexpr std::size_t problems_per_round = 1 << 14;

/// What the summary says of all the rounds.
struct Tally {
  std::size_t problems = 0;
  std::size_t failed = 0;
  std::optional<double> worst_residual;
  bool beyond_checking = false;

  void add(const Problem& problem) {
    ++problems;
    failed += problem.ok() ? 0 : 1;
    beyond_checking = beyond_checking || problem.beyond_checking;
    if (problem.residual &&
        (!worst_residual || std::isnan(*problem.residual) || *problem.residual > *worst_residual)) {
      worst_residual = problem.residual;
    }
  }
};

std::string subject_of(const Job& job, std::size_t count) {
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

std::string summary_of(const Job& job, const Tally& tally) {
  std::string line = fmt::format("{}: {}, {}", job.operation().name,
                                 subject_of(job, tally.problems), name_of(job.type));
  const char* joint = " on";
  for (const Usage::Share& share : job.usage.backends) {
    line += fmt::format("{} {}", std::exchange(joint, " and"), share.backend);
  }
  line += job.seconds < 1 ? fmt::format(" in {:.3g} ms", job.seconds * 1e3)
                          : fmt::format(" in {:.2f} s", job.seconds);
  const std::optional<Index> rank = job.problems.front().rank;
  if (rank && !job.batch) line += fmt::format(", rank {}", *rank);
  if (const auto discarded = job.problems.front().discarded; discarded && !job.batch) {
    line += fmt::format(", discarded weight {:.3g}", *discarded);
  }
  if (const auto iterations = job.problems.front().iterations; iterations && !job.batch) {
    line += fmt::format(", {} iteration{}", *iterations, *iterations == 1 ? "" : "s");
  }
  if (const auto error = job.problems.front().backward_error; error && !job.batch) {
    line += fmt::format(", backward error {:.2g}", *error);
  }
  if (const auto residual = tally.worst_residual) {
    line += fmt::format(", {}residual {:.2g}", job.batch ? "worst " : "", std::abs(*residual));
  }
  if (tally.failed > 0) return line + fmt::format(", {} failed", tally.failed);
  if (tally.beyond_checking) return line + ", not verified";
  return job.options.verify ? line + ", verified" : line;
}

void compute_dense(Job& job, const Inputs& inputs, std::optional<Context>& context) {
  try {
    check_inputs(job);
  } catch (const ArgumentError& error) {
    throw ArgumentError(error.what() + inputs.shape_advice());
  }

  if (!context) context.emplace(job.options.context());
  const Stopwatch watch;
  compute(job, *context);
  job.seconds += watch.seconds();
  job.usage = context->usage();

  measure(job);
}

}  // namespace

Exit run_operation(const ComputeOptions& options) {
  const bool sparse = options.operation->sparse || options.sparse.iterative();
  if (options.sparse.restart && options.sparse.method != Method::gmres) {
    throw ArgumentError("solve: --restart needs --method gmres");
  }
  if (!sparse && options.sparse.tuned) {
    throw ArgumentError(
        "solve: --format, --tol, --max-iter, --jacobi and --block-jacobi need --method cg or "
        "gmres");
  }
  Inputs inputs(options, sparse);
  Outputs outputs(options, inputs);
  Job job{.options = options, .batch = inputs.batch(), .type = inputs.type()};
  std::optional<Context> context;
  Tally tally;
  std::string items_json;
  while (tally.problems < inputs.size()) {
    job.problems.clear();
    job.problems = inputs.take_problems(
        tally.problems, std::min(problems_per_round, inputs.size() - tally.problems));
    sparse ? compute_sparse(job, inputs.take_sparse()) : compute_dense(job, inputs, context);
    for (const Problem& problem : job.problems) {
      tally.add(problem);
      if (options.json) add_json(items_json, job, problem);
      if (problem.ok()) continue;
      tell(fmt::format("plinalg: error: {}{}: {}", inputs.leader().is_stack() ? "item " : "",
                       problem.name, problem.failure));
    }
    outputs.take(job);
  }
  outputs.write(options.json ? json_of(job, tally.failed == 0, items_json) : "");
  if (job.batch || tally.failed == 0) tell(summary_of(job, tally));
  if (inputs.has_unreadable_items()) return Exit::bad_input;
  return tally.failed == 0 ? Exit::done : Exit::failed;
}

}  // namespace plinalg::cli
