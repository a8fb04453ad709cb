#pragma once

#include <memory>
#include <plinalg/backend/operand.hpp>

namespace plinalg::detail {

class Memory;

/// What `Operand::owner` points to. Whoever shares it keeps the operand's elements alive.
struct Owner : std::enable_shared_from_this<Owner> {
  /// The memory of the context that the elements belong to; null for a `HostMatrix`.
  const Memory* context_memory = nullptr;
  /// Whether this is a `Storage`, and so a single allocation.
  bool is_storage = false;
};

/// Null for memory that the program has lent.
inline std::shared_ptr<const Owner> share_owner(const backend::Operand& operand) {
  return operand.owner != nullptr ? static_cast<const Owner*>(operand.owner)->shared_from_this()
                                  : nullptr;
}

}  // namespace plinalg::detail
