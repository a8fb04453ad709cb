// A problem's arguments and expectations.
#include "conformance/problem.hpp"

#include <cmath>

namespace plinalg::conformance {
namespace {

constexpr std::size_t most_arguments = 8;

Dense column_lengths(const Dense& a) {
  Dense lengths(1, a.cols());
  for (Index j = 0; j < a.cols(); ++j) {
    double sum = 0;
    for (Index i = 0; i < a.rows(); ++i) sum += std::norm(a(i, j));
    lengths(0, j) = std::sqrt(sum);
  }
  return lengths;
}

/// What an output holds before the call.
Dense poison(Index rows, Index cols, DType type) {
  return {rows, cols, is_integer(type) ? Number(-77) : Number(not_a_number, not_a_number)};
}

template <class Arguments>
auto& named(Arguments& arguments, std::string_view name) {
  for (auto& argument : arguments) {
    if (argument.name == name) return argument;
  }
  throw std::logic_error("the case has no argument " + std::string(name));
}

}  // namespace

Sum term(Number factor, const Dense& x) {
  Dense value = factor == 0.0 ? Dense(x.rows(), x.cols()) : factor * x;
  Dense weight = magnitudes(value);
  return {std::move(value), std::move(weight)};
}

Sum product(Number factor, const Dense& a, const Dense& b) {
  if (factor == 0.0) return term(0, Dense(a.rows(), b.cols()));
  const Dense row_lengths = transpose(column_lengths(transpose(a)));
  return {factor * (a * b), (magnitude(factor) * row_lengths) * column_lengths(b)};
}

Sum operator+(Sum first, const Sum& second) {
  return {std::move(first.value) + second.value, std::move(first.weight) + second.weight};
}

Problem::Problem(const Trial& described, DType element, Index item, int round)
    : Item(described.items[item]),
      trial(described),
      type(element),
      random(Random(trial.seed).branch(round)),
      own_(random.branch(item)),
      scalars_(trial.scalars == Residence::per_item   ? own_.branch(0)
               : trial.scalars == Residence::resident ? random
                                                      : Random(trial.seed)) {
  if (!trial.shared) random = own_.branch(1);
  // References to the arguments stay valid while more are added.
  arguments.reserve(most_arguments);
}

const Dense& Problem::add(const char* name, Role role, Dense value, std::optional<DType> as) {
  const DType held = as.value_or(type);
  return arguments.emplace_back(Argument{name, held, role, rounded(std::move(value), held)}).given;
}

Number Problem::add_scalar(const char* name, std::optional<double> fixed, std::optional<DType> as) {
  Number value = draw(scalars_);
  value.real(value.real() < 0 ? value.real() - 1 : value.real() + 1);
  if (trial.scalars == Residence::per_item && scalars_.one_in(4)) value = 0;
  return add(name, Role::scalar, scalar(fixed ? *fixed : value), as)(0, 0);
}

Number Problem::alpha(std::optional<DType> as) { return add_scalar("alpha", trial.alpha, as); }
Number Problem::beta(std::optional<DType> as) { return add_scalar("beta", trial.beta, as); }

const Dense& Problem::input(const char* name, Dense value, std::optional<DType> as) {
  return add(name, Role::input, std::move(value), as);
}

const Dense& Problem::updated(const char* name, Dense value, std::optional<DType> as) {
  return add(name, Role::updated, std::move(value), as);
}

Dense Problem::vector(const char* name, Role role, const Dense& column, std::optional<DType> as) {
  const bool as_row = !trial.count && Random(trial.seed).branch(arguments.size()).one_in(3);
  return as_column(add(name, role, as_row ? transpose(column) : column, as));
}

void Problem::output(const char* name, Index rows, Index cols, std::optional<DType> as) {
  add(name, Role::updated, poison(rows, cols, as.value_or(type)), as);
}

void Problem::result(const char* name, std::optional<DType> as) {
  add(name, Role::result, poison(1, 1, as.value_or(type)), as);
}

void Problem::returns(const char* name, Index rows, Index cols, std::optional<DType> as) {
  add(name, Role::returned, Dense(rows, cols), as);
}

void Problem::end_of_shared() {
  for (Argument& each : arguments) each.shared = trial.shared && each.role == Role::input;
  random = own_;
}

void Problem::expect(std::string_view name, Sum sum, Index roundings) {
  Argument& checked = argument(name);
  const bool as_row = sum.value.shape() != checked.given.shape();
  checked.expected = as_row ? Sum{transpose(sum.value), transpose(sum.weight)} : std::move(sum);
  checked.tolerance = tolerance(roundings);
}

void Problem::expect_exactly(std::string_view name, Dense value) {
  Dense weight(value.rows(), value.cols());
  expect(name, {std::move(value), std::move(weight)}, 0);
}

void Problem::expect_in_triangle(std::string_view name, const Sum& sum, Index roundings) {
  const Triangle triangle = trial.triangle();
  expect(name,
         {merged(part_of(triangle), sum.value, given(name)), triangle_of(sum.weight, triangle)},
         roundings);
}

Argument& Problem::argument(std::string_view name) { return named(arguments, name); }
const Dense& Problem::given(std::string_view name) const { return named(arguments, name).given; }
const Dense& Problem::found(std::string_view name) const { return named(arguments, name).found; }

}  // namespace plinalg::conformance
