// Functions of a matrix, each in place and as a value.
#include <cmath>
#include <plinalg/matrix_functions.hpp>

#include "conformance/function.hpp"

namespace plinalg::conformance {
namespace {

namespace ops = backend::ops;

/// Calls `function(result, status)` in its form that returns the result.
void give_value(Invocation& c, const auto& function) {
  Status status;
  c.give(function(detail::Operand{}, &status));
  c.reported = status.read();
}

/// By the series of A over a power of two, whose norm is at most 1, and as many squarings.
Dense exponential(const Dense& a) {
  const int squarings = std::max(0, std::ilogb(norm(a) + 0.5) + 1);
  const Dense small = std::ldexp(1, -squarings) * a;
  Dense sum = identity(a.rows(), a.rows());
  for (int k = 18; k > 0; --k) sum = identity(a.rows(), a.rows()) + 1.0 / k * (small * sum);
  for (int k = 0; k < squarings; ++k) sum = sum * sum;
  return sum;
}

/// The items of a batch need from no squaring to several.
template <AddOutput Add>
void pose_expm(Problem& p) {
  const double size = std::ldexp(1, static_cast<int>(p.random.between(-4, 3)));
  p.input("A",
          p.with_non_finite(size / std::sqrt(static_cast<double>(p.m) + 1) * p.general(p.m, p.m)));
  (p.*Add)("X", p.m, p.m, {});
}

void check_expm(const Problem& p) {
  if (p.failed()) return require_nan(p, "X");
  const Dense truth = exponential(p.given("A"));
  // The condition number is about A's norm.
  require_small(p, "X - exp(A)", p.found("X") - truth, (1 + norm(p.given("A"))) * norm(truth), p.m);
}

/// None for the logarithm.
template <bool IsLogarithm>
std::optional<double> exponent_of(const Trial& trial) {
  constexpr std::array in_turn{0.5, -0.5, 3.0, -1.25};
  return IsLogarithm ? std::nullopt : std::optional(in_turn.at(trial.variant % in_turn.size()));
}

template <bool IsLogarithm, AddOutput Add>
void pose_hermitian_function(Problem& p) {
  const std::optional<double> exponent = exponent_of<IsLogarithm>(p.trial);
  Dense a = p.hermitian();
  if (exponent != 3) {
    Dense& values = p.spectrum.values = magnitudes(p.spectrum.values);
    const bool has_zero = std::ranges::count(elements(values), Number()) > 0;
    if (has_zero && exponent.value_or(-1) < 0) p.status = {Failure::singular};
    if (p.flaw == Flaw::singular && p.m > 0) {
      values(0, 0) = -1;
      p.status = {Failure::not_positive_definite};
    }
    a = mirrored(with_scaled_columns(p.spectrum.left, values) * adjoint(p.spectrum.left),
                 Triangle::lower, true);
  }
  p.input("A", p.with_non_finite(a, Part::lower));
  (p.*Add)("X", p.m, p.m, {});
}

template <bool IsLogarithm>
detail::Array hermitian_function(Invocation& c, const detail::Operand& result, Status* status) {
  return detail::hermitian_function(c.context, IsLogarithm ? "logm" : "powm", c[0],
                                    exponent_of<IsLogarithm>(c.trial), result, status);
}

template <bool IsLogarithm>
void check_hermitian_function(const Problem& p) {
  if (p.failed()) return require_nan(p, "X");
  const std::optional<double> exponent = exponent_of<IsLogarithm>(p.trial);
  const auto f = [&](double x) { return exponent ? std::pow(x, *exponent) : std::log(x); };
  // The result errs as much as the function changes when rounding moves an eigenvalue.
  const double rounding = 2 * static_cast<double>(p.m) * p.eps();
  const double move = rounding * norm(p.spectrum.values, NormKind::max);
  Dense values = p.spectrum.values;
  double size = 0;
  for (Number& value : elements(values)) {
    const double x = value.real();
    value = f(x);
    size = std::max(size, std::abs(f(x)) + std::abs(f(x + move) - f(x)) / rounding);
  }
  const Dense& x = p.found("X");
  require(x == adjoint(x), "X is not exactly Hermitian");
  require_small(p, "X - f(A)",
                x - with_scaled_columns(p.spectrum.left, values) * adjoint(p.spectrum.left), size,
                p.m, spectral_threshold);
}

template <AddOutput Add>
void pose_polar(Problem& p) {
  p.input("A", p.with_non_finite(p.with_singular_values(p.m, p.k)));
  (p.*Add)("U", p.m, p.k, {});
  (p.*Add)("P", p.k, p.k, {});
}

void call_polar(Invocation& c) {
  const detail::Decomposition result = detail::polar(c.context, c[0], {}, {}, nullptr);
  c.give(result.left);
  c.give(result.right);
  c.reported = result.status.read();
}

void check_polar(const Problem& p) {
  if (p.failed()) {
    require_nan(p, "U");
    return require_nan(p, "P");
  }
  const Dense& a = p.given("A");
  const Dense& u = p.found("U");
  const Dense& root = p.found("P");
  const Index n = std::max(p.m, p.k);
  require_factors(p, "A - U P", a, u, root, n, spectral_threshold);
  require_orthonormal(p, "I - U^H U", p.m >= p.k ? u : adjoint(u), spectral_threshold);
  require(root == adjoint(root), "P is not exactly Hermitian");
  const Spectrum& s = p.spectrum;
  require_small(p, "P - sqrt(A^H A)",
                root - with_scaled_columns(s.right, s.values) * adjoint(s.right), norm(a), n,
                spectral_threshold);
}

constexpr AddOutput written = &Problem::output;
constexpr AddOutput returned = &Problem::returns;
constexpr unsigned in_place = flawed | any_rank | writes_status | may_wait;
constexpr unsigned value = flawed | any_rank | internal | returns_values;

constexpr Function functions[] = {
    {"expm", Family::spectral, in_place | bucketed | numerous, pose_expm<written>,
     typed([](auto c) { expm(c.context, c[0], c[1], c.status); }), check_expm},
    {"powm",
     Family::spectral,
     in_place,
     pose_hermitian_function<false, written>,
     [](Invocation& c) { hermitian_function<false>(c, c[1], &c.status); },
     check_hermitian_function<false>,
     {ops::MapValues::id, [](const detail::Evidence&) { return Index{4}; }, size_of_truth}},
    {"logm", Family::spectral, in_place, pose_hermitian_function<true, written>,
     typed([](auto c) { logm(c.context, c[0], c[1], c.status); }), check_hermitian_function<true>},
    {"polar", Family::spectral, in_place | scaled | conditioned, pose_polar<written>,
     typed([](auto c) { polar(c.context, c[0], c[1], c[2], c.status); }), check_polar},

    {"expm-value", Family::driver, value, pose_expm<returned>,
     [](Invocation& c) {
       give_value(c, [&](auto none, Status* status) {
         return detail::expm(c.context, c[0], none, status);
       });
     },
     check_expm},
    {"powm-value", Family::driver, value, pose_hermitian_function<false, returned>,
     [](Invocation& c) {
       give_value(c, [&](auto none, Status* status) {
         return hermitian_function<false>(c, none, status);
       });
     },
     check_hermitian_function<false>},
    {"polar-value", Family::driver, value, pose_polar<returned>, call_polar, check_polar},
};

}  // namespace

std::span<const Function> matrix_functions() { return functions; }

}  // namespace plinalg::conformance
