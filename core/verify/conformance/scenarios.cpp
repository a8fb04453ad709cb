#include "conformance/scenarios.hpp"

#include <array>

#include "conformance/edge_scenarios.hpp"
#include "conformance/trials.hpp"

namespace plinalg::conformance {
namespace {

using namespace trials;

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
