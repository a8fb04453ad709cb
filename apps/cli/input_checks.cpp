#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "job.hpp"

namespace plinalg::cli {
namespace {

std::string text_of(std::complex<double> value) {
  return value.imag() == 0 ? fmt::format("{}", value.real())
                           : fmt::format("{}{:+}j", value.real(), value.imag());
}

void check_shapes(const Operation& operation, const Problem& problem) {
  const Shape a = shape_of(*problem.inputs.front());
  const Shape b = shape_of(*problem.inputs.back());
  const std::string about_a =
      fmt::format("{}: A ({}) is {}", operation.name, problem.paths.front(), cli::text_of(a));
  if (operation.needs != Needs::anything && a.rows != a.cols) {
    throw ArgumentError(
        fmt::format("{}, but it must be square{}", about_a,
                    operation.kind == Kind::solve ? "; lstsq takes any shape" : ""));
  }
  const bool by_rows = operation.second == SecondInput::rows_of_a;
  const Index wanted = by_rows ? a.rows : a.cols;
  if (operation.second == SecondInput::none || b.rows == wanted) return;
  throw ArgumentError(fmt::format("{} but B ({}) is {}; A's {} must equal B's rows{}", about_a,
                                  problem.paths.back(), cli::text_of(b),
                                  by_rows ? "rows" : "columns",
                                  b == Shape{1, wanted} ? "; write a vector as one column" : ""));
}

template <class T>
std::string find_not_finite(const HostMatrix<T>& a) {
  const T* end = a.data() + a.rows() * a.cols();
  const T* bad = std::find_if(a.data(), end, [](T value) {
    return !std::isfinite(std::real(value)) || !std::isfinite(std::imag(value));
  });
  if (bad == end) return "";
  return fmt::format("is not finite: row {}, column {} is {}", (bad - a.data()) % a.rows() + 1,
                     (bad - a.data()) / a.rows() + 1, text_of(*bad));
}

/// A pair is clearly unequal if it differs in the first half of its digits, measured against
/// itself and its diagonal, and by more than the rounding of the largest element.
template <class T>
std::string find_asymmetry(const HostMatrix<T>& a) {
  const double epsilon = epsilon_of(dtype_of<T>);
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
      const double tolerance = std::max(std::sqrt(epsilon) * std::max(std::abs(below), diagonal),
                                        static_cast<double>(a.rows()) * epsilon * largest);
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
    const std::string cause =
        std::visit([](const auto& held) { return find_not_finite(held); }, *problem.inputs[i]);
    if (!cause.empty())
      problem.failure = fmt::format("{} ({}) {}", "AB"[i], problem.paths[i], cause);
  }
}

void check_symmetry(const Job& job, Problem& problem) {
  AnyMatrix& a = *problem.inputs.front();
  problem.failure = std::visit([](const auto& held) { return find_asymmetry(held); }, a);
  if (problem.ok()) return mirror_lower_triangle(a);
  problem.failure += job.operation().kind == Kind::eigh ? "; eig takes any square matrix"
                                                        : "; lu takes any matrix";
  if (!job.batch) throw ArgumentError(fmt::format("{}: {}", problem.name, problem.failure));
}

}  // namespace

void check_inputs(Job& job) {
  for (Problem& problem : job.problems) {
    check_shapes(job.operation(), problem);
    if (job.operation().kind != Kind::matmul) check_finite(problem);
    if (job.operation().needs == Needs::hermitian && problem.ok()) check_symmetry(job, problem);
  }
}

}  // namespace plinalg::cli
