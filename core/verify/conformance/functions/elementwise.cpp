// The functions that visit each element once.
#include <plinalg/blas.hpp>
#include <plinalg/lapack.hpp>

#include "conformance/function.hpp"

namespace plinalg::conformance {
namespace {

namespace ops = backend::ops;

/// Every type that the problem's can be converted to, in turn.
DType converted_type(const Trial& trial, DType type) {
  const bool single = is_single(type) != (trial.variant % 2 != 0);
  const DType real = single ? DType::f32 : DType::f64;
  return is_complex(type) || trial.flag() ? complex_of(real) : real;
}

DType index_type(const Problem& p) { return is_single(p.type) ? DType::i32 : DType::i64; }

const Dense& add_source(Problem& p) {
  const Dense& a = p.input("A", p.uniform(p.m, p.k));
  p.end_of_shared();
  return a;
}

void pose_copy(Problem& p) {
  const Dense& a = add_source(p);
  const DType to = converted_type(p.trial, p.type);
  p.output("B", p.m, p.k, to);
  p.expect_exactly("B", rounded(a, to));
}

void call_copy(Invocation& c) {
  with_element(c.type, [&]<class From>(Type<From>) {
    with_element(c[1].type, [&]<class To>(Type<To>) {
      if constexpr (detail::ConvertsTo<From, To>) {
        copy(c.context, MatrixView<From>(c[0]), MatrixView<To>(c[1]));
      }
    });
  });
}

void pose_copy_indices(Problem& p) {
  const Dense& a = p.input("A", 0x1p30 * p.uniform(p.m, p.k), index_type(p));
  p.output("B", p.m, p.k, index_type(p));
  p.expect_exactly("B", a);
}

void pose_copy_triangle(Problem& p) {
  const Dense& a = p.input("A", p.with_garbage(p.uniform(p.m, p.k), part_of(p.trial.triangle())));
  p.end_of_shared();
  p.updated("B", p.uniform(p.m, p.k));
  p.expect_in_triangle("B", term(1, a), 0);
}

void pose_copy_diagonal(Problem& p) {
  const Dense& a = add_source(p);
  p.vector("d", Role::updated, Dense(std::min(p.m, p.k), 1, not_a_number));
  p.expect_exactly("d", diagonal(a));
}

void pose_fill_as(Problem& p, DType type) {
  const Number value = p.alpha(type);
  p.output("A", p.m, p.k, type);
  p.expect_exactly("A", Dense(p.m, p.k, value));
}

void pose_set_identity(Problem& p) {
  p.output("A", p.m, p.k);
  p.expect_exactly("A", identity(p.m, p.k));
}

void pose_axpy(Problem& p) {
  const Number alpha = p.alpha();
  const Dense& x = p.input("x", p.scaled_by(alpha, p.m, p.k));
  p.end_of_shared();
  const Dense& y = p.updated("y", p.uniform(p.m, p.k));
  p.expect("y", term(alpha, x) + term(1, y), 2);
}

void pose_scal(Problem& p) {
  const Number alpha = p.alpha();
  if (alpha == 0.0) p.flaw = Flaw::nan;
  const Dense scaled = alpha * p.updated("x", p.with_non_finite(p.uniform(p.m, p.k)));
  p.expect("x", term(1, scaled), 1);
}

void pose_geam(Problem& p) {
  const Number alpha = p.alpha();
  const Dense& a = p.input("A", p.scaled_by(alpha, p.m, p.k));
  p.end_of_shared();
  const Number beta = p.beta();
  const Dense& b = p.input("B", p.scaled_by(beta, p.m, p.k));
  p.output("C", p.m, p.k);
  p.expect("C", term(alpha, a) + term(beta, b), 2);
}

void pose_hadamard(Problem& p) {
  const Dense& a = add_source(p);
  const Dense& b = p.input("B", p.uniform(p.m, p.k));
  p.output("C", p.m, p.k);
  p.expect("C", term(1, entrywise(a, b)), 1);
}

template <Side Which>
void pose_scale(Problem& p) {
  const Dense d = p.vector("d", Role::input, p.uniform(Which == Side::left ? p.m : p.k, 1),
                           p.trial.flag() ? p.real_type() : p.type);
  p.end_of_shared();
  const Dense& a = p.updated("A", p.uniform(p.m, p.k));
  p.expect("A", term(1, entrywise(a, Which == Side::left ? d : transpose(d))), 1);
}

void pose_divide(Problem& p) {
  const auto away_from_zero = [](Number x) { return x + (x.real() < 0 ? -0.5 : 0.5); };
  const Dense& d = p.input("d", p.scale() * each(1 / p.scale() * p.uniform(p.m, 1), away_from_zero),
                           p.trial.flag() ? p.real_type() : p.type);
  const Dense& a = p.updated("A", p.uniform(p.m, p.k));
  // A complex quotient rounds in both a product and a squared magnitude.
  p.expect("A", term(1, entrywise(a, each(d, [](Number x) { return 1.0 / x; }))), 3);
}

void pose_add_to_diagonal(Problem& p) {
  const Number alpha = p.alpha();
  const Index length = std::min(p.m, p.k);
  const Dense d = p.trial.flag() ? p.vector("d", Role::input, p.scaled_by(alpha, length, 1))
                                 : Dense(length, 1, 1);
  const Dense& a = p.updated("A", p.uniform(p.m, p.k));
  const Sum sum = term(alpha, d) + term(1, diagonal(a));
  p.expect("A", {with_diagonal(a, sum.value), with_diagonal(Dense(p.m, p.k), sum.weight)}, 2);
}

void pose_laswp(Problem& p) {
  Dense swaps = p.row_swaps(p.m, std::min(p.m, p.k));
  if (p.trial.flag() && swaps.rows() > 1) {
    swaps(0, 0) = static_cast<double>(p.m + 1);
    swaps(1, 0) = 0;
  }
  const Dense& pivots = p.input("pivots", swaps, DType::i32);
  p.end_of_shared();
  const Dense& a = p.updated("A", p.uniform(p.m, p.n));
  p.expect_exactly("A", swap_rows(a, pivots, p.trial.apply() != Apply::plain));
}

void pose_select(Problem& p) {
  const Dense& x = p.input("X", p.uniform(p.m, p.k), p.real_type());
  const Dense y =
      broadcast(p.input("Y", p.uniform(p.m, p.trial.flag() ? 1 : p.k), p.real_type()), {p.m, p.k});
  const Dense& a = p.input("A", p.uniform(p.m, p.k));
  Dense chosen = p.input("B", p.uniform(p.m, p.k));
  for (Index at = 0; at < p.m * p.k; ++at) {
    if (x.data()[at].real() > y.data()[at].real()) chosen.data()[at] = a.data()[at];
  }
  p.output("C", p.m, p.k);
  p.expect_exactly("C", chosen);
}

/// The values fall by factors of 16 from 1. The given fraction lies between the second and the
/// third.
void pose_drop_values(Problem& p) {
  const Index count = std::min(p.m, p.k);
  const double cutoff = p.trial.flag() ? 0.01 : ops::rank_cutoff(p.m, p.k, 2 * p.eps());
  Dense values(count, 1);
  Dense divisors(count, 1, HUGE_VAL);
  for (Index i = 0; i < count && i < 30; ++i) {
    values(i, 0) = std::ldexp(1, -4 * static_cast<int>(i));
    if (values(i, 0).real() > cutoff) divisors(i, 0) = values(i, 0);
  }
  p.input("values", values, p.real_type());
  p.input("A", p.uniform(p.m, p.k));
  p.output("divisors", count, 1, p.real_type());
  p.expect_exactly("divisors", divisors);
}

void call_drop_values(Invocation& c) {
  const auto fraction =
      c.trial.flag() ? detail::Operand::from_number(0.01, DType::f64) : detail::Operand{};
  detail::run(c.context, ops::DropValues{c[0], c[1], fraction, c[2]});
}

void pose_poison(Problem& p) {
  const Dense& a = p.updated("A", p.uniform(p.m, p.k));
  p.fail_at_column(Failure::singular, p.m);
  p.expect_exactly("A", p.failed() ? Dense(p.m, p.k, not_a_number) : a);
}

ops::ProbeStep probe_step(const Trial& trial) {
  return static_cast<ops::ProbeStep>(trial.variant % 4);
}

void pose_probe(Problem& p) {
  Dense start = p.uniform(p.m, 1);
  if (p.m > 2) start(1, 0) = 0;
  if (p.m > 3) start(p.m / 2, 0) = start(p.m - 1, 0) = -3 * p.scale();
  const Dense& x = p.updated("x", start);
  const auto n = static_cast<double>(p.m);
  const auto all = elements(x);
  const auto peak = std::max_element(all.begin(), all.end(),
                                     [](Number a, Number b) { return taxicab(a) < taxicab(b); });
  Dense next(p.m, 1);
  for (Index i = 0; i < p.m; ++i) {
    const double ramp = 1 + static_cast<double>(i) / std::max(n - 1, 1.0);
    const Number by_step[] = {1 / n, all[i] == 0.0 ? 1 : all[i] / magnitude(all[i]),
                              i == peak - all.begin() ? 1.0 : 0.0,
                              (i % 2 == 0 ? 2 : -2) * ramp / (3 * n)};
    next(i, 0) = by_step[static_cast<int>(probe_step(p.trial))];
  }
  p.expect("x", term(1, next), 5);
}

/// Adds A and a B that may be one row or one column, and gives the latter in A's shape.
Dense add_broadcast_pair(Problem& p) {
  add_source(p);
  const unsigned kind = p.trial.variant % 3;
  const Dense& b = p.input("B", p.uniform(kind == 1 ? 1 : p.m, kind == 2 ? 1 : p.k));
  p.returns("C", p.m, p.k);
  return broadcast(b, {p.m, p.k});
}

template <int Sign>
void pose_add(Problem& p) {
  const Dense b = add_broadcast_pair(p);
  p.expect("C", term(1, p.given("A")) + term(Sign, b), 1);
}

void pose_multiply(Problem& p) {
  const Dense b = add_broadcast_pair(p);
  p.expect("C", term(1, entrywise(p.given("A"), b)), 1);
}

void expect_returned(Problem& p, const Dense& value) {
  p.returns("B", value.rows(), value.cols());
  p.expect_exactly("B", value);
}

template <Triangle Which>
void pose_triangle(Problem& p) {
  expect_returned(p, triangle_of(add_source(p), Which));
}

template <Triangle Which>
void call_triangle(Invocation& c) {
  c.give(detail::copied(c.context, c[0], part_of(Which), "triangle"));
}

constexpr Family family = Family::elementwise;

Index few_roundings(const detail::Evidence& /*call*/) { return 5; }

constexpr Function functions[] = {
    {"copy", family, shares | bucketed | numerous, pose_copy, call_copy},
    {"copy_triangle", family, shares, pose_copy_triangle,
     typed([](auto c) { copy_triangle(c.context, c.trial.triangle(), c[0], c[1]); })},
    {"copy_diagonal", family, 0, pose_copy_diagonal,
     typed([](auto c) { copy_diagonal(c.context, c[0], c[1]); })},
    {"fill", family, has_scalars, [](Problem& p) { pose_fill_as(p, p.type); },
     typed([](auto c) { fill(c.context, c[1], c[0]); })},
    {"set_identity", family, 0, pose_set_identity,
     typed([](auto c) { set_identity(c.context, c[0]); })},
    {"axpy", family, has_scalars | shares, pose_axpy,
     typed([](auto c) { axpy(c.context, c[0], c[1], c[2]); })},
    {"scal", family, has_scalars, pose_scal, typed([](auto c) { scal(c.context, c[0], c[1]); })},
    {"geam",
     family,
     has_scalars | shares | numerous,
     pose_geam,
     typed([](auto c) { geam(c.context, c[0], c[1], c[2], c[3], c[4]); }),
     nullptr,
     {ops::Add::id, few_roundings}},
    {"hadamard",
     family,
     shares,
     pose_hadamard,
     typed([](auto c) { hadamard(c.context, c[0], c[1], c[2]); }),
     nullptr,
     {ops::Multiply::id, few_roundings}},
    {"scale_rows", family, shares, pose_scale<Side::left>, typed([](auto c) {
       c.trial.flag() ? scale_rows(c.context, c.real(0), c[1]) : scale_rows(c.context, c[0], c[1]);
     })},
    {"scale_cols", family, shares, pose_scale<Side::right>, typed([](auto c) {
       c.trial.flag() ? scale_cols(c.context, c.real(0), c[1]) : scale_cols(c.context, c[0], c[1]);
     })},
    {"add_to_diagonal", family, has_scalars, pose_add_to_diagonal, typed([](auto c) {
       c.trial.flag() ? add_to_diagonal(c.context, c[0], c[1], c[2])
                      : add_to_diagonal(c.context, c[0], c[1]);
     })},
    {"laswp", family, shares, pose_laswp,
     typed([](auto c) { laswp(c.context, c[1], c.pivots(0), c.trial.apply()); })},

    {"copy_indices", family, internal, pose_copy_indices,
     [](Invocation& c) {
       detail::run(c.context, ops::Copy{c[0], c[1]});
     }},
    {"fill_indices", family, internal | has_scalars,
     [](Problem& p) { pose_fill_as(p, index_type(p)); },
     [](Invocation& c) {
       detail::run(c.context, ops::Fill{c[0], c[0], c[1]});
     }},
    {"divide", family, internal | scaled, pose_divide,
     [](Invocation& c) {
       detail::run(c.context, ops::Multiply{detail::number_like(c[1], 1), c[1], c[0], c[1], true});
     }},
    {"select", family, internal, pose_select,
     [](Invocation& c) {
       detail::run(c.context, ops::Select{c[0], c[1], c[2], c[3], c[4]});
     }},
    {"drop_values", family, internal, pose_drop_values, call_drop_values},
    {"poison", family, internal | flawed | reads_status, pose_poison,
     [](Invocation& c) {
       detail::run(c.context, ops::Poison{c.status.operand(), c[0]});
     }},
    {"probe",
     Family::vector,
     internal | scaled,
     pose_probe,
     [](Invocation& c) {
       detail::run(c.context, ops::Probe{c[0], probe_step(c.trial)});
     },
     nullptr,
     {ops::Probe::id, few_roundings}},

    {"add", Family::driver, shares | returns_values, pose_add<1>,
     [](Invocation& c) { c.give(detail::add(c.context, c[0], 1, c[1])); }},
    {"subtract", Family::driver, shares | returns_values, pose_add<-1>,
     [](Invocation& c) { c.give(detail::add(c.context, c[0], -1, c[1])); }},
    {"multiply", Family::driver, shares | returns_values, pose_multiply,
     [](Invocation& c) { c.give(detail::multiply(c.context, c[0], c[1])); }},
    {"astype", Family::driver, returns_values,
     [](Problem& p) {
       expect_returned(p, rounded(add_source(p), converted_type(p.trial, p.type)));
     },
     [](Invocation& c) {
       c.give(detail::astype(c.context, c[0], converted_type(c.trial, c.type)));
     }},
    {"tril", Family::driver, returns_values, pose_triangle<Triangle::lower>,
     call_triangle<Triangle::lower>},
    {"triu", Family::driver, returns_values, pose_triangle<Triangle::upper>,
     call_triangle<Triangle::upper>},
    {"diagonal", Family::driver, returns_values | only_copies,
     [](Problem& p) { expect_returned(p, diagonal(add_source(p))); },
     [](Invocation& c) {
       c.give(
           detail::copied(c.context, detail::diagonal_of(c.context, c[0]), Part::all, "diagonal"));
     }},
};

}  // namespace

std::span<const Function> elementwise_functions() { return functions; }

}  // namespace plinalg::conformance
