// Scenarios for the sparse product and the iterative solvers, each in both formats.
#include <fmt/core.h>

#include <plinalg/backend/sparse_layout.hpp>

#include "conformance/sparse_problems.hpp"

namespace plinalg::conformance {
namespace {

using detail::Array;
using detail::Operand;

constexpr Apply applies[] = {Apply::plain, Apply::transpose, Apply::adjoint};

Operand number(const TestCase& test, Number value) {
  return Operand::from_number(value, test.type);
}

/// A NaN or an infinity is expected wherever `expected` holds one, and nowhere else.
void require_within(const char* problem, const Dense& found, const Dense& expected,
                    const Dense& bounds) {
  for (Index j = 0; j < found.cols(); ++j) {
    for (Index i = 0; i < found.rows(); ++i) {
      const bool right = std::isfinite(taxicab(expected(i, j)))
                             ? magnitude(found(i, j) - expected(i, j)) <= bounds(i, j).real()
                             : !std::isfinite(taxicab(found(i, j)));
      if (right) continue;
      throw Wrong(fmt::format("{}: Y({}, {}) is {}{:+}i but should be {}{:+}i", problem, i, j,
                              found(i, j).real(), found(i, j).imag(), expected(i, j).real(),
                              expected(i, j).imag()));
    }
  }
}

void require_equal(const char* problem, const Dense& found, const Dense& expected) {
  require_within(problem, found, expected, Dense(found.rows(), found.cols()));
}

struct ProductOptions {
  Number alpha = 1;
  Number beta = 0;
  bool resident_scalars = false;
  bool row_major = false;
  bool conjugated = false;
  bool on_host = false;
};

/// `a` stands for `problem`. Y lies within a border, and all of it is NaN if beta is 0.
void check_product(TestCase& test, const SparseProblem& problem, const detail::SparseOperand& a,
                   const Dense& x, const ProductOptions& how) {
  Context& context = test.session.context();
  const Index rows = problem.shape.rows;
  const Dense before = how.beta == 0.0 ? Dense(rows + 2, x.cols() + 2, not_a_number)
                                       : random_dense(test, rows + 2, x.cols() + 2);
  const auto laid_out = [&](const Dense& matrix) {
    Array placed = place(test, how.row_major ? transpose(matrix) : matrix,
                         how.on_host ? Location::host : context.location());
    if (how.row_major) placed.operand = placed.operand.t();
    return placed;
  };
  const auto scalar_of = [&](Number value) {
    return how.resident_scalars ? place(test, scalar(value))
                                : Array{.operand = number(test, value)};
  };
  const Array factor = laid_out(how.conjugated ? conjugate(x) : x);
  const Array y = laid_out(before);
  detail::spmm(context, scalar_of(how.alpha), a,
               how.conjugated ? factor.operand.conj() : factor.operand, scalar_of(how.beta),
               y.operand.block(1, 1, rows, x.cols()));

  const auto [sums, weights] = problem.times(x);
  std::vector<double> terms(rows, 4);
  for (const auto& entry : problem.entries) ++terms[entry.row];
  Dense expected = before;
  Dense bounds(before.rows(), before.cols());
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index i = 0; i < rows; ++i) {
      const Number kept = how.beta == 0.0 ? 0 : how.beta * before(i + 1, j + 1);
      const bool multiplied = how.alpha != 0.0;
      expected(i + 1, j + 1) = (multiplied ? how.alpha * sums(i, j) : 0) + kept;
      const double weight =
          (multiplied ? taxicab(how.alpha) * weights(i, j).real() : 0) + taxicab(kept);
      bounds(i + 1, j + 1) = 4 * terms[i] * unit_roundoff(test.type) * weight;
    }
  }
  require_within(problem.name, fetch(test, y), expected, bounds);
}

void edge_cases(TestCase& test, SparseFormat format) {
  const auto expect = [&](const SparseProblem& problem, const Dense& expected) {
    const Array y = place(test, Dense(problem.shape.rows, 1, not_a_number));
    detail::spmm(test.session.context(), number(test, 1), upload(test, problem, format),
                 place(test, Dense(problem.shape.cols, 1, 1)), number(test, 0), y);
    require_equal(problem.name, fetch(test, y), expected);
  };
  expect({"no entries", {1, 1}}, {{0}});
  expect({"empty rows", {3, 2}, {{1, 1, 1}, {2, 0, 4}}}, {{0}, {1}, {4}});
  expect({"repeats", {2, 2}, {{1, 0, 2}, {0, 1, 1}, {1, 0, 3}}}, {{1}, {5}});
}

