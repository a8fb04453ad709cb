#include <fmt/core.h>

#include "io/market_header.hpp"
#include "io/numbers.hpp"
#include "io/scan_real.hpp"
#include "io/text.hpp"

namespace plinalg::io {
namespace {

using Field = MarketHeader::Field;

/// Up to this size, a file that must be short is parsed to say where it goes wrong.
constexpr Index quickly_parsed_bytes = 1 << 22;
/// Where the dense matrix has this many elements for each byte of the file, checking the file costs
/// less than clearing the matrix, so a bad file is refused first.
constexpr double sparsity_worth_a_check = 12;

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

class MarketParser {
 public:
  explicit MarketParser(const InputFile& file)
      : lines_(file), header_(read_market_header(lines_)) {}

  [[nodiscard]] const MarketHeader& header() const { return header_; }
  [[nodiscard]] const LineReader& lines() const { return lines_; }

  FileContents read(const Request& request) {
    Entries entries(lines_, request,
                    {.shape = header_.shape,
                     .type = header_.type(),
                     .sparse = header_.coordinate,
                     .stored = header_.stored,
                     .storage = header_.storage},
                    header_.symmetry);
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
      const std::complex<double> value = take_value(rest, is_single(entries.type()));
      if (!rest.empty()) {
        lines_.fail(fmt::format("{} follows a whole entry of '{}'; each line holds one entry",
                                excerpt(trim(rest)), header_.storage));
      }
      entries.add(row, col, value);
      if (!header_.coordinate && ++row == header_.shape.rows) row = first_stored_row(++col);
    }
    if (next_market_line(lines_, rest)) {
      lines_.fail(fmt::format("the size line promises {} entries, but {} follows them",
                              header_.stored, excerpt(rest)));
    }
    return entries.finish();
  }

 private:
  Index take_index(std::string_view& rest, const char* what, Index extent) const {
    Index index = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), index);
    if (error == std::errc() && index >= 1 && index <= extent && finish_word(rest, end)) {
      return index - 1;
    }
    return parse_index(lines_, take_word(rest), what, extent);
  }

  double take_real(std::string_view& rest, const char* what, bool single) const {
    double value = 0;
    const char* end = scan_real(rest.data(), rest.data() + rest.size(), single, value);
    if (end != nullptr && finish_word(rest, end)) return value;
    const std::string_view word = take_word(rest);
    if (word.empty()) lines_.fail(fmt::format("the line ends before the {}", what));
    const Number number = require_number(lines_, word, single);
    if (number.outcome == Number::Outcome::complex) {
      lines_.fail(excerpt(word) + " must be written as two numbers, under a complex banner");
    }
    return number.value.real();
  }

  std::complex<double> take_value(std::string_view& rest, bool single) const {
    if (header_.field == Field::pattern) return 1;
    const double real = take_real(rest, "value", single);
    return {real, header_.field == Field::complex ? take_real(rest, "imaginary part", single) : 0};
  }

  [[nodiscard]] Index first_stored_row(Index col) const {
    if (header_.symmetry == Symmetry::general) return 0;
    return header_.symmetry == Symmetry::skew ? col + 1 : col;
  }

  LineReader lines_;
  MarketHeader header_;
};

}  // namespace

FileContents read_market(const InputFile& file, const Request& request) {
  MarketParser parser(file);
  const MarketHeader& header = parser.header();
  const auto check = [&] { MarketParser(file).read({.as = ReadAs::description}); };
  if (const Index room = file.size() / fewest_bytes_per_entry(header); header.stored > room) {
    if (file.size() <= quickly_parsed_bytes) check();
    parser.lines().fail(
        fmt::format("the size line promises {} entries, but {} bytes hold at most {}",
                    header.stored, file.size(), room));
  }
  const double elements =
      static_cast<double>(header.shape.rows) * static_cast<double>(header.shape.cols);
  const bool dense = request.as == ReadAs::matrix || request.as == ReadAs::batch;
  if (dense && elements > sparsity_worth_a_check * static_cast<double>(file.size())) check();
  return parser.read(request);
}

}  // namespace plinalg::io
