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

bool is(const Bench& b, Family family) { return b.function.family == family; }
/// Drivers add only glue to what is tested in place, and each spectral call is slow on a GPU.
bool is_expensive(const Bench& b) { return is(b, Family::spectral) || is(b, Family::driver); }

template <class Choices>
auto one_of(Bench& b, const Choices& choices) {
  return choices[b.random.between(0, std::ssize(choices) - 1)];
}

Item any_item(Bench& b, Index most, Index least = 1) {
  const auto side = [&] { return b.random.between(least, most); };
  return {side(), side(), side()};
}

Items any_items(Bench& b, Index count, Index most, Index least = 1) {
  Items items;
  while (std::ssize(items) < count) items.push_back(any_item(b, most, least));
  return items;
}

/// Square, with few or many right-hand sides.
Item square(Bench& b, Index size) { return {size, one_of(b, std::array{1, 2, 8, 9, 33}), size}; }

Trial single(Bench& b, Item item) { return {.items = {item}, .views = one_of(b, plain_views)}; }

Trial batch(Bench& b, Items items) {
  for (Index i = std::ssize(items) - 1; i > 0; --i) {
    std::swap(items[i], items[b.random.between(0, i)]);
  }
  const Index count = std::ssize(items);
  return {.items = std::move(items), .count = count, .views = one_of(b, plain_views)};
}

/// A single matrix for an even `turn`, and otherwise a short batch.
Trial small(Bench& b, unsigned turn, Index most = 20) {
  return turn % 2 == 0 ? single(b, any_item(b, most)) : batch(b, any_items(b, 3, most));
}

void run_with(Bench& b, Trial trial, Views views) {
  trial.views = views;
  b.run(std::move(trial));
}

void tile_edges(Bench& b) {
  std::vector<Index> sides{4, 16, 17, 33, 64, 96, 100, 128, 129};
  if (is_expensive(b)) sides = {4, 17, 33, 64, 65};
  const auto run = [&](Index m, Index n, Index k) {
    Trial trial = single(b, {m, n, k});
    if (b.random.one_in(2)) trial.views = Views::transposed;
    b.run(trial);
  };
  if (b.quick) {
    if (is(b, Family::product)) run(21, 33, 2001);
    return is_expensive(b) ? run(17, 17, 17) : run(129, 129, 129);
  }
  run(1, 1, 1);
  const bool every_mix = is_one_of(b.function, {"gemm"});
  for (const Index m : sides) {
    if (every_mix) {
      for (const Index n : sides) {
        for (const Index k : sides) run(m, n, k);
      }
      continue;
    }
    run(m, m, m);
    run(m, one_of(b, sides), one_of(b, sides));
  }
}

void large(Bench& b) {
  const auto run = [&](Item item, Views views = Views::aligned) {
    const bool exact = is(b, Family::product) || is(b, Family::vector);
    b.run(
        {.items = {item}, .views = views, .content = exact ? Content::integers : Content::random});
  };
  if (is(b, Family::vector)) {
    run({70001, 1, 1}, Views::any);
    return run({300007, 1, 1});
  }
  if (is(b, Family::spectral)) {
    run({193, 1, 200});
    if (b.type == DType::f64) run({191, 1, 191});
    return b.run({.items = {{201, 1, 192}}, .content = Content::rank_deficient});
  }
  run({261, 257, 270});
  if (!is(b, Family::product) || !b.function.has(bucketed)) return;
  // A deep product is split along k, and the largest tiles need a product that fills the GPU.
  run({21, 70, 9001}, Views::transposed);
  if (is_one_of(b.function, {"gemm"})) run({1100, 1030, 1001}, Views::transposed);
}

void views(Bench& b) {
  constexpr std::array in_turn{Views::any, Views::any, Views::row_major, Views::mixed,
                               Views::transposed};
  for (unsigned turn = 0; turn < Trial::variants / (is_expensive(b) ? 2 : 1); ++turn) {
    run_with(b, small(b, b.random.between(0, 1)), in_turn[turn % in_turn.size()]);
  }
}

void host_views(Bench& b) {
  for (unsigned turn = 0; turn < 4; ++turn) {
    Trial trial = small(b, turn);
    trial.mode = Mode::staged;
    trial.scalars = turn < 2 ? Residence::number : Residence::per_item;
    run_with(b, trial, turn < 2 ? trial.views : Views::any);
  }
}