void patterns(TestCase& test, SparseFormat format) {
  for (const SparseProblem& problem : sparse_patterns(test)) {
    for (const Apply apply : std::span(applies, test.quick ? 1 : 3)) {
      const SparseProblem seen = problem.applied(apply);
      const Dense x = random_dense(test, seen.shape.cols, test.variant++ % 2 == 0 ? 1 : 3);
      const ProductOptions how{random_number(test),
                               test.random.one_in(2) ? 0 : random_number(test)};
      check_product(test, seen, upload(test, problem, format, apply), x, how);
    }
  }
}

void operands(TestCase& test, SparseFormat format) {
  for (const SparseProblem& problem : sparse_patterns(test)) {
    if (problem.shape.cols > 10000) continue;
    const Apply apply = applies[test.variant++ % 3];
    const SparseProblem seen = problem.applied(apply);
    const detail::SparseOperand a = upload(test, problem, format, apply);
    for (int turn = 0; turn < 6; ++turn) {
      const Number scalars[] = {0, 1, random_number(test)};
      const ProductOptions how{scalars[test.random.between(0, 2)],
                               scalars[turn % 3],
                               test.random.one_in(2),
                               test.random.one_in(2),
                               test.random.one_in(2),
                               test.random.one_in(3)};
      Dense x = random_dense(test, seen.shape.cols, turn);
      if (how.alpha == 0.0) x = Dense(x.rows(), x.cols(), not_a_number);
      check_product(test, seen, a, x, how);
    }
  }
}

/// Padding and neighbouring lanes must not carry a NaN or an infinity into another row.
void not_finite(TestCase& test, SparseFormat format) {
  for (const SparseProblem& problem : sparse_patterns(test)) {
    Dense x = random_dense(test, problem.shape.cols, 1);
    for (Index i = 0; i < x.rows(); i += test.random.between(1, 60)) {
      x(i, 0) = test.random.one_in(2) ? not_a_number : HUGE_VAL;
    }
    check_product(test, problem, upload(test, problem, format), x, {});
  }
}

/// Warm calls neither allocate nor transfer, and they and replays give the same bits.
void repeats(TestCase& test, SparseFormat format) {
  Context& context = test.session.context();
  for (const SparseProblem& problem : sparse_patterns(test)) {
    const detail::SparseOperand a = upload(test, problem, format);
    const Array x = place(test, random_dense(test, problem.shape.cols, 1));
    const Dense poison(problem.shape.rows, 1, not_a_number);
    const Array y[] = {place(test, poison), place(test, poison), place(test, poison)};
    const auto multiply = [&](int i) {
      detail::spmm(context, number(test, 1), a, x, number(test, 0), y[i]);
    };
    const bool recorded_first = test.variant++ % 2 == 0;
    if (!recorded_first) multiply(0);
    const Recording recording = context.record([&] { multiply(2); });
    if (recorded_first) multiply(0);
    const auto before = context.usage();
    multiply(1);
    recording.replay();
    const auto after = context.usage();
    require(after.allocations == before.allocations && after.transfers == before.transfers,
            "a warm call allocated or transferred");
    const Dense first = fetch(test, y[0]);
    require(std::isfinite(norm(first)), "the product is not finite");
    for (const int i : {1, 2}) require_equal(problem.name, fetch(test, y[i]), first);
  }
}

/// Small integers, so that every sum is exact.
void dense_row(TestCase& test, SparseFormat format) {
  constexpr Index size = 1'000'001;
  SparseProblem problem{"one dense row", {size, size}};
  Dense x(size, 1);
  for (Index i = 0; i < size; ++i) {
    problem.entries.push_back({size / 3, i, static_cast<double>(test.random.between(1, 3))});
    problem.entries.push_back({i, i, 2});
    x(i, 0) = static_cast<double>(test.random.between(1, 3));
  }
  const Array y =
      detail::matmul(test.session.context(), upload(test, problem, format), place(test, x));
  require_equal(problem.name, fetch(test, y), problem.times(x).first);
}

