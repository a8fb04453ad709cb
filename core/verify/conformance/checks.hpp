// What results are held to: derived bounds per element, and the ratios of LAPACK's own tests.
#pragma once

#include "conformance/problem.hpp"

namespace plinalg::conformance {

/// A result that breaks its contract.
class Wrong : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The 1-norm, with the suite's own products.
const residuals::Judge<Number>& judge();

void require(bool holds, const char* otherwise);
/// Names the element that is furthest outside `tolerance` times its weight.
void require_near(const char* name, const Dense& found, const Sum& expected, double tolerance);
void require_nan(const Problem& p, const char* name);
/// The triangle opposite to the trial's is as it was given.
void require_other_triangle_kept(const Problem& p, const char* name);

/// |residual| / (size n eps) in the 1-norm is below the threshold.
void require_small(const Problem& p, const char* name, const Dense& residual, double size, Index n,
                   double threshold = linear_threshold);
/// The same for A - L R, with the size of A.
void require_factors(const Problem& p, const char* name, const Dense& a, const Dense& left,
                     const Dense& right, Index n, double threshold = linear_threshold);
/// Q's columns are orthonormal.
void require_orthonormal(const Problem& p, const char* name, const Dense& q, double threshold);

/// Z's columns are right eigenvectors of norm 1.
void require_eigenvectors(const Problem& p, const Dense& a, const Dense& values, const Dense& z);

/// For each column, |b - A x| / (|A| |x| eps), given A X and |A|.
void require_residual(const Problem& p, const Dense& b, const Dense& ax, double size,
                      const Dense& x);
void require_solution(const Problem& p, const Dense& a, const Dense& x, const Dense& b);
/// The residual is orthogonal to A's columns.
void require_least_squares(const Problem& p, const Dense& a, const Dense& x, const Dense& b);

}  // namespace plinalg::conformance
