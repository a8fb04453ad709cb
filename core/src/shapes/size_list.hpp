// Sizes on the host. One pass over a new list finds all that the core needs to know of it, since
// for tiny items each further pass would take as long as their kernel.
#pragma once

#include <plinalg/detail/array.hpp>
#include <vector>

namespace plinalg::detail {

struct SizeSummary {
  std::int32_t least = std::numeric_limits<std::int32_t>::max();
  std::int32_t most = 0;
  std::uint64_t sum = 0;
  /// Modulo 2^64.
  std::uint64_t squares = 0;
};

struct SizeList {
  SizeList() = default;
  SizeList(std::vector<std::int32_t> sizes);

  std::vector<std::int32_t> values;
  SizeSummary summary;
};

/// Throws `ArgumentError` for a size that is negative or above `most`.
SizeList checked_sizes(const Operand& column_on_host, Index most);

}  // namespace plinalg::detail
