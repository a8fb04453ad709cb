#pragma once

#include "io/entries.hpp"

namespace plinalg::io {

struct MarketHeader {
  enum class Field { real, integer, complex, pattern };

  /// A `vector` object has one index, and is read as a column.
  bool vector = false;
  bool coordinate = false;
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  Shape shape;
  /// The lines of data that the file promises.
  Index stored = 0;
  /// The banner's last three words.
  std::string storage;

  [[nodiscard]] DType type() const { return field == Field::complex ? DType::c128 : DType::f64; }
};

/// Reads the banner, the comments and the size line.
MarketHeader read_market_header(LineReader& lines);

/// Advances to the next line that is neither blank nor a comment, and trims it.
bool next_market_line(LineReader& lines, std::string_view& line);

}  // namespace plinalg::io
