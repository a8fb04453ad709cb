// Operations that work out each element by a formula. They take any strides.
#pragma once

#include <cmath>
#include <plinalg/backend/ops/declaration.hpp>

namespace plinalg::backend::ops {

enum class Function : std::int32_t { exp, log, sqrt, pow, abs, real, imag };

constexpr bool gives_reals(Function function) { return function >= Function::abs; }

/// The function of each element, with C++'s meaning. The f64 number `parameter` is the exponent of
/// `pow`, and a factor of `exp`'s argument.
struct Map {
  static constexpr std::uint32_t id = 13;
  static constexpr const char* name = "map";
  static constexpr Family family = Family::elementwise;
  Operand a, parameter, result;
  Function function = Function::exp;

  void fields(auto& v) {
    v(a, elementwise_in("A"));
    v(parameter, scalar_in("the parameter"));
    v(result, out("the result", layout::any));
    v(function);
  }
  Mismatch mismatch() const {
    return require(a.sides() == result.sides(), "they must agree", a, result);
  }
  double flops() const { return volume(a.rows, a.cols, 20); }
};

enum class Distribution : std::int32_t { uniform, normal, integers };

/// Numbers that depend on the seed and their position alone: SplitMix64's, from a start that the
/// seed gives.
struct RandomNumbers {
  PLINALG_HOST_DEVICE static constexpr std::uint64_t mixed(std::uint64_t z) {
    z = (z ^ z >> 30U) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27U) * 0x94d049bb133111ebU;
    return z ^ z >> 31U;
  }
  /// Each position has two draws.
  [[nodiscard]] PLINALG_HOST_DEVICE constexpr std::uint64_t bits(Index position, int draw) const {
    constexpr std::uint64_t step = 0x9e3779b97f4a7c15U;
    return mixed(mixed(seed + step) + step * static_cast<std::uint64_t>(2 * position + draw + 1));
  }
  /// In [0, 1), with no more digits than R holds.
  template <class R>
  [[nodiscard]] PLINALG_HOST_DEVICE R uniform(Index position, int draw) const {
    return sizeof(R) == sizeof(float) ? static_cast<R>(bits(position, draw) >> 40U) * R(0x1p-24)
                                      : static_cast<R>(bits(position, draw) >> 11U) * R(0x1p-53);
  }
  /// The real part for `part` 0, and the imaginary one for 1. Normal ones are Box and Muller's.
  template <class R>
  [[nodiscard]] PLINALG_HOST_DEVICE R at(Index position, int part, bool is_complex) const {
    if constexpr (std::is_integral_v<R>) {
      return static_cast<R>(bits(position, 0) % static_cast<std::uint64_t>(bound));
    } else {
      if (distribution == Distribution::uniform) return uniform<R>(position, part);
      const double radius =
          std::sqrt((is_complex ? -1 : -2) * std::log(1 - uniform<double>(position, 0)));
      const double angle = 6.283185307179586 * uniform<double>(position, 1);
      return static_cast<R>(radius * (part == 0 ? std::cos(angle) : std::sin(angle)));
    }
  }

  std::uint64_t seed = 0;
  Distribution distribution = Distribution::uniform;
  /// Integers lie below it.
  Index bound = 1;
};

/// Fills A with those numbers, by columns. It takes no batches.
struct Random {
  static constexpr std::uint32_t id = 14;
  static constexpr const char* name = "random";
  static constexpr Family family = Family::elementwise;
  static constexpr bool takes_integers = true;
  Operand a;
  RandomNumbers numbers;

  void fields(auto& v) {
    v(a, out("A", layout::any));
    v(numbers.seed);
    v(numbers.distribution);
    v(numbers.bound);
  }
  static Mismatch mismatch() { return {}; }
  double flops() const { return volume(a.rows, a.cols, 20); }
};

/// The last four are `KernelShape`'s.
enum class Profile : std::int32_t { distance, square, exponential, matern32, matern52, gaussian };

