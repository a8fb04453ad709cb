#include "problems.hpp"

#include <algorithm>
#include <random>

#include "check.hpp"

namespace plinalg::bench {

std::vector<Problem> draw_problems(const Sizes& sizes, Sides sides) {
  std::mt19937 engine(1);
  std::uniform_int_distribution<int> side(sizes.low, sizes.high);
  std::vector<Problem> problems;
  for (int id = 0; id < sizes.count; ++id) {
    Extent extent;
    extent.m = side(engine);
    extent.n = sides == Sides::square ? extent.m : side(engine);
    extent.k = sides == Sides::product ? side(engine) : 0;
    problems.push_back({id, extent, extent});
  }
  return problems;
}

Padding to_multiple_of(int step) {
  return [step](const Extent& extent) {
    const auto up = [step](int side) { return (side + step - 1) / step * step; };
    return Extent{up(extent.k), up(extent.m), up(extent.n)};
  };
}

std::vector<Problem> arranged(std::span<const Problem> problems, const Padding& padding) {
  std::vector<Problem> result(problems.begin(), problems.end());
  for (Problem& problem : result) problem.stored = padding(problem.used);
  std::sort(result.begin(), result.end(), [](const Problem& x, const Problem& y) {
    return std::tie(y.stored, x.id) < std::tie(x.stored, y.id);
  });
  return result;
}

std::vector<Group> groups_of(std::span<const Problem> problems) {
  std::vector<Group> groups;
  for (int i = 0; i < std::ssize(problems); ++i) {
    if (i == 0 || problems[i].stored != groups.back().size)
      groups.push_back({problems[i].stored, i});
    ++groups.back().count;
  }
  return groups;
}

std::vector<Index> checked_items(std::span<const Problem> problems) {
  return spread(std::ssize(problems), 48);
}

}  // namespace plinalg::bench
