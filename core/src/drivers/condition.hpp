// Hager and Higham's estimate of an operator's 1-norm, from below, by a few products with it.
#pragma once

#include "drivers/driver.hpp"

namespace plinalg::detail {

/// Overwrites x with the operator, or its adjoint, times x.
using Operator = std::function<void(const Operand& x, bool adjoint)>;

/// The operator has as many columns as `like`. Every item takes the same `ascents` from each of
/// two starts, where LAPACK would stop each by itself, so that a batch needs one wait in all.
/// Infinite after an overflow.
std::vector<double> estimate_norm(const Driver& driver, const Operand& like, const Operator& apply,
                                  int ascents);

/// 1 / (|R| |inv(R)|) for the upper triangle of the square `r`.
std::vector<double> triangular_rcond(const Driver& driver, const Operand& r, int ascents);

/// 1 / (norm * inverse_norm), and 0 where that has no meaning.
double reciprocal_condition(double norm, double inverse_norm, Index size);

}  // namespace plinalg::detail
