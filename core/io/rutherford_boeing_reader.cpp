// Rutherford-Boeing files, and the Harwell-Boeing files that they grew from: a header of four or
// five lines, and then a matrix in compressed columns, in fields that Fortran formats describe.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "io/entries.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"

namespace plinalg::io {
namespace {

/// (1P,4E20.12) is 4 fields of 20 characters with 12 decimals, and a scale of 1.
struct FieldFormat {
  Index count = 1;
  Index width = 0;
  Index decimals = 0;
  Index scale = 0;
};

/// Removes the next format, with its brackets, from `rest`.
FieldFormat take_format(const LineReader& lines, std::string_view& rest, const char* what) {
  rest = trim(rest);
  std::size_t length = 0;
  for (int depth = 0; length < rest.size() && (length == 0 || depth > 0); ++length) {
    depth += rest[length] == '(' ? 1 : (rest[length] == ')' ? -1 : 0);
  }
  const std::string_view whole = rest.substr(0, length);
  rest.remove_prefix(length);
  std::string letters = lower_case(whole);
  std::erase(letters, ' ');
  std::string_view text = letters;
  const auto take_number = [&](Index otherwise) {
    int number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    text = {end, text.end()};
    return error == std::errc() ? number : otherwise;
  };
  FieldFormat format;
  while (format.width == 0 && !text.empty()) {
    const Index number = take_number(1);
    const char letter = text.empty() ? ')' : text.front();
    text.remove_prefix(std::min<std::size_t>(text.starts_with("es") ? 2 : 1, text.size()));
    if (!contains("(,piefdg", letter) || format.count > max_extent >> 20) break;
    if (letter == 'p') format.scale = number;
    if (letter != 'p') format.count *= number;
    if (!contains("iefdg", letter)) continue;
    format.width = take_number(-1);
    if (!text.starts_with('.')) continue;
    text.remove_prefix(1);
    format.decimals = take_number(0);
  }
  if (format.count < 1 || format.count > 1 << 20 || format.width < 1 || contains(text, ',')) {
    lines.fail(fmt::format("the format of the {} is {}; it must be like (10I8) or (1P,4E20.12)",
                           what, excerpt(whole)));
  }
  return format;
}

/// The fields of one section, which begins on a new line.
class Fields {
 public:
  Fields(LineReader& lines, FieldFormat format, Index count, const char* what)
      : lines_(lines), format_(format), left_(count), what_(what) {}

  std::string_view next() {
    if (on_line_ == 0) next_line();
    --on_line_;
    if (spaced_) return take_word(rest_);
    const std::string_view text = rest_.substr(0, format_.width);
    rest_.remove_prefix(text.size());
    if (trim(text).empty()) lines_.fail(fmt::format("one of the line's {} is missing", what_));
    return trim(text);
  }

  double next_real(bool single) {
    std::string_view text = next();
    const bool has_exponent =
        std::any_of(text.begin() + 1, text.end(), [](char c) { return !is_digit(c) && c != '.'; });
    if (format_.decimals > 0 && !has_exponent && !contains(text, '.') && text != "0") {
      lines_.fail(excerpt(text) + " has no decimal point, so Fortran would insert one; write it");
    }
    std::string plain;
    // Old programs write the exponent's plus sign as a blank, and a scale counts only without one.
    if (contains(text, ' ') || (format_.scale != 0 && !has_exponent)) {
      plain = has_exponent ? std::string(text) : fmt::format("{}e{}", text, -format_.scale);
      std::erase(plain, ' ');
      text = plain;
    }
    const Number number = require_number(lines_, text, single);
    if (number.outcome != Number::Outcome::real)
      lines_.fail(excerpt(text) + " is not a real number");
    return number.value.real();
  }

 private:
  void next_line() {
    if (!lines_.next(rest_))
      lines_.fail(fmt::format("the file ends before the last of the {}", what_));
    on_line_ = std::min(format_.count, left_);
    left_ -= on_line_;
    // SciPy's fields are narrower than its format says, but have blanks between them.
    Index words = 0;
    bool too_wide = false;
    for (std::string_view line = trim(rest_); !line.empty(); ++words) {
      too_wide = std::ssize(take_word(line)) > format_.width || too_wide;
    }
    spaced_ = words == on_line_ && !too_wide;
  }

