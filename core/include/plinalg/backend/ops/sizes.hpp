// What the core works out from sizes in device memory. Each operand is one column, with an entry
// per item of the batches that the sizes describe.
#pragma once

#include <plinalg/backend/ops/declaration.hpp>

namespace plinalg::backend::ops {

/// The first size that was found to be out of range, as a column of i64.
struct BadSize {
  /// Counted from 1; 0 while there is none.
  Index item = 0;
  Index value = 0;
  Index most = 0;
};

/// Copies the i32 or i64 `given` to the i32 `sizes`. An entry below 0 or above `most` becomes 0,
/// and one such entry is noted in `bad` unless that already holds one.
struct BoundSizes {
  static constexpr std::uint32_t id = 8;
  static constexpr const char* name = "bound_sizes";
  static constexpr Family family = Family::elementwise;
  static constexpr bool takes_integers = true;
  Operand given, sizes, bad;
  Index most = 0;

  void fields(auto& v) {
    v(given, in("the given sizes", layout::any));
    v(sizes, out("the sizes"));
    v(bad, in_out("the bad size"));
    v(most);
  }
  Mismatch mismatch() const {
    return require(given.sides() == sizes.sides(), "they must agree", given, sizes);
  }
  double flops() const { return volume(given.rows, 1); }
};

/// Two i32 columns and a result. `second` may be a number.
struct SizePair {
  static constexpr bool takes_integers = true;
  Operand first, second, result;

  void fields(auto& v) {
    v(first, in("the first sizes"));
    v(second, in("the second sizes"));
    v(result, out("the result"));
  }
  Mismatch mismatch() const {
    return require(second.is_number() || first.sides() == second.sides(), "they must agree", first,
                   second) |
           require(first.sides() == result.sides(), "they must agree", first, result);
  }
  double flops() const { return volume(first.rows, 1); }
};

/// The i32 minimum of each pair.
struct LeastSizes : SizePair {
  static constexpr std::uint32_t id = 9;
  static constexpr const char* name = "least_sizes";
  static constexpr Family family = Family::elementwise;
};

/// For each pair, the i64 sum of the products of the pairs before it.
struct SumSizes : SizePair {
  static constexpr std::uint32_t id = 10;
  static constexpr const char* name = "sum_sizes";
  static constexpr Family family = Family::elementwise;
};

using OnSizes = List<BoundSizes, LeastSizes, SumSizes>;

}  // namespace plinalg::backend::ops
