// What a least-squares fit tells besides its coefficients.
#pragma once

#include "drivers/driver.hpp"

namespace plinalg::detail {

/// A row with the sum of squares of each column of B - A X.
Array residual_squares(const Driver& work, const Operand& a, const Operand& b, const Operand& x);

/// The variance of the residuals times the inverse of A^H A, for a B of one column.
Array covariance_of(const Driver& work, const Operand& a, const Operand& squares,
                    const Sizes& ranks);

}  // namespace plinalg::detail
