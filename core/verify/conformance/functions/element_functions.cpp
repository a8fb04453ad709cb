// Functions of each element, comparisons, distances, and sums of rows and columns.
#include <plinalg/element_functions.hpp>
#include <plinalg/elementwise.hpp>
#include <plinalg/indexing.hpp>

#include "conformance/function.hpp"

namespace plinalg::conformance {
namespace {

namespace ops = backend::ops;
using Formula = ops::Function;

/// CUDA's manual allows its functions 4 units in the last place, and a complex one joins two.
constexpr Index formula_roundings = 16;

double parameter_of(const Trial& trial, Formula formula) {
  constexpr std::array exponents{2.0, 0.5, -1.0, 3.0, -0.75, 0.0};
  if (formula == Formula::pow) return exponents.at(trial.variant % exponents.size());
  return formula == Formula::exp && trial.flag() ? -4 : 1;
}

template <class X>
Number value_of(Formula formula, X x, double parameter) {
  switch (formula) {
    case Formula::exp:
      return std::exp(parameter * x);
    case Formula::log:
      return std::log(x);
    case Formula::sqrt:
      return std::sqrt(x);
    case Formula::pow:
      return std::pow(x, parameter);
    case Formula::abs:
      return std::abs(x);
    case Formula::real:
      return std::real(x);
    case Formula::imag:
      return std::imag(x);
  }
  return 0;
}

/// An exponential turns an error in its argument into a relative one, and a logarithm the reverse.
Dense weight_of(Formula formula, const Dense& a, double parameter, Dense values) {
  for (Index at = 0; at < std::ssize(elements(a)); ++at) {
    const Number x = a.data()[at];
    const double argument = formula == Formula::exp   ? magnitude(parameter * x)
                            : formula == Formula::pow ? magnitude(parameter * std::log(x))
                                                      : 0;
    Number& value = values.data()[at];
    value = magnitude(value) * (1 + argument) + (formula == Formula::log ? 1 : 0);
  }
  return values;
}

template <Formula Which>
void pose_map(Problem& p) {
  const Dense& a = p.input("A", p.uniform(p.m, p.k));
  const double parameter = parameter_of(p.trial, Which);
  Dense values = a;
  for (Number& x : elements(values)) {
    x = is_complex(p.type) ? value_of(Which, x, parameter) : value_of(Which, x.real(), parameter);
  }
  p.output("B", p.m, p.k, gives_reals(Which) ? p.real_type() : p.type);
  p.expect("B", {values, weight_of(Which, a, parameter, values)},
           Which > Formula::abs ? 0 : formula_roundings);
}

template <Formula Which>
void call_map(Invocation& c) {
  detail::map(c.context, Which, c[0], parameter_of(c.trial, Which), c[1]);
}

Dense map_weight(const detail::Evidence& call, std::size_t operand) {
  const auto op = detail::decode<ops::Map>(call.given);
  return weight_of(op.function, dense(call.given, 0), op.parameter.number[0],
                   dense(call.reference, operand));
}

/// Few distinct values, so that many are equal, and a NaN.
Dense coarse(Problem& p, Index rows, Index cols) {
  Dense a = each(p.uniform(rows, cols), [](Number x) { return Number(std::round(2 * x.real())); });
  if (rows * cols > 2) a.data()[2] = not_a_number;
  return a;
}

Relation relation_of(const Trial& trial) { return static_cast<Relation>(trial.variant % 6); }

void pose_compare(Problem& p) {
  Dense mask = p.input("X", coarse(p, p.m, p.k), p.real_type());
  const Dense y = broadcast(
      p.input("Y", coarse(p, p.trial.variant < 12 ? p.m : 1, p.k), p.real_type()), {p.m, p.k});
  for (Index at = 0; at < p.m * p.k; ++at) {
    const auto order = mask.data()[at].real() <=> y.data()[at].real();
    const std::array holds{std::is_lt(order),  std::is_lteq(order), std::is_eq(order),
                           std::is_neq(order), std::is_gteq(order), std::is_gt(order)};
    mask.data()[at] = holds.at(static_cast<int>(relation_of(p.trial))) ? 1 : 0;
  }
  p.output("C", p.m, p.k, p.real_type());
  p.expect_exactly("C", mask);
}

void pose_where(Problem& p) {
  const Dense& mask = p.input("mask", coarse(p, p.m, p.k), p.real_type());
  const Dense a = broadcast(p.input("A", p.uniform(p.m, p.trial.flag() ? 1 : p.k)), {p.m, p.k});
  Dense chosen = p.input("B", p.uniform(p.m, p.k));
  for (Index at = 0; at < p.m * p.k; ++at) {
    if (mask.data()[at] != 0.0) chosen.data()[at] = a.data()[at];
  }
  p.output("C", p.m, p.k);
  p.expect_exactly("C", chosen);
}

/// Squares of tiny and huge distances are out of range.
bool asks_squares(const Trial& trial) { return trial.flag() && trial.content == Content::random; }

void pose_cdist(Problem& p) {
  const Dense& x = p.input("X", p.uniform(p.m, p.k));
  p.end_of_shared();
  Dense points = p.uniform(p.n, p.k);
  for (Index k = 0; k < p.k && p.m * p.n > 0; ++k) points(0, k) = x(p.m - 1, k);
  const Dense& y = p.input("Y", points);
  Dense distances(p.m, p.n);
  for (Index j = 0; j < p.n; ++j) {
    for (Index i = 0; i < p.m; ++i) {
      double sum = 0;
      for (Index k = 0; k < p.k; ++k) sum += std::norm((x(i, k) - y(j, k)) / p.scale());
      distances(i, j) = asks_squares(p.trial) ? sum : p.scale() * std::sqrt(sum);
    }
  }
  p.output("D", p.m, p.n, p.real_type());
  p.expect("D", term(1, distances), 2 * p.k + 4);
}

CovarianceKernel kernel_of(const Trial& trial) {
  return {static_cast<KernelShape>(trial.variant % 4), 0.75, 3, 0.125};
}

/// Few coordinates have a kernel of their own.
void pose_kernel_matrix(Problem& p) {
  const Dense& x = p.input("X", p.uniform(p.m, p.k % 6));
  const bool is_alone = p.trial.variant / 4 % 2 == 0;
  const Dense& y = is_alone ? x : p.input("Y", p.uniform(p.n, x.cols()));
  const CovarianceKernel kernel = kernel_of(p.trial);
  Sum expected = term(0, Dense(x.rows(), y.rows()));
  for (Index j = 0; j < y.rows(); ++j) {
    for (Index i = 0; i < x.rows(); ++i) {
      double square = 0;
      for (Index k = 0; k < x.cols(); ++k) square += std::norm((x(i, k) - y(j, k)) / kernel.range);
      const auto matern = [&](double order, double last) {
        const double s = std::sqrt(order * square);
        return (1 + s + last * square) * std::exp(-s);
      };
      const std::array shapes{std::exp(-std::sqrt(square)), matern(3, 0), matern(5, 5.0 / 3),
                              std::exp(-square / 2)};
      expected.value(i, j) = kernel.variance * shapes.at(static_cast<int>(kernel.shape)) +
                             (is_alone && i == j ? kernel.nugget : 0);
      expected.weight(i, j) = expected.value(i, j) * (3 + square);
    }
  }
  p.output("K", x.rows(), y.rows(), p.real_type());
  p.expect("K", expected, formula_roundings);
}

void call_kernel_matrix(Invocation& c) {
  detail::kernel_matrix(c.context, c[0], c.operands.size() > 2 ? c[1] : detail::Operand{},
                        kernel_of(c.trial), c.operands.back());
}

/// A covariance's relative error grows with its exponent.
Dense distance_weight(const detail::Evidence& call, std::size_t operand) {
  const auto op = detail::decode<ops::Distances>(call.given);
  Dense weight = size_of_truth(call, operand);
  if (op.profile <= ops::Profile::square) return weight;
  for (Number& x : elements(weight))
    x *= x == 0.0 ? 0 : 8 + 2 * std::abs(std::log(x.real() / op.variance.number[0]));
  return weight;
}

void pose_sum(Problem& p) {
  const Dense& a = p.input("A", p.uniform(p.m, p.k));
  p.result("result");
  p.expect("result", {scalar(total(a)), scalar(total(magnitudes(a)))}, p.m * p.k);
}

template <Side Ones>
void pose_line_sums(Problem& p) {
  const Dense& a = p.input("A", p.uniform(p.m, p.k));
  const Sum sums =
      Ones == Side::left ? product(1, Dense(1, p.m, 1), a) : product(1, a, Dense(p.k, 1, 1));
  p.output("sums", sums.value.rows(), sums.value.cols());
  p.expect("sums", sums, Ones == Side::left ? p.m : p.k);
}

Dense indices_below(Problem& p, Index count, Index limit) {
  Dense list(limit > 0 ? count : 0, 1);
  for (Number& index : elements(list)) index = static_cast<double>(p.random.between(0, limit - 1));
  return list;
}

void pose_gather(Problem& p) {
  const Dense& table = p.input("table", p.uniform(p.m, p.k));
  p.end_of_shared();
  const DType type = p.trial.variant % 2 == 0 ? DType::i32 : DType::i64;
  const Dense& rows = p.input("rows", indices_below(p, p.n, p.m), type);
  const Dense* cols = p.trial.flag() ? &p.input("cols", indices_below(p, p.n, p.k), type) : nullptr;
  const auto listed = [](const Dense& list, Index i) { return std::lround(list(i, 0).real()); };
  Dense gathered(rows.rows(), cols != nullptr ? cols->rows() : p.k);
  for (Index j = 0; j < gathered.cols(); ++j) {
    for (Index i = 0; i < gathered.rows(); ++i)
      gathered(i, j) = table(listed(rows, i), cols != nullptr ? listed(*cols, j) : j);
  }
  p.output("result", gathered.rows(), gathered.cols());
  p.expect_exactly("result", gathered);
}

void call_gather(Invocation& c) {
  detail::gather(c.context, c[0], c[1], c.trial.flag() ? c[2] : detail::Operand{},
                 c.operands.back());
}

Dense column_sum_weight(const detail::Evidence& call, std::size_t operand) {
  return detail::decode<ops::SumColumns>(call.given).of_squares ? size_of_truth(call, operand)
                                                                : dense(call.weights(), operand);
}

template <Formula Which>
constexpr Function mapping(const char* name, ShadowRule shadow = {}) {
  return {name, Family::elementwise, 0, pose_map<Which>, call_map<Which>, nullptr, shadow};
}

constexpr Family family = Family::elementwise;

constexpr Function functions[] = {
    mapping<Formula::exp>(
        "exp", {ops::Map::id, [](const auto&) { return formula_roundings; }, map_weight}),
    mapping<Formula::log>("log"),
    mapping<Formula::sqrt>("sqrt"),
    mapping<Formula::pow>("pow"),
    mapping<Formula::abs>("abs"),
    mapping<Formula::real>("real"),
    mapping<Formula::imag>("imag"),
    {"compare", family, 0, pose_compare, typed([](auto c) {
       compare(c.context, c.real(0), relation_of(c.trial), c.real(1), c.real(2));
     })},
    {"where", family, 0, pose_where,
     typed([](auto c) { where(c.context, c.real(0), c[1], c[2], c[3]); })},
    {"cdist",
     family,
     shares | scaled | numerous,
     pose_cdist,
     [](Invocation& c) {
       detail::cdist(c.context, c[0], c[1],
                     asks_squares(c.trial) ? Distance::squared : Distance::euclidean, c[2]);
     },
     nullptr,
     {ops::Distances::id, roundings_per_column<2>, distance_weight}},
    {"kernel_matrix", family, numerous, pose_kernel_matrix, call_kernel_matrix},
    {"sum", family, 0, pose_sum, typed([](auto c) { sum(c.context, c[0], c[1]); })},
    {"row_sums", family, 0, pose_line_sums<Side::right>,
     typed([](auto c) { row_sums(c.context, c[0], c[1]); })},
    {"col_sums",
     family,
     numerous,
     pose_line_sums<Side::left>,
     typed([](auto c) { col_sums(c.context, c[0], c[1]); }),
     nullptr,
     {ops::SumColumns::id, [](const auto& call) { return call.lead.rows + 4; }, column_sum_weight}},
    {"gather", family, shares | numerous, pose_gather, call_gather},
};

}  // namespace

std::span<const Function> element_functions() { return functions; }

}  // namespace plinalg::conformance
