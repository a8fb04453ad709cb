// The size classes of `Eig` and `Expm`.
#pragma once

#include <algorithm>
#include <array>
#include <plinalg/types.hpp>

namespace plinalg::kernels::general {

/// Shared memory decides how many items a multiprocessor works on at once. Those that it cannot
/// hold stay in global memory.
inline constexpr std::array eig_sides{8, 16, 24, 32, 48, 64, 96, 128, 256, 512};
inline constexpr std::array expm_sides{8, 16, 24, 32, 40, 48, 64, 80, 96, 112};
/// Beyond this side, a product over all items at a time is faster.
inline constexpr int most_expm_side = 128;

/// The last side of the class that holds this one.
template <std::size_t Count>
int class_side(const std::array<int, Count>& sides, Index side) {
  return *std::lower_bound(sides.begin(), sides.end() - 1, side);
}

/// Lanes that read pairs from neighbouring rows then meet no bank conflict.
constexpr int expm_pitch(int side) { return side % 16 == 0 ? side + 8 : side; }
/// Two factors in double precision.
constexpr Index expm_bytes(bool complex, int side) {
  return Index{complex ? 32 : 16} * side * expm_pitch(side);
}

/// What the most shared memory of any GPU holds.
constexpr int most_expm_on_chip(bool complex) { return complex ? 80 : 112; }

inline Index largest_expm_on_chip(bool complex, Index shared_bytes) {
  constexpr Index static_bytes = 1024;
  return *std::find_if(expm_sides.rbegin(), expm_sides.rend() - 1, [&](int side) {
    return side <= most_expm_on_chip(complex) &&
           expm_bytes(complex, side) + static_bytes <= shared_bytes;
  });
}

}  // namespace plinalg::kernels::general
