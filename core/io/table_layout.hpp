#pragma once

#include "io/line_reader.hpp"
#include "io/table_cells.hpp"

namespace plinalg::io {

/// Where a table has its values.
struct TableLayout {
  char separator = blanks;
  /// The values are cells `first` to `first + shape.cols - 1` of each row. The cells before them
  /// are labels, or else empty, and those after them are empty.
  std::size_t first = 0;
  bool labelled = false;
  Shape shape;
  Index first_line = 0;
  Index heading_lines = 0;
  /// Whether the separator is more than a guess: it was stated, or the names bear it out.
  bool sure_of_separator = false;
};

/// Reads the whole file, but parses no values. Refuses a table that could be laid out in two ways.
TableLayout read_table_layout(const InputFile& file, const ReadOptions& options);

/// Whether the row is 0,1,2 and so on, as pandas names columns, or a run of years.
bool is_like_numeric_names(const Cells& row);
/// Whether a table's first row of numbers may as well be the names of its columns.
bool may_be_names(const Cells& first, const Cells& second, bool more_rows);

inline constexpr std::string_view empty_cell_advice = "the cell is empty; write 0 or nan in it";
inline constexpr std::string_view header_advice =
    "; if this line names the columns, give --header yes; if column 1 labels the rows, give "
    "--index yes; if it is a remark, put # before it";

}  // namespace plinalg::io
