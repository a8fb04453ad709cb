#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "io/line_reader.hpp"

namespace plinalg::io {

struct Number {
  enum class Outcome { real, complex, invalid, too_large };

  std::complex<double> value;
  Outcome outcome = Outcome::invalid;

  [[nodiscard]] bool valid() const {
    return outcome == Outcome::real || outcome == Outcome::complex;
  }
};

/// Reads all of `text`: also +1, 1D3, 0.3-104, 1e-400 (as 0), 1+2j, 1 - 2i, (1+2j) and (1,2).
Number parse_number(std::string_view text, bool single);

/// Why `parse_number` refused `text`.
std::string explain_refusal(std::string_view text, bool single);

/// Whether `type` holds the value without losing an imaginary part or overflowing.
inline bool fits(std::complex<double> value, DType type) {
  const auto overflows = [](double x) {
    return std::isinf(static_cast<float>(x)) && !std::isinf(x);
  };
  return (is_complex(type) || value.imag() == 0) &&
         !(is_single(type) && (overflows(value.real()) || overflows(value.imag())));
}
std::string explain_misfit(std::complex<double> value, DType type);

// These refuse a bad word in the name of the line that was read last. `what` names the word.

Number require_number(const LineReader& lines, std::string_view word, bool single);
Index parse_integer(const LineReader& lines, std::string_view word, std::string_view what);
/// An index from 1 to `extent`. The result counts from 0.
Index parse_index(const LineReader& lines, std::string_view word, std::string_view what,
                  Index extent);
/// Removes a size from the start of `rest`.
Index take_size(const LineReader& lines, std::string_view& rest, std::string_view what);

}  // namespace plinalg::io
