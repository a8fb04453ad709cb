// One run of a computing command, and the steps that it goes through.
#pragma once

#include <plinalg/context.hpp>

#include "commands.hpp"
#include "matrices.hpp"

namespace plinalg::cli {

/// A measure of error, and the most that rounding can explain.
struct Check {
  std::string name;
  double value = 0;
  double bound = 0;

  [[nodiscard]] bool passed() const { return value <= bound; }
};

/// One problem: all that a command on files has, or one item of a batch.
struct Problem {
  std::string name;
  std::vector<std::string> paths;
  /// A single matrix beside a batch is shared by every problem.
  std::vector<std::shared_ptr<AnyMatrix>> inputs;
  /// Set if A stays sparse, and then `inputs` holds B alone.
  std::optional<Shape> sparse_shape;
  std::optional<SparseFormat> sparse_format;
  /// Numbered as the operation's outputs are. Those that were not computed are 0x0.
  std::vector<AnyMatrix> results;
  /// For lu: row i was swapped with row pivots(i, 0) - 1.
  HostMatrix<std::int32_t> pivots;
  std::optional<Index> rank;
  /// For a truncated SVD, the sum of the squares of the dropped values.
  std::optional<double> discarded;
  std::optional<Index> iterations;
  std::optional<double> backward_error;
  std::optional<double> residual;
  std::vector<Check> checks;
  /// Whether --verify had to leave out a check.
  bool beyond_checking = false;
  /// Empty unless the problem failed.
  std::string failure;

  [[nodiscard]] bool ok() const { return failure.empty(); }
};

struct Job {
  const ComputeOptions& options;
  /// Whether an input is a folder, a stack or an .npz of several arrays.
  bool batch = false;
  DType type = DType::f64;
  /// Those in hand. A batch of very many comes in several rounds.
  std::vector<Problem> problems;
  Usage usage;
  double seconds = 0;

  [[nodiscard]] const Operation& operation() const { return *options.operation; }
  /// Whether Q, the eigenvectors or the singular vectors are computed.
  [[nodiscard]] bool has_vectors() const {
    const Kind kind = operation().kind;
    // Nothing but their vectors can vouch for an ill-conditioned R or eigenvalues.
    return options.wants(1) || ((kind == Kind::svd || kind == Kind::qr) && options.wants(2)) ||
           options.truncates() || ((kind == Kind::qr || kind == Kind::eig) && options.verify);
  }
};

void check_shapes(const Operation& operation, const Problem& problem);
/// Refuses shapes that do not fit, and fails problems that are not finite or not symmetric.
void check_inputs(Job& job);
void compute(Job& job, Context& context);
/// The failure of a result that is not finite although its inputs are.
std::string overflow_in(DType type);
/// Notes and says that --verify cannot vouch for `what`.
void doubt(Problem& problem, DType type, const char* what);
/// Sets the residuals and, with --verify, the checks, failing the problems that miss one.
void measure(Job& job);

}  // namespace plinalg::cli
