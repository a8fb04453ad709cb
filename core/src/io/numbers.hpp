#pragma once

#include <charconv>
#include <plinalg/types.hpp>
#include <string>
#include <string_view>

namespace plinalg::io {

/// The fast way, for the usual spelling: reads a number at `first` and returns its end, or null.
/// With `single` the text is rounded straight to `float`, as rounding twice can miss by a bit.
inline const char* scan_real(const char* first, const char* last, bool single, double& value) {
  float narrow = 0;
  const auto [end, error] =
      single ? std::from_chars(first, last, narrow) : std::from_chars(first, last, value);
  if (single) value = narrow;
  return error == std::errc() ? end : nullptr;
}

struct Number {
  enum class Outcome { real, complex, invalid, too_large };

  std::complex<double> value;
  Outcome outcome = Outcome::invalid;

  [[nodiscard]] bool valid() const {
    return outcome == Outcome::real || outcome == Outcome::complex;
  }
};

/// Reads all of `text`: also +1, 1D3, 1e-400 (as 0), 1+2j, 1 - 2i, (1+2j) and (1,2).
Number parse_number(std::string_view text, bool single);

/// Why `parse_number` refused `text`.
std::string explain_refusal(std::string_view text, bool single);

/// Why a value with an imaginary part cannot be read as a real type.
std::string explain_imaginary(std::complex<double> value, DType type);

}  // namespace plinalg::io
