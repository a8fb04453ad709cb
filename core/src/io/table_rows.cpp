#include "io/table_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "io/text.hpp"

namespace plinalg::io {
namespace {

/// A row such as 0,1,1,0 has every cell in a known place, so it needs no scan.
bool parse_single_digits(std::string_view line, char separator, std::span<double> row) {
  if (line.size() != 2 * row.size() - 1) return false;
  bool right = true;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const auto digit = static_cast<unsigned char>(line[2 * i] - '0');
    right &= digit <= 9;
    row[i] = digit;
  }
  for (std::size_t i = 1; i < line.size(); i += 2) right &= line[i] == separator;
  return right;
}

}  // namespace

RowParser::RowParser(const LineReader& lines, const TableLayout& layout, std::optional<DType> type,
                     TableWatch& watch)
    : lines_(lines),
      layout_(layout),
      watch_(watch),
      type_(type.value_or(DType::c128)),
      first_line_(lines.number()) {}

void RowParser::parse(std::string_view line, RowValues& values) {
  const std::size_t start = values.real.size();
  values.real.resize(start + layout_.width);
  if (!values.imag.empty()) values.imag.resize(values.real.size());
  std::string_view plain = line;
  if (layout_.separator == ';' && watch_.decimal_commas()) plain = with_decimal_points(line);
  if (!parse_plain(plain, &values.real[start])) parse_cells(line, values, start);
  watch_.see_row(line);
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
  const bool spaced = layout_.separator == blanks && line.size() > 1 && line[1] == ' ';
  if (parse_single_digits(line, spaced ? ' ' : mark, {row, layout_.width})) return true;
  const bool integers = !watch_.decimal_points() && !watch_.decimal_commas();
  for (std::size_t column = 0; column < layout_.width; ++column) {
    skip_spaces();
    const char* end = integers ? scan_short_integer(at, last, row[column]) : nullptr;
    if (end == nullptr) end = scan_real(at, last, is_single(type_), row[column]);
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
    std::string advice;
    if (layout_.heading_lines == 0 && lines_.number() == first_line_ + 1) {
      advice = fmt::format("; if line {} is a heading, put # before it", first_line_);
    }
    if (layout_.separator == ',' && !watch_.decimal_points()) {
      advice += "; if the commas are decimal commas, begin the file with a line sep=;";
    }
    lines_.fail(
        fmt::format("the row has {} value{} up to column {}, but line {} has {} up to column {}{}",
                    found, found == 1 ? "" : "s", used, first_line_, layout_.width, end, advice));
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
    text = with_decimal_points(cell);
    watch_.see_decimal_comma(cell);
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

/// The result is valid until the next call.
std::string_view RowParser::with_decimal_points(std::string_view text) {
  respelled_ = text;
  for (char& c : respelled_) c = c == ',' ? '.' : c;  // Unlike std::replace, this is vectorized.
  return respelled_;
}

void RowParser::refuse_cell(std::size_t column, std::string_view cause) const {
  lines_.fail(fmt::format("column {}: {}", column + 1, cause));
}

}  // namespace plinalg::io
