#pragma once

#include "io/line_reader.hpp"
#include "io/table_cells.hpp"

namespace plinalg::io {

/// What the top of a table tells about the rest of it.
struct TableLayout {
  char separator = blanks;
  /// The values are cells `margin` to `margin + width - 1` of each row; the others are empty.
  std::size_t margin = 0;
  std::size_t width = 0;
  /// The titles, names and units above the values, and the names in the last of these lines.
  Index heading_lines = 0;
  std::size_t names = 0;
  /// An empty line between them and the values, or the line "" that stands for an empty cell.
  Index gap_line = 0;
  /// The first row of values, which is the line that was read last.
  std::string_view first_row;
  /// Set instead of all that for a matrix without elements.
  std::optional<Shape> empty_shape;
};

/// Reads up to and including the first row of values.
TableLayout read_table_preamble(LineReader& lines);

/// Ends a message about a line that may not be a row of values after all.
inline constexpr std::string_view heading_advice = " (if this line is a heading, put # before it)";
inline constexpr std::string_view label_advice =
    "save the table without labels (pandas: index=False, header=False; R: row.names=FALSE)";

}  // namespace plinalg::io
