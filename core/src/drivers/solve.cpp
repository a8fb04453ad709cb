// Solving with stored factors, and judging how far the answer can be trusted.
#include <fmt/core.h>

#include <cmath>
#include <plinalg/lapack.hpp>

#include "drivers/condition.hpp"

namespace plinalg::detail {

void Factors::solve_in_place(const Operand& b, Apply apply) const {
  const Driver work = driver("solve");
  if (method_ == Method::cholesky) {
    work.run(ops::Potrs{packed_, b, status_.operand()});
  } else {
    work.run(ops::Getrs{packed_, reflectors_or_pivots_, b, status_.operand(), apply});
  }
}

Array Factors::solve_least_squares(const Operand& b) const {
  const Driver work = driver("solve");
  const Array r = work.part(packed_, parts::top, packed_);
  if (packed_.table == nullptr) {
    const Numbers diagonal = work.read(r.operand.diagonal());
    const auto zero = std::find(diagonal.begin(), diagonal.end(), 0.0);
    if (zero != diagonal.end()) {
      const ItemStatus singular{Failure::singular, zero - diagonal.begin() + 1};
      throw NumericalError("solve: " + singular.message(), singular);
    }
    warn_if_nearly_singular();
  }
  work.run(ops::Ormqr{packed_, reflectors_or_pivots_, b, Side::left, true});
  Array x = work.copy_of(work.part(b, parts::top, packed_));
  work.run(ops::Trsm{{number_like(x, 1), r, x, Side::left, Triangle::upper}});
  return x;
}

Array Factors::finish_solve(Array b, Apply apply, const char* name, Status* outcome) const {
  if (method_ == Method::qr) {
    b = solve_least_squares(b);
  } else {
    solve_in_place(b, apply);
  }
  // QR succeeds on a singular item, so only its solution shows the failure.
  if (outcome == nullptr && b.table != nullptr && method_ != Method::qr) return b;
  const Driver work = driver(name);
  Status own;
  Status& status = outcome != nullptr ? *outcome : own;
  work.inherit_status(status, b, status_.operand(), pivot_failure());
  work.fail_unless_finite(status, b);
  work.settle(status, b);
  return b;
}

Array Factors::solve(const Operand& b, Apply apply, Status* outcome) const {
  const Driver work = driver("solve");
  if (method_ == Method::qr) work.expect(rules::tall, packed_);
  work.expect(method_ == Method::qr ? rules::same_rows : rules::square_system, packed_, b);
  return finish_solve(work.copy_of(b, packed_), apply, "solve", outcome);
}

Array Factors::inverse(Status* outcome) const {
  const Driver work = driver("inverse");
  work.expect(rules::square, packed_);
  return finish_solve(work.filled(1, packed_.operand.type, same_shape, packed_), Apply::plain,
                      "inverse", outcome);
}

Numbers Factors::estimate_rcond(int ascents) const {
  const Driver work = driver("rcond");
  work.expect(method_ == Method::qr ? rules::tall : rules::square, packed_);
  const Operand& factor = packed_;
  std::vector<double> rconds;
  if (method_ == Method::qr) {
    rconds = triangular_rcond(work, work.part(factor, parts::top, factor), ascents);
  } else {
    const auto solve = [&](const Operand& x, bool adjoint) {
      solve_in_place(x, adjoint ? Apply::adjoint : Apply::plain);
    };
    rconds = estimate_norm(work, factor, solve, ascents);
    const std::vector<double> norms = original_norms(ascents);
    for (Index i = 0; i < std::ssize(rconds); ++i) {
      rconds[i] = reciprocal_condition(norms[i], rconds[i], factor.item(i).cols);
    }
  }
  Numbers result(rconds.begin(), rconds.end());
  const std::vector<ItemStatus> statuses = status_.read();
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (!statuses[i].ok()) result[i] = std::nan("");
  }
  return result;
}

std::vector<double> Factors::original_norms(int ascents) const {
  const Driver work = driver("rcond");
  if (method_ == Method::lu) {
    std::vector<double> norms;
    for (const std::complex<double> norm : work.read(norms_)) norms.push_back(norm.real());
    return norms;
  }
  // Estimated from L L^H, which spares every factorization a pass over both triangles.
  const Operand& l = packed_;
  const auto multiply = [&](const Operand& x, bool /*adjoint*/) {
    work.run(ops::Trmm{{number_like(l, 1), l.h(), x, Side::left, Triangle::upper}});
    work.run(ops::Trmm{{number_like(l, 1), l, x, Side::left, Triangle::lower}});
  };
  return estimate_norm(work, l, multiply, ascents);
}

