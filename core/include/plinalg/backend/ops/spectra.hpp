// What is worked out from eigenvalues and singular values.
#pragma once

#include <plinalg/backend/ops/rank_rules.hpp>

namespace plinalg::backend::ops {

/// A power or the logarithm of a Hermitian matrix, as it acts on one eigenvalue.
struct ValueFunction {
  struct Result {
    double value;
    std::int32_t code;
  };

  /// For one of `count` eigenvalues from `least` to `greatest`. One that is negative by no more
  /// than rounding counts as zero.
  PLINALG_HOST_DEVICE Result operator()(double value, double least, double greatest, Index count,
                                        double epsilon) const {
    const double noise = rank_cutoff(count, count, epsilon) * std::fmax(-least, greatest);
    const bool takes_negative = !is_logarithm && exponent == std::trunc(exponent);
    // The matrix itself has been rounded too, by whatever made it.
    constexpr double rounding_errors = 8;
    if (!takes_negative && value < -rounding_errors * noise) return {0, status::indefinite};
    if (!takes_negative && value < 0) value = 0;
    if ((is_logarithm || exponent < 0) && std::fabs(value) <= noise)
      return {0, status::near_singular};
    return {is_logarithm      ? std::log(value)
            : exponent == 0.5 ? std::sqrt(value)
                              : std::pow(value, exponent),
            status::ok};
  }

  bool is_logarithm;
  double exponent;
};

/// Applies a `ValueFunction` to ascending eigenvalues: the power to the f64 number `exponent`, or
/// without one the logarithm. A status that is ok gets the least of their codes.
struct MapValues {
  static constexpr std::uint32_t id = 28;
  static constexpr const char* name = "map_values";
  static constexpr Family family = Family::reduction;
  Operand values, exponent, results, status;

  void fields(auto& v) {
    v(values, in("the values"));
    v(exponent, scalar_in("the exponent"));
    v(results, out("the results"));
    v(status, {"status", Role::both, layout::any, true});
  }
  Mismatch mismatch() const {
    return require(values.width() == 1 && values.sides() == results.sides(),
                   "they must be columns that agree", values, results);
  }
  double flops() const { return volume(values.rows, 50); }
  [[nodiscard]] ValueFunction function() const { return {!exponent.present(), exponent.number[0]}; }
};

/// Each column of `values` has an item's descending singular values, and then zeros. Groups of
/// columns begin at the i64 `starts`, or without them every `group_length`. A group keeps its
/// values above the f64 number `cutoff` times its largest, but only the `budget` largest; of equal
/// ones, those of the first items. Each item gets its i32 rank, and the sum of the squares of what
/// it drops. A column of NaN keeps nothing.
struct Truncate {
  static constexpr std::uint32_t id = 29;
  static constexpr const char* name = "truncate";
  static constexpr Family family = Family::reduction;
  Operand values, starts, cutoff, ranks, discarded;
  Index budget = 0;
  Index group_length = 1;

  void fields(auto& v) {
    v(values, in("the values", layout::any));
    v(starts, in("the starts"));
    v(cutoff, scalar_in("the cutoff"));
    v(ranks, out("the ranks"));
    v(discarded, out("the discarded weights"));
    v(budget);
    v(group_length);
  }
  Mismatch mismatch() const {
    return require(ranks.sides() == Sides{values.width(), 1}, "there must be a rank per column",
                   values, ranks) |
           require(ranks.sides() == discarded.sides(), "they must agree", ranks, discarded);
  }
  double flops() const { return volume(values.rows, values.cols); }
};

using Spectra = List<MapValues, Truncate>;

}  // namespace plinalg::backend::ops
