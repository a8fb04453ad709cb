#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <plinalg/types.hpp>
#include <string>
#include <string_view>

#include "io/text.hpp"

namespace plinalg::io {

/// Reads an integer of up to 7 characters, or else returns null. It takes the
/// digits from one 64-bit word, since a loop's branch is mispredicted whenever their count varies.
inline const char* scan_short_integer(const char* first, const char* last, double& value) {
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  static constexpr double signs[] = {1, -1};
  if (std::endian::native != std::endian::little || last - first < 8) return nullptr;
  std::uint64_t word = 0;
  std::memcpy(&word, first, sizeof word);
  const int negative = *first == '-' ? 1 : 0;
  // Digits become their values, and a minus sign a leading 0.
  word ^= '0' * each_byte ^ static_cast<std::uint64_t>(negative * ('-' ^ '0'));
  const std::uint64_t above_nine = (word | (word + 0x76 * each_byte)) & 0x80 * each_byte;
  if (above_nine == 0) return nullptr;
  const unsigned count = static_cast<unsigned>(std::countr_zero(above_nine)) / 8;
  const char* end = first + count;
  if (end == first + negative || *end == '.' || is_letter(*end)) return nullptr;
  // Neighbours are joined into numbers of 2, 4 and 8 digits.
  word <<= 64 - 8 * count;
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  value = signs[negative] * static_cast<std::int32_t>(word * 10000 + (word >> 32));
  return end;
}

/// Reads up to 15 digits without an exponent, or else returns null. Both the digits and the power
/// of ten are exact in a double, so one division rounds as `from_chars` does, in half the time.
inline const char* scan_short_decimal(const char* first, const char* last, double& value) {
  static constexpr double powers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  static constexpr double signs[] = {1, -1};
  const int negative = first != last && *first == '-' ? 1 : 0;
  const char* begin = first + negative;
  // A look ahead spares most long numbers a wasted pass.
  if (last - begin > 15 && std::all_of(begin + 8, begin + 16, is_digit)) return nullptr;
  const char* at = begin;
  std::uint64_t digits = 0;
  for (; at != last && is_digit(*at); ++at) digits = 10 * digits + (*at - '0');
  const std::ptrdiff_t whole = at - begin;
  std::ptrdiff_t decimals = 0;
  if (at != last && *at == '.') {
    for (++at; at != last && is_digit(*at); ++at, ++decimals) digits = 10 * digits + (*at - '0');
  }
  if (whole == 0 || whole + decimals > 15 || (at != last && is_letter(*at))) return nullptr;
  value = signs[negative] * static_cast<double>(digits) / powers[decimals];
  return at;
}

/// The fast way, for the usual spelling: reads a number at `first` and returns its end, or null.
/// With `single` the text is rounded straight to `float`, as rounding twice can miss by a bit.
inline const char* scan_real(const char* first, const char* last, bool single, double& value) {
  if (const char* end = single ? nullptr : scan_short_decimal(first, last, value)) return end;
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
