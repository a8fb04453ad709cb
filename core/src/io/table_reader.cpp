#include <fmt/core.h>

#include "io/formats.hpp"
#include "io/table_rows.hpp"

namespace plinalg::io {
namespace {

/// Rows are gathered in blocks, since one growing array would need up to three times the memory.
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

/// Parses the whole table. Its values are kept only if there are `blocks` to keep them in.
FileInfo scan_table(InputFile& file, std::optional<DType> type, std::vector<RowValues>* blocks) {
  LineReader lines(file);
  const TableLayout layout = read_table_preamble(lines);
  if (layout.empty_shape) return {.shape = *layout.empty_shape, .storage = "no values"};

  TableWatch watch(lines, layout);
  RowParser parser(lines, layout, type, watch);
  Shape shape{0, static_cast<Index>(layout.width)};
  RowValues block;
  const auto hand_over = [&] {
    if (blocks != nullptr) {
      check_fits(file, shape, DType::c128);  // The blocks and the matrix will exist together.
      blocks->push_back(block);
    }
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

}  // namespace

AnyMatrix read_table(InputFile& file, std::optional<DType> type) {
  std::vector<RowValues> blocks;
  const FileInfo info = scan_table(file, type, &blocks);
  AnyMatrix matrix = allocate(file, info.shape, type.value_or(info.type));
  const detail::Operand target = operand_of(matrix);
  Index top = 0;
  for (const RowValues& block : blocks) {
    const Index rows = std::ssize(block.real) / target.cols;
    assign(target.block(top, 0, rows, target.cols), block);
    top += rows;
  }
  return matrix;
}

FileInfo describe_table(InputFile& file) { return scan_table(file, std::nullopt, nullptr); }

}  // namespace plinalg::io
