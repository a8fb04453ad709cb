#pragma once

#include "io/dense.hpp"
#include "io/numbers.hpp"
#include "io/table_watch.hpp"

namespace plinalg::io {

/// Turns the rows of a table into numbers.
class RowParser {
 public:
  RowParser(const LineReader& lines, const TableLayout& layout, std::optional<DType> type,
            TableWatch& watch);

  /// Appends one row of `layout.width` values. `line` has no comment and is not empty.
  void parse(std::string_view line, RowValues& values);

  /// Whether a value was written as a complex number.
  [[nodiscard]] bool complex() const { return complex_; }

 private:
  bool parse_plain(std::string_view line, double* row) const;
  void parse_cells(std::string_view line, RowValues& values, std::size_t start);
  void check_width() const;
  Number parse_cell(std::size_t column);
  std::string_view with_decimal_points(std::string_view text);
  [[noreturn]] void refuse_cell(std::size_t column, std::string_view cause) const;

  const LineReader& lines_;
  const TableLayout& layout_;
  TableWatch& watch_;
  /// Without a wish, anything can be stored.
  DType type_;
  Index first_line_;
  Cells cells_;
  std::string respelled_;
  bool complex_ = false;
};

}  // namespace plinalg::io