  LineReader& lines_;
  FieldFormat format_;
  Index left_;
  const char* what_;
  std::string_view rest_;
  Index on_line_ = 0;
  bool spaced_ = false;
};

struct Header {
  FileInfo info;
  Symmetry symmetry = Symmetry::general;
  FieldFormat pointers, indices;
  /// A pattern has none.
  std::optional<FieldFormat> values;
};

Header read_header(LineReader& lines) {
  std::string_view rest;
  const auto next_line = [&] {
    if (!lines.next(rest)) lines.fail("the file ends inside its header");
  };
  next_line();  // The title.
  next_line();
  for (int i = 0; i < 4; ++i) take_size(lines, rest, "count of lines");
  const bool right_sides = !trim(rest).empty() && take_size(lines, rest, "count of lines") > 0;

  next_line();
  const std::string type = lower_case(take_word(rest));
  if (type.size() != 3 || !contains("rcip", type[0]) || !contains("urszh", type[1]) ||
      type[2] != 'a') {
    lines.fail(fmt::format(
        "the matrix's type is {}; it must be an assembled one, such as rua or csa", excerpt(type)));
  }
  Header header{{.shape = {take_size(lines, rest, "number of rows"),
                           take_size(lines, rest, "number of columns")},
                 .type = type[0] == 'c' ? DType::c128 : DType::f64,
                 .sparse = true,
                 .stored = take_size(lines, rest, "number of entries"),
                 .storage = type}};
  if (type[1] == 's') header.symmetry = Symmetry::symmetric;
  if (type[1] == 'z') header.symmetry = Symmetry::skew;
  if (type[1] == 'h') header.symmetry = Symmetry::hermitian;
  const auto [rows, cols] = header.info.shape;
  if (header.symmetry != Symmetry::general && rows != cols) {
    lines.fail(fmt::format("the matrix is {}x{}, but '{}' must be square", rows, cols, type));
  }
  if (cols + header.info.stored > lines.file().size()) {
    lines.fail(
        fmt::format("the header promises {} columns and {} entries, which the file is too "
                    "short for",
                    cols, header.info.stored));
  }

  next_line();
  header.pointers = take_format(lines, rest, "pointers");
  header.indices = take_format(lines, rest, "indices");
  if (type[0] != 'p') header.values = take_format(lines, rest, "values");
  if (right_sides) next_line();
  return header;
}

}  // namespace

bool is_rutherford_boeing(const InputFile& file) {
  LineReader lines(file);
  std::string_view line;
  if (!lines.next(line) || !lines.next(line) || !lines.next(line)) return false;
  const std::string_view type = take_word(line);
  return type.size() == 3 && std::ranges::all_of(type, is_letter) && lines.next(line) &&
         trim(line).starts_with('(') && !parse_number(take_word(line), false).valid();
}

FileContents read_rutherford_boeing(const InputFile& file, const Request& request) {
  LineReader lines(file);
  const Header header = read_header(lines);
  const auto [rows, cols] = header.info.shape;
  const Index stored = header.info.stored;

  std::vector<Index> offsets;
  for (Fields fields(lines, header.pointers, cols + 1, "pointers"); std::ssize(offsets) <= cols;) {
    const Index offset = parse_index(lines, fields.next(), "pointer", stored + 1);
    if (offsets.empty() ? offset != 0 : offset < offsets.back()) {
      lines.fail("the pointers must begin at 1 and never fall");
    }
    offsets.push_back(offset);
  }
  if (offsets.back() != stored) {
    lines.fail(fmt::format("the pointers cover {} of the {} entries", offsets.back(), stored));
  }
  std::vector<Index> indices;
  for (Fields fields(lines, header.indices, stored, "indices"); std::ssize(indices) < stored;) {
    indices.push_back(parse_index(lines, fields.next(), "row index", rows));
  }

  Entries entries(lines, request, header.info, header.symmetry);
  const bool complex = is_complex(header.info.type);
  Fields fields(lines, header.values.value_or(FieldFormat()), complex ? 2 * stored : stored,
                "values");
  for (Index col = 0; col < cols; ++col) {
    for (Index k = offsets[col]; k < offsets[col + 1]; ++k) {
      const double real = header.values ? fields.next_real(is_single(entries.type())) : 1;
      entries.add(indices[k], col,
                  {real, complex ? fields.next_real(is_single(entries.type())) : 0});
    }
  }
  return entries.finish();
}

}  // namespace plinalg::io
