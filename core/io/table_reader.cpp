// Turns the rows of a table into numbers.
#include <fmt/core.h>

#include <algorithm>

#include "io/dense.hpp"
#include "io/formats.hpp"
#include "io/numbers.hpp"
#include "io/scan_real.hpp"
#include "io/table_layout.hpp"
#include "io/text.hpp"

namespace plinalg::io {
namespace {

/// Rows go to the column-major matrix in blocks, so that each column gets a run of values.
constexpr std::size_t values_per_block = 1 << 17;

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

/// Whether the line is like 2,05 or -0,5, whose cells nobody would write as integers.
bool is_split_decimal(std::string_view line) {
  const std::size_t at = line.find(",0");
  return line.starts_with("-0,") || (at < line.size() - 2 && is_digit(line[at + 2]));
}

class RowParser {
 public:
  RowParser(const LineReader& lines, const TableLayout& layout, const Request& request)
      : lines_(lines),
        layout_(layout),
        width_(static_cast<std::size_t>(layout.shape.cols)),
        stated_(request.options.decimal.has_value()),
        type_(request.type.value_or(DType::c128)) {
    if (stated_) mark_ = request.options.decimal == DecimalMark::comma ? ',' : '.';
  }

  /// Appends one row. `line` has no comment and is not empty.
  void parse(std::string_view line, RowValues& values) {
    const std::size_t start = values.real.size();
    values.real.resize(start + width_);
    if (!values.imag.empty()) values.imag.resize(values.real.size());
    if (!parse_plain(line, &values.real[start])) parse_cells(line, values, start);
    if (mark_ == 0 && layout_.separator == ',' && width_ == 2 && !layout_.sure_of_separator &&
        split_line_ == 0 && is_split_decimal(line)) {
      split_line_ = lines_.number();
    }
  }

  /// Raises the doubts that a later row could have settled.
  void finish() const {
    if (!doubt_.empty()) lines_.file().fail(mark_line_, doubt_);
    if (mark_ != 0 || split_line_ == 0) return;
    lines_.file().fail(split_line_,
                       "the comma may be a decimal mark; give --decimal comma if so, or "
                       "--separator comma if there are two columns");
  }

  [[nodiscard]] bool complex() const { return complex_; }
  [[nodiscard]] std::optional<DecimalMark> decimal() const {
    if (mark_ == 0) return std::nullopt;
    return mark_ == ',' ? DecimalMark::comma : DecimalMark::point;
  }

 private:
  /// The fast way, for real numbers in their usual spelling whose decimal mark is beyond doubt.
  [[gnu::flatten]] bool parse_plain(std::string_view line, double* row) {
    const char separator = layout_.separator;
    const bool spaced = separator == blanks;
    if (layout_.first > (layout_.labelled ? 1 : 0)) return false;
    if (layout_.labelled) {
      const bool tabs = spaced && contains(line, '\t');
      if (spaced && !tabs) line = trim(line);
      line.remove_prefix(std::min(end_of_cell(line, 0, tabs ? '\t' : separator) + 1, line.size()));
    }
    if ((mark_ != '.' || !doubt_.empty()) && contains(line, '.')) return false;
    if (mark_ == ',' && doubt_.empty() && separator != ',') line = with_decimal_points(line);
    const char mark = spaced ? '\t' : separator;
    if (parse_single_digits(line, spaced && line.size() > 1 && line[1] == ' ' ? ' ' : mark,
                            {row, width_})) {
      return true;
    }
    const char* at = line.data();
    const char* last = at + line.size();
    const bool integers = mark_ == 0;
    const auto skip_spaces = [&] {
      while (at != last && *at == ' ') ++at;
    };
    for (std::size_t column = 0; column < width_; ++column) {
      skip_spaces();
      const char* end = integers ? scan_integer(at, last, row[column]) : nullptr;
      if (end == nullptr) end = scan_real(at, last, is_single(type_), row[column]);
      if (end == nullptr) return false;
      at = end;
      skip_spaces();
      if (at == last) return column + 1 == width_;
      if (*at == mark) {
        ++at;
      } else if (!spaced || at == end) {
        return false;
      }
    }
    return at == last;
  }

  void parse_cells(std::string_view line, RowValues& values, std::size_t start) {
    split_cells(line, layout_.separator, cells_);
    check_width();
    for (std::size_t i = 0; i < width_; ++i) {
      const Number number = parse_cell(layout_.first + i);
      values.real[start + i] = number.value.real();
      if (number.outcome != Number::Outcome::complex) continue;
      if (!fits(number.value, type_))
        refuse(layout_.first + i, explain_misfit(number.value, type_));
      complex_ = true;
      values.imag.resize(values.real.size());
      values.imag[start + i] = number.value.imag();
    }
  }

