// Tells a table's titles, names and labels from its values.
#include "io/table_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <deque>

#include "io/formats.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"

namespace plinalg::io {
namespace {

using std::ranges::adjacent_find, std::ranges::all_of, std::ranges::any_of, std::ranges::count_if,
    std::ranges::find_if, std::ranges::none_of;

constexpr std::size_t most_headings = 1000;

/// What pandas calls a column that it has read without a name.
bool is_unnamed(const Cell& cell) { return cell.text.starts_with("Unnamed: "); }
bool is_filled(const Cell& cell) { return !cell.text.empty() && !is_unnamed(cell); }
bool is_value(const Cell& cell) { return is_meant_as_value(cell.text); }
bool is_word(const Cell& cell) { return is_filled(cell) && !is_value(cell); }
bool is_number(const Cell& cell) { return parse_number(cell.text, false).valid(); }

/// Negative unless the cell is digits alone.
Index natural_in(const Cell& cell) {
  Index value = -1;
  const char* end = std::from_chars(cell.text.begin(), cell.text.end(), value).ptr;
  return end == cell.text.end() ? value : -1;
}

bool counts_from(const Cells& cells, Index start) {
  return all_of(cells, [&](const Cell& cell) { return natural_in(cell) == start++; });
}

bool is_year(const Cell& cell) { return natural_in(cell) >= 1800 && natural_in(cell) <= 2200; }

/// A line near the top of the table. Its filled cells lie from `begin` up to `end`.
struct Line {
  void split(char separator) {
    split_cells(text, separator, cells);
    filled = count_if(cells, is_filled);
    begin = find_if(cells, is_filled) - cells.begin();
    end = std::max(begin, cells.rend() - std::find_if(cells.rbegin(), cells.rend(), is_filled));
  }
  [[nodiscard]] Cells from(Index first) const {
    return {cells.begin() + std::min(first, end), cells.begin() + end};
  }
  [[nodiscard]] bool has_gaps() const { return filled != end - begin; }
  /// R quotes names and labels, and no numbers.
  [[nodiscard]] bool has_quoted_label() const { return cells[0].quoted && !cells.back().quoted; }

  Index number = 0;
  std::string text;
  Cells cells;
  Index filled = 0, begin = 0, end = 0;
};

class LayoutReader {
 public:
  LayoutReader(const InputFile& file, const ReadOptions& options)
      : lines_(file), options_(options) {}

  TableLayout read() {
    if (!find_first_row()) return {.shape = shape_without_rows()};
    std::string_view line;
    while (rows_at_top() < 4 && next_row(line)) keep(line);
    if (!options_.header && headings_ == 0 && rows_at_top() > 1 && begins_with_names()) {
      options_.header = true;
      headings_ = 1;
    }
    for (std::size_t i = 0; i < headings_; ++i) see_heading(top_[i]);
    place_values();
    check_first_row();
    layout_.first_line = row().number;
    layout_.heading_lines = static_cast<Index>(headings_);
    for (layout_.shape.rows = rows_at_top(); next_row(line);) ++layout_.shape.rows;
    if (lone_empty_cell_ != 0 && layout_.shape.cols == 1) refuse_empty_cell(lone_empty_cell_);
    return layout_;
  }

 private:
  [[nodiscard]] const Line& row(std::size_t i = 0) const { return top_[headings_ + i]; }
  [[nodiscard]] Index rows_at_top() const { return static_cast<Index>(top_.size() - headings_); }
  /// Between spaces, a cell's place says nothing, and the words of a title look like names.
  [[nodiscard]] bool spaced() const {
    return layout_.separator == blanks && !contains(row().text, '\t');
  }
  [[noreturn]] void fail(Index line, std::string_view cause) const {
    lines_.file().fail(line, cause);
  }

  bool next_row(std::string_view& content) {
    for (std::string_view line; lines_.next(line);) {
      content = table_content(line);
      if (!content.empty()) return true;
      // This is how pandas writes NaN in a single column.
      if (line == R"("")" && lone_empty_cell_ == 0) lone_empty_cell_ = lines_.number();
      if (line.starts_with(empty_table_mark)) empty_shape_ = line.substr(empty_table_mark.size());
      if (lower_case(trim(line).substr(0, 14)) == "%%matrixmarket") {
        lines_.fail("this is a Matrix Market file; give it the extension .mtx");
      }
    }
    return false;
  }

  void keep(std::string_view line) {
    top_.emplace_back(Line{lines_.number(), std::string(line)}).split(layout_.separator);
  }

