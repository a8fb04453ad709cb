// The choice of an instruction set. This header must come before any of Highway's.
#pragma once

// Tiles need vectors whose size is known at compile time. SSSE3 and the successors of AVX-512,
// which have the bits below its own, would add nothing but compile time.
#define HWY_DISABLED_TARGETS                                                                \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | (HWY_AVX3 - 1) | \
   PLINALG_SPARED_TARGETS)
// Unoptimized code is as slow to compile, and gains nothing from a choice of widths.
#ifdef __OPTIMIZE__
#define PLINALG_SPARED_TARGETS 0
#else
#define PLINALG_SPARED_TARGETS (HWY_AVX3 | HWY_SSE4)
#endif

#include <cstddef>
#include <iterator>
#include <string>

namespace plinalg::simd {

struct Target {
  /// Its place in Highway's tables of functions.
  std::size_t index = 0;
  std::string name;

  template <class Table>
  [[nodiscard]] auto pick(const Table& table) const {
    return table[std::size(table) > 1 ? index : 0];
  }
};

/// The widest that this CPU has, or the one that PLINALG_SIMD names. Throws if it lacks that one.
Target choose_target();

}  // namespace plinalg::simd
