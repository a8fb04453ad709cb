// Sparse matrices for the suite, and their way to a backend and back.
#pragma once

#include <plinalg/sparse.hpp>

#include "conformance/scenarios.hpp"

namespace plinalg::conformance {

struct SparseProblem {
  const char* name = "";
  Shape shape;
  std::vector<Triplet<Number>> entries;

  [[nodiscard]] SparseProblem applied(Apply apply) const;
  /// The product, and beside it the sum of each element's terms' magnitudes.
  [[nodiscard]] std::pair<Dense, Dense> times(const Dense& x) const;
};

/// Patterns that between them reach every coding, block side and row length that the formats
/// treat apart. Their values are random.
std::vector<SparseProblem> sparse_patterns(TestCase& test);

/// A value that the test's type holds exactly.
Number random_number(TestCase& test);
Dense random_dense(TestCase& test, Index rows, Index cols);

/// The matrix on the backend, seen as `apply` says.
detail::SparseOperand upload(TestCase& test, const SparseProblem& problem, SparseFormat format,
                             Apply apply = Apply::plain);
/// Column-major, in the test's type.
detail::Array place(TestCase& test, const Dense& a, Location location);
detail::Array place(TestCase& test, const Dense& a);
Dense fetch(TestCase& test, const detail::Operand& a);

}  // namespace plinalg::conformance
