#include "io/table_preamble.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/formats.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"

namespace plinalg::io {
namespace {

constexpr std::size_t most_headings = 1000;

struct Heading {
  Index number;
  std::string text;
};

bool is_filled(std::string_view cell) { return !cell.empty(); }

/// Excel's "sep=;".
std::optional<char> declared_separator(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  if (line.size() < 5 || lower_case(line.substr(0, 4)) != "sep=") return std::nullopt;
  return is_blank(line[4]) ? blanks : line[4];
}

std::optional<Shape> declared_empty_shape(std::string_view line) {
  if (!line.starts_with(empty_table_mark)) return std::nullopt;
  line.remove_prefix(empty_table_mark.size());
  Shape shape{-1, -1};
  for (Index* size : {&shape.rows, &shape.cols}) {
    const std::string_view word = take_word(line);
    std::from_chars(word.data(), word.data() + word.size(), *size);
  }
  const auto [fewer, more] = std::minmax(shape.rows, shape.cols);
  return fewer == 0 && more <= max_extent ? std::optional(shape) : std::nullopt;
}

bool is_markdown_rule(std::string_view line) {
  return contains(line, '|') && line.find_first_not_of("|-:+ ") == std::string_view::npos;
}

bool is_mostly_values(const Cells& cells) {
  return 2 * std::ranges::count_if(cells, is_meant_as_value) >
         std::ranges::count_if(cells, is_filled);
}

bool mentions_a_value(std::string_view line) {
  Cells cells;
  split_cells(line, separator_of(line), cells);
  return std::ranges::any_of(cells, [](std::string_view cell) {
    while (!cell.empty()) {
      if (is_meant_as_value(take_word(cell))) return true;
    }
    return false;
  });
}

/// Refuses a line that has values and would be a row of the table but for a word in it.
void refuse_if_damaged_row(const InputFile& file, const Heading& heading, const Cells& cells) {
  if (std::ranges::none_of(cells, is_meant_as_value)) return;
  const auto word = std::ranges::find_if(
      cells, [](std::string_view cell) { return is_filled(cell) && !is_meant_as_value(cell); });
  if (word == cells.end()) return;
  file.fail(heading.number, fmt::format("column {}: {}{}", word - cells.begin() + 1,
                                        explain_refusal(*word, false), heading_advice));
}

[[noreturn]] void refuse_for_lack_of_values(const InputFile& file,
                                            const std::vector<Heading>& headings) {
  if (headings.empty()) file.fail(0, "there are only blank lines and comments, and no numbers");
  Cells cells;
  for (const Heading& heading : headings) {
    split_cells(heading.text, separator_of(heading.text), cells);
    refuse_if_damaged_row(file, heading, cells);
  }
  file.fail(headings.back().number, "there is no row of numbers up to here, where the line is " +
                                        excerpt(headings.back().text));
}

/// Whether the first column alone has no name above it, which is how pandas and R label rows.
bool leaves_first_column_unnamed(const Cells& names, const TableLayout& layout) {
  if (layout.names + 1 != layout.width) return false;
  if (names.size() >= layout.margin + layout.width) {
    return names[layout.margin].empty();
  }
  return layout.first_row.starts_with('"') && !trim(layout.first_row).ends_with('"');
}

/// Compares the columns' names, which are on line `number`, with the first row of values.
void check_names(const InputFile& file, Index number, const Cells& names, const Cells& row,
                 const TableLayout& layout) {
  if (leaves_first_column_unnamed(names, layout)) {
    file.fail(number, fmt::format("column 1 has no name, so it may label the rows; name it, or {}",
                                  label_advice));
  }
  // Between blanks, the words of a title cannot be told from names.
  const bool surely_names = layout.separator != blanks && layout.names > 1;
  const bool begins_a_count = row[layout.margin] == "0" || row[layout.margin] == "1";
  const bool may_be_one_column =
      layout.separator == ',' && layout.width == 2 && !contains(layout.first_row, '.');
  if (names.size() + 1 == layout.width && (surely_names || begins_a_count) && !may_be_one_column) {
    file.warn(number, fmt::format("there is one name fewer than columns, and column 1 is read as "
                                  "values; if it labels the rows, {}",
                                  label_advice));
  }
  if (surely_names && layout.names > layout.width) {
    file.warn(number, fmt::format("there are {} names, but the values fill only {} of the columns",
                                  layout.names, layout.width));
  }
}

/// Makes sure that what was passed over is not data, and notes the names of the columns.
void check_headings(const InputFile& file, const std::vector<Heading>& headings, const Cells& row,
                    TableLayout& layout) {
  Cells cells;
  Index names_line = 0;
  for (const Heading& heading : headings) {
    if (is_markdown_rule(heading.text)) continue;
    names_line = heading.number;
    split_cells(heading.text, layout.separator, cells);
    layout.names = static_cast<std::size_t>(std::ranges::count_if(cells, is_filled));
    if (layout.names == layout.width) refuse_if_damaged_row(file, heading, cells);
    if (mentions_a_value(heading.text)) {
      file.warn(heading.number, excerpt(heading.text) + " is skipped as a heading");
    }
  }
  // A column that has a name is not a margin, even if its first value is missing.
  if (layout.names == row.size() && layout.names == cells.size()) {
    layout.margin = 0;
    layout.width = row.size();
  }
  if (names_line != 0) check_names(file, names_line, cells, row, layout);
  layout.heading_lines = std::ssize(headings);
}

}  // namespace

TableLayout read_table_preamble(LineReader& lines) {
  TableLayout layout;
  std::optional<char> declared;
  std::vector<Heading> headings;
  Cells cells;
  for (std::string_view line; lines.next(line) && headings.size() <= most_headings;) {
    if (lower_case(trim(line).substr(0, 14)) == "%%matrixmarket") {
      lines.fail("this is a Matrix Market file; give it the extension .mtx");
    }
    if (line.starts_with("# type: sparse ")) {
      lines.fail(
          "this is Octave's list of a sparse matrix's entries; save full(A), or a .mtx file");
    }
    if (const auto shape = declared_empty_shape(line)) layout.empty_shape = shape;
    if (const auto separator = declared_separator(line)) {
      declared = separator;
      continue;
    }
    if (line == R"("")" || (!headings.empty() && trim(line).empty())) {
      layout.gap_line = lines.number();
    }
    line = table_content(line);
    if (line.empty()) continue;
    layout.separator = declared ? *declared : separator_of(line);
    split_cells(line, layout.separator, cells);
    if (!is_mostly_values(cells)) {
      headings.push_back({lines.number(), std::string(line)});
      layout.gap_line = 0;
      continue;
    }
    const auto first = std::ranges::find_if(cells, is_filled);
    const auto last = std::find_if(cells.rbegin(), cells.rend(), is_filled).base();
    layout.margin = static_cast<std::size_t>(first - cells.begin());
    layout.width = static_cast<std::size_t>(last - first);
    layout.first_row = line;
    layout.empty_shape.reset();
    check_headings(lines.file(), headings, cells, layout);
    return layout;
  }
  if (!layout.empty_shape || !headings.empty()) refuse_for_lack_of_values(lines.file(), headings);
  return layout;
}

}  // namespace plinalg::io
