#include "drivers/geometric_scaling.hpp"

#include <cmath>
#include <limits>
#include <valarray>

namespace plinalg::detail {
namespace {

/// An exponent for each row, then one for each column.
using Exponents = std::valarray<double>;

/// The elements that are not zero, as the edges between rows and columns.
class Pattern {
 public:
  Pattern(const Numbers& a, Index side) : side_(side), ends_(side) {
    for (Index j = 0; j < side; ++j) {
      for (Index i = 0; i < side; ++i) {
        const std::complex<double> x = a[i + j * side];
        if (x == 0.0) continue;
        const int exponent = std::ilogb(std::max(std::abs(x.real()), std::abs(x.imag())));
        entries_.push_back({static_cast<std::int32_t>(i), exponent});
      }
      ends_[j] = entries_.size();
    }
  }

  /// Calls `visit(row's place, column's place, element's exponent)`.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t j = 0, at = 0; j < ends_.size(); ++j) {
      for (; at < ends_[j]; ++at) visit(entries_[at].row, side_ + j, entries_[at].exponent);
    }
  }

  /// For each row and column, the sum of `term` over its elements.
  template <class Term>
  [[nodiscard]] Exponents sums(Term term) const {
    Exponents result(0.0, 2 * side_);
    for_each([&](std::size_t row, std::size_t col, int exponent) {
      const double value = term(row, col, exponent);
      result[row] += value;
      result[col] += value;
    });
    return result;
  }

 private:
  struct Entry {
    std::int32_t row;
    std::int32_t exponent;
  };

  std::size_t side_;
  std::vector<std::size_t> ends_;
  std::vector<Entry> entries_;
};

/// Conjugate gradients on the normal equations, with their diagonal as the preconditioner.
Exponents fit(const Pattern& pattern) {
  const Exponents counts = pattern.sums([](auto...) { return 1; }).apply([](double count) {
    return std::max(count, 1.0);
  });
  Exponents residual = pattern.sums([](auto, auto, int exponent) { return exponent; });
  Exponents x(0.0, counts.size());
  Exponents direction = residual / counts;
  double size = (residual * direction).sum();
  constexpr double small_enough = 1e-6;
  for (std::size_t step = 0; step < 2 * x.size() && size > small_enough; ++step) {
    const Exponents image =
        pattern.sums([&](auto row, auto col, int) { return direction[row] + direction[col]; });
    const double length = size / (direction * image).sum();
    x += length * direction;
    residual -= length * image;
    const double before = std::exchange(size, (residual * residual / counts).sum());
    direction = residual / counts + size / before * direction;
  }
  return x.apply([](double exponent) { return std::round(exponent); });
}

}  // namespace

GeometricScales geometric_scales(const Numbers& a, Index side, DType type) {
  const Pattern pattern(a, side);
  Exponents x = fit(pattern);
  // The fit brings the typical element to 1, and the solver wants the largest there.
  for (const bool of_rows : {true, false}) {
    Exponents excess(-HUGE_VAL, x.size());
    pattern.for_each([&](std::size_t row, std::size_t col, int exponent) {
      double& most = excess[of_rows ? row : col];
      most = std::max(most, exponent - x[row] - x[col]);
    });
    x += excess.apply([](double most) { return std::isfinite(most) ? most : 0; });
  }
  const double limit = (is_single(type) ? std::numeric_limits<float>::max_exponent
                                        : std::numeric_limits<double>::max_exponent) -
                       2;
  GeometricScales scales;
  for (Index i = 0; i < 2 * side; ++i) {
    (i < side ? scales.rows : scales.cols).push_back(std::exp2(std::clamp(x[i], -limit, limit)));
  }
  return scales;
}

}  // namespace plinalg::detail
