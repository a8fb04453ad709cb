#include "drivers/condition.hpp"

#include <cmath>
#include <limits>

#include "layers/speculation.hpp"

namespace plinalg::detail {

std::vector<double> estimate_norm(const Driver& driver, const Operand& like, const Operator& apply,
                                  int ascents) {
  const Speculation may_overflow(driver.context());
  const Index count = count_of(like);
  const Array x = driver.make(like.type, shapes::per_column, like);
  // The uniform vector alone is blind to the null vector of two equal columns.
  constexpr std::array starts{ops::ProbeStep::uniform, ops::ProbeStep::alternating};
  const Array trials = driver.scalars(real_of(like.type), like, std::ssize(starts) * (ascents + 1));
  Index trial = 0;
  const auto attempt = [&](ops::ProbeStep start) {
    driver.run(ops::Probe{x, start});
    apply(x, false);
    driver.run(ops::Nrm{x, trials.operand.block(0, trial++, count, 1), ops::NormKind::one});
  };
  for (const ops::ProbeStep start : starts) {
    attempt(start);
    for (int ascent = 0; ascent < ascents; ++ascent) {
      driver.run(ops::Probe{x, ops::ProbeStep::signs});
      apply(x, true);
      attempt(ops::ProbeStep::peak);
    }
  }

  std::vector<double> estimates(count);
  const Numbers found = driver.read(trials);
  for (Index i = 0; i < std::ssize(found); ++i) {
    const double norm = found[i].real();
    double& estimate = estimates[i % count];
    estimate =
        std::isnan(norm) ? std::numeric_limits<double>::infinity() : std::max(estimate, norm);
  }
  return estimates;
}

double reciprocal_condition(double norm, double inverse_norm, Index size) {
  if (size == 0) return 1;
  const double condition = norm * inverse_norm;
  return condition > 0 ? std::min(1.0, 1 / condition) : 0;
}

std::vector<double> triangular_rcond(const Driver& driver, const Operand& r, int ascents) {
  const Array norms = driver.scalars(real_of(r.type), r);
  driver.run(
      ops::Nrm{driver.triangle_of(r, ops::Part::upper, same_shape), norms, ops::NormKind::one});
  const auto solve = [&](const Operand& x, bool adjoint) {
    driver.run(ops::Trsm{{number_like(r, 1), adjoint ? r.h() : r, x, Side::left,
                          adjoint ? Triangle::lower : Triangle::upper}});
  };
  std::vector<double> rconds = estimate_norm(driver, r, solve, ascents);
  const Numbers sizes = driver.read(norms);
  for (Index i = 0; i < std::ssize(rconds); ++i) {
    rconds[i] = reciprocal_condition(sizes[i].real(), rconds[i], r.item(i).cols);
  }
  return rconds;
}

}  // namespace plinalg::detail
