// The lines of a table as cells, and what kind of thing a line or a cell is.
#pragma once

#include <string_view>
#include <vector>

namespace plinalg::io {

using Cells = std::vector<std::string_view>;

/// The separator that stands for any run of spaces with at most one tab.
inline constexpr char blanks = ' ';

/// Whether the line has nothing but separators and quotes.
bool is_empty_row(std::string_view line);

/// The line without its comment. It is empty if what is left is an empty row.
std::string_view table_content(std::string_view line);

/// The separator of a line, judged by that line alone.
char separator_of(std::string_view line);

/// Cells lose their quotes and surrounding blanks. Quotes and brackets protect separators.
void split_cells(std::string_view line, char separator, Cells& cells);

/// Whether the cell is a number, a botched number or the mark of a missing one, and not a name.
bool is_meant_as_value(std::string_view cell);

}  // namespace plinalg::io
