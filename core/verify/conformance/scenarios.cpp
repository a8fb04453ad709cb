#include "conformance/scenarios.hpp"

#include <array>

#include "conformance/edges.hpp"

namespace plinalg::conformance {
namespace {

using Items = std::vector<Item>;

/// Batched kernels bother with size classes only when there are more items than multiprocessors.
constexpr Index crowd = 150;
constexpr std::array plain_views{Views::aligned, Views::packed, Views::misaligned};
constexpr std::array flaws{Flaw::singular, Flaw::nan, Flaw::infinity};

bool is(const TestCase& test, Family family) { return test.function.family == family; }
/// Drivers add only glue to what is tested in place, and each spectral call is slow on a GPU.
bool is_expensive(const TestCase& test) {
  return is(test, Family::spectral) || is(test, Family::driver);
}

template <class Choices>
auto one_of(TestCase& test, const Choices& choices) {
  return choices[test.random.between(0, std::ssize(choices) - 1)];
}

Item any_item(TestCase& test, Index most, Index least = 1) {
  const auto side = [&] { return test.random.between(least, most); };
  return {side(), side(), side()};
}

Items any_items(TestCase& test, Index count, Index most, Index least = 1) {
  Items items;
  while (std::ssize(items) < count) items.push_back(any_item(test, most, least));
  return items;
}

/// Square, with few or many right-hand sides.
Item square(TestCase& test, Index size) {
  return {size, one_of(test, std::array{1, 2, 8, 9, 33}), size};
}

Trial single(TestCase& test, Item item) {
  return {.items = {item}, .views = one_of(test, plain_views)};
}

Trial batch(TestCase& test, Items items) {
  for (Index i = std::ssize(items) - 1; i > 0; --i) {
    std::swap(items[i], items[test.random.between(0, i)]);
  }
  const Index count = std::ssize(items);
  return {.items = std::move(items), .count = count, .views = one_of(test, plain_views)};
}

/// A single matrix for an even `turn`, and otherwise a short batch.
Trial small(TestCase& test, unsigned turn, Index most = 20) {
  return turn % 2 == 0 ? single(test, any_item(test, most)) : batch(test, any_items(test, 3, most));
}

void run_with(TestCase& test, Trial trial, Views views) {
  trial.views = views;
  test.run(std::move(trial));
}

void tile_edges(TestCase& test) {
  std::vector<Index> sides{4, 16, 17, 33, 64, 96, 100, 128, 129};
  if (is_expensive(test)) sides = {4, 17, 33, 64, 65};
  const auto run = [&](Index m, Index n, Index k) {
    Trial trial = single(test, {m, n, k});
    if (test.random.one_in(2)) trial.views = Views::transposed;
    test.run(trial);
  };
  if (test.quick) {
    if (is(test, Family::product)) run(21, 33, 2001);
    return is_expensive(test) ? run(17, 17, 17) : run(129, 129, 129);
  }
  run(1, 1, 1);
  const bool every_mix = is_one_of(test.function, {"gemm"});
  for (const Index m : sides) {
    if (every_mix) {
      for (const Index n : sides) {
        for (const Index k : sides) run(m, n, k);
      }
      continue;
    }
    run(m, m, m);
    run(m, one_of(test, sides), one_of(test, sides));
  }
}

void large(TestCase& test) {
  const auto run = [&](Item item, Views views = Views::aligned) {
    const bool exact = is(test, Family::product) || is(test, Family::vector);
    test.run(
        {.items = {item}, .views = views, .content = exact ? Content::integers : Content::random});
  };
  if (is(test, Family::vector)) {
    run({70001, 1, 1}, Views::any);
    return run({300007, 1, 1});
  }
  if (is(test, Family::spectral)) {
    run({193, 1, 200});
    if (test.type == DType::f64) run({191, 1, 191});
    return test.run({.items = {{201, 1, 192}}, .content = Content::rank_deficient});
  }
  run({261, 257, 270});
  if (!is(test, Family::product) || !test.function.has(bucketed)) return;
  // A deep product is split along k, and the largest tiles need a product that fills the GPU.
  run({21, 70, 9001}, Views::transposed);
  if (is_one_of(test.function, {"gemm"})) run({1100, 1030, 1001}, Views::transposed);
}

void views(TestCase& test) {
  constexpr std::array in_turn{Views::any, Views::any, Views::row_major, Views::mixed,
                               Views::transposed};
  for (unsigned turn = 0; turn < Trial::variants / (is_expensive(test) ? 2 : 1); ++turn) {
    run_with(test, small(test, test.random.between(0, 1)), in_turn[turn % in_turn.size()]);
  }
}

void host_views(TestCase& test) {
  for (unsigned turn = 0; turn < 4; ++turn) {
    Trial trial = small(test, turn);
    trial.mode = Mode::staged;
    trial.scalars = turn < 2 ? Residence::number : Residence::per_item;
    run_with(test, trial, turn < 2 ? trial.views : Views::any);
  }
}

void scalars(TestCase& test) {
  constexpr std::optional<double> any;
  const std::pair<std::optional<double>, std::optional<double>> pairs[] = {
      {any, any}, {1, 0}, {any, 0}, {0, any}, {0, 1}, {0, 0}, {-1, 1}};
  for (const auto& [alpha, beta] : pairs) {
    for (unsigned turn = 0; turn < 4; ++turn) {
      Trial trial = small(test, turn, 40);
      trial.alpha = alpha;
      trial.beta = beta;
      trial.scalars = turn < 2 ? Residence::number : Residence::resident;
      test.run(trial);
    }
  }
  for (const Views layout : {Views::packed, Views::any}) {
    Trial trial = batch(test, any_items(test, 24, 20, 0));
    trial.scalars = Residence::per_item;
    run_with(test, trial, layout);
  }
}

void empty(TestCase& test) {
  Items items;
  for (Index sides = 0; sides < 7; ++sides) {
    items.push_back({(sides & 1) * 3, (sides >> 1 & 1) * 3, (sides >> 2) * 3});
  }
  for (const Item& item : items) {
    for (const Residence residence : {Residence::number, Residence::resident}) {
      Trial trial = single(test, item);
      trial.scalars = residence;
      if (residence == Residence::number || test.function.has(has_scalars)) test.run(trial);
    }
  }
  test.run(batch(test, Items(2)));
  test.run({.items = {{2, 2, 2}}, .count = 0});
  items.push_back({5, 4, 6});
  for (int turn = 0; turn < 3; ++turn) test.run(batch(test, items));
}

template <Content... Kinds>
void content(TestCase& test) {
  for (const Content kind : {Kinds...}) {
    Items items{square(test, 2), square(test, 5), square(test, 33), {30, 3, 12}, {12, 3, 30}};
    if (!is(test, Family::driver)) items.push_back(square(test, 50));
    for (const Item& item : {items[1], items.back(), items[3]}) {
      Trial trial = single(test, item);
      trial.content = kind;
      test.run(trial);
    }
    Trial trial = batch(test, items);
    trial.content = kind;
    test.run(trial);
  }
}

void failures(TestCase& test) {
  const auto spoiled = [&](Items items) {
    for (std::size_t i = 0; i < items.size(); i += 2)
      items[i].flaw = flaws.at(i / 2 % flaws.size());
    return batch(test, std::move(items));
  };
  test.run(spoiled(any_items(test, 12, 20)));
  if (test.quick) return;
  for (const Flaw flaw : flaws) {
    for (const Index size : {1, 3, 40}) test.run(single(test, {size, 2, size, flaw}));
  }
  test.run(spoiled({square(test, 2)}));
  test.run(spoiled(Items(7, {6, 1, 6})));
  if (is_expensive(test)) return;
  Items items = any_items(test, crowd, 20);
  for (const Index size : {33, 40, 64, 70, 100, 130}) items[size / 2 * 2] = square(test, size);
  test.run(spoiled(items));
}

void ragged(TestCase& test) {
  if (test.quick) return test.run(batch(test, any_items(test, 4, is_expensive(test) ? 20 : 70, 0)));
  const bool few = is_expensive(test);
  test.run(batch(test, {any_item(test, 20)}));
  // The vendor's batched routines serve items of one shape.
  test.run(batch(test, Items(5, square(test, 7))));
  test.run(batch(test, Items(4, any_item(test, 40))));
  for (const Views layout : {Views::packed, Views::transposed}) {
    run_with(test, batch(test, any_items(test, few ? 8 : 40, few ? 20 : 40, 0)), layout);
  }
}

void resident_sizes(TestCase& test) {
  for (const Form form : {Form::packed, Form::blocks}) {
    // Small items have kernels of their own.
    for (const Index side : {7, is_expensive(test) ? 18 : 40}) {
      Trial trial = batch(test, any_items(test, 6, side, 0));
      trial.form = form;
      test.run(trial);
    }
  }
}

void stacks(TestCase& test) {
  for (const Index side : {3, 12}) {
    for (const Views layout : {Views::packed, Views::row_major}) {
      run_with(test, batch(test, Items(is_expensive(test) ? 5 : 70, any_item(test, side))), layout);
    }
  }
}

/// Beyond this side, an item goes to other kernels or another backend.
Index kernel_limit(const TestCase& test) {
  if (is_one_of(test.function, {"expm"})) return edges::medium.back();
  const bool is_real_geev = is_one_of(test.function, {"geev"}) && !is_complex(test.type);
  return is_real_geev ? edges::spectral.back() : edges::large.back();
}

void in_crowd(TestCase& test, Items items) {
  while (std::ssize(items) < crowd) items.push_back(any_item(test, 3));
  test.run(batch(test, items));
}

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
  if (is_one_of(test.function, {"geev"}) && test.type == DType::c128)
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

/// A batch with no side above 4 has kernels of its own, in which several items share a warp.
void tiny_items(TestCase& test) {
  const Index count = is_expensive(test) ? 6 : 40;
  for (const Views layout : {Views::packed, Views::any, Views::row_major, Views::mixed}) {
    run_with(test, batch(test, any_items(test, count, 4, 0)), layout);
    if (test.quick) return;
  }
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

/// The value functions that a backend may fuse, or plan in another way than its in-place calls.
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

/// The vendor's batched routines take equal items up to these sides, and a loop takes the rest.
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

void among_tiny(TestCase& test, std::initializer_list<Item> others) {
  Items items = any_items(test, 20, 4);
  items.insert(items.end(), others);
  test.run(batch(test, items));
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

void shared(TestCase& test) {
  for (unsigned turn = 0; turn < 4; ++turn) {
    Items items(6, any_item(test, 40));
    for (Item& item : items) item.n = turn == 0 ? 1 : test.random.between(0, 20);
    Trial trial = batch(test, items);
    trial.shared = true;
    run_with(test, trial, turn < 2 ? trial.views : Views::any);
  }
}

void many_items(TestCase& test) {
  // The period is prime, so that an item number cut to 16 bits picks another problem.
  test.run({.items = Items(251, {2, 1, 2}), .count = 65537, .views = Views::packed});
}

template <Mode How>
void repeated(TestCase& test) {
  for (unsigned turn = 0; turn < 4; ++turn) {
    Trial trial = turn == 3 ? batch(test, Items(4, square(test, 9))) : small(test, turn, 40);
    trial.mode = How;
    trial.scalars = turn == 0 ? Residence::number : Residence::per_item;
    if (turn == 1) trial.items.front().flaw = Flaw::singular;
    run_with(test, trial, turn == 2 ? Views::any : trial.views);
  }
}

template <unsigned Traits>
bool with(const Function& function, DType /*type*/) {
  return function.has(Traits);
}
template <unsigned Traits>
bool without(const Function& function, DType /*type*/) {
  return !function.has(Traits);
}
bool always(const Function& /*function*/, DType /*type*/) { return true; }

constexpr Scenario scenarios[] = {
    {"known-answers", has_known_answers, run_known_answers},
    {"tile-edges", always, tile_edges, Cost::quick_if_bucketed},
    {"large", without<returns_values>, large},
    {"views", always, views},
    {"host-views", without<only_copies>, host_views},
    {"scalars", with<has_scalars>, scalars},
    {"empty", always, empty},
    {"ill-conditioned", with<conditioned>, content<Content::ill_conditioned>},
    {"rank-deficient", with<any_rank>,
     content<Content::rank_deficient, Content::clustered, Content::zero>},
    {"tiny-scale", with<scaled>, content<Content::tiny>},
    {"huge-scale", with<scaled>, content<Content::huge>},
    {"failures", with<flawed>, failures, Cost::quick_if_bucketed},
    {"ragged", always, ragged, Cost::quick},
    {"stacks", always, stacks},
    {"tiny-items", always, tiny_items, Cost::quick_if_bucketed},
    {"fused-edges", may_be_fused, fused_edges, Cost::quick},
    {"kernel-edges", has_edges_within_classes, edges_within_classes, Cost::quick},
    {"resident-sizes", always, resident_sizes},
    {"bucket-edges", with<bucketed>, bucket_edges, Cost::quick},
    {"equal-items",
     [](const Function& function, DType type) {
       return type == DType::f64 &&
              is_one_of(function, {"gemm", "trsm", "potrf", "getrf", "geqrf", "syevd"});
     },
     equal_items},
    {"one-huge", with<bucketed>, one_huge},
    {"oversize", with<bucketed>, oversize},
    {"largest-items",
     [](const Function& function, DType type) {
       return type == DType::f32 &&
              is_one_of(function, {"posv", "gesv", "geqrf", "syevd", "gesvd"});
     },
     largest_items, Cost::slow},
    {"shared", with<shares>, shared},
    {"many-items", with<numerous>, many_items},
    {"warm", without<returns_values>, repeated<Mode::warm>},
    {"replay", without<returns_values>, repeated<Mode::replayed>},
};

}  // namespace

void TestCase::run(Trial trial) {
  trial.seed = random.next();
  trial.variant = variant++ % Trial::variants;
  session.run(function, type, trial);
}

std::span<const Scenario> generic_scenarios() { return scenarios; }

}  // namespace plinalg::conformance
