// Rounding seldom leaves a singular matrix with a zero pivot, so its determinant comes out as
// noise, which may be large. This test has no rounding.
#pragma once

#include <plinalg/detail/drivers.hpp>

namespace plinalg::detail {

/// The test takes side^3 / 3 steps on one core, which is a second at this side.
inline constexpr Index most_exact_side = 1024;

/// Whether the determinant of the finite `elements` is 0 modulo a prime of 61 bits.
bool is_exactly_singular(const Numbers& elements, Index side);

}  // namespace plinalg::detail
