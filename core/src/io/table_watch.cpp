#include "io/table_watch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/text.hpp"

namespace plinalg::io {
namespace {

bool could_be_thousands(std::string_view cell, char mark) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t at = cell.find(mark);
  return at >= 1 && at <= 3 && cell.size() == at + 4 && cell.front() != '0' &&
         std::ranges::all_of(cell.substr(at + 1), is_digit);
}

bool has_split_decimal(std::string_view line) {
  // Without branches the loop is vectorized, and tables of integers pass through it whole.
  unsigned char found = 0;
  for (std::size_t at = 2; at < line.size(); ++at) {
    found |= static_cast<int>(line[at - 2] == ',') & static_cast<int>(line[at - 1] == '0') &
             static_cast<int>(is_digit(line[at]));
  }
  return found != 0 || (line.starts_with("-0,") && std::ranges::count(line, ',') == 1);
}

/// Whether tabs separate the cells, and one of them is like 1 234.
bool has_space_within_cell(std::string_view row) {
  if (!contains(trim(row), '\t')) return false;
  while (!row.empty()) {
    const std::string_view cell = row.substr(0, row.find('\t'));
    if (could_be_thousands(trim(cell.substr(0, cell.find_first_of(".,"))), ' ')) return true;
    row.remove_prefix(std::min(cell.size() + 1, row.size()));
  }
  return false;
}

}  // namespace

TableWatch::TableWatch(const LineReader& lines, const TableLayout& layout)
    : lines_(lines),
      layout_(layout),
      first_line_(lines.number()),
      first_row_(layout.first_row),
      gap_line_(layout.width == 1 ? layout.gap_line : 0),
      points_may_group_(layout.separator == ';') {}

void TableWatch::see_skipped(std::string_view line) {
  if (line.starts_with("# type: ") && (line.ends_with("matrix") || line.ends_with("scalar"))) {
    lines_.fail("Octave saved another variable here; save one matrix per file");
  }
  // pandas writes a row of NaN as bare separators, so as nothing at all in a single column.
  const bool has_separator = contains(line, layout_.separator == blanks ? '\t' : layout_.separator);
  if (is_empty_row(line) && (layout_.width == 1 || has_separator)) gap_line_ = lines_.number();
}

void TableWatch::see_decimal_comma(std::string_view cell) {
  if (comma_line_ == 0) {
    comma_line_ = lines_.number();
    // Semicolons are used because the comma is the decimal mark.
    if (layout_.separator != ';') ambiguous_cell_ = cell;
  }
  if (!ambiguous_cell_.empty() && !could_be_thousands(cell, ',')) ambiguous_cell_.clear();
}

void TableWatch::see_row(std::string_view line) {
  if (++rows_ == 2) second_row_ = line;
  if (gap_line_ != 0 && !std::exchange(told_of_gap_, true)) {
    lines_.file().warn(gap_line_, "this empty row is skipped; if a value is missing, write nan");
  }
  watch_decimal_marks(line);
}

void TableWatch::watch_decimal_marks(std::string_view line) {
  if (point_line_ == 0) {
    if (contains(line, '.')) point_line_ = lines_.number();
    if (layout_.separator == ',' && split_decimal_line_ == 0 && comma_line_ == 0 &&
        has_split_decimal(line)) {
      split_decimal_line_ = lines_.number();
    }
  }
  if (points_may_group_ && contains(line, '.')) {
    split_cells(line, layout_.separator, cells_);
    points_may_group_ = std::ranges::all_of(cells_, [](std::string_view cell) {
      return !contains(cell, '.') || could_be_thousands(cell, '.');
    });
  }
  if (point_line_ != 0 && comma_line_ != 0) {
    lines_.fail(fmt::format(
        "line {} has a point in a number and line {} a comma, so one may separate thousands; use "
        "one decimal mark throughout and no thousands separators",
        point_line_, comma_line_));
  }
}

void TableWatch::finish() const {
  doubt_separators();
  if (layout_.heading_lines == 0) doubt_labels();
}

void TableWatch::doubt_separators() const {
  const InputFile& file = lines_.file();
  if (!ambiguous_cell_.empty()) {
    file.fail(comma_line_, fmt::format("the comma in {} may be a decimal mark or separate "
                                       "thousands; write a decimal point, or leave the comma out",
                                       excerpt(ambiguous_cell_)));
  }
  if (points_may_group_ && decimal_points()) {
    file.warn(point_line_,
              "the points are read as decimal points; if they separate thousands, leave them out");
  }
  if (layout_.separator == ',' && !decimal_points() && !decimal_commas() &&
      (split_decimal_line_ != 0 || (layout_.width == 2 && layout_.names == 1))) {
    file.warn(std::max(split_decimal_line_, first_line_),
              "the commas are read as separators; if they are decimal commas, begin the file with "
              "a line sep=;");
  }
  if (layout_.width == 1 && decimal_commas() && trim(first_row_).ends_with(';')) {
    file.warn(comma_line_,
              "the commas are read as decimal commas; if they are separators, leave out the "
              "semicolons");
  }
  if (layout_.separator == blanks &&
      (has_space_within_cell(first_row_) || has_space_within_cell(second_row_))) {
    file.warn(first_line_,
              "the spaces are read as separators, like the tabs; if they separate thousands, leave "
              "them out");
  }
}

void TableWatch::doubt_labels() const {
  if (first_row_may_be_names()) {
    lines_.file().warn(first_line_,
                       fmt::format("{} is read as values, though pandas and R write such names for "
                                   "columns{}",
                                   excerpt(first_row_), heading_advice));
  } else if (first_row_.starts_with(R"("1")") && !trim(first_row_).ends_with('"')) {
    lines_.file().warn(
        first_line_,
        fmt::format("column 1 is read as values; if it labels the rows, {}", label_advice));
  }
}

/// Whether the first row alone is quoted, or counts from 0 above rows of another kind.
bool TableWatch::first_row_may_be_names() const {
  if (rows_ < 2) return false;
  const auto quotes = static_cast<std::size_t>(std::ranges::count(first_row_, '"'));
  if (quotes == 2 * layout_.width && !contains(second_row_, '"') && comma_line_ != first_line_) {
    return true;
  }
  Cells cells;
  split_cells(first_row_, layout_.separator, cells);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i)) return false;
  }
  // Small matrices of integers often begin so, and vectors of any kind with a 0.
  if (decimal_points() || decimal_commas()) return layout_.width >= 2;
  split_cells(second_row_, layout_.separator, cells);
  return layout_.width >= 3 && cells.front() != std::to_string(layout_.width);
}

}  // namespace plinalg::io
