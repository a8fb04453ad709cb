#include "io/table_rows.hpp"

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

bool has_leading_zero_after_comma(std::string_view line) {
  // Without branches the loop is vectorized, and tables of integers pass through it whole.
  unsigned char found = 0;
  for (std::size_t at = 2; at < line.size(); ++at) {
    found |= static_cast<int>(line[at - 2] == ',') & static_cast<int>(line[at - 1] == '0') &
             static_cast<int>(is_digit(line[at]));
  }
  return found != 0;
}

}  // namespace

RowParser::RowParser(const LineReader& lines, const TableLayout& layout, std::optional<DType> type)
    : lines_(lines),
      layout_(layout),
      type_(type.value_or(DType::c128)),
      first_line_(lines.number()),
      first_row_(layout.first_row),
      points_may_group_(layout.separator == ';') {}

void RowParser::parse(std::string_view line, RowValues& values) {
  const std::size_t start = values.real.size();
  values.real.resize(start + layout_.width);
  if (!values.imag.empty()) values.imag.resize(values.real.size());
  if (!parse_plain(line, &values.real[start])) parse_cells(line, values, start);

  if (point_line_ == 0) {
    if (contains(line, '.')) point_line_ = lines_.number();
    if (layout_.separator == ',' && leading_zero_line_ == 0 && comma_line_ == 0 &&
        has_leading_zero_after_comma(line)) {
      leading_zero_line_ = lines_.number();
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

/// The fast way, for a row of real numbers in their usual spelling. False for anything else.
bool RowParser::parse_plain(std::string_view line, double* row) const {
  if (layout_.margin != 0) return false;
  const char* at = line.data();
  const char* last = at + line.size();
  const auto skip_spaces = [&] {
    while (at != last && *at == ' ') ++at;
  };
  const char mark = layout_.separator == blanks ? '\t' : layout_.separator;
  for (std::size_t column = 0; column < layout_.width; ++column) {
    skip_spaces();
    const char* end = scan_real(at, last, is_single(type_), row[column]);
    if (end == nullptr) return false;
    at = end;
    skip_spaces();
    if (at == last) return column + 1 == layout_.width;
    if (*at == mark) {
      ++at;
    } else if (layout_.separator != blanks || at == end) {
      return false;
    }
  }
  return at == last;
}

void RowParser::parse_cells(std::string_view line, RowValues& values, std::size_t start) {
  split_cells(line, layout_.separator, cells_);
  check_width();
  for (std::size_t i = 0; i < layout_.width; ++i) {
    const Number number = parse_cell(layout_.margin + i);
    values.real[start + i] = number.value.real();
    if (number.outcome != Number::Outcome::complex) continue;
    if (!is_complex(type_) && number.value.imag() != 0) {
      refuse_cell(layout_.margin + i, explain_imaginary(number.value, type_));
    }
    complex_ = true;
    values.imag.resize(values.real.size());
    values.imag[start + i] = number.value.imag();
  }
}

void RowParser::check_width() const {
  const std::size_t end = layout_.margin + layout_.width;
  std::size_t used = cells_.size();
  while (used > end && cells_[used - 1].empty()) --used;
  if (used != end) {
    const auto found = std::ranges::count_if(cells_, [](auto cell) { return !cell.empty(); });
    const bool maybe_decimal = layout_.separator == ',' && point_line_ == 0;
    lines_.fail(fmt::format(
        "the row has {} value{} up to column {}, but line {} has {} up to column {}{}", found,
        found == 1 ? "" : "s", used, first_line_, layout_.width, end,
        maybe_decimal ? " (if the commas are decimal commas, begin the file with a line sep=;)"
                      : ""));
  }
  for (std::size_t column = 0; column < layout_.margin; ++column) {
    if (!cells_[column].empty()) {
      lines_.file().fail(
          first_line_, fmt::format("column {} is empty here, but not on line {}; fill it in, or {}",
                                   column + 1, lines_.number(), label_advice));
    }
  }
}

Number RowParser::parse_cell(std::size_t column) {
  const std::string_view cell = cells_[column];
  if (cell.empty()) refuse_cell(column, "the cell is empty; write 0 or nan in it");
  std::string_view text = cell;
  if (cell.front() != '(' && contains(cell, ',')) {
    respelled_ = cell;
    std::ranges::replace(respelled_, ',', '.');
    text = respelled_;
    note_decimal_comma(cell);
  }
  double real = 0;
  if (scan_real(text.begin(), text.end(), is_single(type_), real) == text.end()) {
    return {real, Number::Outcome::real};
  }
  const Number number = parse_number(text, is_single(type_));
  if (number.valid()) return number;
  const bool too_large = number.outcome == Number::Outcome::too_large;
  const bool maybe_heading = lines_.number() == first_line_ && !too_large;
  refuse_cell(column, explain_refusal(too_large ? text : cell, is_single(type_)) +
                          std::string(maybe_heading ? heading_advice : ""));
}

void RowParser::note_decimal_comma(std::string_view cell) {
  if (comma_line_ == 0) {
    comma_line_ = lines_.number();
    // Semicolons are used because the comma is the decimal mark.
    if (layout_.separator != ';') ambiguous_cell_ = cell;
  }
  if (!ambiguous_cell_.empty() && !could_be_thousands(cell, ',')) ambiguous_cell_.clear();
}

void RowParser::refuse_cell(std::size_t column, std::string_view cause) const {
  lines_.fail(fmt::format("column {}: {}", column + 1, cause));
}

bool RowParser::first_row_numbers_the_columns() const {
  Cells cells;
  split_cells(first_row_, layout_.separator, cells);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i)) return false;
  }
  return true;
}

void RowParser::finish() const {
  const InputFile& file = lines_.file();
  if (!ambiguous_cell_.empty()) {
    file.fail(comma_line_, fmt::format("the comma in {} may be a decimal mark or separate "
                                       "thousands; write a decimal point, or leave the comma out",
                                       excerpt(ambiguous_cell_)));
  }
  if (points_may_group_ && point_line_ != 0) {
    file.warn(point_line_,
              "the points are read as decimal points; if they separate thousands, leave them out");
  }
  if (layout_.separator == ',' && point_line_ == 0 && comma_line_ == 0 &&
      (leading_zero_line_ != 0 || (layout_.width == 2 && layout_.names == 1))) {
    file.warn(std::max(leading_zero_line_, first_line_),
              "the commas are read as separators; if they are decimal commas, begin the file with "
              "a line sep=;");
  }
  if (layout_.separator == ',' && layout_.heading_lines == 0 && point_line_ > first_line_ &&
      first_row_numbers_the_columns()) {
    file.warn(first_line_, fmt::format("{} is read as values, though pandas writes such names for "
                                       "columns{}",
                                       excerpt(first_row_), heading_advice));
  }
}

}  // namespace plinalg::io
