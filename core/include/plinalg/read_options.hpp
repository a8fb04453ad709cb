#pragma once

#include <optional>
#include <plinalg/types.hpp>

namespace plinalg {

enum class DecimalMark { point, comma };

/// What a file leaves open. A file that needs one of these is refused with its name.
struct ReadOptions {
  /// Whether a table's first line names its columns, and whether its first column labels its rows.
  std::optional<bool> header;
  std::optional<bool> index;
  /// The other mark may then separate thousands.
  std::optional<DecimalMark> decimal;
  /// A space stands for any run of spaces and tabs.
  std::optional<char> separator;
  /// The most bytes that a file may unpack to: by default 128 MiB and 100 times its size.
  std::optional<Index> max_unpacked;

  friend bool operator==(const ReadOptions&, const ReadOptions&) = default;
};

}  // namespace plinalg
