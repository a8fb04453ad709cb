// Factoring, and what is read off the factors: their matrices and determinants.
#include <cmath>

#include "drivers/driver.hpp"

namespace plinalg::detail {
namespace {

Factors factored(Context& context, Method method, const Operand& a, const char* name,
                 Triangle triangle) {
  const auto steps = [&](const Driver& work) { return Factors(work, method, a, triangle); };
  if (method == Method::cholesky) return drive(context, name, ops::Potrf{a}, steps);
  if (method == Method::lu) return drive(context, name, ops::Getrf{a}, steps);
  return drive(context, name, ops::Geqrf{a}, steps);
}

void require_factors(const Array& packed, const char* name) {
  if (packed.storage) return;
  throw ArgumentError(std::string(name) + ": the factorization has been moved from");
}

}  // namespace

Factors::Factors(Context& context, Method method, const Operand& a, const char* name,
                 Triangle triangle)
    : Factors(factored(context, method, a, name, triangle)) {}

Factors::Factors(const Driver& work, Method method, const Operand& a, Triangle triangle)
    : context_(work.context()), method_(method), name_(work.name()) {
  if (method == Method::cholesky) work.expect(rules::square, a);
  packed_ = work.copy_of(triangle == Triangle::lower ? a : a.h());
  const Operand& codes = status_.prepare(context_, packed_, pivot_failure());
  if (method == Method::cholesky) {
    work.run(ops::Potrf{packed_, codes});
  } else if (method == Method::lu) {
    norms_ = work.scalars(real_of(a.type), a);
    work.run(ops::Nrm{packed_, norms_, ops::NormKind::one});
    reflectors_or_pivots_ = work.make(DType::i32, shapes::diagonal, packed_);
    work.run(ops::Getrf{packed_, reflectors_or_pivots_, codes});
  } else {
    reflectors_or_pivots_ = work.make(a.type, shapes::diagonal, packed_);
    work.run(ops::Geqrf{packed_, reflectors_or_pivots_, codes});
  }
  // Unlike Cholesky, these can overflow and still succeed.
  if (method != Method::cholesky) work.run(ops::CheckFinite{packed_, codes, true});
}

Factors::Factors(const Driver& work, Array lower, const Operand& codes)
    : context_(work.context()),
      method_(Method::cholesky),
      name_(work.name()),
      packed_(std::move(lower)) {
  work.inherit_status(status_, packed_, codes, pivot_failure());
}

Driver Factors::driver(const char* name) const {
  require_factors(packed_, name);
  return {context_, name, packed_.operand.location, Lifetime::result};
}

Failure Factors::pivot_failure() const {
  return method_ == Method::cholesky ? Failure::not_positive_definite : Failure::singular;
}

void Factors::check() const { driver(name_).settle(status_, packed_); }

Array Factors::poisoned(Array result) const {
  driver(name_).run(ops::Poison{status_.operand(), result});
  return result;
}

Array Factors::lower() const {
  const Driver work = driver(name_);
  Array l = work.triangle_of(packed_, ops::Part::lower, shapes::thin_left);
  if (method_ == Method::lu) {
    const Operand one = number_like(l, 1);
    work.run(ops::Fill{one, one, diagonal_of(context_, l)});
  }
  return poisoned(l);
}

Array Factors::upper() const {
  return poisoned(driver(name_).triangle_of(packed_, ops::Part::upper, shapes::thin_right));
}

Array Factors::permutation() const {
  const Driver work = driver(name_);
  const Array p = work.filled(1, packed_.operand.type, shapes::square_left, packed_);
  work.run(ops::Laswp{p, reflectors_or_pivots_});
  return poisoned(p);
}

Array Factors::q(bool full) const {
  const Driver work = driver(name_);
  const Operand& tau = reflectors_or_pivots_;
  const Array q = work.filled(0, tau.type, full ? shapes::square_left : shapes::thin_left, packed_);
  work.run(
      ops::Copy{work.part(packed_, parts::first_cols, tau), work.part(q, parts::first_cols, tau)});
  work.run(ops::Orgqr{q, tau});
  return poisoned(q);
}

void Factors::apply_q(Side side, Apply apply, const Operand& c) const {
  require_factors(packed_, "apply_q");
  if (apply == Apply::transpose && is_complex(c.type)) {
    throw ArgumentError("apply_q: a complex Q cannot be applied transposed; use Apply::adjoint");
  }
  run(context_, ops::Ormqr{packed_, reflectors_or_pivots_, c, side, apply != Apply::plain},
      {"apply_q"});
  run(context_, ops::Poison{status_.operand(), c}, {"apply_q"});
}

Numbers Factors::determinant(DeterminantPart part) const {
  const Driver work = driver(part == DeterminantPart::value ? "det" : "slogdet");
  work.expect(rules::square, packed_);
  if (method_ == Method::qr) return qr_determinant(part);
  const DType type = packed_.operand.type;
  const Array result =
      work.scalars(part == DeterminantPart::log_abs ? real_of(type) : type, packed_);
  ops::Determinant op{packed_, reflectors_or_pivots_, status_.operand()};
  (part == DeterminantPart::value  ? op.value
   : part == DeterminantPart::sign ? op.sign
                                   : op.log_abs) = result;
  work.run(op);
  Numbers numbers = work.read(result);
  if (packed_.table == nullptr && std::isnan(numbers.front().real())) check();
  return numbers;
}

// The reflector I - tau v v^H has the determinant -tau / conj(tau), or 1 if tau is 0.
Numbers Factors::qr_determinant(DeterminantPart part) const {
  const Driver work = driver("det");
  const std::vector<Numbers> diagonals = work.read_items(diagonal_of(context_, packed_));
  const std::vector<Numbers> taus = work.read_items(reflectors_or_pivots_);
  const std::vector<ItemStatus> statuses = status_.read();
  Numbers result(diagonals.size());
  for (std::size_t item = 0; item < result.size(); ++item) {
    std::complex<double> sign = 1;
    long double log_abs = 0;
    for (std::size_t i = 0; i < diagonals[item].size(); ++i) {
      const std::complex<double> r = diagonals[item][i];
      const std::complex<double> tau = taus[item][i];
      sign *= r == 0.0 ? 0.0 : r / std::abs(r);
      if (tau != 0.0) sign *= -tau / std::conj(tau);
      log_abs += std::log(static_cast<long double>(std::abs(r)));
    }
    result[item] = !statuses[item].ok()             ? std::nan("")
                   : part == DeterminantPart::sign  ? sign
                   : part == DeterminantPart::value ? sign * static_cast<double>(std::exp(log_abs))
                                                    : static_cast<double>(log_abs);
  }
  return result;
}

}  // namespace plinalg::detail
