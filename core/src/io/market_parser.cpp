#include "io/market_parser.hpp"

#include <fmt/core.h>

#include "io/numbers.hpp"
#include "io/text.hpp"

namespace plinalg::io {
namespace {

using Field = MarketHeader::Field;
using Symmetry = MarketHeader::Symmetry;

/// Up to this size, a file that must be short is parsed to say where it goes wrong.
constexpr Index quickly_parsed_bytes = 1 << 22;

Index fewest_bytes_per_entry(const MarketHeader& header) {
  const int indices = header.coordinate ? (header.vector ? 1 : 2) : 0;
  const int values = header.field == Field::pattern ? 0 : (header.field == Field::complex ? 2 : 1);
  return Index{2} * (indices + values);
}

/// Passes over a word that ends at `end`, and the blanks after it. False if the word goes on.
bool finish_word(std::string_view& rest, const char* end) {
  const char* last = rest.data() + rest.size();
  if (end != last && !is_blank(*end)) return false;
  while (end != last && is_blank(*end)) ++end;
  rest = {end, last};
  return true;
}

struct Counter final : EntrySink {
  void add(Index, Index, std::complex<double>) override { ++count; }
  Index count = 0;
};

}  // namespace

MarketParser::MarketParser(InputFile& file) : lines_(file), header_(read_market_header(lines_)) {
  const Index room = file.size() / fewest_bytes_per_entry(header_);
  if (header_.stored <= room) return;
  if (file.size() <= quickly_parsed_bytes) count_entries();
  lines_.fail(fmt::format("the size line promises {} entries, but {} bytes hold at most {}",
                          header_.stored, file.size(), room));
}

Index MarketParser::take_index(std::string_view& rest, const char* what, Index extent) const {
  Index index = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), index);
  if (error != std::errc() || !finish_word(rest, end)) {
    index = parse_market_integer(lines_, take_word(rest), what);
  }
  if (index < 1 || index > extent) {
    lines_.fail(fmt::format("the {} is {}, outside 1 to {}", what, index, extent));
  }
  return index - 1;
}

double MarketParser::take_real(std::string_view& rest, const char* what, bool single) const {
  double value = 0;
  const char* end = scan_real(rest.data(), rest.data() + rest.size(), single, value);
  if (end != nullptr && finish_word(rest, end)) return value;
  const std::string_view word = take_word(rest);
  if (word.empty()) lines_.fail(fmt::format("the line ends before the {}", what));
  const Number number = parse_number(word, single);
  if (!number.valid()) lines_.fail(explain_refusal(word, single));
  if (number.outcome == Number::Outcome::complex) {
    lines_.fail(excerpt(word) + " must be written as two numbers, under a complex banner");
  }
  return number.value.real();
}

std::complex<double> MarketParser::take_value(std::string_view& rest, DType type) const {
  if (header_.field == Field::pattern) return 1;
  const double real = take_real(rest, "value", is_single(type));
  if (header_.field != Field::complex) return real;
  const std::complex<double> value(real, take_real(rest, "imaginary part", is_single(type)));
  if (!is_complex(type) && value.imag() != 0) lines_.fail(explain_imaginary(value, type));
  return value;
}

Index MarketParser::first_stored_row(Index col) const {
  if (header_.symmetry == Symmetry::general) return 0;
  return header_.symmetry == Symmetry::skew ? col + 1 : col;
}

void MarketParser::deliver_symmetric(Index row, Index col, std::complex<double> value,
                                     EntrySink& sink) {
  const bool complex = header_.field == Field::complex;
  std::complex<double> mirror = value;
  if (header_.symmetry == Symmetry::skew) mirror = complex ? -value : -value.real();
  if (header_.symmetry == Symmetry::hermitian && complex) mirror = std::conj(value);
  sink.add(row, col, value);
  if (row == col) {
    const bool contradicts = header_.symmetry != Symmetry::symmetric && mirror != value;
    if (contradicts && !std::exchange(warned_of_diagonal_, true)) {
      lines_.file().warn(lines_.number(), fmt::format("this diagonal entry contradicts '{}'; it is "
                                                      "kept as written",
                                                      header_.storage));
    }
    return;
  }
  Index& first_line = row < col ? upper_line_ : lower_line_;
  if (first_line == 0) first_line = lines_.number();
  if (upper_line_ != 0 && lower_line_ != 0) {
    lines_.fail(fmt::format(
        "line {} is above the diagonal and line {} below it, but '{}' lists one triangle; if the "
        "file lists the whole matrix, end the banner in general",
        upper_line_, lower_line_, header_.storage));
  }
  sink.add(col, row, mirror);
}

void MarketParser::read_entries(DType type, EntrySink& sink) {
  Index row = first_stored_row(0);
  Index col = 0;
  std::string_view rest;
  for (Index found = 0; found < header_.stored; ++found) {
    if (!next_market_line(lines_, rest)) {
      lines_.fail(fmt::format("the size line promises {} entries, but the file ends after {}",
                              header_.stored, found));
    }
    if (header_.coordinate) {
      row = take_index(rest, "row index", header_.shape.rows);
      if (!header_.vector) col = take_index(rest, "column index", header_.shape.cols);
    }
    const std::complex<double> value = take_value(rest, type);
    if (!rest.empty()) {
      lines_.fail(fmt::format("{} follows a whole entry of '{}'; each line holds one entry",
                              excerpt(trim(rest)), header_.storage));
    }
    if (header_.symmetry == Symmetry::general) {
      sink.add(row, col, value);
    } else {
      deliver_symmetric(row, col, value, sink);
    }
    if (!header_.coordinate && ++row == header_.shape.rows) row = first_stored_row(++col);
  }
  if (next_market_line(lines_, rest)) {
    lines_.fail(fmt::format("the size line promises {} entries, but {} follows them",
                            header_.stored, excerpt(rest)));
  }
}

Index MarketParser::count_entries() {
  Counter counter;
  read_entries(header_.type(), counter);
  return counter.count;
}

}  // namespace plinalg::io
