// PLINALG_OFFLOAD_MIN, which both the command and the preloaded library read.
#pragma once

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <optional>

namespace plinalg::dropin {

inline constexpr int usual_offload_min = 512;
inline constexpr const char* offload_min_rule =
    "PLINALG_OFFLOAD_MIN must be a matrix's side, from 0 to 2147483647";

/// Empty if the variable breaks the rule.
inline std::optional<int> offload_min() {
  const char* text = std::getenv("PLINALG_OFFLOAD_MIN");
  if (text == nullptr || *text == '\0') return usual_offload_min;
  int side = 0;
  const char* last = text + std::strlen(text);
  const auto [end, error] = std::from_chars(text, last, side);
  if (error != std::errc() || end != last || side < 0) return std::nullopt;
  return side;
}

}  // namespace plinalg::dropin
