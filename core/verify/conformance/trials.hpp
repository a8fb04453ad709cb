// What the scenarios draw their items and trials with.
#pragma once

#include <array>

#include "conformance/scenarios.hpp"

namespace plinalg::conformance::trials {

using Items = std::vector<Item>;

/// Batched kernels bother with size classes only when there are more items than multiprocessors.
inline constexpr Index crowd = 150;
inline constexpr std::array plain_views{Views::aligned, Views::packed, Views::misaligned};
inline constexpr std::array flaws{Flaw::singular, Flaw::nan, Flaw::infinity};

inline bool is(const TestCase& test, Family family) { return test.function.family == family; }
/// Drivers add only glue to what is tested in place, and each spectral call is slow on a GPU.
inline bool is_expensive(const TestCase& test) {
  return is(test, Family::spectral) || is(test, Family::driver);
}

template <class Choices>
auto one_of(TestCase& test, const Choices& choices) {
  return choices[test.random.between(0, std::ssize(choices) - 1)];
}

inline Item any_item(TestCase& test, Index most, Index least = 1) {
  const auto side = [&] { return test.random.between(least, most); };
  return {side(), side(), side()};
}

inline Items any_items(TestCase& test, Index count, Index most, Index least = 1) {
  Items items;
  while (std::ssize(items) < count) items.push_back(any_item(test, most, least));
  return items;
}

/// Square, with few or many right-hand sides.
inline Item square(TestCase& test, Index size) {
  return {size, one_of(test, std::array{1, 2, 8, 9, 33}), size};
}

inline Trial single(TestCase& test, Item item) {
  return {.items = {item}, .views = one_of(test, plain_views)};
}

inline Trial batch(TestCase& test, Items items) {
  for (Index i = std::ssize(items) - 1; i > 0; --i) {
    std::swap(items[i], items[test.random.between(0, i)]);
  }
  const Index count = std::ssize(items);
  return {.items = std::move(items), .count = count, .views = one_of(test, plain_views)};
}

/// A single matrix for an even `turn`, and otherwise a short batch.
inline Trial small(TestCase& test, unsigned turn, Index most = 20) {
  return turn % 2 == 0 ? single(test, any_item(test, most)) : batch(test, any_items(test, 3, most));
}

inline void run_with(TestCase& test, Trial trial, Views views) {
  trial.views = views;
  test.run(std::move(trial));
}

}  // namespace plinalg::conformance::trials
