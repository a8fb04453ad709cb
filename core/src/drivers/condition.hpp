// Reciprocal condition numbers in the 1-norm, by Hager and Higham's estimate of an operator's norm
// from a few products with it. The norms are estimated from below.
#pragma once

#include "drivers/driver.hpp"

namespace plinalg::detail {

/// Overwrites x with the operator, or its adjoint, times x.
using Operator = std::function<void(const Operand& x, bool adjoint)>;

/// How many steps an estimate takes. One finds the order of magnitude.
enum class Effort { rough = 1, close = 2 };

/// A row per item, for the square matrices shaped as `like`, with these norms and this inverse.
/// Every item takes the same steps, where LAPACK would stop each by itself, so nothing waits.
Array estimate_rcond(const Driver& work, const Operand& like, const Operand& norms,
                     const Operator& inverse, Effort effort);

/// Of the upper triangular `r`, which has zeros below its diagonal; or of its adjoint.
Array triangular_rcond(const Driver& work, const Operand& r, Effort effort,
                       bool of_adjoint = false);

/// Of L L^H, for the factor and the status of `ops::Potrf`. With `scaled`, its rows and columns
/// are first scaled to a like diagonal.
Array cholesky_rcond(const Driver& work, const Operand& factor, const Operand& status, bool scaled,
                     Effort effort);

}  // namespace plinalg::detail
