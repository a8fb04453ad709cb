// The text that Octave's `save` writes: for each variable, comments that give its name, type and
// sizes, and then its values.
#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <map>

#include "io/entries.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"

namespace plinalg::io {
namespace {

bool has_word(std::string_view type, std::string_view word) {
  while (!type.empty()) {
    if (take_word(type) == word) return true;
  }
  return false;
}

/// The value of "# key: value", if the line is that.
std::optional<std::string_view> field(std::string_view line, std::string_view key) {
  if (!line.starts_with("# ") || !line.substr(2).starts_with(key)) return std::nullopt;
  line.remove_prefix(2 + key.size());
  return line.starts_with(':') ? std::optional(trim(line.substr(1))) : std::nullopt;
}

bool is_numeric(std::string_view type) {
  return type.ends_with("matrix") || type.ends_with("scalar") || type.ends_with("range") ||
         type.ends_with("bool");
}

/// Reads one variable, from the line after its type.
class VariableReader {
 public:
  VariableReader(LineReader& lines, std::string type, const Request& request)
      : lines_(lines), type_(std::move(type)), request_(request) {
    while (lines_.next(rest_) && rest_.starts_with('#')) {
      for (const char* key : {"rows", "columns", "nnz", "size", "ndims"}) {
        if (auto size = field(rest_, key)) sizes_[key] = take_size(lines_, *size, key);
      }
      if (field(rest_, "orient") == "r") by_rows_ = true;
      if (field(std::exchange(rest_, {}), "name")) break;
    }
  }

  FileContents read() {
    FileContents contents = read_values();
    do {
      if (field(rest_, "name")) break;
      if (!trim(rest_).empty() && !rest_.starts_with('#')) {
        lines_.fail(
            fmt::format("{} follows the last value of this {}", excerpt(trim(rest_)), type_));
      }
    } while (contents.info.stored > 0 && lines_.next(rest_));
    return contents;
  }

 private:
  FileContents read_values() {
    if (type_.ends_with("range")) return read_range();
    if (!type_.ends_with("matrix")) return read_dense({1, 1}, false);
    if (has_word(type_, "permutation")) return read_permutation();
    if (sizes_.contains("ndims")) {
      if (size("ndims") != 2) lines_.fail("the array has more than 2 dimensions; save one matrix");
      return read_dense({next_size(), next_size()}, false);
    }
    const Shape shape{size("rows"), size("columns")};
    if (has_word(type_, "sparse")) return read_sparse(shape);
    if (!has_word(type_, "diagonal")) return read_dense(shape, true);
    const Index count = std::min(shape.rows, shape.cols);
    Entries entries(lines_, request_, info(shape, static_cast<double>(count), false));
    for (Index i = 0; i < count; ++i) entries.add(i, i, next_value(entries));
    return entries.finish();
  }

  FileContents read_dense(Shape shape, bool by_rows) {
    const double count = static_cast<double>(shape.rows) * static_cast<double>(shape.cols);
    Entries entries(lines_, request_, info(shape, count, false));
    for (Index i = 0; i < shape.rows * shape.cols; ++i) {
      entries.add(by_rows ? i / shape.cols : i % shape.rows,
                  by_rows ? i % shape.cols : i / shape.rows, next_value(entries));
    }
    return entries.finish();
  }

  FileContents read_sparse(Shape shape) {
    Entries entries(lines_, request_, info(shape, static_cast<double>(size("nnz")), true));
    for (Index left = size("nnz"); left > 0; --left) {
      const Index row = parse_index(lines_, next_word(), "row index", shape.rows);
      const Index col = parse_index(lines_, next_word(), "column index", shape.cols);
      entries.add(row, col, next_value(entries));
    }
    return entries.finish();
  }

  FileContents read_permutation() {
    const Index side = size("size");
    Entries entries(lines_, request_, info({side, side}, static_cast<double>(side), false));
    for (Index i = 0; i < side; ++i) {
      const Index other = parse_index(lines_, next_word(), "index", side);
      entries.add(by_rows_ ? i : other, by_rows_ ? other : i, 1);
    }
    return entries.finish();
  }