Numbers Factors::rcond() const { return estimate_rcond(2); }

Numbers Factors::warn_if_nearly_singular() const {
  // One ascent finds the order of magnitude, which is all that a warning needs.
  Numbers rconds = estimate_rcond(1);
  const auto is_low = [&](std::complex<double> rcond) {
    return rcond.real() < epsilon_of(packed_.operand.type);
  };
  const auto first = std::find_if(rconds.begin(), rconds.end(), is_low);
  if (first == rconds.end()) return rconds;
  const std::string which = packed_.table == nullptr
                                ? "A is"
                                : fmt::format("{} of {} items, first item {}, are",
                                              std::count_if(first, rconds.end(), is_low),
                                              rconds.size(), first - rconds.begin());
  context_.engine().router().warn(fmt::format(
      "{}: {} singular to working precision (reciprocal condition number {:.2g}), so the result "
      "may have no correct digit; lstsq takes a matrix of any rank",
      name_, which, first->real()));
  return rconds;
}

Array solve(Context& context, const Operand& a, const Operand& b, Status* outcome) {
  return drive(context, "solve", ops::Gesv{.a = a, .b = b}, [&](const Driver& work) {
    work.expect(rules::square_system, a, b);
    const Factors factors(work, Method::lu, a);
    Array x = factors.solve(b, Apply::plain, outcome);
    factors.warn_if_nearly_singular();
    return x;
  });
}

Refinement solve_spd(Context& context, const Operand& a, const Operand& b, Triangle triangle) {
  return drive(context, "solve_spd", ops::RefinedPosv{.a = a, .b = b}, [&](const Driver& work) {
    work.expect(rules::square_system, a, b);
    Refinement result{.x = work.make(a.type, same_shape, b, a)};
    const Array errors = work.scalars(real_of(a.type), result.x);
    const Array steps = work.scalars(DType::i32, result.x);
    const Operand& codes = result.status.prepare(context, result.x, Failure::not_positive_definite);
    // A refined item keeps the identity, and a shared A gets no factor per item.
    const bool is_shared = a.table == nullptr && b.table != nullptr;
    const Array factor = is_shared ? Array{} : work.filled(1, a.type, same_shape, a);
    work.run(ops::RefinedPosv{a, b, result.x, codes, errors, steps, factor, triangle});
    work.fail_unless_finite(result.status, result.x);
    work.settle(result.status, result.x);
    result.errors = work.read(errors);
    result.steps = work.read(steps);
    result.rconds.assign(result.steps.size(), std::nan(""));
    if (std::ranges::count(result.steps, 0.0) == 0) return result;
    const Factors factors =
        is_shared ? Factors(work, Method::cholesky, a, triangle) : Factors(work, factor, codes);
    const Numbers rconds = factors.warn_if_nearly_singular();
    for (std::size_t i = 0; i < result.steps.size(); ++i) {
      if (result.steps[i] == 0.0) result.rconds[i] = rconds[is_shared ? 0 : i];
    }
    return result;
  });
}

Array inverse(Context& context, const Operand& a, Status* outcome) {
  return drive(context, "inverse", ops::Gesv{.a = a, .b = a}, [&](const Driver& work) {
    work.expect(rules::square, a);
    const Factors factors(work, Method::lu, a);
    Array x = factors.inverse(outcome);
    factors.warn_if_nearly_singular();
    return x;
  });
}

void gels(Context& context, const ops::Geqrf& op, const Operand& b) {
  const Driver work(context, "gels", op.a.location, Lifetime::temporary);
  work.expect(rules::tall, op.a);
  work.expect(rules::same_rows, op.a, b);
  work.expect_both_or_neither_batched(op.a, b);
  const ops::Ormqr rotation{op.a, op.tau, b, Side::left, true};
  preflight(context, Request(rotation, {"gels", {"A", "tau", "B"}}));
  work.run(op);
  work.run(rotation);
  const Array x = work.part(b, parts::top, op.a);
  work.run(ops::Trsm{
      {number_like(b, 1), work.part(op.a, parts::top, op.a), x, Side::left, Triangle::upper}});
  work.run(ops::CheckFinite{x, op.status, true});
  work.run(ops::Poison{op.status, b});
}

}  // namespace plinalg::detail
