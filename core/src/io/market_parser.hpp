#pragma once

#include "io/line_reader.hpp"

namespace plinalg::io {

struct MarketHeader {
  enum class Field { real, integer, complex, pattern };
  enum class Symmetry { general, symmetric, skew, hermitian };

  /// A `vector` object has one index, and is read as a column.
  bool vector = false;
  bool coordinate = false;
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  Shape shape;
  /// The lines of data that the file promises.
  Index stored = 0;
  /// The banner's last three words.
  std::string storage;

  [[nodiscard]] DType type() const { return field == Field::complex ? DType::c128 : DType::f64; }
};

/// Reads the banner, the comments and the size line.
MarketHeader read_market_header(LineReader& lines);

/// Advances to the next line that is neither blank nor a comment, and trims it.
bool next_market_line(LineReader& lines, std::string_view& line);

/// Reads a size or an index. `what` names it in a message.
Index parse_market_integer(const LineReader& lines, std::string_view word, std::string_view what);

class EntrySink {
 public:
  virtual ~EntrySink() = default;
  /// Indices count from 0 and lie within the shape. Entries that repeat are to be summed.
  virtual void add(Index row, Index col, std::complex<double> value) = 0;
};

/// Parses a Matrix Market file without holding its entries.
class MarketParser {
 public:
  /// Reads the header, and refuses one that promises more entries than the file has room for.
  explicit MarketParser(InputFile& file);

  [[nodiscard]] const MarketHeader& header() const { return header_; }
  [[nodiscard]] const LineReader& lines() const { return lines_; }

  /// Delivers every entry in the file's order, each followed by its mirror image if it has one.
  /// The values are checked against `type` and rounded to it. Call it once.
  void read_entries(DType type, EntrySink& sink);
  /// Checks the entries in place of `read_entries`, and counts them with their mirror images.
  Index count_entries();

 private:
  Index take_index(std::string_view& rest, const char* what, Index extent) const;
  double take_real(std::string_view& rest, const char* what, bool single) const;
  std::complex<double> take_value(std::string_view& rest, DType type) const;
  [[nodiscard]] Index first_stored_row(Index col) const;
  void deliver_symmetric(Index row, Index col, std::complex<double> value, EntrySink& sink);

  LineReader lines_;
  MarketHeader header_;
  /// The first line with an entry above the diagonal, and below it.
  Index upper_line_ = 0;
  Index lower_line_ = 0;
  bool warned_of_diagonal_ = false;
};

}  // namespace plinalg::io