void scalars(Bench& b) {
  constexpr std::optional<double> any;
  const std::pair<std::optional<double>, std::optional<double>> pairs[] = {
      {any, any}, {1, 0}, {any, 0}, {0, any}, {0, 1}, {0, 0}, {-1, 1}};
  for (const auto& [alpha, beta] : pairs) {
    for (unsigned turn = 0; turn < 4; ++turn) {
      Trial trial = small(b, turn, 40);
      trial.alpha = alpha;
      trial.beta = beta;
      trial.scalars = turn < 2 ? Residence::number : Residence::resident;
      b.run(trial);
    }
  }
  for (const Views layout : {Views::packed, Views::any}) {
    Trial trial = batch(b, any_items(b, 24, 20, 0));
    trial.scalars = Residence::per_item;
    run_with(b, trial, layout);
  }
}

void empty(Bench& b) {
  Items items;
  for (Index sides = 0; sides < 7; ++sides) {
    items.push_back({(sides & 1) * 3, (sides >> 1 & 1) * 3, (sides >> 2) * 3});
  }
  for (const Item& item : items) {
    for (const Residence residence : {Residence::number, Residence::resident}) {
      Trial trial = single(b, item);
      trial.scalars = residence;
      if (residence == Residence::number || b.function.has(has_scalars)) b.run(trial);
    }
  }
  b.run(batch(b, Items(2)));
  b.run({.items = {{2, 2, 2}}, .count = 0});
  items.push_back({5, 4, 6});
  for (int turn = 0; turn < 3; ++turn) b.run(batch(b, items));
}

template <Content... Kinds>
void content(Bench& b) {
  for (const Content kind : {Kinds...}) {
    Items items{square(b, 2), square(b, 5), square(b, 33), {30, 3, 12}, {12, 3, 30}};
    if (!is(b, Family::driver)) items.push_back(square(b, 50));
    for (const Item& item : {items[1], items.back(), items[3]}) {
      Trial trial = single(b, item);
      trial.content = kind;
      b.run(trial);
    }
    Trial trial = batch(b, items);
    trial.content = kind;
    b.run(trial);
  }
}

void failures(Bench& b) {
  const auto spoiled = [&](Items items) {
    for (std::size_t i = 0; i < items.size(); i += 2)
      items[i].flaw = flaws.at(i / 2 % flaws.size());
    return batch(b, std::move(items));
  };
  b.run(spoiled(any_items(b, 12, 20)));
  if (b.quick) return;
  for (const Flaw flaw : flaws) {
    for (const Index size : {1, 3, 40}) b.run(single(b, {size, 2, size, flaw}));
  }
  b.run(spoiled({square(b, 2)}));
  b.run(spoiled(Items(7, {6, 1, 6})));
  if (is_expensive(b)) return;
  Items items = any_items(b, crowd, 20);
  for (const Index size : {33, 40, 64, 70, 100, 130}) items[size / 2 * 2] = square(b, size);
  b.run(spoiled(items));
}

void ragged(Bench& b) {
  if (b.quick) return b.run(batch(b, any_items(b, 4, is_expensive(b) ? 20 : 70, 0)));
  const bool few = is_expensive(b);
  b.run(batch(b, {any_item(b, 20)}));
  // The vendor's batched routines serve items of one shape.
  b.run(batch(b, Items(5, square(b, 7))));
  b.run(batch(b, Items(4, any_item(b, 40))));
  for (const Views layout : {Views::packed, Views::transposed}) {
    run_with(b, batch(b, any_items(b, few ? 8 : 40, few ? 20 : 40, 0)), layout);
  }
}

void resident_sizes(Bench& b) {
  for (const Form form : {Form::packed, Form::blocks}) {
    // Small items have kernels of their own.
    for (const Index side : {7, is_expensive(b) ? 18 : 40}) {
      Trial trial = batch(b, any_items(b, 6, side, 0));
      trial.form = form;
      b.run(trial);
    }
  }
}

void stacks(Bench& b) {
  for (const Index side : {3, 12}) {
    for (const Views layout : {Views::packed, Views::row_major}) {
      run_with(b, batch(b, Items(is_expensive(b) ? 5 : 70, any_item(b, side))), layout);
    }
  }
}

/// The largest side that our batched kernels take on any GPU.
Index kernel_limit(const Bench& b) {
  return is(b, Family::spectral) ? edges::medium.back() : edges::large.back();
}

void in_crowd(Bench& b, Items items) {
  while (std::ssize(items) < crowd) items.push_back(any_item(b, 3));
  b.run(batch(b, items));
}

