// The situations that each function is put in.
#pragma once

#include "conformance/session.hpp"

namespace plinalg::conformance {

/// One case at work: a function, in one type, on one backend.
struct TestCase {
  Session& session;
  const Function& function;
  DType type;
  Random random;
  bool quick;
  /// Counts up, so that a scenario meets the function's options in turn.
  unsigned variant = 0;

  /// Gives the trial its seed and its variant.
  void run(Trial trial);
};

inline bool is_one_of(const Function& function, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), function.name) != names.end();
}

enum class Cost {
  quick,  ///< also part of the quick subset
  quick_if_bucketed,
  usual,
  slow,   ///< takes seconds to judge, so it is run only with the large ones
  large,  ///< needs gigabytes
};

struct Scenario {
  const char* name;
  bool (*applies)(const Function& function, DType type);
  void (*run)(TestCase& test);
  Cost cost = Cost::usual;
};

/// Those that any function can meet, given the traits.
std::span<const Scenario> generic_scenarios();
/// Those that are written for particular functions.
std::span<const Scenario> particular_scenarios();
/// Products and factorizations with one side far longer than the others.
std::span<const Scenario> tall_scenarios();
/// Products whose elements differ widely in size.
std::span<const Scenario> range_scenarios();
/// The sparse functions pose no `Problem`, and meet their own scenarios alone.
std::span<const Function> sparse_functions();
std::span<const Scenario> sparse_scenarios();
/// So do those that mix their items.
std::span<const Function> across_item_functions();
std::span<const Scenario> across_item_scenarios();

bool has_known_answers(const Function& function, DType type);
void run_known_answers(TestCase& test);

}  // namespace plinalg::conformance
