// Tables and Matrix Market files.
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

#include "io/table_layout.hpp"
#include "io/write_buffer.hpp"

namespace plinalg::io {
namespace {

/// Adds the shortest text that reads back as the same value.
template <class T>
void add_number(WriteBuffer& out, T value, bool two_words = false) {
  if constexpr (ComplexElement<T>) {
    add_number(out, value.real());
    if (two_words || !std::signbit(value.imag())) out.add(two_words ? " " : "+");
    add_number(out, value.imag());
    if (!two_words) out.add("j");
  } else {
    std::array<char, 32> digits;
    out.add(
        {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr});
  }
}

const char* market_field(DType type) {
  if (type == DType::i32 || type == DType::i64) return "integer";
  return is_complex(type) ? "complex" : "real";
}

/// With `mark_first`, the first value is a whole number that is to be written with ".0".
void write_rows(const ByteSink& sink, const detail::Operand& matrix, char separator,
                bool mark_first) {
  WriteBuffer out(sink);
  // The row -0,5 would look like one number with a decimal comma.
  const bool mark_zeros = separator == ',' && matrix.cols == 2 && !is_complex(matrix.type);
  for_each_element(matrix, [&](auto value, Index i, Index j) {
    add_number(out, value);
    if (j == 0 && ((mark_first && i == 0) ||
                   (mark_zeros && std::real(value) == 0 && std::signbit(std::real(value))))) {
      out.add(".0");
    }
    out.add(j + 1 == matrix.cols ? "\n" : std::string_view(&separator, 1));
  });
  out.flush();
}

/// Whether the reader would ask if the first row, such as 0,1,2, names the columns.
bool first_row_looks_like_names(const detail::Operand& matrix, char separator) {
  if (matrix.rows < 2) return false;
  std::array<std::string, 2> text;
  std::array<Cells, 2> rows;
  // The first columns rule out nearly every matrix, so that a wide one is not written twice.
  for (const Index cols : {std::min<Index>(matrix.cols, 3), matrix.cols}) {
    for (Index i = 0; i < 2; ++i) {
      text[i].clear();
      write_rows([&](std::string_view bytes) { text[i] += bytes; }, matrix.block(i, 0, 1, cols),
                 separator, false);
      text[i].pop_back();
      split_cells(text[i], separator, rows[i]);
    }
    if (!is_like_numeric_names(rows[0])) return false;
  }
  return may_be_names(rows[0], rows[1], matrix.rows > 2);
}

}  // namespace

void write_text(const ByteSink& sink, FileFormat format, const detail::Operand& matrix) {
  if (format == FileFormat::matrix_market) {
    WriteBuffer out(sink);
    out.add(fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n",
                        market_field(matrix.type), matrix.rows, matrix.cols));
    for_each_element(matrix.t(), [&](auto value, Index, Index) {
      add_number(out, value, true);
      out.add("\n");
    });
    return out.flush();
  }
  if (matrix.empty())
    return sink(fmt::format("{} {} {}\n", empty_table_mark, matrix.rows, matrix.cols));
  const char separator = format == FileFormat::csv ? ',' : (format == FileFormat::tsv ? '\t' : ' ');
  write_rows(sink, matrix, separator, first_row_looks_like_names(matrix, separator));
}

void write_market(const ByteSink& sink, const detail::SparseOutput& matrix) {
  WriteBuffer out(sink);
  out.add(fmt::format("%%MatrixMarket matrix coordinate {} general\n{} {} {}\n",
                      market_field(matrix.values.type), matrix.shape.rows, matrix.shape.cols,
                      matrix.values.rows));
  for_each_element(matrix.values, [&](auto value, Index i, Index) {
    for (const Index index : {matrix.rows[i], matrix.columns[i]}) {
      add_number(out, index + 1);
      out.add(" ");
    }
    add_number(out, value, true);
    out.add("\n");
  });
  out.flush();
}

}  // namespace plinalg::io
