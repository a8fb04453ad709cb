// What a solver computes from its factors: solutions, determinants and condition numbers.
#include <cmath>
#include <numbers>

#include "drivers/condition.hpp"
#include "drivers/exact_singularity.hpp"
#include "drivers/refinement.hpp"
#include "drivers/solver.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {
namespace {

/// A product that cannot overflow or underflow on the way.
class Product {
 public:
  void multiply(std::complex<double> factor) {
    mantissa_ = normalised(mantissa_ * normalised(factor));
  }

  [[nodiscard]] DeterminantParts parts() const {
    if (mantissa_ == 0.0) return {0, 0, -HUGE_VAL};
    const double size = std::abs(mantissa_);
    return {shifted(mantissa_, exponent_), mantissa_ / size,
            std::log(size) + static_cast<double>(exponent_) * std::numbers::ln2};
  }

 private:
  static std::complex<double> shifted(std::complex<double> x, long places) {
    return {std::scalbln(x.real(), places), std::scalbln(x.imag(), places)};
  }
  std::complex<double> normalised(std::complex<double> x) {
    const double size = std::max(std::abs(x.real()), std::abs(x.imag()));
    const int places = size > 0 && std::isfinite(size) ? std::ilogb(size) : 0;
    exponent_ += places;
    return shifted(x, -places);
  }

  std::complex<double> mantissa_ = 1;
  long exponent_ = 0;
};

Array solve_by_qr(const Driver& work, const Operand& factor, const Operand& tau, const Array& b,
                  Apply apply) {
  if (apply == Apply::transpose && is_complex(factor.type)) {
    const Array x = solve_by_qr(work, factor, tau, work.copy_of(b.operand.conj()), Apply::adjoint);
    return work.copy_of(x.operand.conj());
  }
  const Operand one = number_like(factor, 1);
  if (apply != Apply::plain) {
    work.run(ops::Trsm{{one, factor.h(), b, Side::left, Triangle::lower}});
    work.run(ops::Ormqr{factor, tau, b, Side::left, false});
    return b;
  }
  work.run(ops::Ormqr{factor, tau, b, Side::left, true});
  Array x = work.copy_of(work.part(b, parts::top, factor));
  // With R's columns scaled, an unknown that underflows cannot spoil those that follow from it.
  const Array r = work.triangle_of(factor, ops::Part::upper, shapes::thin_right);
  const Array scales = equilibrate_columns(work, r);
  work.run(ops::Trsm{{one, r, x, Side::left, Triangle::upper}});
  divide_rows(work, x, scales);
  return x;
}

}  // namespace

Array Solver::substitute(const Driver& work, const Array& b, Apply apply) const {
  if (method() == Method::qr) return solve_by_qr(work, packed_, pivots_or_tau_, b, apply);
  method() == Method::cholesky
      ? work.run(ops::Potrs{packed_, b, status_.operand()})
      : work.run(ops::Getrs{packed_, pivots_or_tau_, b, status_.operand(), apply});
  return b;
}

Array Solver::solve_with_factors(const Driver& work, const Array& b, Apply apply) const {
  if (plan_.scaling == Scaling::none) return substitute(work, b, apply);
  const bool is_plain = apply == Apply::plain;
  const ScaledSystems systems{original_,
                              apply,
                              is_plain ? scales_.rows : scales_.cols,
                              is_plain ? scales_.cols : scales_.rows,
                              scaled_rconds_,
                              [&](const Array& c) { return substitute(work, c, apply); }};
  const bool refines = is_plain ? has_graded_columns_ : has_graded_rows_;
  const std::vector<Numbers> given = refines ? work.read_items(b) : std::vector<Numbers>();
  divide_rows(work, b, systems.equations);
  Array x = substitute(work, b, apply);
  divide_rows(work, x, systems.unknowns);
  if (refines) refine(work, systems, given, x);
  return x;
}

Array Solver::solve(const Driver& work, const Array& b, Apply apply) const {
  if (retries_.empty()) return solve_with_factors(work, b, apply);
  std::vector<Array> better;
  for (const Retry& retry : retries_) {
    if (std::ssize(retry.served) == count_of(packed_)) return retry.solver->solve(work, b, apply);
    better.push_back(retry.solver->solve(work, work.copy_of(work.select(b, retry.items)), apply));
  }
  const AllowNonFinite some_are_replaced(work.context());
  Array x = solve_with_factors(work, b, apply);
  for (std::size_t i = 0; i < better.size(); ++i) {
    work.run(
        ops::Copy{work.select(better[i], retries_[i].places), work.select(x, retries_[i].served)});
  }
  return x;
}

