#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "job.hpp"

namespace plinalg::cli {
namespace {

/// Describes the first mirrored pair that differs by more than `share` of itself and its diagonal,
/// by more than `noise` of the largest element, and by more than `least`. Empty if there is none.
template <class T>
std::string find_asymmetry(const HostMatrix<T>& a, double share, double noise, double least) {
  double largest = 0;
  for (Index i = 0; i < a.rows() * a.cols(); ++i) {
    largest = std::max<double>(largest, std::abs(a.data()[i]));
  }
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = j; i < a.rows(); ++i) {
      const std::complex<double> below = a(i, j);
      const std::complex<double> above = a(j, i);
      if (below == std::conj(above)) continue;
      const double diagonal = std::sqrt(std::abs(a(i, i))) * std::sqrt(std::abs(a(j, j)));
      const double tolerance =
          std::max({share * std::max(std::abs(below), diagonal), noise * largest, least});
      if (std::abs(below - std::conj(above)) <= tolerance) continue;
      return fmt::format(
          "A is not {}: row {}, column {} is {}{}", ComplexElement<T> ? "Hermitian" : "symmetric",
          i + 1, j + 1, text_of(below),
          i == j ? ", which is not real"
                 : fmt::format(" but row {}, column {} is {}", j + 1, i + 1, text_of(above)));
    }
  }
  return "";
}

void check_finite(Problem& problem) {
  for (std::size_t i = 0; i < problem.inputs.size() && problem.ok(); ++i) {
    if (const auto element = find_not_finite(*problem.inputs[i])) {
      problem.failure =
          fmt::format("{} ({}) is not finite: {}", "AB"[i], problem.paths[i], *element);
    }
  }
}

void check_symmetry(const Job& job, Problem& problem) {
  AnyMatrix& a = *problem.inputs.front();
  const auto find = [&](double share, double noise, double least = 0) {
    return std::visit([=](const auto& held) { return find_asymmetry(held, share, noise, least); },
                      a);
  };
  const double epsilon = epsilon_of(job.type);
  problem.failure = find(std::sqrt(epsilon), static_cast<double>(shape_of(a).rows) * epsilon);
  const Kind kind = job.operation().kind;
  // Eigenvalues are accurate only beside the largest, so they can bear a block of noise.
  constexpr double leading_digits = 0.01;
  const bool is_spectral = kind != Kind::solve && kind != Kind::cholesky;
  if (problem.ok()) problem.failure = find(leading_digits, 0, is_spectral ? std::sqrt(epsilon) : 0);
  if (problem.ok()) return mirror_lower_triangle(a);
  if (kind == Kind::eigh) problem.failure += "; eig takes any square matrix";
  if (kind == Kind::solve) problem.failure += "; the default method takes any square matrix";
  if (kind == Kind::cholesky) problem.failure += "; lu takes any matrix";
  if (!job.batch) throw ArgumentError(fmt::format("{}: {}", problem.name, problem.failure));
}

}  // namespace

void check_shapes(const Operation& operation, const Problem& problem) {
  const Shape a = problem.sparse_shape.value_or(shape_of(*problem.inputs.front()));
  const Shape b = shape_of(*problem.inputs.back());
  const std::string about_a =
      fmt::format("{}: A ({}) is {}", operation.name, problem.paths.front(), text_of(a));
  if (operation.needs != Needs::anything && a.rows != a.cols) {
    throw ArgumentError(
        fmt::format("{}, but it must be square{}", about_a,
                    operation.kind == Kind::solve ? "; lstsq takes any shape" : ""));
  }
  const bool by_rows = operation.second == SecondInput::rows_of_a;
  const Index wanted = by_rows ? a.rows : a.cols;
  if (operation.second == SecondInput::none || b.rows == wanted) return;
  throw ArgumentError(fmt::format("{} but B ({}) is {}; A's {} must equal B's rows{}", about_a,
                                  problem.paths.back(), text_of(b), by_rows ? "rows" : "columns",
                                  b == Shape{1, wanted} ? "; write a vector as one column" : ""));
}

void check_inputs(Job& job) {
  for (Problem& problem : job.problems) {
    check_shapes(job.operation(), problem);
    if (job.operation().kind != Kind::matmul) check_finite(problem);
    const bool hermitian =
        job.operation().needs == Needs::hermitian || job.options.sparse.method == Method::cholesky;
    if (hermitian && problem.ok()) check_symmetry(job, problem);
  }
}

}  // namespace plinalg::cli
