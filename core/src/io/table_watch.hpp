#pragma once

#include "io/table_preamble.hpp"

namespace plinalg::io {

/// Watches a table's rows for signs that its author meant other values than those being read.
class TableWatch {
 public:
  TableWatch(const LineReader& lines, const TableLayout& layout);

  /// A line without values, with its comment.
  void see_skipped(std::string_view line);
  /// A cell of the row that `see_row` is given next.
  void see_decimal_comma(std::string_view cell);
  void see_row(std::string_view line);
  /// Raises the doubts that only the whole table could settle.
  void finish() const;

  [[nodiscard]] bool decimal_points() const { return point_line_ != 0; }
  [[nodiscard]] bool decimal_commas() const { return comma_line_ != 0; }

 private:
  void watch_decimal_marks(std::string_view line);
  void doubt_separators() const;
  void doubt_labels() const;
  [[nodiscard]] bool first_row_may_be_names() const;

  const LineReader& lines_;
  const TableLayout& layout_;
  Index first_line_;
  Index rows_ = 0;
  std::string first_row_;
  std::string second_row_;
  /// An empty row that may stand for missing values. Only the first among the rows is told.
  Index gap_line_;
  bool told_of_gap_ = false;
  /// The first lines with a decimal point and with a decimal comma.
  Index point_line_ = 0;
  Index comma_line_ = 0;
  /// Between semicolons, 1.234 may be a thousand, until a cell like 1.5 shows otherwise.
  bool points_may_group_;
  /// A cell like 1,234, for as long as no other has shown the comma to be a decimal one.
  std::string ambiguous_cell_;
  /// The first line like 1,05 or -0,5, whose cells nobody would write as integers.
  Index split_decimal_line_ = 0;
  Cells cells_;
};

}  // namespace plinalg::io
