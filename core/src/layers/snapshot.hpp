// A call's operands as packed copies on the host. They are fetched by plain transfers, with no
// help from the kernels that may be at fault, and count in no statistics.
#pragma once

#include <plinalg/detail/shadow_judge.hpp>

#include "calls/inspect.hpp"
#include "shapes/table.hpp"

namespace plinalg::detail {

class Snapshot {
 public:
  using Choice = bool (*)(const ops::Slot&);
  static bool all(const ops::Slot& /*slot*/) { return true; }
  static bool outputs(const ops::Slot& slot) { return slot.role != ops::Role::read; }

  Snapshot(Memory& memory, const Request& original)
      : memory_(memory), original_(original), copy_(original), per_item_(original) {}
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  /// Copies the chosen operands as they are now, unless they were copied earlier.
  void take(Choice choice);

  /// The call on the copies. It is whole once all have been taken.
  [[nodiscard]] const Request& request() const { return copy_; }
  [[nodiscard]] Index count() const { return batch_length(original_).value_or(1); }
  /// One item of an operand that has been taken.
  [[nodiscard]] Operand item(std::size_t operand, Index i) const {
    return per_item_.operands[operand].item(i);
  }
  /// The call on one item of the copies, with every operand named in its `caller`.
  [[nodiscard]] Request item(Index i) const;
  /// That of the call's status operand, which must have been taken; or 0 if it has none.
  [[nodiscard]] Index status(Index i) const;

 private:
  Memory& memory_;
  Request original_;
  Request copy_;
  Request per_item_;
  std::array<std::shared_ptr<const Table>, max_operands> tables_;
  std::array<std::vector<std::byte>, max_operands> bytes_;
};

}  // namespace plinalg::detail
