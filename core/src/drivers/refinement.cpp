#include "drivers/refinement.hpp"

#include <cmath>
#include <limits>

namespace plinalg::detail {
namespace {

/// Its range holds any product of two doubles.
using Size = long double;
using Wide = std::complex<Size>;

Size taxicab(Wide x) { return std::abs(x.real()) + std::abs(x.imag()); }

/// One column of one item, while it is refined.
class Column {
 public:
  Column(Index of_item, Index begin, const Numbers& x, const Numbers& unknowns)
      : item(of_item),
        first(begin),
        x_(x.begin() + first, x.begin() + first + std::ssize(unknowns)) {
    for (const std::complex<double> scale : unknowns)
      least_scale_ = std::min<Size>(least_scale_, scale.real());
  }

  [[nodiscard]] bool is_in_doubt(const Numbers& unknowns, double rcond, DType type) const {
    Size scaled = 0;
    for (std::size_t i = 0; i < x_.size(); ++i) scaled += taxicab(x_[i]) * unknowns[i].real();
    const Size least =
        is_single(type) ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
    return scaled < least / epsilon_of(type) ||
           may_lose_unknowns(static_cast<double>(scaled / least_scale_ / norm()), rcond, type);
  }

  /// Writes the scaled residual, near 1, to `residuals`. False if it is too small to matter.
  bool find_residual(const Numbers& a, const Numbers& b, const Numbers& equations, double rcond,
                     DType type, Numbers& residuals) {
    const Index n = std::ssize(x_);
    std::vector<Wide> residual(b.begin() + first, b.begin() + first + n);
    std::vector<Size> terms(n);
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < n && x_[j] != Wide(); ++i) {
        const Wide term = Wide(a[i + j * n]) * x_[j];
        residual[i] -= term;
        terms[i] += taxicab(term);
      }
    }
    unit_ = 0;
    for (Index i = 0; i < n; ++i) {
      // The rounding errors of a large equation would swamp the small ones again.
      const bool holds = taxicab(residual[i]) <= 4 * epsilon_of(type) * terms[i];
      residual[i] = holds ? Wide() : residual[i] / Size{equations[i].real()};
      unit_ = std::max(unit_, taxicab(residual[i]));
    }
    if (!(unit_ / least_scale_ > epsilon_of(type) * rcond * norm())) return false;
    for (Index i = 0; i < n; ++i) residuals[first + i] = std::complex<double>(residual[i] / unit_);
    return true;
  }

  void correct(const Numbers& corrections, const Numbers& unknowns, Numbers& x) {
    for (Index i = 0; i < std::ssize(x_); ++i) {
      x_[i] += Wide(corrections[first + i]) * (unit_ / unknowns[i].real());
      x[first + i] = std::complex<double>(x_[i]);
    }
  }

  Index item;
  /// Where it begins among the item's elements.
  Index first;

 private:
  [[nodiscard]] Size norm() const {
    Size sum = 0;
    for (const Wide entry : x_) sum += taxicab(entry);
    return sum;
  }

  std::vector<Wide> x_;
  Size least_scale_ = HUGE_VAL;
  /// What the last residual was divided by.
  Size unit_ = 0;
};

Operand applied(const Operand& a, Apply apply) {
  return apply == Apply::plain ? a : apply == Apply::adjoint ? a.h() : a.t();
}

}  // namespace

bool may_lose_unknowns(double magnification, double rcond, DType type) {
  return magnification > 256 && magnification * epsilon_of(type) > 1e-3 * rcond;
}

void refine(const Driver& work, const ScaledSystems& systems, const std::vector<Numbers>& b,
            const Operand& x) {
  // One matrix may serve all items.
  const auto of = [&](const Column& column) {
    return systems.a.table != nullptr ? column.item : 0;
  };
  const std::vector<Numbers> unknowns = work.read_items(systems.unknowns);
  std::vector<Numbers> solutions = work.read_items(x);
  std::vector<Column> open;
  for (Index item = 0; item < std::ssize(b); ++item) {
    const Index own = systems.a.table != nullptr ? item : 0;
    for (Index first = 0; first < std::ssize(b[item]); first += std::ssize(unknowns[own])) {
      Column column(item, first, solutions[item], unknowns[own]);
      if (column.is_in_doubt(unknowns[own], systems.rconds[own], x.type)) {
        open.push_back(std::move(column));
      }
    }
  }
  if (open.empty()) return;

  const std::vector<Numbers> a = work.read_items(applied(systems.a, systems.apply));
  const std::vector<Numbers> equations = work.read_items(systems.equations);
  // Each step reaches about one precision further down.
  constexpr int most_steps = 40;
  for (int step = 0; step < most_steps; ++step) {
    std::vector<Numbers> residuals;
    residuals.reserve(b.size());
    for (const Numbers& item : b) residuals.emplace_back(item.size());
    std::vector<Column> unsettled;
    for (Column& column : open) {
      if (column.find_residual(a[of(column)], b[column.item], equations[of(column)],
                               systems.rconds[of(column)], x.type, residuals[column.item])) {
        unsettled.push_back(std::move(column));
      }
    }
    open = std::move(unsettled);
    if (open.empty()) break;
    const Array right_sides = work.make(x.type, same_shape, x);
    work.write_items(residuals, right_sides);
    const std::vector<Numbers> corrections = work.read_items(systems.solve(right_sides));
    for (Column& column : open) {
      column.correct(corrections[column.item], unknowns[of(column)], solutions[column.item]);
    }
  }
  work.write_items(solutions, x);
}

}  // namespace plinalg::detail
