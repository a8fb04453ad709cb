#include "io/table_cells.hpp"

#include <algorithm>
#include <utility>

#include "io/numbers.hpp"
#include "io/text.hpp"

namespace plinalg::io {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view cell_bounds = " \t,;|\"";

/// Whether the text begins with the likes of #DIV/0!, #N/A or ####, in any language.
bool begins_with_spreadsheet_error(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(cell_bounds));
  if (word.size() < 3 || word.front() != '#') return false;
  if (std::ranges::any_of(word, [](char c) { return is_letter(c) && !is_upper(c); })) return false;
  if (word.ends_with('!') || word.ends_with('?') || word.starts_with("#N/") || word == "#NV") {
    return true;
  }
  // Any other word must be a whole cell to be told from a comment, and a row from #1,2,3.
  const std::string_view rest = text.substr(word.size());
  if (std::ranges::any_of(word, is_digit) || rest.starts_with(' ')) return false;
  const std::size_t next = rest.find_first_not_of(cell_bounds);
  if (next == npos) return contains(word, '/');
  return is_digit(rest[next]) || rest[next] == '-';
}

/// Whether the byte begins a letter of any script, and not a symbol such as a currency's.
bool begins_letter(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return is_letter(c) || (byte > 0xC2 && byte != 0xE2 && byte != 0xEF);
}

Cell unquote(std::string_view cell) {
  cell = trim(cell);
  const bool quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return {quoted ? trim(cell.substr(1, cell.size() - 2)) : cell, quoted};
}

void split_at(std::string_view line, char separator, Cells& cells) {
  for (std::size_t at = 0; at <= line.size();) {
    while (at < line.size() && is_blank(line[at]) && (line[at] != separator || separator == blanks))
      ++at;
    if (separator == blanks && at == line.size()) return;
    const std::size_t end = end_of_cell(line, at, separator);
    cells.push_back(unquote(line.substr(at, end - at)));
    at = end + 1;
  }
}

/// Between tabs, spaces separate numbers but not the words of a name.
void split_at_tabs_and_spaces(std::string_view line, Cells& cells) {
  Cells between_tabs;
  split_at(line, '\t', between_tabs);
  for (const Cell& cell : between_tabs) {
    std::string_view words = cell.text;
    bool numbers = !cell.quoted && contains(words, ' ');
    while (numbers && !words.empty()) numbers = parse_number(take_word(words), false).valid();
    numbers ? split_at(cell.text, blanks, cells) : cells.push_back(cell);
  }
}

/// Whether the line is like "1,5  2,25": numbers with decimal commas, and blanks between them.
bool has_commas_within_numbers(std::string_view line) {
  Cells cells;
  split_cells(line, blanks, cells);
  const auto is_whole = [](std::string_view cell) {
    return cell.empty() || (is_meant_as_value(cell) && !cell.starts_with(',') &&
                            !cell.ends_with(',') && std::ranges::count(cell, ',') <= 1);
  };
  if (cells.size() < 2) return false;
  // The first cell may be a label.
  if (cells[0].quoted || (contains(line, '\t') && !contains(cells[0].text, ','))) cells[0] = {};
  return std::ranges::all_of(cells, is_whole, &Cell::text);
}

bool has_unprotected(std::string_view line, char wanted) {
  char closer = 0;
  for (const char c : line) {
    if (closer != 0) {
      if (c == closer) closer = 0;
    } else if (c == '"' || c == '(') {
      closer = c == '"' ? '"' : ')';
    } else if (c == wanted) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string_view table_content(std::string_view line) {
  const bool begins_as_number = line.size() > 1 && is_digit(line[line.front() == '-' ? 1 : 0]);
  if (begins_as_number && !contains(line, '#')) return line;
  const std::size_t first = line.find_first_not_of(cell_bounds);
  if (first == npos) return {};
  if (trim(line).starts_with('%') || trim(line).starts_with("```")) return {};
  const std::size_t hash = line.find('#', first);
  if (hash == npos || begins_with_spreadsheet_error(line.substr(hash))) return line;
  const std::string_view before = line.substr(0, hash);
  // A spreadsheet puts quotes around a comment that has a separator in it.
  if (trim(before).empty() || before == "\"") return {};
  return is_blank(before.back()) && hash > first ? before : line;
}

char separator_of(std::string_view line, std::optional<DecimalMark> decimal) {
  if (has_unprotected(line, ';')) return ';';
  if (has_unprotected(line, '|')) return '|';
  // Where commas do both jobs, the numbers that have one are quoted.
  if (decimal == DecimalMark::comma && std::ranges::count(line, ',') == 1 && !contains(line, '"'))
    return blanks;
  return has_unprotected(line, ',') && !has_commas_within_numbers(line) ? ',' : blanks;
}

std::size_t end_of_cell(std::string_view line, std::size_t begin, char separator) {
  if (begin < line.size() && line[begin] == '(') begin = line.find(')', begin);
  // A quote within quotes is doubled.
  while (begin < line.size() && line[begin] == '"') {
    begin = std::min(line.find('"', begin + 1), line.size()) + 1;
  }
  return std::min(line.find(separator, begin), line.size());
}

void split_cells(std::string_view line, char separator, Cells& cells) {
  cells.clear();
  if (separator == blanks && contains(line, '\t')) return split_at_tabs_and_spaces(line, cells);
  split_at(line, separator, cells);
}

bool groups_thousands(std::string_view cell, char mark) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const auto digits = [&] { return std::ranges::find_if_not(cell, is_digit) - cell.begin(); };
  if (digits() < 1 || digits() > 3 || cell.starts_with('0')) return false;
  cell.remove_prefix(digits());
  if (!cell.starts_with(mark)) return false;
  while (cell.starts_with(mark)) {
    cell.remove_prefix(1);
    if (digits() != 3) return false;
    cell.remove_prefix(3);
  }
  return cell.empty() || (contains(".,", cell.front()) && !contains(cell, mark));
}

bool is_meant_as_value(std::string_view cell) {
  const bool full_width_digit = cell.substr(0, 3) >= "\uFF10" && cell.substr(0, 3) <= "\uFF19";
  if (full_width_digit || begins_with_spreadsheet_error(cell)) return true;
  const std::string lower = lower_case(cell);
  for (const std::string_view missing : {"n/a", "na", "<na>", "null", "none"}) {
    if (lower == missing) return true;
  }
  if (lower.starts_with("err:5")) return true;  // LibreOffice's error codes.
  if (parse_number(cell, false).outcome != Number::Outcome::invalid) return true;
  // Digits ahead of all letters, with room for an exponent or a short unit: $5, 1,5e3, 12kg.
  const auto digit = std::ranges::find_if(cell, is_digit);
  return digit < std::ranges::find_if(cell, begins_letter) &&
         std::ranges::count_if(cell, begins_letter) <= 3;
}

}  // namespace plinalg::io
