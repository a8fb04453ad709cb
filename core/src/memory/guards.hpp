// The checked mode's watch over a context's allocations: guards on both sides, and poison within.
#pragma once

#include <array>
#include <map>
#include <plinalg/detail/fork_safety.hpp>

#include "memory/memory.hpp"

namespace plinalg::detail {

class Guards {
 public:
  /// Keeps the alignment that the fastest kernels want.
  static constexpr Index width = 256;

  /// Poisons a new allocation and its guards.
  void enter(const Storage& storage);
  void leave(const Storage& storage) noexcept;
  /// The living allocation that `address` lies in or at the end of, or null.
  [[nodiscard]] const Storage* holder_of(const void* address) const;

  static void poison(const Storage& storage);
  /// Whether the element at this host address still holds the poison.
  static bool is_poison(const void* element);
  /// Where a guard has been written, in words; or nothing. The guard is then made whole again.
  static std::string mend(const Storage& storage);

 private:
  /// Any thread may destroy a matrix.
  mutable ForkSafeMutex mutex_;
  std::map<const void*, const Storage*> living_;
};

}  // namespace plinalg::detail