  void check_width() const {
    const std::size_t end = layout_.first + width_;
    std::size_t used = cells_.size();
    while (used > end && cells_[used - 1].text.empty()) --used;
    if (used != end) {
      std::string advice;
      if (lines_.number() == layout_.first_line + 1 && layout_.heading_lines == 0) {
        advice = fmt::format("; if line {} is a heading, give --header yes", layout_.first_line);
      }
      if (lines_.number() == layout_.first_line) advice = "; if a title is above, put # before it";
      if (layout_.separator == ',' && mark_ == 0) {
        advice += "; if the commas are decimal commas, give --decimal comma";
      }
      lines_.fail(fmt::format("the row has {} cell{}, but the table has {} column{}{}", used,
                              used == 1 ? "" : "s", end, end == 1 ? "" : "s", advice));
    }
    for (std::size_t column = 0; column < layout_.first && !layout_.labelled; ++column) {
      if (cells_[column].text.empty()) continue;
      lines_.file().fail(
          layout_.first_line,
          fmt::format("column {} is empty here, but not on line {}; fill it in, or give "
                      "--header yes if this line names the columns",
                      column + 1, lines_.number()));
    }
  }

  Number parse_cell(std::size_t column) {
    const std::string_view cell = cells_[column].text;
    if (cell.empty()) refuse(column, empty_cell_advice);
    const bool point = contains(cell, '.');
    const bool comma = cell.front() != '(' && contains(cell, ',');
    std::string_view text = comma ? with_decimal_points(cell) : cell;
    if (const char other = mark_ == ',' ? '.' : ','; stated_ && (mark_ == ',' ? point : comma)) {
      if (!groups_thousands(cell, other)) {
        refuse(column, fmt::format("{} does not suit --decimal {}", excerpt(cell),
                                   mark_ == ',' ? "comma" : "point"));
      }
      std::string digits(cell);
      std::erase(digits, other);
      text = with_decimal_points(digits);
    }
    double real = 0;
    const bool plain = scan_real(text.begin(), text.end(), is_single(type_), real) == text.end();
    const Number number =
        plain ? Number{real, Number::Outcome::real} : parse_number(text, is_single(type_));
    if (number.outcome == Number::Outcome::too_large)
      refuse(column, explain_refusal(text, is_single(type_)));
    if (!number.valid())
      refuse(column, explain_refusal(cell, false).append(advice_on(cell, column)));
    if (!stated_ && (point || comma)) see_mark(cell, point ? '.' : ',');
    return number;
  }

  [[nodiscard]] std::string_view advice_on(std::string_view cell, std::size_t column) const {
    if (groups_thousands(cell, '.')) return ", or give --decimal comma";
    if (groups_thousands(cell, ',')) return ", or give --decimal point";
    if (lines_.number() != layout_.first_line) return "";
    if (layout_.heading_lines == 0 || (column == layout_.first && !layout_.labelled))
      return header_advice;
    return is_meant_as_value(cell) ? "" : "; if the column holds text, save the table without it";
  }

  /// Semicolons are used because the comma is the decimal mark. So between them 1.234 is in doubt,
  /// and elsewhere 1,234, until a cell like 1.5 settles it.
  void see_mark(std::string_view cell, char mark) {
    if (mark_ == 0) {
      mark_ = mark;
      mark_line_ = lines_.number();
      if ((mark == '.') == (layout_.separator == ';')) {
        doubt_ = fmt::format(
            "the {} in {} may be a decimal mark or separate thousands; give --decimal "
            "point or --decimal comma",
            mark == '.' ? "point" : "comma", excerpt(cell));
      }
      if (mark == ',' && width_ == 1 && cells_.size() == 2 && layout_.first == 0 &&
          !layout_.sure_of_separator) {
        lines_.fail(
            "the comma may be a decimal mark or a separator; give --decimal comma, or else "
            "leave out the semicolons");
      }
    } else if (mark != mark_) {
      lines_.fail(
          fmt::format("{} and line {} differ in their decimal mark, so one may separate "
                      "thousands; give --decimal point or --decimal comma",
                      excerpt(cell), mark_line_));
    }
    if (!doubt_.empty() && !groups_thousands(cell, mark)) doubt_.clear();
  }

