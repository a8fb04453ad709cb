// The lines of a table as cells, and what kind of thing a line or a cell is.
#pragma once

#include <plinalg/read_options.hpp>
#include <string_view>
#include <vector>

namespace plinalg::io {

struct Cell {
  /// Without quotes and surrounding blanks.
  std::string_view text;
  bool quoted = false;
};
using Cells = std::vector<Cell>;

/// The separator that stands for a tab, or any run of spaces.
inline constexpr char blanks = ' ';

/// The line without its comment. It is empty if what is left is an empty row.
std::string_view table_content(std::string_view line);

/// The separator of a line, judged by that line alone.
char separator_of(std::string_view line, std::optional<DecimalMark> decimal);

/// The end of the cell that begins at `begin`. Quotes and brackets protect separators.
std::size_t end_of_cell(std::string_view line, std::size_t begin, char separator);
void split_cells(std::string_view line, char separator, Cells& cells);

/// Whether the cell is a number, a botched number or the mark of a missing one, and not a name.
bool is_meant_as_value(std::string_view cell);

/// Whether `mark` may separate thousands in the cell, as the comma in 1,234 or 12,345,678.9.
bool groups_thousands(std::string_view cell, char mark);

}  // namespace plinalg::io
