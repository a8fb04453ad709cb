// The test that a matrix is the Hermitian one that its lower triangle stands for.
#pragma once

#include <cmath>
#include <limits>
#include <plinalg/backend/ops/declaration.hpp>

namespace plinalg::backend::ops {

/// Replaces the status with a failure of `Asymmetry`'s, and otherwise leaves it as it is.
struct CheckHermitian {
  static constexpr std::uint32_t id = 26;
  static constexpr const char* name = "check_hermitian";
  static constexpr Family family = Family::reduction;
  Operand a, status;
  /// A is to be factored by Cholesky's method, in which each row keeps its own accuracy.
  bool definite = false;

  void fields(auto& v) {
    v(a, in("A", layout::any));
    v(status, {"status", Role::both, layout::any, true});
    v(definite);
  }
  Mismatch mismatch() const { return require_square(a); }
  double flops() const { return volume(a.rows, a.cols); }
};

/// How far the mirrored pairs of a matrix differ, in the precision R. A pair agrees if it shares
/// the first half of its digits, or differs by no more than the rounding of the largest element.
/// A matrix with only zeros above its diagonal agrees too. Sizes are max(|re|, |im|).
template <class R>
struct Asymmetry {
  struct Parts {
    R re, im;
  };

  /// Takes A(i, j) and A(j, i) for an i >= j. `diagonal()` gives sqrt(|A(i, i) A(j, j)|).
  template <class Diagonal>
  PLINALG_HOST_DEVICE void add(Parts below, Parts above, bool on_diagonal, Diagonal diagonal) {
    const R size = size_of(below);
    largest = larger(largest, larger(size, size_of(above)));
    if (!on_diagonal) largest_above = larger(largest_above, size_of(above));
    const R gap = size_of({below.re - above.re, below.im + above.im});
    const R half_of_the_digits = std::sqrt(std::numeric_limits<R>::epsilon());
    if (gap <= half_of_the_digits * size) return;
    const R scale = larger(size, diagonal());
    if (gap <= half_of_the_digits * scale) return;
    Gaps& gaps = on_diagonal ? diagonal_gaps : other_gaps;
    gaps.merge({gap, gap / scale});
  }

  PLINALG_HOST_DEVICE void merge(const Asymmetry& other) {
    largest = larger(largest, other.largest);
    largest_above = larger(largest_above, other.largest_above);
    diagonal_gaps.merge(other.diagonal_gaps);
    other_gaps.merge(other.other_gaps);
  }

  [[nodiscard]] PLINALG_HOST_DEVICE std::int32_t code(Index side, bool definite) const {
    if (!(largest <= std::numeric_limits<R>::max())) return status::not_finite;
    Gaps gaps = diagonal_gaps;
    if (largest_above > 0) gaps.merge(other_gaps);
    const R rounding = static_cast<R>(side) * std::numeric_limits<R>::epsilon() * largest;
    constexpr auto leading_digits = static_cast<R>(0.01);
    // Eigenvalues are accurate only beside the largest, so they can bear a block of noise.
    const bool may_be_noise =
        !definite && gaps.absolute < std::sqrt(std::numeric_limits<R>::epsilon());
    const bool differs =
        gaps.absolute > rounding || (gaps.relative > leading_digits && !may_be_noise);
    return differs ? status::not_hermitian : status::ok;
  }

  struct Gaps {
    R absolute = 0;
    R relative = 0;

    PLINALG_HOST_DEVICE void merge(Gaps other) {
      absolute = larger(absolute, other.absolute);
      relative = larger(relative, other.relative);
    }
  };

  /// NaN if either is.
  PLINALG_HOST_DEVICE static R larger(R first, R second) {
    return second > first || std::isnan(second) ? second : first;
  }
  PLINALG_HOST_DEVICE static R size_of(Parts x) { return larger(std::abs(x.re), std::abs(x.im)); }

  R largest = 0;
  R largest_above = 0;
  /// Of the pairs that do not share half of their digits.
  Gaps diagonal_gaps;
  Gaps other_gaps;
};

using HermitianChecks = List<CheckHermitian>;

}  // namespace plinalg::backend::ops
