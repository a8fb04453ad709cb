// Refuses a call in which something written shares an element with anything else.
#pragma once

#include <plinalg/detail/submit.hpp>

namespace plinalg::detail {

/// Remembers the addresses at which a batched call was found free of overlap, because finding
/// that out can take time in proportion to the batch.
struct OverlapMemo {
  std::array<const void*, max_operands> bases{};
  bool outputs_are_disjoint = false;
};

/// Throws `ArgumentError`, naming the operands. Disjoint blocks of one matrix are fine.
void check_overlap(const Request& request, OverlapMemo* memo = nullptr);

}  // namespace plinalg::detail
