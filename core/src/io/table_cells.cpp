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

/// The end of the cell that begins at `begin`.
std::size_t end_of_cell(std::string_view line, std::size_t begin, char separator) {
  if (begin < line.size() && (line[begin] == '"' || line[begin] == '(')) {
    const std::size_t close = line.find(line[begin] == '"' ? '"' : ')', begin + 1);
    if (close == npos) return line.size();
    begin = close;
  }
  if (separator != blanks) return std::min(line.find(separator, begin), line.size());
  while (begin < line.size() && !is_blank(line[begin])) ++begin;
  return begin;
}

std::string_view unquote(std::string_view cell) {
  cell = trim(cell);
  const bool quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return quoted ? trim(cell.substr(1, cell.size() - 2)) : cell;
}

void split_at_blanks(std::string_view line, Cells& cells) {
  bool tab_means_empty = true;
  for (std::size_t at = 0; at < line.size();) {
    if (line[at] == '\t' && std::exchange(tab_means_empty, true)) cells.emplace_back();
    if (is_blank(line[at])) {
      ++at;
      continue;
    }
    const std::size_t end = end_of_cell(line, at, blanks);
    cells.push_back(unquote(line.substr(at, end - at)));
    tab_means_empty = false;
    at = end;
  }
  if (tab_means_empty) cells.emplace_back();
}

/// Whether the line is like "1,5  2,25": numbers with decimal commas, and blanks between them.
bool has_commas_within_numbers(std::string_view line) {
  Cells cells;
  split_cells(line, blanks, cells);
  return cells.size() > 1 && std::ranges::all_of(cells, [](std::string_view cell) {
           return cell.empty() || (is_meant_as_value(cell) && !cell.starts_with(',') &&
                                   !cell.ends_with(',') && std::ranges::count(cell, ',') <= 1);
         });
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

bool is_empty_row(std::string_view line) { return line.find_first_not_of(cell_bounds) == npos; }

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

char separator_of(std::string_view line) {
  if (has_unprotected(line, ';')) return ';';
  if (has_unprotected(line, '|')) return '|';
  return has_unprotected(line, ',') && !has_commas_within_numbers(line) ? ',' : blanks;
}

void split_cells(std::string_view line, char separator, Cells& cells) {
  cells.clear();
  if (separator == blanks) return split_at_blanks(line, cells);
  for (std::size_t at = 0; at <= line.size();) {
    while (at < line.size() && is_blank(line[at])) ++at;
    const std::size_t end = end_of_cell(line, at, separator);
    cells.push_back(unquote(line.substr(at, end - at)));
    at = end + 1;
  }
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