std::vector<DeterminantParts> Solver::own_determinants(const Driver& work) const {
  const Index count = count_of(packed_);
  std::vector<DeterminantParts> result(count);
  if (method() != Method::qr && plan_.scaling == Scaling::none) {
    const AllowNonFinite range_is_checked_later(work.context());
    const DType type = packed_.operand.type;
    const Array logarithms = work.scalars(real_of(type), packed_);
    const Array others = work.scalars(type, packed_, 2);
    work.run(ops::Determinant{packed_, pivots_or_tau_, status_.operand(), logarithms,
                              others.operand.block(0, 0, count, 1),
                              others.operand.block(0, 1, count, 1)});
    const Numbers log_abs = work.read(logarithms);
    const Numbers found = work.read(others);
    for (Index i = 0; i < count; ++i) {
      const bool is_singular = std::isnan(log_abs[i].real()) && found[count + i] == 0.0;
      result[i] = is_singular ? DeterminantParts{0, 0, -HUGE_VAL}
                              : DeterminantParts{found[count + i], found[i], log_abs[i].real()};
    }
    return result;
  }

  std::vector<Product> products(count);
  for (const Array& factors : {diagonal_of(work.context(), packed_), scales_.rows, scales_.cols}) {
    if (!factors.operand.present()) continue;
    const std::vector<Numbers> items = work.read_items(factors);
    for (Index i = 0; i < count; ++i) {
      for (const std::complex<double> factor : items[i]) products[i].multiply(factor);
    }
  }
  const std::vector<Numbers> steps = work.read_items(pivots_or_tau_);
  const Codes codes = work.read_codes(status_);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < std::ssize(steps[i]); ++j) {
      const std::complex<double> step = steps[i][j];
      if (method() == Method::lu && step != static_cast<double>(j + 1)) products[i].multiply(-1);
      // The reflector I - tau v v^H has the determinant -tau / conj(tau), or 1 if tau is 0.
      if (method() == Method::qr && step != 0.0) products[i].multiply(-step / std::conj(step));
    }
    result[i] = codes[i] < 0 ? DeterminantParts{NAN, NAN, NAN} : products[i].parts();
  }
  return result;
}

std::vector<DeterminantParts> Solver::determinants(const Driver& work) const {
  std::vector<DeterminantParts> all = own_determinants(work);
  for (const Retry& retry : retries_) {
    const std::vector<DeterminantParts> better = retry.solver->determinants(work);
    for (const Index place : retry.places) all[retry.items[place]] = better[place];
  }
  if (suspect_items_.empty()) return all;
  const std::vector<Numbers> suspects = work.read_items(suspects_);
  for (Index i = 0; i < std::ssize(suspects); ++i) {
    if (is_exactly_singular(suspects[i], suspects_.operand.item(i).rows)) {
      all[suspect_items_[i]] = {0, 0, -HUGE_VAL};
    }
  }
  return all;
}

Array Solver::resident_determinants(const Driver& work, DeterminantPart part,
                                    Status& status) const {
  const AllowNonFinite failed_items_hold_anything(work.context());
  Array result = work.scalars(type_of(part, packed_.operand.type), packed_);
  ops::Determinant product{.factor = packed_,
                           .status = (is_settled_by_backend() ? screen_ : status_).operand(),
                           .outcome = status.prepare(work.context(), packed_, pivot_failure())};
  (method() == Method::qr ? product.tau : product.pivots) = pivots_or_tau_;
  output_of(product, part) = result;
  work.run(product);
  if (!is_settled_by_backend()) return result;
  ops::Det careful{.a = kept_, .status = product.outcome, .only_undecided = true};
  output_of(careful, part) = result;
  work.run(careful);
  return result;
}

Array Solver::rconds(const Driver& work) const {
  if (method() == Method::cholesky) {
    return cholesky_rcond(work, packed_, status_.operand(), false, Effort::close);
  }
  const AllowNonFinite failed_items_hold_anything(work.context());
  if (method() == Method::qr) {
    const Array r = work.triangle_of(packed_, ops::Part::upper, shapes::thin_right);
    divide_rows(work, r, common_scale(work, r));
    return triangular_rcond(work, r, Effort::close);
  }
  const Retry* doubtful = is_screened_ && !retries_.empty() ? &retries_.front() : nullptr;
  if (doubtful != nullptr && std::ssize(doubtful->items) == count_of(packed_))
    return doubtful->solver->rconds(work);
  const auto inverse = [&](const Operand& x, bool adjoint) {
    const Apply apply = adjoint ? Apply::adjoint : Apply::plain;
    Array y{.operand = x};
    if (is_settled_by_backend()) {
      work.run(ops::Add{units_, x, number_like(x, 0), x, x});
      Status status;
      return solve_on_backend(work, work.copy_of(x), y, apply, NearSingular::allow, status);
    }
    if (is_screened_) {
      y = substitute(work, y, apply);
    } else {
      multiply_rows(work, x, units_);
      y = solve(work, y, apply);
    }
    if (y.operand.data != x.data) work.run(ops::Copy{y, x});
  };
  Array found = estimate_rcond(work, packed_, norms_, inverse, Effort::close);
  if (doubtful != nullptr) {
    work.run(ops::Copy{Driver::rows_as_items(doubtful->solver->rconds(work), packed_),
                       work.select(Driver::rows_as_items(found, packed_), doubtful->items)});
  }
  return found;
}

}  // namespace plinalg::detail
