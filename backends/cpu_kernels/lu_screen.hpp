// The fused drivers measure A in its rows' own scales. They pass an item only if its elements have
// not grown and it is plainly far from singular, and leave the others to the core as undecided.
//
// Solving for pseudo-random probes shows how large the inverse is, unless all of them are nearly
// orthogonal to the direction that it stretches.
#pragma once

#include "kernels.hpp"

namespace plinalg::simd {

/// Elimination on unscaled rows between this and its reciprocal is far from the ends of the range.
template <class R>
inline constexpr R most_unscaled_row = static_cast<R>(std::same_as<R, float> ? 0x1p32 : 0x1p256);

/// Single precision has less room, so it takes more probes and allows more bad luck.
template <class R>
inline constexpr int probe_count = std::same_as<R, float> ? 4 : 2;

/// Of a solved probe's 1-norm.
template <class R>
R most_stretch(int side, bool allows_near_singular) {
  constexpr R unlucky_share = std::same_as<R, float> ? R(1) / 16 : R(1e-4);
  if (allows_near_singular) return R(1e15);
  return unlucky_share / (2 * std::numeric_limits<R>::epsilon()) /
         static_cast<R>(std::max(side, 1));
}

/// The probes' entries, which lie between -1 and 1.
class ProbeEntries {
 public:
  double next() {
    bits_ = bits_ * 747796405U + 2891336453U;
    return static_cast<std::int32_t>(bits_ ^ bits_ >> 15U) * 0x1p-31;
  }

 private:
  std::uint32_t bits_ = 1;
};

/// `ops::most_growth`, whose cube root takes as long as a tiny solve.
template <class R>
R most_growth(int side) {
  static constinit std::array<std::atomic<float>, most_side + 1> known{};
  if (side > most_side) return static_cast<R>(ops::most_growth(side));
  if (known[side].load(std::memory_order_relaxed) == 0)
    known[side].store(static_cast<float>(ops::most_growth(side)), std::memory_order_relaxed);
  return known[side].load(std::memory_order_relaxed);
}

}  // namespace plinalg::simd
