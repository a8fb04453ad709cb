// What the iterative solvers share. A solver only improves x by one correction at a time, and the
// true residual between corrections decides when to stop.
#pragma once

#include "drivers/driver.hpp"
#include "sparse/sparse.hpp"

namespace plinalg::detail {

/// A e = r, to be solved roughly. r has norm 1, so that no sum of squares overflows.
struct Correction {
  /// A solver may overwrite r, and finds e zeroed.
  Operand r, e;
  /// The norm of r - A e that is small enough.
  double target = 0;
  Index most_iterations = 0;
  /// Hears of the iterations so far, and the estimate of that norm. If it throws, e still counts.
  std::function<void(Index, double)> report;
};

struct Corrected {
  Index iterations = 0;
  Failure breakdown = Failure::none;
  /// Replaces the usual words for the breakdown.
  std::string cause;
};

class Iteration {
 public:
  /// Checks the arguments.
  Iteration(Context& context, const char* name, const System& system,
            const IterativeOptions& options);

  Convergence solve(const std::function<Corrected(const Correction&)>& correct) const;

  [[nodiscard]] const Driver& work() const { return work_; }
  [[nodiscard]] bool resident() const { return work_.location() == Location::device; }
  /// Null if A is a function.
  [[nodiscard]] const Sparse* sparse() const {
    return a_.function ? nullptr : a_.sparse.matrix.get();
  }
  /// The Jacobi preconditioner; absent if there is none.
  [[nodiscard]] const Operand& weights() const { return weights_; }
  /// Whether there is any other.
  [[nodiscard]] bool has_general_preconditioner() const { return preconditioner_ != nullptr; }
  [[nodiscard]] Operand number(double value) const { return number_like(b_, value); }

  /// For each column.
  [[nodiscard]] Index most_iterations() const {
    return options_.max_iterations.value_or(std::max<Index>(10 * b_.rows, 1000));
  }

  [[nodiscard]] Array make(Shape shape, DType type) const;
  [[nodiscard]] Array vectors(Index count = 1) const { return make({b_.rows, count}, b_.type); }
  /// y = A x.
  void multiply(const Operand& x, const Operand& y) const;
  /// z = D r.
  void precondition(const Operand& r, const Operand& z) const;

 private:
  void choose_preconditioner(const std::optional<LinearOperator>& given);
  Convergence solve_column(Index column, const Operand& b, const Operand& x,
                           const std::function<Corrected(const Correction&)>& correct) const;
  [[nodiscard]] double norm(const Operand& x) const;
  /// Whether the rounding errors of A x, about epsilon |A| |x|, come near to a b of this `size`.
  [[nodiscard]] bool rounding_hides(const Operand& x, double size) const;
  [[noreturn]] void fail(Index column, const Convergence& reached, Failure failure,
                         const std::string& cause = {}) const;

  const LinearOperator& a_;
  Operand b_, x_;
  const IterativeOptions& options_;
  Driver work_;
  Array weights_;
  Application preconditioner_;
};

}  // namespace plinalg::detail
