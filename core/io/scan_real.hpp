#pragma once

#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>

namespace plinalg::io {

/// The fast way, for a finite number in its usual spelling: reads it at `first` and returns its
/// end, or null. With `single` the text is rounded straight to `float`, as rounding twice can miss
/// by a bit.
inline const char* scan_real(const char* first, const char* last, bool single, double& value) {
  float narrow = 0;
  const auto [end, error] = single ? fast_float::from_chars(first, last, narrow)
                                   : fast_float::from_chars(first, last, value);
  if (single) value = narrow;
  // Some releases of fast_float give an infinity for an overflow, and no error.
  return error == std::errc() && !std::isinf(value) ? end : nullptr;
}

/// Faster still for a whole number of up to nine digits. Null for any other, and for -0.
inline const char* scan_integer(const char* first, const char* last, double& value) {
  int whole = 0;
  const auto [end, error] = std::from_chars(first, last, whole);
  value = whole;
  const bool goes_on = end != last && (*end == '.' || *end == 'e' || *end == 'E');
  return error != std::errc() || goes_on || (whole == 0 && *first == '-') ? nullptr : end;
}

}  // namespace plinalg::io
