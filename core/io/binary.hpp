// Numbers as NumPy and MATLAB store them.
#pragma once

#include "io/dense.hpp"

namespace plinalg::io {

struct StoredType {
  /// NumPy's letter: f for floating point, i and u for integers, b for booleans.
  char kind = 'f';
  /// Of a real number, or of each part of a complex one.
  Index part_bytes = 8;
  bool complex = false;

  [[nodiscard]] DType own_type() const;
};

/// Replaces `values` with `count` numbers in this machine's byte order, `stride` bytes apart.
void widen(StoredType type, const char* real, const char* imag, Index stride, Index count,
           RowValues& values);

}  // namespace plinalg::io
