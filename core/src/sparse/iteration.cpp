#include "sparse/iteration.hpp"

#include <fmt/core.h>

#include <numeric>

#include "calls/overlap.hpp"
#include "calls/staging.hpp"

namespace plinalg::detail {
namespace {

std::string usual_cause(Failure failure) {
  if (failure == Failure::not_positive_definite) {
    return "it broke down because A is not positive definite; gmres takes any square matrix";
  }
  if (failure == Failure::singular) {
    return "it broke down because A is singular to working precision; if it is only badly scaled, "
           "precondition it";
  }
  return ItemStatus{failure}.message();
}

std::string shortfall(double tolerance, bool stalled) {
  return fmt::format(
      "{} to {:.3g}; {} or precondition it", usual_cause(Failure::not_converged), tolerance,
      stalled ? "it has stopped gaining, so allow a larger residual" : "allow more iterations");
}

}  // namespace

Iteration::Iteration(Context& context, const char* name, const SparseOperand& a, const Operand& b,
                     const Operand& x, const IterativeOptions& options)
    : a_(a),
      b_(b),
      x_(x),
      options_(options),
      work_(context, name, matrix_of(a, name).location(), Lifetime::temporary) {
  Engine& engine = context.engine();
  engine.arrays().memory().refuse_while_recording(name);
  engine.check_reachable(name, "A", a.matrix->stored(false).values);
  engine.check_reachable(name, "X", x);
  const Operand shape{.rows = a.shape.rows, .cols = a.shape.cols};
  work_.expect(
      [](const Operand& first, const Operand& second) {
        return ops::require_square(first) | rules::same_rows(first, second);
      },
      shape, b);
  if (const auto wrong = ops::require(b.shape() == x.shape(), "they must agree", b, x)) {
    throw_mismatch(name, {}, wrong, "B", "X");
  }
  check_overlap(Request(ops::Gemm{.a = b, .c = x}, {name, {"", "B", "", "", "X"}}), nullptr);
  const auto expect_at_least = [name](const char* option, auto value, int least) {
    if (value >= least) return;
    throw ArgumentError(
        fmt::format("{}: {} is {}; it must be at least {}", name, option, value, least));
  };
  expect_at_least("tolerance", options.tolerance, 0);
  expect_at_least("max_iterations", most_iterations(), 0);
  expect_at_least("restart", options.restart, 1);
  if (!options.jacobi) return;
  weights_ = a.matrix->inverse_diagonal(name);
  if (a.conjugated) weights_ = work_.copy_of(weights_.operand.conj());
}

Array Iteration::make(Shape shape, DType type) const {
  return work_.context().engine().arrays().make(
      {work_.name(), a_.matrix->location(), type, Lifetime::temporary}, shape);
}

void Iteration::multiply(const Operand& x, const Operand& y) const {
  spmm(work_.context(), number(1), a_, x, number(0), y);
}

void Iteration::precondition(const Operand& r, const Operand& z) const {
  work_.run(ops::Multiply{number(1), r, weights().present() ? weights() : number(1), z});
}

double Iteration::norm(const Operand& x) const {
  const Array result = make({1, 1}, real_of(x.type));
  work_.run(ops::Nrm{x, result});
  return work_.read(result).front().real();
}

bool Iteration::rounding_hides(const Operand& x, double size) const {
  const double limit = size / (64 * epsilon_of(x.type));
  // Nearly always a bound settles it, with no look at A's pattern.
  const double bound = norm(a_.matrix->stored(false).values) * norm(x);
  if (bound < limit) return false;
  const Sparse::Contents own = a_.matrix->contents(work_.name());
  const Numbers entries = work_.read(x);
  std::vector<double> sums(entries.size());
  with_element(x.type, [&]<class T>(Type<T>) {
    const auto* values = reinterpret_cast<const T*>(own.values.data());
    for (Index i = 0; i < x.rows; ++i) {
      for (Index at = own.structure.offsets[i]; at < own.structure.offsets[i + 1]; ++at) {
        const Index j = own.structure.columns[at];
        sums[a_.transposed ? j : i] +=
            std::abs(values[at]) * std::abs(entries[a_.transposed ? i : j]);
      }
    }
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0,
                         [](double total, double sum) { return std::hypot(total, sum); }) >= limit;
}

void Iteration::fail(Index column, const Convergence& reached, Failure failure,
                     const std::string& cause) const {
  throw ConvergenceError(
      fmt::format("{}: the relative residual{} is {:.3g} after {} iteration{}, and {}",
                  work_.name(), b_.cols > 1 ? fmt::format(" of column {}", column) : "",
                  std::abs(reached.residual), reached.iterations,
                  reached.iterations == 1 ? "" : "s", cause.empty() ? usual_cause(failure) : cause),
      failure, reached);
}

Convergence Iteration::solve_column(
    Index column, const Operand& b, const Operand& x,
    const std::function<Corrected(const Correction&)>& correct) const {
  // Near the limit of the precision a correction may gain nothing and the next still succeed.
  constexpr int most_stalls = 5;
  const double size = norm(b);
  if (size == 0) {
    work_.run(ops::Fill{number(0), number(0), x});
    return {};
  }
  const Index limit = most_iterations();
  const Array r = vectors();
  const Array e = vectors();
  Convergence reached;
  Corrected last;
  double least = std::numeric_limits<double>::infinity();
  for (int stalls = 0;;) {
    multiply(x, r);
    work_.run(ops::Add{number(1), b, number(-1), r, r});
    const double length = norm(r);
    reached.residual = length / size;
    if (!std::isfinite(length) || !std::isfinite(size)) fail(column, reached, Failure::not_finite);
    if (reached.residual <= options_.tolerance) {
      if (options_.near_singular == NearSingular::allow || !rounding_hides(x, size)) return reached;
      fail(column, reached, Failure::singular,
           "that is by chance: A is singular to working precision, and X so large that rounding "
           "hides its residual");
    }
    if (last.breakdown != Failure::none) fail(column, reached, last.breakdown, last.cause);
    stalls = reached.residual < least ? 0 : stalls + 1;
    least = std::min(least, reached.residual);
    if (reached.iterations >= limit || stalls == most_stalls) {
      fail(column, reached, Failure::not_converged,
           shortfall(options_.tolerance, stalls == most_stalls));
    }

    work_.run(ops::Multiply{number(1), r, Operand::from_number(length, real_of(b.type)), r, true});
    work_.run(ops::Fill{number(0), number(0), e});
    const auto improve = [&] { work_.run(ops::Add{number(length), e, number(1), x, x}); };
    const auto report = [&](Index iterations, double left) {
      if (!options_.on_progress) return;
      try {
        options_.on_progress({reached.iterations + iterations, left * reached.residual});
      } catch (...) {
        if (std::isfinite(left)) improve();
        throw;
      }
    };
    // An estimate far below the precision means nothing, and would underflow in the end.
    const double target =
        std::max(options_.tolerance / reached.residual, epsilon_of(b.type) / 1024);
    last = correct({r, e, target, limit - reached.iterations, report});
    reached.iterations += last.iterations;
    if (last.breakdown == Failure::not_finite) fail(column, reached, last.breakdown);
    improve();
  }
}

Convergence Iteration::solve(const std::function<Corrected(const Correction&)>& correct) const {
  const auto placed = [&](const Operand& whole, Index j) {
    const Operand column = whole.block(0, j, whole.rows, 1);
    return work_.placed(column);
  };
  Convergence worst;
  for (Index j = 0; j < b_.cols; ++j) {
    const Array x = placed(x_, j);
    const auto write_back = [&] {
      if (x.storage)
        transfer(work_.context().engine(), work_.name(), x, x_.block(0, j, x_.rows, 1));
    };
    try {
      const Convergence reached = solve_column(j, placed(b_, j), x, correct);
      worst = {std::max(worst.iterations, reached.iterations),
               std::max(worst.residual, reached.residual)};
    } catch (...) {
      write_back();
      throw;
    }
    write_back();
  }
  return worst;
}

}  // namespace plinalg::detail
