#include <fmt/core.h>

#include <algorithm>

#include "io/formats.hpp"
#include "io/table_rows.hpp"

namespace plinalg::io {
namespace {

/// Rows go to the column-major matrix in blocks, so that each column gets a run of values.
constexpr std::size_t values_per_block = 1 << 17;

std::string describe_storage(const TableLayout& layout, bool decimal_commas) {
  std::string words = layout.separator == blanks
                          ? "separated by blanks"
                          : fmt::format("separated by '{}'", layout.separator);
  if (decimal_commas) words += ", with decimal commas";
  if (layout.heading_lines > 0) {
    words += fmt::format(", below {} heading line{}", layout.heading_lines,
                         layout.heading_lines == 1 ? "" : "s");
  }
  return words;
}

/// Measures a table without parsing its values, so that they can go straight into a matrix.
Shape measure_table(const InputFile& file) {
  InputFile again(file.name(), [](const std::string&) {});
  LineReader lines(again);
  const TableLayout layout = read_table_preamble(lines);
  if (layout.empty_shape) return *layout.empty_shape;
  Shape shape{1, static_cast<Index>(layout.width)};
  for (std::string_view line; lines.next(line);) shape.rows += table_content(line).empty() ? 0 : 1;
  return shape;
}

/// Parses the whole table, and gives its rows to `take(block, top)`; `top` rows precede the block.
template <class Take>
FileInfo scan_table(InputFile& file, std::optional<DType> type, Take take) {
  LineReader lines(file);
  const TableLayout layout = read_table_preamble(lines);
  if (layout.empty_shape) return {.shape = *layout.empty_shape, .storage = "no values"};

  TableWatch watch(lines, layout);
  RowParser parser(lines, layout, type, watch);
  Shape shape{0, static_cast<Index>(layout.width)};
  RowValues block;
  const auto hand_over = [&] {
    take(block, shape.rows - std::ssize(block.real) / shape.cols);
    block.real.clear();
    block.imag.clear();
  };
  std::string_view line = layout.first_row;
  do {
    const std::string_view row = table_content(line);
    if (row.empty()) {
      watch.see_skipped(line);
      continue;
    }
    parser.parse(row, block);
    ++shape.rows;
    if (block.real.size() >= values_per_block) hand_over();
  } while (lines.next(line));
  hand_over();
  watch.finish();
  return {.shape = shape,
          .type = parser.complex() ? DType::c128 : DType::f64,
          .stored = shape.rows * shape.cols,
          .entries = shape.rows * shape.cols,
          .storage = describe_storage(layout, watch.decimal_commas())};
}

AnyMatrix as_complex(const InputFile& file, const HostMatrix<double>& real) {
  AnyMatrix matrix = allocate(file, real.shape(), DType::c128);
  std::copy_n(real.data(), real.rows() * real.cols(),
              std::get<HostMatrix<std::complex<double>>>(matrix).data());
  return matrix;
}

}  // namespace

AnyMatrix read_table(InputFile& file, std::optional<DType> type) {
  constexpr std::string_view changed = "the file changed while it was being read";
  const Shape shape = measure_table(file);
  if (shape.cols > 0 && shape.rows > file.size() / shape.cols) {
    describe_table(file);  // Some row must be short, and this names it.
    file.fail(0, changed);
  }
  AnyMatrix matrix = allocate(file, shape, type.value_or(DType::f64));
  const FileInfo info = scan_table(file, type, [&](const RowValues& block, Index top) {
    const Index rows = std::ssize(block.real) / std::max<Index>(shape.cols, 1);
    if (top + rows > shape.rows) file.fail(0, changed);
    const auto* real = std::get_if<HostMatrix<double>>(&matrix);
    if (!type && real != nullptr && !block.imag.empty()) matrix = as_complex(file, *real);
    assign(operand_of(matrix).block(top, 0, rows, shape.cols), block);
  });
  if (info.shape != shape) file.fail(0, changed);
  return matrix;
}

FileInfo describe_table(InputFile& file) {
  return scan_table(file, std::nullopt, [](const RowValues&, Index) {});
}

}  // namespace plinalg::io