bool is_cg(const TestCase& test) { return is_one_of(test.function, {"cg"}); }

Convergence solve(TestCase& test, const detail::SparseOperand& a, const Operand& rhs,
                  const Operand& x, const IterativeOptions& options) {
  return (is_cg(test) ? detail::cg : detail::gmres)(test.session.context(), {{a}, rhs, x}, options);
}

/// Diagonally dominant, and Hermitian for cg.
SparseProblem dominant(TestCase& test, Index size, double scale) {
  SparseProblem problem{"dominant", {size, size}};
  for (Index i = 0; i < size; ++i) {
    problem.entries.push_back({i, i, scale * static_cast<double>(test.random.between(6, 20))});
    for (const Index j : {i - 1, i - 17}) {
      if (j < 0) continue;
      const Number value = scale * random_number(test);
      problem.entries.push_back({i, j, value});
      problem.entries.push_back(
          {j, i, is_cg(test) ? std::conj(value) : scale * random_number(test)});
    }
  }
  return problem;
}

template <bool InBlocks = false>
void systems(TestCase& test, SparseFormat format) {
  const double tolerance = 256 * unit_roundoff(test.type);
  const double far = is_single(test.type) ? 0x1p70 : 0x1p600;
  unsigned turn = 0;
  for (const Index size : {1, 2, 3000, 33, 200, 200}) {
    if (test.quick && turn == 3) break;
    const double scale = turn == 4 ? far : turn == 5 ? 1 / far : 1;
    const SparseProblem problem = dominant(test, size, scale);
    const Apply apply = applies[turn % 3];
    const Dense rhs = scale * random_dense(test, size, size == 33 ? 2 : 1);
    const Location location = size == 33 ? Location::host : test.session.context().location();
    const Array x = place(test, random_dense(test, size, rhs.cols()), location);
    IterativeOptions options{.tolerance = tolerance, .restart = 12};
    options.jacobi = (test.variant + turn++) % 2 == 0 && !InBlocks;
    if (InBlocks) {
      options.jacobi_blocks = size == 200 ? test.session.context().sizes({1, 130, 0, 4, 65}) : 20;
    }
    const Convergence reached =
        solve(test, upload(test, problem, format, apply), place(test, rhs, location), x, options);
    const Dense residual = (1 / scale) * (rhs - problem.applied(apply).times(fetch(test, x)).first);
    const double found =
        norm(residual, NormKind::frobenius) / norm((1 / scale) * rhs, NormKind::frobenius);
    // The solver's own residual was rounded, and this matrix's condition is about 8.
    if (reached.residual <= tolerance && found <= 1.25 * tolerance && reached.iterations <= 100)
      continue;
    throw Wrong(
        fmt::format("size {}: the residual is {:.3g}, said to be {:.3g} after {} iterations", size,
                    found, reached.residual, reached.iterations));
  }
}

void failures(TestCase& test, SparseFormat format) {
  const auto expect = [&](const SparseProblem& problem, const Dense& rhs, Failure failure) {
    const Array x = place(test, Dense(rhs.rows(), 1));
    try {
      solve(test, upload(test, problem, format), place(test, rhs), x,
            {.tolerance = 1e-5, .max_iterations = 3});
    } catch (const ConvergenceError& error) {
      const Dense residual = rhs - problem.times(fetch(test, x)).first;
      const double left = norm(residual, NormKind::frobenius) / norm(rhs, NormKind::frobenius);
      if (error.status().failure == failure &&
          (failure == Failure::not_finite || std::abs(error.reached().residual - left) < 1e-4)) {
        return;
      }
      throw Wrong(fmt::format("{}: the residual is {:.3g}, and it said: {}", problem.name, left,
                              error.what()));
    }
    throw Wrong(fmt::format("{}: it reported no failure", problem.name));
  };
  expect(dominant(test, 100, 1), random_dense(test, 100, 1), Failure::not_converged);
  expect({"a NaN in A", {2, 2}, {{0, 0, 1}, {1, 1, not_a_number}}}, {{1}, {1}},
         Failure::not_finite);
  expect(dominant(test, 2, 1), {{1}, {HUGE_VAL}}, Failure::not_finite);
  expect({"singular", {2, 2}, {{0, 0, 1}}}, {{0}, {1}},
         is_cg(test) ? Failure::not_positive_definite : Failure::singular);
  if (is_cg(test))
    expect({"indefinite", {2, 2}, {{0, 0, 1}, {1, 1, -2}}}, {{1}, {1}},
           Failure::not_positive_definite);
}

