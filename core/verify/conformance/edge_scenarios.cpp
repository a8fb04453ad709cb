#include "conformance/edge_scenarios.hpp"

#include "conformance/edges.hpp"
#include "conformance/trials.hpp"

namespace plinalg::conformance {
namespace {

using namespace trials;

/// Beyond this side, an item goes to other kernels or another backend.
Index kernel_limit(const TestCase& test) {
  return is_one_of(test.function, {"expm"}) ? edges::medium.back() : edges::large.back();
}

void in_crowd(TestCase& test, Items items) {
  while (std::ssize(items) < crowd) items.push_back(any_item(test, 3));
  test.run(batch(test, items));
}

void among_tiny(TestCase& test, std::initializer_list<Item> others) {
  Items items = any_items(test, 20, 4);
  items.insert(items.end(), others);
  test.run(batch(test, items));
}

}  // namespace

void bucket_edges(TestCase& test) {
  const auto round = [&](std::span<const Index> sides, bool oblong_too) {
    Items items;
    for (const Index edge : sides) {
      // What lies past the last edge is another scenario.
      const Index last = std::min(edge + 1, kernel_limit(test));
      for (Index size = test.quick ? last : edge > 64 ? edge : edge - 1; size <= last; ++size) {
        items.push_back(square(test, size));
        if (!oblong_too) continue;
        const Index other = test.random.between(1, size);
        items.push_back(test.random.one_in(2) ? Item{size, other, other} : Item{other, size, size});
      }
    }
    in_crowd(test, items);
  };
  if (test.quick) {
    constexpr std::array<Index, 7> few{4, 8, 16, 32, 64, 96, 128};
    return round(std::span(few).first(is(test, Family::spectral) ? 5 : 7), false);
  }
  if (!is(test, Family::spectral)) {
    round(edges::small, true);
    round(edges::medium, true);
    return round(edges::large, false);
  }
  // Three variants in a row ask for no vectors, thin ones and full ones, in some order.
  for (int turn = 0; turn < 3; ++turn) round(edges::small, true);
  if (is_one_of(test.function, {"expm"})) return round(edges::medium, false);
  for (int turn = 0; turn < 3; ++turn) round(edges::spectral, false);
  if (is_one_of(test.function, {"geev"}) && !is_single(test.type))
    round(std::span(edges::large).last(1), false);
  if (!is_one_of(test.function, {"gesvd"}) || is_complex(test.type)) return;
  Items items;
  for (const Index side : edges::oblong) {
    for (const auto [rows, cols] : edges::oblong_around(side)) items.push_back({rows, 1, cols});
  }
  // That variant asks for thin vectors.
  test.variant += 3 - test.variant % 3;
  in_crowd(test, items);
}

void tiny_items(TestCase& test) {
  const Index count = is_expensive(test) ? 6 : 40;
  for (const Views layout : {Views::packed, Views::any, Views::row_major, Views::mixed}) {
    run_with(test, batch(test, any_items(test, count, 4, 0)), layout);
    if (test.quick) return;
  }
  // Some kernels are compiled for each of these largest sides.
  for (const Index side : {2, 3}) test.run(batch(test, {{side, 2, side}, {1, 1, 1}, {2, 1, 2}}));
  const auto run = [&](unsigned trait, std::initializer_list<Content> kinds) {
    for (const Content kind : kinds) {
      Trial trial = batch(test, {{2, 1, 2}, {3, 2, 3}, {4, 4, 4}, {4, 1, 3}, {2, 3, 4}});
      trial.content = kind;
      if (test.function.has(trait)) test.run(trial);
    }
  };
  run(conditioned, {Content::ill_conditioned});
  run(any_rank, {Content::rank_deficient, Content::clustered, Content::zero});
  run(scaled, {Content::tiny, Content::huge});
  if (!test.function.has(flawed)) return;
  Items items = any_items(test, 7, 4);
  for (std::size_t i = 0; i < flaws.size(); ++i) items[2 * i].flaw = flaws.at(i);
  test.run(batch(test, items));
}

bool may_be_fused(const Function& function, DType /*type*/) {
  return is_one_of(function, {"matmul", "solve", "inverse", "det", "cholesky", "cholesky.solve",
                              "lstsq", "lu.solve", "lu.rcond"});
}

void fused_edges(TestCase& test) {
  const bool is_lstsq = is_one_of(test.function, {"lstsq"});
  for (const Index most_columns : {1, 4, 7, 32}) {
    for (const Index limit : {8, 16, 32, 130}) {
      if (test.quick && most_columns != 4) continue;
      Items items = any_items(test, 2 * crowd, 3, 0);
      for (const Index side : {4, 5, 8, 9, 16, 17, 32, 33, 48, 49, 128, 129}) {
        if (side > limit || (is_lstsq && side > 128)) break;
        const Index cols = is_lstsq ? std::min({side, limit / 2, Index{8}}) : side;
        items.push_back({side, test.random.between(1, most_columns), cols});
        if (test.function.has(flawed) && side < 40) {
          items.push_back({side, 1, cols, one_of(test, flaws)});
        }
      }
      items.front().n = most_columns;
      test.run(batch(test, items));
    }
  }
}

bool has_edges_within_classes(const Function& function, DType type) {
  return may_be_fused(function, type) ||
         is_one_of(function, {"getrf", "getrs", "gesv", "geqrf", "ormqr", "syevd"});
}

void edges_within_classes(TestCase& test) {
  // The kernels of least squares go by the columns of A and B together.
  const Index sides = is_one_of(test.function, {"lstsq"}) ? 2 : 0;
  for (const Index edge : edges::within_classes) {
    for (Index side = edge; side <= (test.quick ? edge : edge + 1); ++side) {
      const Index small = test.random.between(1, side / 2);
      Items items{{side, 2, side - sides}, {side - 1, 1, side - 1 - sides}, {small, 2, small}};
      if (test.function.has(flawed)) items.push_back({side, 1, side - sides, one_of(test, flaws)});
      run_with(test, batch(test, items), test.random.one_in(2) ? Views::packed : Views::row_major);
    }
  }
  if (!is_one_of(test.function, {"geqrf", "ormqr"})) return;
  const Items oblong{{512, 1, 9},  {513, 1, 20}, {2048, 4, 5},
                     {2049, 4, 5}, {70, 1, 1},   {9, 1, 300}};
  for (const Item& item : oblong) test.run(batch(test, Items(3, item)));
}

void equal_items(TestCase& test) {
  const bool is_qr = is_one_of(test.function, {"geqrf"});
  const Index limit = is_qr ? 128 : is_one_of(test.function, {"getrf", "syevd"}) ? 256 : 512;
  const auto run = [&](Index side) {
    test.run({.items = {{side, 2, is_one_of(test.function, {"gemm"}) ? 3 : side}}, .count = 3});
  };
  run(limit);
  run(limit + 1);
  if (!is_qr) return;
  run(32);
  run(33);
}

void one_huge(TestCase& test) {
  among_tiny(test, {is(test, Family::spectral) ? Item{128, 1, 125} : Item{301, 70, 290}});
}

void oversize(TestCase& test) {
  const Index size = kernel_limit(test) + 1;
  among_tiny(test, {square(test, size), {9, 3, size + 30}, {7, 2, 7, Flaw::nan}});
}

void largest_items(TestCase& test) {
  const bool is_triangular = is_one_of(test.function, {"posv", "gesv"});
  for (const Index edge : std::span(edges::huge).first(is_triangular ? 2 : 1)) {
    among_tiny(test, {square(test, edge)});
    among_tiny(test, {square(test, edge + 1)});
  }
}

}  // namespace plinalg::conformance
