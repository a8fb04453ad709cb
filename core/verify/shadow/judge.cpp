// Holds one item of a program's call to the rule of its operation's conformance case, with the
// CPU's result as the truth.
#include <plinalg/backend/ops/every.hpp>

#include "conformance/function.hpp"
#include "shadow/inputs.hpp"

namespace plinalg::conformance {
namespace {

using detail::Evidence;
using detail::Request;
namespace ops = backend::ops;

/// Null if the operation's results are exact.
const Function* case_of(const Evidence& call) {
  for (const Function* function : all_functions()) {
    const bool namesake = std::string_view(function->name) == call.settings.operation;
    if (function->shadow.operation == call.given.operation ||
        (namesake && function->check != nullptr))
      return function;
  }
  return nullptr;
}

bool has_options(const Trial& trial, const detail::Settings& wanted) {
  const auto agree = [](const auto& option, auto value) { return option.value_or(value) == value; };
  return agree(wanted.side, trial.side()) && agree(wanted.triangle, trial.triangle()) &&
         agree(wanted.diagonal, trial.diagonal()) && agree(wanted.apply, trial.apply()) &&
         agree(wanted.vectors, trial.vectors());
}

/// A call in the terms of its case.
struct Restated {
  Trial trial;
  /// The case's name for each operand that it knows, with that operand's place in the call.
  std::vector<std::pair<const char*, std::size_t>> operands;
};

/// Tiny problems show which variant has the call's options and most of its optional operands.
Restated restate(const Function& function, const Evidence& call) {
  std::vector<std::size_t> present;
  for (std::size_t i = 0; i < call.given.operand_count; ++i) {
    if (call.given.operands[i].present() && std::string_view(call.given.slots[i].name) != "status")
      present.push_back(i);
  }
  Restated best{{.items = {{.m = call.lead.rows, .k = call.lead.cols}}}};
  for (Trial tiny{.items = {{1, 1, 1}}};
       tiny.variant < Trial::variants && best.operands.size() < present.size(); ++tiny.variant) {
    if (!has_options(tiny, call.settings)) continue;
    Problem p(tiny, call.lead.type, 0, 0);
    function.pose(p);
    if (p.arguments.size() > present.size() || p.arguments.size() <= best.operands.size()) continue;
    best.trial.variant = tiny.variant;
    best.operands.clear();
    for (const Argument& argument : p.arguments)
      best.operands.emplace_back(argument.name, present[best.operands.size()]);
  }
  return best;
}

void require_residuals(const Function& function, const Evidence& call) {
  const Restated restated = restate(function, call);
  const auto check = [&](const Request& outcome) {
    Problem p(restated.trial, call.lead.type, 0, 0);
    if (call.failed) p.status = {Failure::not_finite};
    for (const auto& [name, i] : restated.operands) {
      p.arguments.push_back({.name = name,
                             .type = outcome.operands[i].type,
                             .given = dense(call.given, i),
                             .found = dense(outcome, i)});
      if (std::string_view(name) == "values") p.spectrum.values = dense(call.reference, i);
    }
    (function.shadow.check != nullptr ? function.shadow.check : function.check)(p);
  };
  try {
    check(call.found);
  } catch (const Wrong&) {
    // The suite's inputs are benign. Where a program's make the CPU break the rule too, as LU's
    // growth or a NaN can, the rule says nothing about the backend.
    try {
      check(call.reference);
    } catch (const Wrong&) {
      return;
    }
    throw;
  }
}

double tolerance(const Evidence& call, Index roundings) {
  const bool single = is_single(call.lead.type);
  // The suite's bound allows for a truth in double precision, which the CPU's f32 is not.
  const double bound = sum_tolerance(call.lead.type, (single ? 2 : 1) * roundings);
  if (bound < 0) return std::numeric_limits<double>::max();
  const bool is_product = ops::family_of(call.given.operation) == ops::Family::product;
  constexpr double two_factors_cut_to_tf32 = 0x1p-8;
  return bound + (single && is_product && call.math == Math::tf32 ? two_factors_cut_to_tf32 : 0);
}

void require_elements(const ShadowRule& rule, const Evidence& call) {
  const Index roundings = rule.roundings != nullptr ? rule.roundings(call) : 0;
  // A rounding in the subnormal range errs as much as one of the least normal number.
  const double least = is_single(call.lead.type) ? std::numeric_limits<float>::min()
                                                 : std::numeric_limits<double>::min();
  for (std::size_t i = 0; i < call.given.operand_count; ++i) {
    if (call.given.slots[i].role == ops::Role::read) continue;
    Dense found = dense(call.found, i);
    Sum expected{dense(call.reference, i), Dense(found.rows(), found.cols())};
    if (found == expected.value) continue;
    if (roundings > 0)
      expected.weight = rule.weight != nullptr ? rule.weight(call, i) : dense(call.weights(), i);
    for (Index at = 0; at < std::ssize(elements(found)) && roundings > 0; ++at) {
      Number& bound = expected.weight.data()[at];
      bound = is_nan(bound) ? std::numeric_limits<double>::infinity() : magnitude(bound) + least;
      // Whether an overflow ends as an infinity or a NaN depends on the order of the terms.
      Number& x = found.data()[at];
      const Number truth = expected.value.data()[at];
      if (!std::isfinite(taxicab(x)) && !std::isfinite(taxicab(truth))) x = truth;
    }
    require_near(call.given.caller.operands[i], found, expected, tolerance(call, roundings));
  }
}

std::string find_fault(const Evidence& call) {
  const Function* function = case_of(call);
  try {
    if (function != nullptr && function->shadow.roundings == nullptr) {
      require_residuals(*function, call);
    } else {
      require_elements(function != nullptr ? function->shadow : ShadowRule{}, call);
    }
    return {};
  } catch (const Wrong& wrong) {
    return wrong.what();
  }
}

}  // namespace
}  // namespace plinalg::conformance

extern "C" PLINALG_API const plinalg::detail::ShadowJudge* plinalg_shadow_judge() {
  static constexpr plinalg::detail::ShadowJudge judge{plinalg::conformance::find_fault,
                                                      plinalg::conformance::save_inputs};
  return &judge;
}
