// The functions that reduce each item to a number.
#include <cmath>
#include <plinalg/blas.hpp>

#include "conformance/function.hpp"

namespace plinalg::conformance {
namespace {

/// The in-place form writes its result, and the value form returns it.
enum class Form { in_place, value };

void expect_result(Problem& p, Form form, DType type, Sum sum, Index roundings) {
  form == Form::in_place ? p.result("result", type) : p.returns("result", 1, 1, type);
  p.expect("result", std::move(sum), roundings);
}

/// Integers add up exactly, in any order.
Index additions(const Problem& p, Index count) {
  return p.trial.content == Content::integers ? 0 : count;
}

template <Form Which, bool Conjugated>
void pose_dot(Problem& p) {
  const Dense x = p.vector("x", Role::input, p.uniform(p.m, 1));
  p.end_of_shared();
  const Dense y = p.vector("y", Role::input, p.uniform(p.m, 1));
  expect_result(p, Which, p.type, product(1, Conjugated ? adjoint(x) : transpose(x), y),
                additions(p, p.m));
}

void pose_trace(Problem& p) {
  const Dense entries = diagonal(p.input("A", p.uniform(p.m, p.k)));
  expect_result(p, Form::in_place, p.type,
                {scalar(total(entries)), scalar(total(magnitudes(entries)))}, entries.rows());
}

void expect_norm(Problem& p, Form form, const Dense& a, NormKind kind) {
  const Index terms = kind == NormKind::one        ? a.rows()
                      : kind == NormKind::infinity ? a.cols()
                      : kind == NormKind::max      ? 0
                                                   : std::ssize(elements(a));
  // Scaling, squaring, the root and scaling back round once each.
  expect_result(p, form, p.real_type(), term(1, scalar(norm(a, kind))), terms + 4);
}

template <NormKind Kind>
void pose_vector_norm(Problem& p) {
  const Dense x = p.vector("x", Role::input, p.with_non_finite(p.uniform(p.m, 1)));
  expect_norm(p, Form::in_place, x, Kind);
}

NormKind norm_kind(const Trial& trial) { return static_cast<NormKind>(trial.variant % 4); }

template <Form Which>
void pose_norm(Problem& p) {
  expect_norm(p, Which, p.input("A", p.with_non_finite(p.uniform(p.m, p.k))), norm_kind(p.trial));
}

template <Form Which>
void pose_iamax(Problem& p) {
  Dense entries = p.uniform(p.m, 1);
  // A tie for the largest, far enough above the rest that no rounding of |re| + |im| matters.
  for (int copies = 0; copies < 2 && p.m > 0; ++copies) {
    entries(p.random.between(0, p.m - 1), 0) = Number(-8, 2) * p.scale();
  }
  const Dense x = p.vector("x", Role::input, p.with_non_finite(p.with_non_finite(entries)));
  const auto all = elements(x);
  auto first = std::find_if(all.begin(), all.end(), is_nan);
  if (first == all.end()) {
    first = std::max_element(all.begin(), all.end(),
                             [](Number a, Number b) { return taxicab(a) < taxicab(b); });
  }
  const auto position = static_cast<double>(all.empty() ? -1 : first - all.begin());
  expect_result(p, Which, DType::i64, term(1, scalar(position)), 0);
}

void pose_check_finite(Problem& p) { p.input("A", p.with_non_finite(p.uniform(p.m, p.k))); }

void pose_all_finite(Problem& p) {
  pose_check_finite(p);
  expect_result(p, Form::value, DType::i32, term(1, scalar(p.failed() ? 0 : 1)), 0);
}

void pose_column_scales(Problem& p) {
  Dense entries = p.uniform(p.m, p.k);
  for (Index i = 0; i < p.m && p.k > 1; ++i) entries(i, 1) = 0;
  const Dense& a = p.input("A", p.with_non_finite(entries));
  Dense scales(p.k, 1);
  for (Index j = 0; j < p.k; ++j) {
    double largest = is_single(p.type) ? 0x1p-126 : 0x1p-1022;
    bool finite = true;
    for (Index i = 0; i < p.m; ++i) {
      largest = std::max({largest, std::abs(a(i, j).real()), std::abs(a(i, j).imag())});
      finite = finite && std::isfinite(taxicab(a(i, j)));
    }
    scales(j, 0) = finite ? std::ldexp(1, std::ilogb(largest)) : 1;
  }
  p.output("scales", p.k, 1, p.real_type());
  p.expect_exactly("scales", scales);
}

/// An item flawed as singular has one pair that differs. The others mirror to within rounding, or
/// have only zeros above the diagonal.
void pose_check_hermitian(Problem& p) {
  Dense a = mirrored(p.uniform(p.m, p.m), Triangle::lower, true);
  for (Index j = 1; j < p.m; ++j) a(0, j) *= 1 + 4 * p.eps();
  if (p.trial.flag()) a = triangle_of(a, Triangle::lower);
  if (p.flaw == Flaw::singular && p.m > 1) {
    const Index j = p.random.between(1, p.m - 1);
    a(p.random.between(0, j - 1), j) += 4 * p.scale();
    p.status = {Failure::not_symmetric};
  }
  p.input("A", p.with_non_finite(a));
}

const detail::Operand& cleared_status(Invocation& c) {
  const detail::Operand& codes = c.status.operand();
  const detail::Operand ok = detail::number_like(codes, backend::status::ok);
  detail::run(c.context, backend::ops::Fill{ok, ok, codes});
  return codes;
}

/// An item flawed as singular has one element beyond the limit of 2.
void pose_check_range(Problem& p) {
  Dense a = p.uniform(p.m, p.k);
  if (p.flaw != Flaw::none && p.m * p.k > 0) {
    a.data()[p.random.between(0, p.m * p.k - 1)] = p.flaw == Flaw::singular ? -2.5
                                                   : p.flaw == Flaw::nan    ? NAN
                                                                            : HUGE_VAL;
    if (p.flaw == Flaw::singular || (p.flaw == Flaw::infinity && p.trial.flag())) {
      p.status = {Failure::out_of_range};
    }
  }
  p.input("A", a);
}

void call_check_range(Invocation& c) {
  detail::run(c.context, backend::ops::CheckRange{c[0], detail::Operand::from_number(2, DType::f64),
                                                  cleared_status(c), backend::status::out_of_range,
                                                  c.trial.flag()});
}

void call_check_hermitian(Invocation& c) {
  const detail::Operand& codes = cleared_status(c);
  detail::run(c.context, backend::ops::CheckHermitian{c[0], codes, c.trial.variant % 2 == 0});
}

constexpr unsigned robust = flawed | scaled;

Index roundings_per_element(const detail::Evidence& call) { return call.lead.elements() + 4; }

constexpr Function functions[] = {
    {"dot",
     Family::vector,
     shares | numerous,
     pose_dot<Form::in_place, false>,
     typed([](auto c) { dot(c.context, c[0], c[1], c[2]); }),
     nullptr,
     {backend::ops::Dot::id, roundings_per_element}},
    {"dotc", Family::vector, shares, pose_dot<Form::in_place, true>,
     typed([](auto c) { dotc(c.context, c[0], c[1], c[2]); })},
    {"nrm2", Family::vector, robust, pose_vector_norm<NormKind::frobenius>,
     typed([](auto c) { nrm2(c.context, c[0], c.real(1)); })},
    {"asum", Family::vector, robust, pose_vector_norm<NormKind::absolute_sum>,
     typed([](auto c) { asum(c.context, c[0], c.real(1)); })},
    {"iamax", Family::vector, robust, pose_iamax<Form::in_place>,
     typed([](auto c) { iamax(c.context, c[0], c.template as<Index>(1)); })},
    {"trace", Family::elementwise, 0, pose_trace,
     typed([](auto c) { trace(c.context, c[0], c[1]); })},
    {"lange",
     Family::elementwise,
     robust | numerous,
     pose_norm<Form::in_place>,
     typed(
         [](auto c) { lange(c.context, static_cast<Norm>(norm_kind(c.trial)), c[0], c.real(1)); }),
     nullptr,
     {backend::ops::Nrm::id, roundings_per_element}},
    {"check_finite", Family::elementwise, robust | writes_status, pose_check_finite,
     typed([](auto c) { check_finite(c.context, c[0], c.status); })},
    {"check_range", Family::elementwise, internal | flawed | writes_status, pose_check_range,
     call_check_range},
    {"check_hermitian", Family::elementwise, internal | robust | writes_status,
     pose_check_hermitian, call_check_hermitian},
    {"column_scales", Family::elementwise, internal | robust, pose_column_scales,
     [](Invocation& c) {
       detail::run(c.context, backend::ops::ColumnScales{c[0], c[1]});
     }},

    {"dot-value", Family::driver, internal | shares | returns_values, pose_dot<Form::value, false>,
     [](Invocation& c) { c.give_each(detail::dot(c.context, c[0], c[1], "dot")); }},
    {"iamax-value", Family::driver, internal | flawed | returns_values, pose_iamax<Form::value>,
     [](Invocation& c) { c.give_each(detail::iamax(c.context, c[0])); }},
    {"norm", Family::driver, robust | returns_values, pose_norm<Form::value>,
     [](Invocation& c) { c.give_each(detail::norm(c.context, c[0], norm_kind(c.trial))); }},
    {"all_finite", Family::driver, flawed | returns_values, pose_all_finite,
     [](Invocation& c) { c.give(detail::all_finite(c.context, c[0])); }},
};

}  // namespace

std::span<const Function> reduction_functions() { return functions; }

}  // namespace plinalg::conformance
