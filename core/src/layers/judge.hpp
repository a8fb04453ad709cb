// Holds the result of any call to the conformance suite's rules, with the CPU's result as the
// truth.
#pragma once

#include "layers/snapshot.hpp"

namespace plinalg::detail {

/// One call's operands before it, after it, and after the CPU has run it instead.
struct Evidence {
  const Snapshot& given;
  const Snapshot& found;
  const Snapshot& reference;
  /// The operands after the CPU has run the call on the magnitudes of its inputs. For a sum of
  /// products that gives the weight to which its rounding errors are proportional.
  std::function<const Snapshot&()> weights;
  Math math;
};

/// What is wrong with the item, or nothing.
std::string judge(const Evidence& evidence, Index item);

}  // namespace plinalg::detail