  /// The result is valid until the next call.
  std::string_view with_decimal_points(std::string_view text) {
    respelled_ = text;
    for (char& c : respelled_) c = c == ',' ? '.' : c;  // Unlike std::replace, this is vectorized.
    return respelled_;
  }

  [[noreturn]] void refuse(std::size_t column, std::string_view cause) const {
    lines_.fail(fmt::format("column {}: {}", column + 1, cause));
  }

  const LineReader& lines_;
  const TableLayout& layout_;
  std::size_t width_;
  /// Whether the user stated the decimal mark.
  bool stated_;
  /// Without a wish, anything can be stored.
  DType type_;
  /// The decimal mark, 0 until one is seen, and the first line with it.
  char mark_ = 0;
  Index mark_line_ = 0;
  std::string doubt_;
  Index split_line_ = 0;
  bool complex_ = false;
  Cells cells_;
  std::string respelled_;
};

std::string describe_storage(const TableLayout& layout, std::optional<DecimalMark> decimal) {
  return fmt::format("separated by {}{}{}{}",
                     is_blank(layout.separator) ? "blanks" : excerpt({&layout.separator, 1}),
                     decimal == DecimalMark::comma ? ", with decimal commas" : "",
                     layout.labelled ? ", beside row labels" : "",
                     layout.heading_lines > 0 ? ", below a heading" : "");
}

/// A label can make its row look like a comment, or show that the last row is no part of the
/// matrix.
void check_label(const LineReader& lines, const TableLayout& layout, std::string_view line,
                 bool comment) {
  Cells cells;
  split_cells(line, layout.separator, cells);
  if (cells.size() != layout.first + layout.shape.cols ||
      !parse_number(cells.back().text, false).valid())
    return;
  const std::string label = lower_case(cells[0].text);
  if (comment ? label.size() < 2 : !label.ends_with("total") && cells[0].text != "All") return;
  lines.fail(fmt::format("this line may be {} or a row; remove it, or change its label",
                         comment ? "a comment" : "totals"));
}

/// Parses the whole table, and gives its rows to `take(block, top)`; `top` rows precede the block.
template <class Take>
FileInfo scan_table(const InputFile& file, const TableLayout& layout, const Request& request,
                    Take take) {
  constexpr std::string_view changed = "the file changed while it was being read";
  LineReader lines(file);
  RowParser parser(lines, layout, request);
  RowValues block;
  Index rows = 0;
  for (std::string_view line; lines.next(line);) {
    const std::string_view row = table_content(line);
    if (row.empty() && layout.labelled) check_label(lines, layout, line, true);
    if (row.empty() || lines.number() < layout.first_line) continue;
    if (++rows > layout.shape.rows) file.fail(0, changed);
    if (rows == layout.shape.rows && layout.labelled) check_label(lines, layout, row, false);
    parser.parse(row, block);
    if (block.real.size() < values_per_block && rows < layout.shape.rows) continue;
    take(block, rows - std::ssize(block.real) / layout.shape.cols);
    block.real.clear();
    block.imag.clear();
  }
  if (rows < layout.shape.rows) file.fail(0, changed);
  parser.finish();
  FileInfo info = describe_dense(layout.shape, parser.complex() ? DType::c128 : DType::f64,
                                 describe_storage(layout, parser.decimal()));
  info.separator = layout.separator;
  info.decimal = parser.decimal();
  return info;
}

}  // namespace

FileContents read_table(const InputFile& file, const Request& request) {
  const TableLayout layout = read_table_layout(file, request.options);
  const auto [rows, cols] = layout.shape;
  const DType type = request.type.value_or(DType::f64);
  if (rows == 0 || cols == 0) {
    return contents_with(describe_dense(layout.shape, DType::f64, "no values"),
                         allocate(file, layout.shape, type));
  }
  // With more cells than bytes some row must be short, and this names it before any allocation.
  if (request.as == ReadAs::description || rows > file.size() / cols) {
    FileInfo info = scan_table(file, layout, request, [](const RowValues&, Index) {});
    if (request.as == ReadAs::description) return {std::move(info)};
  }
  AnyMatrix matrix = allocate(file, layout.shape, type);
  FileInfo info = scan_table(file, layout, request, [&](const RowValues& block, Index top) {
    const auto* real = std::get_if<HostMatrix<double>>(&matrix);
    if (!request.type && real != nullptr && !block.imag.empty()) matrix = as_complex(file, *real);
    const Index width = layout.shape.cols;
    assign(detail::output_of(matrix).block(top, 0, std::ssize(block.real) / width, width), block);
  });
  return contents_with(std::move(info), std::move(matrix));
}

}  // namespace plinalg::io
