#pragma once

#include "io/dense.hpp"
#include "io/numbers.hpp"
#include "io/table_preamble.hpp"

namespace plinalg::io {

/// Turns the rows of a table into numbers, and watches that they are all written the same way.
class RowParser {
 public:
  RowParser(const LineReader& lines, const TableLayout& layout, std::optional<DType> type);

  /// Appends one row of `layout.width` values. `line` has no comment and is not empty.
  void parse(std::string_view line, RowValues& values);
  /// Raises the doubts that only the whole table could settle.
  void finish() const;

  /// Whether a value was written as a complex number.
  [[nodiscard]] bool complex() const { return complex_; }
  [[nodiscard]] bool decimal_commas() const { return comma_line_ != 0; }

 private:
  bool parse_plain(std::string_view line, double* row) const;
  void parse_cells(std::string_view line, RowValues& values, std::size_t start);
  void check_width() const;
  Number parse_cell(std::size_t column);
  void note_decimal_comma(std::string_view cell);
  [[noreturn]] void refuse_cell(std::size_t column, std::string_view cause) const;
  [[nodiscard]] bool first_row_numbers_the_columns() const;

  const LineReader& lines_;
  const TableLayout& layout_;
  /// Without a wish, anything can be stored.
  DType type_;
  Index first_line_;
  std::string first_row_;
  /// Between semicolons, 1.234 may be a thousand, until a cell like 1.5 shows otherwise.
  bool points_may_group_;
  Cells cells_;
  std::string respelled_;
  bool complex_ = false;
  /// The first lines with a decimal point and with a decimal comma.
  Index point_line_ = 0;
  Index comma_line_ = 0;
  /// A cell like 1,234, for as long as no other has shown the comma to be a decimal one.
  std::string ambiguous_cell_;
  /// The first line with a cell like the 05 of 1,05.
  Index leading_zero_line_ = 0;
};

}  // namespace plinalg::io