  bool find_first_row() {
    for (std::string_view line; headings_ <= most_headings && next_row(line);) {
      const std::string_view hint = line.substr(line.starts_with('"') ? 1 : 0);
      if (hint.size() > 4 && lower_case(hint.substr(0, 4)) == "sep=") {  // As Excel takes it.
        options_.separator = options_.separator.value_or(hint[4]);
        continue;
      }
      layout_.separator = options_.separator.value_or(separator_of(line, options_.decimal));
      keep(line);
      if (holds_values(row())) return true;
      ++headings_;
      lone_empty_cell_ = 0;
    }
    return false;
  }

  [[nodiscard]] bool holds_values(const Line& line) const {
    if (options_.header && headings_ == 0) return !*options_.header;
    if (line.filled == 0 || any_of(line.cells, is_unnamed)) return false;
    // Labels may outnumber the values, where the user or the names above leave room for them.
    const bool labelled =
        options_.index == true || (headings_ > 0 && top_[headings_ - 1].filled < line.filled);
    return 2 * count_if(line.cells, is_value) > line.filled ||
           (labelled && is_value(line.cells[line.end - 1]));
  }

  [[nodiscard]] Shape shape_without_rows() const {
    for (const Line& line : top_) {
      if (any_of(line.cells, is_value)) refuse_unless_names(line);
    }
    if (!top_.empty()) {
      fail(top_.back().number,
           "there is no row of numbers up to here, where the line is " + excerpt(top_.back().text));
    }
    std::string_view sizes = empty_shape_;
    const Shape shape{natural_in({take_word(sizes)}), natural_in({take_word(sizes)})};
    if (std::min(shape.rows, shape.cols) != 0 || std::max(shape.rows, shape.cols) > max_extent) {
      fail(0, "there are only blank lines and comments, and no numbers");
    }
    return shape;
  }

  /// Whether a first line of numbers is surely names, since it leaves room for labels below it.
  [[nodiscard]] bool begins_with_names() const {
    const Line& next = row(1);
    if (row().has_gaps() || row().filled + 1 != next.end - next.begin) return false;
    if (next.has_quoted_label() && !row().has_quoted_label()) return true;
    const Cells names = row().from(row().begin);
    const bool usual = counts_from(names, 0) ||
                       (is_like_numeric_names(names) && !is_year(next.cells[next.end - 1]));
    if (row().begin != next.begin + 1) return spaced() && row().text.starts_with(' ') && usual;
    return usual || is_word(next.cells[next.begin]);
  }

  /// Finds the names, which are wider than titles and units. Refuses what may be a damaged row.
  void see_heading(Line& line) {
    line.split(layout_.separator);
    Cells words;
    if (row().filled == 1) split_cells(line.text, blanks, words);
    if ((std::abs(line.filled - row().filled) <= 1 && any_of(line.cells, is_value)) ||
        any_of(words, is_number)) {
      refuse_unless_names(line);
    }
    if (line.text.find_first_not_of("|-:+ ") == std::string::npos) return;  // Markdown's rule.
    const bool fills_a_gap = names_ != nullptr && names_->begin > line.begin && names_->filled > 1;
    if (fills_a_gap && names_->filled + 1 == line.filled && !options_.index) doubt_labels();
    if (names_ == nullptr || spaced() || line.filled >= names_->filled) names_ = &line;
  }

  void refuse_unless_names(const Line& line) const {
    if ((options_.header == true && &line == &top_[0]) || any_of(line.cells, is_unnamed)) return;
    const Index column =
        (find_if(line.cells, is_word) - line.cells.begin()) % std::ssize(line.cells);
    fail(line.number, fmt::format("column {}: {}{}", column + 1,
                                  explain_refusal(line.cells[column].text, false), header_advice));
  }

  void place_values() {
    Index begin = row().begin;
    Index end = row().end;
    Index labels = options_.index == true ? 1 : 0;
    const bool aligned = names_ != nullptr && names_->filled > 0 && !spaced();
    if (names_ != nullptr && begin == 0 && names_->filled + 1 == end && !names_->has_gaps() &&
        names_->cells.size() + 1 == row().cells.size()) {
      if (!options_.index) check_one_name_fewer();
      labels = options_.index == false ? 0 : 1;
    } else if (aligned && names_->begin > begin) {
      const bool marked = names_->begin == begin + 1 || is_word(row().cells[begin]) ||
                          any_of(names_->cells, is_unnamed);
      if (!options_.index && (!marked || names_->has_gaps() || names_->end < end)) doubt_labels();
      labels = options_.index == false ? 0 : names_->begin - begin;
      end = std::max(end, names_->end);
    } else if (aligned && !names_->has_gaps() && names_->end >= end) {
      // A column that has a name is not a margin, even if its values are missing.
      begin = names_->begin;
      end = names_->end;
    }
    layout_.labelled = labels > 0;
    layout_.first = static_cast<std::size_t>(begin + labels);
    layout_.shape.cols = end - begin - labels;
    if (layout_.shape.cols < 1) fail(row().number, "the row has labels, but no values");
    layout_.sure_of_separator = options_.separator || options_.decimal || named();
    // A label whose values are all missing looks like a heading.
    if (const Line& last = top_[std::max<std::size_t>(headings_, 1) - 1];
        labels > 0 && named() && &last != names_ && last.filled == 1 && last.begin == begin) {
      refuse_empty_cell(last.number);
    }
  }

