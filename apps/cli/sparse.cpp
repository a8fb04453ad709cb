// The commands that keep A sparse: spmv, solve with an iterative method, and part of info.
#include "sparse.hpp"

#include <fmt/core.h>

#include <plinalg/values.hpp>

#include "stopwatch.hpp"

namespace plinalg::cli {
namespace {

double tolerance_of(const Job& job) {
  constexpr double within_single_precision = 1e-5;
  return job.options.sparse.tolerance.value_or(is_single(job.type) ? within_single_precision
                                                                   : IterativeOptions().tolerance);
}

IterativeOptions options_of(const Job& job) {
  const SparseOptions& asked = job.options.sparse;
  return {.tolerance = tolerance_of(job),
          .max_iterations = asked.max_iterations,
          .jacobi = asked.jacobi,
          .restart = asked.restart.value_or(IterativeOptions().restart),
          .near_singular = job.options.near_singular(),
          .jacobi_blocks = asked.jacobi_block};
}

template <class T>
HostMatrix<T> iterate(Job& job, Context& context, const SparseMatrix<T>& a,
                      const HostMatrix<T>& b) {
  ProgressLine progress;
  IterativeOptions options = options_of(job);
  options.on_progress = [&](const Convergence& now) {
    progress.show("iteration {}, residual {:.2e}", now.iterations, now.residual);
  };
  HostMatrix<T> x(b.rows(), b.cols());
  Problem& problem = job.problems.front();
  const bool is_cg = job.options.sparse.method == Method::cg;
  try {
    const Convergence reached =
        is_cg ? cg(context, a, b, x, options) : gmres(context, a, b, x, options);
    problem.residual = reached.residual;
    problem.iterations = reached.iterations;
  } catch (const ConvergenceError& error) {
    problem.residual = error.reached().residual;
    problem.iterations = error.reached().iterations;
    problem.failure = error.what();
    if (error.status().failure == Failure::not_converged) {
      problem.failure +=
          is_cg ? " (see --tol, --max-iter and --jacobi; A must be symmetric positive definite)"
                : " (see --tol, --max-iter, --jacobi and --restart)";
    }
  } catch (const NumericalError& error) {
    problem.failure = error.what();
  }
  return x;
}

/// What rounding may do to each element of A X.
HostMatrix<double> rounding_bounds(const std::vector<Index>& offsets,
                                   const std::vector<Index>& columns,
                                   const std::vector<double>& magnitudes, const AnyMatrix& x) {
  HostMatrix<double> bounds(std::ssize(offsets) - 1, shape_of(x).cols);
  for (Index j = 0; j < bounds.cols(); ++j) {
    for (Index i = 0; i < bounds.rows(); ++i) {
      double sum = smallest_of(type_of(x));
      for (Index k = offsets[i]; k < offsets[i + 1]; ++k)
        sum += magnitudes[k] * std::abs(element_of(x, columns[k], j));
      bounds(i, j) =
          2 * static_cast<double>(offsets[i + 1] - offsets[i] + 2) * epsilon_of(type_of(x)) * sum;
    }
  }
  return bounds;
}

/// Compares A X on the CPU with what should equal it: the product, or B.
Check compare(Job& job, const AnyMatrix& product, const AnyMatrix& claimed,
              const HostMatrix<double>& bounds) {
  const bool solved = job.options.sparse.iterative();
  Check check{solved ? "residual over tolerance" : "difference from the CPU over rounding", 0, 1};
  // Where rounding alone may give B, any X would pass.
  bool hidden = false;
  const auto note = [&](double ratio) {
    if (ratio > check.value || std::isnan(ratio)) check.value = ratio;
  };
  for (Index j = 0; j < bounds.cols(); ++j) {
    double residual = 0;
    double size = 0;
    double rounding = 0;
    for (Index i = 0; i < bounds.rows(); ++i) {
      const std::complex<double> expected = element_of(product, i, j);
      const std::complex<double> found = element_of(claimed, i, j);
      if (!solved && !std::isfinite(std::abs(expected)) && !std::isfinite(std::abs(found)))
        continue;
      if (!solved) note(std::abs(found - expected) / bounds(i, j));
      residual = std::hypot(residual, std::abs(found - expected));
      size = std::hypot(size, std::abs(found));
      rounding = std::hypot(rounding, bounds(i, j));
    }
    if (solved && residual != 0) note(residual / (tolerance_of(job) * size + rounding));
    hidden = hidden || (solved && size > 0 && rounding >= size);
  }
  if (hidden) doubt(job.problems.front(), job.type, "solution");
  return check;
}

/// A small residual may hide a large error. Solving for the residual shows it.
template <class T>
bool has_sure_digits(const Job& job, Context& cpu, const SparseMatrix<T>& a, const HostMatrix<T>& x,
                     HostMatrix<T> residual) {
  spmm(cpu, -1, a, x, 1, residual);
  for (Index j = 0; j < x.cols(); ++j) {
    HostMatrix<T> error(x.rows(), 1);
    try {
      job.options.sparse.method == Method::cg
          ? cg(cpu, a, residual.col(j), error, options_of(job))
          : gmres(cpu, a, residual.col(j), error, options_of(job));
    } catch (const ConvergenceError& failure) {
      // The last iterate is still an estimate.
      if (failure.status().failure != Failure::not_converged) return false;
    }
    constexpr double first_digit = 0.1;
    if (!(nrm2(cpu, error) <= first_digit * nrm2(cpu, x.col(j)))) return false;
  }
  return true;
}

template <class T>
void verify(Job& job, const CooArrays<T>& entries) {
  Problem& problem = job.problems.front();
  const bool solved = job.options.sparse.iterative();
  const AnyMatrix& x = solved ? problem.results.front() : *problem.inputs.front();
  Context cpu("cpu");
  const auto a = SparseMatrix<T>::from_coo(cpu, entries, SparseFormat::csr);
  const CsrArrays<T> csr = a.to_csr();
  std::vector<double> magnitudes(csr.values.size());
  std::transform(csr.values.begin(), csr.values.end(), magnitudes.begin(),
                 [](T value) { return std::abs(value); });
  const Check& check = problem.checks.emplace_back(
      compare(job, matmul(cpu, a, std::get<HostMatrix<T>>(x)).to_host(),
              solved ? *problem.inputs.front() : problem.results.front(),
              rounding_bounds(csr.offsets, csr.columns, magnitudes, x)));
  if (!check.passed()) {
    problem.failure = fmt::format("verification failed: the {} is {:.3g}", check.name, check.value);
  } else if (solved && !problem.beyond_checking &&
             !has_sure_digits(job, cpu, a, std::get<HostMatrix<T>>(x),
                              std::get<HostMatrix<T>>(*problem.inputs.front()))) {
    doubt(problem, job.type, "solution");
  }
}

/// T must hold every value.
template <class T, class From>
CooArrays<T> widened(CooArrays<From> a) {
  if constexpr (std::same_as<T, From>) return a;
  CooArrays<T> wide{a.shape, std::move(a.rows), std::move(a.columns)};
  if constexpr (std::convertible_to<From, T>) wide.values.assign(a.values.begin(), a.values.end());
  return wide;
}

template <class T>
SparseMatrix<T> assemble(const Job& job, Context& context, const CooArrays<T>& entries) {
  try {
    return SparseMatrix<T>::from_coo(context, entries, job.options.sparse.format);
  } catch (const std::bad_alloc&) {
    throw FileError(job.options.inputs.front() +
                    ": it takes more memory than this process may allocate");
  }
}

template <class T>
void compute_as(Job& job, CooArrays<T> entries) {
  Problem& problem = job.problems.front();
  const ComputeOptions& options = job.options;
  const auto& b = std::get<HostMatrix<T>>(*problem.inputs.front());
  Context context(options.context());
  const SparseMatrix<T> a = assemble(job, context, entries);
  if (!options.verify) entries = {};
  problem.sparse_format = a.info().format;
  const Stopwatch watch;
  problem.results.emplace_back(options.sparse.iterative() ? iterate(job, context, a, b)
                                                          : matmul(context, a, b).to_host());
  job.seconds = watch.seconds();
  job.usage = context.usage();
  if (problem.ok() && find_not_finite(problem.results.front()) && !find_not_finite(b)) {
    const std::vector<T> values = a.to_csr().values;
    if (!find_not_finite(context.download(col_major(values.data(), std::ssize(values), 1)))) {
      problem.failure = overflow_in(job.type);
    }
  }
  if (problem.ok() && options.verify) verify(job, entries);
}

}  // namespace

const char* name_of(SparseFormat format) { return format == SparseFormat::ell ? "ell" : "csr"; }

void compute_sparse(Job& job, AnyCoo a) {
  Problem& problem = job.problems.front();
  problem.sparse_shape = std::visit([](const auto& held) { return held.shape; }, a);
  check_shapes(job.operation(), problem);
  with_element(job.type, [&]<class T>(Type<T>) {
    compute_as(job, std::visit([](auto& held) { return widened<T>(std::move(held)); }, a));
  });
}

std::optional<SparseInfo> describe_sparse(const std::string& file, const ReadOptions& reading,
                                          const FileInfo& info) {
  // A header alone must not make a description cost gigabytes.
  constexpr Index always_affordable = Index{1} << 25U;
  // A pipe can be read only once.
  if (!info.sparse || file_of(file) == "-" || !is_regular_file(file_of(file))) return {};
  if (info.shape.rows > std::max(always_affordable, 16 * info.entries)) {
    warn(fmt::format("the sparse format is not shown: nearly all of the {} rows are empty",
                     info.shape.rows));
    return {};
  }
  try {
    Context cpu("cpu");
    return with_element(info.type, [&]<class T>(Type<T>) {
      return SparseMatrix<T>::from_file(cpu, file, SparseFormat::ell, reading).info();
    });
  } catch (const Error& error) {
    warn(fmt::format("the sparse format is not shown: {}", error.what()));
    return {};
  }
}

std::string text_of(const SparseInfo& info, Index rows) {
  const auto ratio = [](Index above, Index below) {
    return static_cast<double>(above) / static_cast<double>(std::max<Index>(below, 1));
  };
  return fmt::format(
      "rows     {} to {} entries, {:.3g} on average\n"
      "sparse   {}{} with {:.3g}% padding: {:.3g} MB, {:.2f} times CSR\n",
      info.shortest_row, info.longest_row, ratio(info.entries, rows), name_of(info.format),
      info.block > 1 ? fmt::format(" of {0}x{0} blocks", info.block) : "",
      100 * ratio(info.padding, info.entries), ratio(info.bytes, 1'000'000),
      ratio(info.bytes, info.csr_bytes));
}

}  // namespace plinalg::cli
