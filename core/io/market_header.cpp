#include "io/market_header.hpp"

#include <fmt/core.h>

#include <initializer_list>

#include "io/numbers.hpp"
#include "io/text.hpp"

namespace plinalg::io {
namespace {

using Field = MarketHeader::Field;

constexpr std::string_view example = "'%%MatrixMarket matrix coordinate real general'";
constexpr double most_values = 0x1p60;

template <class Value>
Value take_keyword(const LineReader& lines, std::string_view& rest, std::string_view what,
                   std::initializer_list<std::pair<std::string_view, Value>> choices) {
  const std::string_view word = take_word(rest);
  std::string names;
  for (const auto& [name, value] : choices) {
    if (lower_case(word) == name) return value;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", name);
  }
  lines.fail(fmt::format("the banner's {} is {}; it must be one of {}", what,
                         word.empty() ? "missing" : excerpt(word), names));
}

void check_banner(const LineReader& lines, const MarketHeader& header) {
  if (header.field == Field::pattern && !header.coordinate) {
    lines.fail("a pattern has no values, so its format must be coordinate, not array");
  }
  if (header.field == Field::pattern && header.symmetry == Symmetry::skew) {
    lines.fail("a pattern has no signs, so it cannot be skew-symmetric");
  }
  if (header.vector && header.symmetry != Symmetry::general) {
    lines.fail("a vector has no symmetry, so the banner must end in general");
  }
}

MarketHeader read_banner(LineReader& lines) {
  std::string_view line;
  while (lines.next(line) && trim(line).empty()) continue;
  std::string_view rest = line;
  const std::string tag = lower_case(take_word(rest));
  if (tag != "%%matrixmarket" && tag != "%matrixmarket") {
    lines.fail(fmt::format("the banner is {}; it must be like {}", excerpt(line), example));
  }
  MarketHeader header;
  header.vector = take_keyword<bool>(lines, rest, "object", {{"matrix", false}, {"vector", true}});
  for (std::string_view words = trim(rest); !words.empty();) {
    if (!header.storage.empty()) header.storage += ' ';
    header.storage += lower_case(take_word(words));
  }
  header.coordinate =
      take_keyword<bool>(lines, rest, "format", {{"coordinate", true}, {"array", false}});
  header.field = take_keyword<Field>(lines, rest, "field",
                                     {{"real", Field::real},
                                      {"double", Field::real},
                                      {"float", Field::real},
                                      {"integer", Field::integer},
                                      {"unsigned-integer", Field::integer},
                                      {"complex", Field::complex},
                                      {"pattern", Field::pattern}});
  header.symmetry = take_keyword<Symmetry>(lines, rest, "symmetry",
                                           {{"general", Symmetry::general},
                                            {"symmetric", Symmetry::symmetric},
                                            {"skew-symmetric", Symmetry::skew},
                                            {"hermitian", Symmetry::hermitian}});
  if (!trim(rest).empty()) lines.fail(excerpt(trim(rest)) + " follows the banner's symmetry");
  check_banner(lines, header);
  return header;
}

Index values_in_array(const LineReader& lines, const MarketHeader& header) {
  const auto [rows, cols] = header.shape;
  if (static_cast<double>(rows) * static_cast<double>(cols) > most_values) {
    lines.fail(fmt::format("the size line promises {}x{} values, which no file holds", rows, cols));
  }
  if (header.symmetry == Symmetry::general) return rows * cols;
  return rows * (header.symmetry == Symmetry::skew ? rows - 1 : rows + 1) / 2;
}

}  // namespace

bool next_market_line(LineReader& lines, std::string_view& line) {
  while (lines.next(line)) {
    line = trim(line);
    if (!line.empty() && line.front() != '%') return true;
  }
  return false;
}

MarketHeader read_market_header(LineReader& lines) {
  MarketHeader header = read_banner(lines);
  std::string_view rest;
  if (!next_market_line(lines, rest)) lines.fail("the file ends before the size line");
  const Index rows = take_size(lines, rest, "number of rows");
  const Index cols = header.vector ? 1 : take_size(lines, rest, "number of columns");
  header.shape = {rows, cols};
  if (header.symmetry != Symmetry::general && rows != cols) {
    lines.fail(
        fmt::format("the matrix is {}x{}, but '{}' must be square", rows, cols, header.storage));
  }
  header.stored = header.coordinate ? take_size(lines, rest, "number of entries")
                                    : values_in_array(lines, header);
  if (!rest.empty()) {
    lines.fail(
        fmt::format("{} follows the sizes that '{}' needs", excerpt(trim(rest)), header.storage));
  }
  return header;
}

}  // namespace plinalg::io