void bucket_edges(Bench& b) {
  const auto round = [&](std::span<const Index> sides, bool oblong_too) {
    Items items;
    for (const Index edge : sides) {
      // What lies past the last edge is another scenario.
      const Index last = std::min(edge + 1, kernel_limit(b));
      for (Index size = b.quick ? last : edge > 64 ? edge : edge - 1; size <= last; ++size) {
        items.push_back(square(b, size));
        if (!oblong_too) continue;
        const Index other = b.random.between(1, size);
        items.push_back(b.random.one_in(2) ? Item{size, other, other} : Item{other, size, size});
      }
    }
    in_crowd(b, items);
  };
  if (b.quick) {
    constexpr std::array<Index, 7> few{4, 8, 16, 32, 64, 96, 128};
    return round(std::span(few).first(is(b, Family::spectral) ? 5 : 7), false);
  }
  if (!is(b, Family::spectral)) {
    round(edges::small, true);
    round(edges::medium, true);
    return round(edges::large, false);
  }
  // Three variants in a row ask for no vectors, thin ones and full ones, in some order.
  for (int turn = 0; turn < 3; ++turn) round(edges::small, true);
  for (int turn = 0; turn < 3; ++turn) round(edges::medium, false);
  if (!is_one_of(b.function, {"gesvd"}) || is_complex(b.type)) return;
  Items items;
  for (const Index side : edges::oblong) {
    for (const auto [rows, cols] : edges::oblong_around(side)) items.push_back({rows, 1, cols});
  }
  // That variant asks for thin vectors.
  b.variant += 3 - b.variant % 3;
  in_crowd(b, items);
}

/// The vendor's batched routines take equal items up to these sides, and a loop takes the rest.
void equal_items(Bench& b) {
  const bool is_qr = is_one_of(b.function, {"geqrf"});
  const Index limit = is_qr ? 128 : is_one_of(b.function, {"getrf", "syevd"}) ? 256 : 512;
  const auto run = [&](Index side) {
    b.run({.items = {{side, 2, is_one_of(b.function, {"gemm"}) ? 3 : side}}, .count = 3});
  };
  run(limit);
  run(limit + 1);
  if (!is_qr) return;
  run(32);
  run(33);
}

void among_tiny(Bench& b, std::initializer_list<Item> others) {
  Items items = any_items(b, 20, 4);
  items.insert(items.end(), others);
  b.run(batch(b, items));
}

void one_huge(Bench& b) {
  among_tiny(b, {is(b, Family::spectral) ? Item{128, 1, 125} : Item{301, 70, 290}});
}

void oversize(Bench& b) {
  const Index size = kernel_limit(b) + 1;
  among_tiny(b, {square(b, size), {9, 3, size + 30}, {7, 2, 7, Flaw::nan}});
}

void shared(Bench& b) {
  for (unsigned turn = 0; turn < 4; ++turn) {
    Items items(6, any_item(b, 40));
    for (Item& item : items) item.n = turn == 0 ? 1 : b.random.between(0, 20);
    Trial trial = batch(b, items);
    trial.shared = true;
    run_with(b, trial, turn < 2 ? trial.views : Views::any);
  }
}

void many_items(Bench& b) {
  // The period is prime, so that an item number cut to 16 bits picks another problem.
  b.run({.items = Items(251, {2, 1, 2}), .count = 65537, .views = Views::packed});
}

template <Mode How>
void repeated(Bench& b) {
  for (unsigned turn = 0; turn < 4; ++turn) {
    Trial trial = turn == 3 ? batch(b, Items(4, square(b, 9))) : small(b, turn, 40);
    trial.mode = How;
    trial.scalars = turn == 0 ? Residence::number : Residence::per_item;
    if (turn == 1) trial.items.front().flaw = Flaw::singular;
    run_with(b, trial, turn == 2 ? Views::any : trial.views);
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
    {"shared", with<shares>, shared},
    {"many-items", with<numerous>, many_items},
    {"warm", without<returns_values>, repeated<Mode::warm>},
    {"replay", without<returns_values>, repeated<Mode::replayed>},
};

}  // namespace

void Bench::run(Trial trial) {
  trial.seed = random.next();
  trial.variant = variant++ % Trial::variants;
  session.run(function, type, trial);
}

std::span<const Scenario> generic_scenarios() { return scenarios; }

}  // namespace plinalg::conformance
