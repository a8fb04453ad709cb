// Scenarios with one side far longer than the others, for which backends have kernels of their own.
#include "conformance/scenarios.hpp"

namespace plinalg::conformance {
namespace {

/// Those kernels work from here on.
constexpr Index least_long_side = 2048;
/// A multiple of nothing.
constexpr Index long_side = 2081;

void skinny_products(TestCase& test) {
  const auto run = [&](Index first, Index second, Views views, Index length = long_side) {
    for (const Item& item :
         {Item{first, second, length}, Item{length, first, second}, Item{first, length, second}}) {
      // The others have no side n, or a square C.
      if (item.n == length && !is_one_of(test.function, {"gemm"})) continue;
      if (item.m == length && is_one_of(test.function, {"syrk", "herk"})) continue;
      const bool exact = test.variant % 2 == 0;
      test.run({.items = {item},
                .views = views,
                .content = exact ? Content::integers : Content::random});
    }
  };
  run(31, 9, Views::misaligned);
  run(3, 4, Views::transposed);
  run(64, 33, Views::aligned);
  if (test.quick) return;
  for (const Index side : {1, 2, 8, 16, 17, 32, 33}) {
    run(side, test.random.between(1, 64), side % 2 == 0 ? Views::any : Views::row_major);
  }
  for (const Index length : {least_long_side - 1, least_long_side})
    run(5, 7, Views::packed, length);
  run(65, 2, Views::aligned);
  // Long enough for a block to take several slabs.
  run(9, 2, Views::transposed, 80001);
  for (const Item& item : {Item{5, 3, long_side}, Item{long_side, 3, 5}}) {
    if (item.m == long_side && is_one_of(test.function, {"syrk", "herk"})) continue;
    for (const Residence scalars : {Residence::number, Residence::resident}) {
      test.run({.items = {item}, .alpha = 0, .scalars = scalars});
      test.run({.items = {item}, .beta = 0, .scalars = scalars});
    }
    for (const Mode mode : {Mode::warm, Mode::replayed}) test.run({.items = {item}, .mode = mode});
  }
}

void tall_factors(TestCase& test) {
  const bool is_svd = is_one_of(test.function, {"svd"});
  const auto run = [&](Index cols, Content content, Flaw flaw = Flaw::none,
                       Mode mode = Mode::once) {
    // That variant asks for a square U.
    if (is_svd && test.variant % 3 == 1) ++test.variant;
    const bool wide = is_svd && test.random.one_in(2);
    test.run({.items = {{wide ? cols : long_side, test.random.between(1, 3),
                         wide ? long_side : cols, flaw}},
              .views = test.random.one_in(2) ? Views::misaligned : Views::any,
              .content = content,
              .mode = mode});
  };
  const Function& function = test.function;
  // Two panels.
  run(67, function.has(conditioned) ? Content::ill_conditioned : Content::random);
  run(5, function.has(any_rank) ? Content::zero : Content::random);
  run(20, Content::random);
  if (test.quick) return;
  for (const Index cols : {1, 9, 33}) run(cols, Content::random);
  if (is_one_of(function, {"geqrf", "orgqr", "ormqr"}) && !is_complex(test.type)) {
    for (const Index cols : {8, 32, 64, 65}) run(cols, Content::random);
    for (const Index rows : {least_long_side - 1, least_long_side})
      test.run({.items = {{rows, 2, 3}}});
  }
  if (is_one_of(function, {"geqrf"})) {
    // The most rows for which a narrow panel's rounds share a launch, and one more.
    for (const Index rows : {1 << 19, (1 << 19) + 1}) test.run({.items = {{rows, 1, 2}}});
    // The most columns for so many rows, and one more.
    for (const Index cols : {256, 257}) {
      if (test.type == DType::f64) test.run({.items = {{least_long_side, 1, cols}}});
    }
  }
  if (function.has(conditioned)) run(8, Content::ill_conditioned);
  if (function.has(flawed)) run(12, Content::random, Flaw::nan);
  if (function.has(any_rank)) run(20, Content::rank_deficient);
  for (const Content content : {Content::tiny, Content::huge}) {
    if (function.has(scaled)) run(7, content);
  }
  for (const Flaw flaw : {Flaw::singular, Flaw::nan, Flaw::infinity}) {
    if (function.has(flawed)) run(6, Content::random, flaw);
  }
  for (const Mode mode : {Mode::warm, Mode::replayed}) {
    if (!function.has(returns_values)) run(4, Content::random, Flaw::none, mode);
  }
}

/// Heights on both sides of those that a multiprocessor holds in registers and in shared memory.
void tall_items(TestCase& test) {
  const bool is_svd = is_one_of(test.function, {"svd"});
  for (const Content content : {Content::random, Content::rank_deficient}) {
    if (content != Content::random && !test.function.has(any_rank)) continue;
    // Those variants ask for a square U or Q.
    while (is_svd ? test.variant % 3 == 1 : test.variant / 2 % 2 == 1) ++test.variant;
    std::vector<Item> items{{3, 1, 2}, {long_side, 2, 19}, {40, 3, 40}, {9001, 1, 3}};
    for (const Index rows : {512, 513, 1024, 1025}) items.push_back({rows, 2, rows % 37 + 1});
    if (test.function.has(flawed)) items.push_back({700, 1, 9, Flaw::nan});
    const Index count = std::ssize(items);
    test.run({.items = items, .count = count, .views = Views::misaligned, .content = content});
  }
}

bool factors_tall(const Function& function, DType /*type*/) {
  return is_one_of(function, {"geqrf", "orgqr", "ormqr", "gels", "lstsq", "svd"});
}

constexpr Scenario scenarios[] = {
    {"tall",
     [](const Function& function, DType) {
       return is_one_of(function, {"gemm", "gemv", "syrk", "herk"});
     },
     skinny_products, Cost::quick},
    {"tall", factors_tall, tall_factors, Cost::quick},
    {"tall-items", factors_tall, tall_items, Cost::quick},
};

}  // namespace

std::span<const Scenario> tall_scenarios() { return scenarios; }

}  // namespace plinalg::conformance