  [[nodiscard]] bool named() const {
    return names_ != nullptr && names_->filled >= layout_.shape.cols;
  }

  /// That is how R marks labels. But a title may have as many words, so the labels must look right.
  void check_one_name_fewer() const {
    Cells labels;
    for (Index i = 0; i < rows_at_top(); ++i) labels.push_back(row(i).cells[0]);
    const Cell& label = labels[0];
    if (none_of(labels, is_number) || row().has_quoted_label()) return;
    if (is_word(label)) refuse_unless_names(row());
    if (layout_.separator == ',' && row().end == 2 && !options_.separator && !options_.decimal &&
        !label.quoted && !contains(row().text, '.')) {
      fail(row().number,
           "there is one name, so the comma may be a decimal mark; give --decimal comma "
           "if so, or else --decimal point");
    }
    const auto is_prose = [](const Cell& name) {
      return !name.quoted && name.text.find_first_of(" \"") != std::string::npos;
    };
    const Index start = natural_in(label);
    if (start >= 0 && !spaced() && names_->filled > 1 && none_of(names_->cells, is_prose)) return;
    if (headings_ > 1 || labels.size() < 2 || !(counts_from(labels, 0) || counts_from(labels, 1)))
      doubt_labels();
  }

  [[noreturn]] void doubt_labels() const {
    fail(names_ != nullptr ? names_->number : row().number,
         "column 1 has no name, so it may label the rows; give --index yes if it does, or --index "
         "no if it holds values");
  }

  [[noreturn]] void refuse_empty_cell(Index line) const {
    fail(line, fmt::format("column {}: {}", layout_.first + 1, empty_cell_advice));
  }

  void check_first_row() const {
    const Line& first = row();
    if (!named() && options_.header != false && rows_at_top() > 1 &&
        may_be_names(first.from(layout_.first), row(1).from(layout_.first), rows_at_top() > 2)) {
      fail(first.number, fmt::format("{} may name the columns; {}give --header yes if it does, or "
                                     "--header no if it holds values",
                                     excerpt(first.text),
                                     headings_ > 0 ? "put # before the lines above it, and " : ""));
    }
    const bool numbered = first.has_quoted_label() && natural_in(first.cells[0]) >= 0;
    if (numbered && !named() && !options_.index && !layout_.labelled) doubt_labels();
    Cells cells;
    if (!options_.separator && !spaced()) split_cells(first.text, '\t', cells);
    if (any_of(cells, [](const Cell& cell) { return groups_thousands(cell.text, ' '); })) {
      fail(first.number, "a space may separate thousands; leave it out, or give --separator space");
    }
  }

  LineReader lines_;
  /// The user's, and then what the file itself states.
  ReadOptions options_;
  TableLayout layout_;
  /// The headings, and then a few rows.
  std::deque<Line> top_;
  std::size_t headings_ = 0;
  const Line* names_ = nullptr;
  Index lone_empty_cell_ = 0;
  std::string empty_shape_;
};

}  // namespace

bool is_like_numeric_names(const Cells& row) {
  if (row.size() < 2) return false;
  const auto strictly = [&](auto out_of_order) {
    return adjacent_find(row, out_of_order, natural_in) == row.end();
  };
  return counts_from(row, 0) ||
         (all_of(row, is_year) && (strictly(std::greater_equal()) || strictly(std::less_equal())));
}

bool may_be_names(const Cells& first, const Cells& second, bool more_rows) {
  const auto needlessly_quoted = [](const Cell& cell) {
    return cell.quoted && !contains(cell.text, ',');
  };
  if (all_of(first, needlessly_quoted) && !second.empty() && !second.back().quoted) return true;
  if (!is_like_numeric_names(first)) return false;
  if (is_year(first.front())) return !all_of(second, is_year);
  // Plain matrices begin with 0,1,2 / 3,4,5, and many of two by two integers with 0,1.
  if (counts_from(second, std::ssize(first))) return false;
  const auto has_decimals = [](const Cell& cell) {
    return cell.text.find_first_of(".,") != std::string::npos;
  };
  return first.size() > 2 || more_rows || any_of(second, has_decimals);
}

TableLayout read_table_layout(const InputFile& file, const ReadOptions& options) {
  return LayoutReader(file, options).read();
}

}  // namespace plinalg::io
