#include "sparse/iteration.hpp"

#include <fmt/core.h>

#include <numeric>

#include "calls/overlap.hpp"
#include "calls/staging.hpp"
#include "sparse/block_jacobi.hpp"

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

Iteration::Iteration(Context& context, const char* name, const System& system,
                     const IterativeOptions& options)
    : a_(system.a),
      b_(system.b),
      x_(system.x),
      options_(options),
      work_(context, name, a_.function ? x_.location : matrix_of(a_.sparse, name).location(),
            Lifetime::temporary) {
  const Operand& b = b_;
  const Operand& x = x_;
  Engine& engine = context.engine();
  engine.arrays().memory().refuse_while_recording(name);
  if (sparse() != nullptr)
    engine.check_reachable(name, "A", a_.sparse.matrix->stored(false).values);
  engine.check_reachable(name, "X", x);
  const Shape sides = sparse() != nullptr ? a_.sparse.shape : Shape{b.rows, b.rows};
  const Operand shape{.rows = sides.rows, .cols = sides.cols};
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
  choose_preconditioner(system.preconditioner);
}

void Iteration::choose_preconditioner(const std::optional<LinearOperator>& given) {
  const bool is_built_in = options_.jacobi || options_.jacobi_blocks;
  if (is_built_in && (given || sparse() == nullptr)) {
    throw ArgumentError(fmt::format(
        "{}: the Jacobi preconditioners need a sparse A, and take the place of your own",
        work_.name()));
  }
  if (given && given->function) {
    preconditioner_ = given->function;
  } else if (given) {
    preconditioner_ = [this, matrix = given->sparse](const Operand& r, const Operand& z) {
      spmm(work_.context(), number(1), matrix, r, number(0), z);
    };
  } else if (options_.jacobi_blocks) {
    preconditioner_ = block_jacobi(work_, a_.sparse, *options_.jacobi_blocks);
  } else if (options_.jacobi) {
    weights_ = a_.sparse.matrix->inverse_diagonal(work_.name());
    if (a_.sparse.conjugated) weights_ = work_.copy_of(weights_.operand.conj());
  }
}

Array Iteration::make(Shape shape, DType type) const {
  return work_.make(type, {shape.rows, shape.cols}, std::nullopt);
}

void Iteration::multiply(const Operand& x, const Operand& y) const {
  a_.function ? a_.function(x, y) : spmm(work_.context(), number(1), a_.sparse, x, number(0), y);
}

void Iteration::precondition(const Operand& r, const Operand& z) const {
  if (preconditioner_) return preconditioner_(r, z);
  work_.run(ops::Multiply{number(1), r, weights().present() ? weights() : number(1), z});
}

double Iteration::norm(const Operand& x) const {
  const Array result = make({1, 1}, real_of(x.type));
  work_.run(ops::Nrm{x, result});
  return work_.read(result).front().real();
}

bool Iteration::rounding_hides(const Operand& x, double size) const {
  const double limit = size / (64 * epsilon_of(x.type));
  if (sparse() == nullptr) {
    // Random factors keep the terms of A x from cancelling.
    const Array scrambled = vectors();
    const Array product = vectors();
    work_.run(ops::Random{scrambled, {.distribution = ops::Distribution::normal}});
    work_.run(ops::Multiply{number(1), scrambled, x, scrambled});
    multiply(scrambled, product);
    return norm(product) >= limit;
  }
  // Nearly always a bound settles it, with no look at A's pattern.
  const double bound = norm(a_.sparse.matrix->stored(false).values) * norm(x);
  if (bound < limit) return false;
  const Sparse::Contents own = sparse()->contents(work_.name());
  const Numbers entries = work_.read(x);
  std::vector<double> sums(entries.size());
  with_element(x.type, [&]<class T>(Type<T>) {
    const auto* values = reinterpret_cast<const T*>(own.values.data());
    for (Index i = 0; i < x.rows; ++i) {
      for (Index at = own.structure.offsets[i]; at < own.structure.offsets[i + 1]; ++at) {
        const Index j = own.structure.columns[at];
        sums[a_.sparse.transposed ? j : i] +=
            std::abs(values[at]) * std::abs(entries[a_.sparse.transposed ? i : j]);
      }
    }
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0,
                         [](double total, double sum) { return std::hypot(total, sum); }) >= limit;
}

void Iteration::fail(Index column, const Convergence& reached, Failure failure,
                     const std::string& cause) const {
  const bool may_be_preconditioner = failure == Failure::not_positive_definite && preconditioner_;
  throw ConvergenceError(
      fmt::format("{}: the relative residual{} is {:.3g} after {} iteration{}, and {}{}",
                  work_.name(), b_.cols > 1 ? fmt::format(" of column {}", column) : "",
                  std::abs(reached.residual), reached.iterations,
                  reached.iterations == 1 ? "" : "s", cause.empty() ? usual_cause(failure) : cause,
                  may_be_preconditioner ? ". Or the preconditioner is not positive definite" : ""),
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