/// The real Euclidean distance between each row of X and each row of Y, its square, or a covariance
/// that follows from it and three f64 numbers. It comes from their differences in double precision,
/// and only a square overflows or underflows without need.
struct Distances {
  static constexpr std::uint32_t id = 15;
  static constexpr const char* name = "distances";
  static constexpr Family family = Family::elementwise;
  Operand x, y, result;
  Profile profile = Profile::distance;
  Operand range, variance, nugget;

  struct Rule {
    [[nodiscard]] PLINALG_HOST_DEVICE bool is_squared() const { return profile == Profile::square; }
    /// Of what `from_gaps` gives.
    PLINALG_HOST_DEVICE double operator()(double distance, bool on_diagonal) const {
      if (profile <= Profile::square) return distance;
      // Beyond this the result is 0, and the polynomial must stay finite.
      const double r = distance * scale > 1e3 ? 1e3 : distance * scale;
      double value = variance * std::exp(profile == Profile::gaussian ? -r * r / 2 : -r);
      if (profile == Profile::matern32) value *= 1 + r;
      if (profile == Profile::matern52) value *= 1 + r + r * r * (1.0 / 3);
      return on_diagonal ? value + nugget : value;
    }

    Profile profile;
    double scale, variance, nugget;
  };

  /// `gap(k)` gives each of `count` real differences.
  template <class Gap>
  PLINALG_HOST_DEVICE static double from_gaps(Index count, bool squared, Gap gap) {
    double sum = 0;
    double largest = 0;
    for (Index k = 0; k < count; ++k) {
      const double difference = gap(k);
      sum += difference * difference;
      largest = std::fmax(largest, std::fabs(difference));
    }
    if (squared) return sum;
    if (largest == 0 || (largest > 0x1p-400 && largest < 0x1p400)) return std::sqrt(sum);
    const double scale = largest < 1 ? 0x1p600 : 0x1p-600;
    sum = 0;
    for (Index k = 0; k < count; ++k) sum += (gap(k) * scale) * (gap(k) * scale);
    return std::sqrt(sum) / scale;
  }

  void fields(auto& v) {
    v(x, in("X", layout::any));
    v(y, in("Y", layout::any));
    v(result, out("the result", layout::any));
    v(profile);
    v(range, scalar_in("the range"));
    v(variance, scalar_in("the variance"));
    v(nugget, scalar_in("the nugget"));
  }
  Mismatch mismatch() const {
    return require(x.width() == y.width(), "they must have as many columns", x, y) |
           require(result.sides() == Sides{x.height(), y.height()},
                   "it must have a row per row of X, and a column per row of Y", result);
  }
  double flops() const { return 3 * volume(x.rows, y.rows, x.cols); }
  [[nodiscard]] Rule rule() const {
    const double square = profile == Profile::matern32 ? 3 : profile == Profile::matern52 ? 5 : 1;
    return {profile, range.present() ? std::sqrt(square) / range.number[0] : 1, variance.number[0],
            nugget.number[0]};
  }
};

/// The standard deviation sqrt(squares / (rows - cols)) of a fit's residuals, or NaN unless the fit
/// has more rows than columns and full rank. The last three inputs are integers.
struct Deviation {
  static constexpr std::uint32_t id = 34;
  static constexpr const char* name = "deviation";
  static constexpr Family family = Family::elementwise;
  Operand squares, rows, cols, rank, result;

  PLINALG_HOST_DEVICE static double of(double squares, Index rows, Index cols, Index rank) {
    return rows > cols && rank == cols ? std::sqrt(squares / static_cast<double>(rows - cols))
                                       : std::numeric_limits<double>::quiet_NaN();
  }

  void fields(auto& v) {
    v(squares, in("the squares", layout::any));
    v(rows, scalar_in("the rows"));
    v(cols, scalar_in("the columns"));
    v(rank, scalar_in("the rank"));
    v(result, out("the result", layout::any));
  }
  Mismatch mismatch() const {
    return require(squares.sides() == result.sides(), "they must agree", squares, result);
  }
  double flops() const { return volume(squares.rows, squares.cols); }
};

using Functions = List<Map, Random, Distances, Deviation>;

}  // namespace plinalg::backend::ops
