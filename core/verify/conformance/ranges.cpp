// Products whose elements differ widely in size. Each element of C is held to the sum of |a| |b|,
// which a method that scales whole rows and columns meets only if it knows when to step aside.
#include <cmath>
#include <limits>

#include "conformance/scenarios.hpp"

namespace plinalg::conformance {
namespace {

/// Changes the element (`line`, k) of A, or (k, `line`) of B. Both start as uniform numbers.
struct FactorElement {
  bool in_a;
  Index line;
  Index k;
  /// From -1 to 1 along the lines, and along k.
  double across;
  double along;
  /// The exponent of the type's least normal number.
  int least;
};
using Shaping = Number (*)(Number x, FactorElement at);

Number times_two_to(Number x, double exponent) { return x * std::exp2(std::round(exponent)); }

constexpr Shaping shapings[] = {
    // All positive.
    [](Number x, FactorElement) { return Number(std::abs(x.real()), std::abs(x.imag())); },
    // Graded rows of A and columns of B, mildly and up to overflow.
    [](Number x, FactorElement at) { return times_two_to(x, 20 * at.across); },
    [](Number x, FactorElement at) { return times_two_to(x, 0.45 * at.least * at.across); },
    // Graded along k, both alike, and as (A D)(inv(D) B).
    [](Number x, FactorElement at) { return times_two_to(x, 20 * at.along); },
    [](Number x, FactorElement at) { return times_two_to(x, (at.in_a ? 3 : -3) * at.along); },
    [](Number x, FactorElement at) { return times_two_to(x, (at.in_a ? 10 : -10) * at.along); },
    [](Number x, FactorElement at) { return times_two_to(x, (at.in_a ? 50 : -50) * at.along); },
    // Upper times lower triangular, and upper times upper.
    [](Number x, FactorElement at) { return at.k >= at.line ? x : 0; },
    [](Number x, FactorElement at) {
      return (at.in_a ? at.k >= at.line : at.k <= at.line) ? x : 0;
    },
    // Zero rows and columns.
    [](Number x, FactorElement at) { return at.line % 3 == 0 ? 0 : x; },
    // One large element that meets a zero.
    [](Number x, FactorElement at) { return at.k != 5 ? x
                                            : at.in_a ? times_two_to(x, 40)
                                                      : 0; },
    // A subnormal A, and a B that lifts it.
    [](Number x, FactorElement at) {
      return times_two_to(x, at.in_a ? at.least - 8 : -at.least / 2);
    },
    // One NaN, or one infinity, which must spoil its own row or column alone.
    [](Number x, FactorElement at) {
      return at.in_a && at.line == 7 && at.k == 9 ? not_a_number : x;
    },
    [](Number x, FactorElement at) {
      const Number big = std::numeric_limits<double>::infinity();
      return x.imag() == 0 && !at.in_a && at.line == 7 && at.k == 9 ? big : x;
    },
};

void reshape(Problem& p, const char* name, Shaping shaping) {
  const bool in_a = name[0] == 'A';
  Dense& matrix = p.argument(name).given;
  const Index lines = in_a ? p.m : p.n;
  const auto position = [](Index i, Index count) {
    return 2 * static_cast<double>(i) / static_cast<double>(count - 1) - 1;
  };
  for (Index line = 0; line < lines; ++line) {
    for (Index k = 0; k < p.k; ++k) {
      Number& x = in_a ? matrix(line, k) : matrix(k, line);
      x = shaping(x, {in_a, line, k, position(line, lines), position(k, p.k),
                      is_single(p.type) ? -126 : -1022});
    }
  }
  matrix = rounded(std::move(matrix), p.type);
}

void wide_ranges(TestCase& test) {
  for (const Shaping shaping : shapings) {
    const Amend amend = [&](Problem& p) {
      reshape(p, "A", shaping);
      reshape(p, "B", shaping);
      const Dense& a = p.given("A");
      const Dense& x = p.given("B");
      Dense product = a * x;
      // The suite's complex arithmetic gives an infinity a NaN for its imaginary part.
      for (Number& element : elements(product))
        element.imag(is_complex(p.type) ? element.imag() : 0);
      p.expect("C", {std::move(product), magnitudes(a) * magnitudes(x)}, p.k + 2);
    };
    for (const Item& item : {Item{19, 21, 12}, Item{70, 65, 300}}) {
      const Trial trial{.items = {item},
                        .views = Views::transposed,
                        .alpha = 1,
                        .beta = 0,
                        .seed = test.random.next()};
      test.session.run(test.function, test.type, trial, amend);
    }
  }
}

constexpr Scenario scenarios[] = {
    {"wide-range", [](const Function& function, DType) { return is_one_of(function, {"gemm"}); },
     wide_ranges, Cost::quick},
};

}  // namespace

std::span<const Scenario> range_scenarios() { return scenarios; }

}  // namespace plinalg::conformance
