#include <fmt/core.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "io/formats.hpp"

namespace plinalg::io {
namespace {

constexpr std::size_t flush_bytes = 1 << 18;
constexpr std::size_t npy_alignment = 64;

std::string market_header(const detail::Operand& matrix) {
  const bool integer = matrix.type == DType::i32 || matrix.type == DType::i64;
  const char* field = integer ? "integer" : (is_complex(matrix.type) ? "complex" : "real");
  return fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n", field, matrix.rows,
                     matrix.cols);
}

std::string npy_header(const detail::Operand& matrix) {
  // The type's name begins with NumPy's letter for its kind.
  std::string dictionary =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': {}, 'shape': ({}, {}), }}",
                  std::endian::native == std::endian::little ? '<' : '>', name_of(matrix.type)[0],
                  size_of(matrix.type), matrix.rows > 1 && matrix.cols > 1 ? "True" : "False",
                  matrix.rows, matrix.cols);
  std::string header = std::string(npy_magic) + '\1' + '\0';
  const std::size_t unpadded = header.size() + 2 + dictionary.size() + 1;
  dictionary.append((npy_alignment - unpadded % npy_alignment) % npy_alignment, ' ') += '\n';
  header += static_cast<char>(dictionary.size() % 256);
  header += static_cast<char>(dictionary.size() / 256);
  return header + dictionary;
}

std::string header_of(FileFormat format, const detail::Operand& matrix) {
  if (format == FileFormat::matrix_market) return market_header(matrix);
  if (format == FileFormat::npy) return npy_header(matrix);
  if (!matrix.empty()) return "";
  return fmt::format("{} {} {}\n", empty_table_mark, matrix.rows, matrix.cols);
}

/// Appends the shortest text that reads back as the same value.
template <class T>
void append_text(std::string& out, T value, FileFormat format) {
  if constexpr (ComplexElement<T>) {
    const bool two_words = format == FileFormat::matrix_market;
    append_text(out, value.real(), format);
    if (two_words || !std::signbit(value.imag())) out += two_words ? ' ' : '+';
    append_text(out, value.imag(), format);
    if (!two_words) out += 'j';
  } else {
    std::array<char, 32> digits;
    const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
    out.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
  }
}

template <class T>
void write_values(const ByteSink& sink, FileFormat format, const detail::Operand& matrix) {
  const bool table = format == FileFormat::csv || format == FileFormat::text;
  const Item<const T> items = (table ? matrix : matrix.t()).as<const T>();
  const char separator = table ? (format == FileFormat::csv ? ',' : ' ') : '\n';
  std::string out;
  for (Index i = 0; i < items.rows; ++i) {
    for (Index j = 0; j < items.cols; ++j) {
      T value = items(i, j);
      if constexpr (ComplexElement<T>) {
        if (matrix.conjugated) value = std::conj(value);
      }
      if (format == FileFormat::npy) {
        out.append(reinterpret_cast<const char*>(&value), sizeof value);
      } else {
        append_text(out, value, format);
        out += j + 1 == items.cols ? '\n' : separator;
      }
      if (out.size() >= flush_bytes) {
        sink(out);
        out.clear();
      }
    }
  }
  sink(out);
}

}  // namespace

void write_format(const ByteSink& sink, FileFormat format, const detail::Operand& matrix) {
  if (matrix.location != Location::host) {
    throw ArgumentError("write_matrix: the matrix is in device memory; call to_host() first");
  }
  sink(header_of(format, matrix));
  if (matrix.empty()) return;
  if (matrix.type == DType::i32) return write_values<std::int32_t>(sink, format, matrix);
  if (matrix.type == DType::i64) return write_values<std::int64_t>(sink, format, matrix);
  with_element(matrix.type, [&]<class T>(Type<T>) { write_values<T>(sink, format, matrix); });
}

}  // namespace plinalg::io