  /// As in Octave, the last element may miss the limit by rounding, and never passes it.
  FileContents read_range() {
    const auto next_real = [&] { return require_number(lines_, next_word(), false).value.real(); };
    const double base = next_real();
    const double limit = next_real();
    const double step = next_real();
    const double slack = 3 * std::numeric_limits<double>::epsilon() *
                         std::max(std::abs(base), std::abs(limit)) / std::abs(step);
    const double count =
        std::max(std::floor((limit - base) / step + std::min(slack, 0.5)) + 1, 0.0);
    // Three numbers could otherwise ask for any amount of time and memory.
    if (!(count <= 0x1p24)) lines_.fail("the range is endless, or longer than 2^24; save [RANGE]");
    FileInfo described = info({1, static_cast<Index>(count)}, 0, false);
    described.stored = described.shape.cols;
    Entries entries(lines_, request_, described);
    for (Index j = 0; j < described.shape.cols; ++j) {
      const double value = base + static_cast<double>(j) * step;
      entries.add(0, j, step > 0 ? std::min(value, limit) : std::max(value, limit));
    }
    return entries.finish();
  }

  [[nodiscard]] FileInfo info(Shape shape, double stored, bool sparse) const {
    if (2 * stored > static_cast<double>(lines_.file().size())) {
      lines_.fail(
          fmt::format("the sizes promise {:.0f} values, which the file is too short for", stored));
    }
    const DType real = has_word(type_, "float") ? DType::f32 : DType::f64;
    return {.shape = shape,
            .type = has_word(type_, "complex") ? complex_of(real) : real,
            .sparse = sparse,
            .stored = static_cast<Index>(stored),
            .storage = "Octave's " + printable(type_)};
  }

  [[nodiscard]] Index size(const std::string& key) const {
    if (!sizes_.contains(key)) lines_.fail(fmt::format("the line '# {}:' is missing above", key));
    return sizes_.at(key);
  }

  std::string_view next_word() {
    while ((rest_ = trim(rest_)).empty()) {
      if (!lines_.next(rest_)) lines_.fail("the file ends before the last value");
    }
    return take_word(rest_);
  }

  Index next_size() {
    std::string_view word = next_word();
    return take_size(lines_, word, "size");
  }

  std::complex<double> next_value(const Entries& entries) {
    const std::string_view word = next_word();
    if (word == "NA") return std::numeric_limits<double>::quiet_NaN();
    return require_number(lines_, word, is_single(entries.type())).value;
  }

  LineReader& lines_;
  std::string type_;
  const Request& request_;
  std::map<std::string, Index> sizes_;
  bool by_rows_ = false;
  /// What is left of the line that was read last.
  std::string_view rest_;
};

}  // namespace

bool is_octave_text(const InputFile& file) {
  if (file.first_bytes(1024).find("# name:") == std::string::npos) return false;
  LineReader lines(file);
  bool named = false;
  bool created = false;
  for (std::string_view line; lines.next(line);) {
    // The first line says who wrote the file, in words that the user may choose.
    if (lines.number() > 1 && !trim(line).empty() && !line.starts_with('#')) break;
    const auto type = field(line, "type");
    // People head their own tables with "# name:" and "# type: matrix" too, but give no sizes.
    if (named && type && (created || *type != "matrix")) return created || is_numeric(*type);
    if (named && field(line, "rows")) return true;
    created = created || line.find("Created by Octave") != std::string::npos;
    named = named || field(line, "name");
  }
  return false;
}

FileContents read_octave(const InputFile& file, const Request& request) {
  std::vector<std::string> names;
  std::vector<Index> type_lines;
  std::string name;
  std::string_view line;
  for (LineReader lines(file); lines.next(line);) {
    if (const auto found = field(line, "name")) name = *found;
    if (const auto type = field(line, "type"); type && is_numeric(*type)) {
      names.push_back(name);
      type_lines.push_back(lines.number());
    }
  }
  const Index type_line = type_lines[choose_array(file, names, request.name)];
  LineReader lines(file);
  while (lines.number() < type_line && lines.next(line)) continue;
  return VariableReader(lines, std::string(field(line, "type").value_or("")), request).read();
}

}  // namespace plinalg::io