template <void (*Run)(TestCase&, SparseFormat), SparseFormat Format>
void in(TestCase& test) {
  Run(test, Format);
}

bool is_product(const Function& function, DType /*type*/) {
  return function.family == Family::product;
}
bool is_solver(const Function& function, DType /*type*/) {
  return function.family == Family::driver;
}

using enum SparseFormat;

constexpr Scenario scenarios[] = {
    {"csr-edge-cases", is_product, in<edge_cases, csr>},
    {"ell-edge-cases", is_product, in<edge_cases, ell>},
    {"csr-patterns", is_product, in<patterns, csr>, Cost::quick},
    {"ell-patterns", is_product, in<patterns, ell>, Cost::quick},
    {"csr-operands", is_product, in<operands, csr>},
    {"ell-operands", is_product, in<operands, ell>},
    {"csr-not-finite", is_product, in<not_finite, csr>},
    {"ell-not-finite", is_product, in<not_finite, ell>},
    {"csr-repeats", is_product, in<repeats, csr>},
    {"ell-repeats", is_product, in<repeats, ell>},
    {"csr-dense-row", is_product, in<dense_row, csr>},
    {"ell-dense-row", is_product, in<dense_row, ell>},
    {"csr-systems", is_solver, in<systems<>, csr>},
    {"ell-systems", is_solver, in<systems<>, ell>, Cost::quick},
    {"block-jacobi", is_solver, in<systems<true>, csr>, Cost::quick},
    {"csr-failures", is_solver, in<failures, csr>},
    {"ell-failures", is_solver, in<failures, ell>},
};

Index spmm_roundings(const detail::Evidence& call) {
  const backend::sparse::Pattern pattern(detail::decode<backend::ops::Spmm>(call.given));
  std::vector<Index> lengths(pattern.rows + 1);
  pattern.for_each_entry([&](Index row, Index, Index) { ++lengths[row]; });
  return std::ranges::max(lengths) + 2;
}

/// A step's sums are kept in f64.
Index step_roundings(const detail::Evidence& call) {
  return (is_single(call.lead.type) ? 0 : call.lead.rows) + static_cast<Index>(linear_threshold);
}

/// All that a step changes is off by as much as its length is, which p^H q's cancellation decides.
Dense step_weight(const detail::Evidence& call, std::size_t operand) {
  constexpr std::size_t q = 0, p = 2, r = 3, state = 5;
  const Dense terms = entrywise(conjugate(dense(call.given, p)), dense(call.given, q));
  const double cancellation = total(magnitudes(terms)).real() / magnitude(total(terms));
  const Dense given = dense(call.given, operand);
  const Dense truth = dense(call.reference, operand);
  if (operand != state)
    return {truth.rows(), 1,
            cancellation * (norm(given, NormKind::max) + norm(truth, NormKind::max))};
  const double length = norm(dense(call.given, r), NormKind::frobenius);
  // Rounding may decide whether this very step is the one that converges.
  return {{cancellation * (given(0, 0) + truth(0, 0))},
          {cancellation * (length * length + truth(1, 0))},
          {0},
          {0},
          {std::numeric_limits<double>::infinity()}};
}

constexpr Function functions[] = {
    {.name = "spmm", .family = Family::product, .shadow = {backend::ops::Spmm::id, spmm_roundings}},
    {.name = "cg",
     .family = Family::driver,
     .shadow = {backend::ops::CgStep::id, step_roundings, step_weight}},
    {"gmres", Family::driver}};

}  // namespace

std::span<const Function> sparse_functions() { return functions; }
std::span<const Scenario> sparse_scenarios() { return scenarios; }

}  // namespace plinalg::conformance
