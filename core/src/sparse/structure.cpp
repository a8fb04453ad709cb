#include "sparse/structure.hpp"

#include <fmt/core.h>

namespace plinalg::detail {
namespace {

Indices row_of_each_entry(const Structure& structure) {
  Indices rows(structure.columns.size());
  for (std::int32_t i = 0; i < structure.shape.rows; ++i) {
    std::fill(rows.begin() + structure.offsets[i], rows.begin() + structure.offsets[i + 1], i);
  }
  return rows;
}

}  // namespace

void check_sparse_size(const char* operation, Shape shape, Index entries) {
  // cuSPARSE 13.0 overflows on counts just below 2^31.
  constexpr Index most = 2'000'000'000;
  if (shape.rows < 0 || shape.cols < 0) {
    throw ArgumentError(fmt::format("{}: the shape is {}x{}; neither side may be negative",
                                    operation, shape.rows, shape.cols));
  }
  if (std::max({shape.rows, shape.cols, entries}) > most) {
    throw ArgumentError(fmt::format(
        "{}: the matrix is {}x{} with {} entries, but a sparse matrix has 32-bit indices and takes "
        "at most {} of each; split it into blocks",
        operation, shape.rows, shape.cols, entries, most));
  }
  constexpr Index words_per_row = 4;
  try {
    host_elements({shape.rows, words_per_row}, DType::i32);
  } catch (const OutOfMemoryError&) {
    throw OutOfMemoryError(fmt::format(
        "{}: indexing {} rows takes {} bytes each, however few entries they have, which is more "
        "memory than this machine has",
        operation, shape.rows, words_per_row * size_of(DType::i32)));
  }
}

Assembly assemble(Shape shape, const Indices& rows, const Indices& columns) {
  Indices ends(shape.rows + 1);
  for (const std::int32_t row : rows) {
    if (row >= 0) ++ends[row + 1];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  struct Given {
    std::int32_t column, number;
  };
  std::vector<Given> by_row(ends.back());
  for (std::int32_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] >= 0) by_row[ends[rows[i]]++] = {columns[i], i};
  }

  Assembly result{{shape, Indices(shape.rows + 1)}, Indices(rows.size(), -1)};
  Indices& distinct = result.structure.columns;
  distinct.reserve(by_row.size());
  for (Index row = 0; row < shape.rows; ++row) {
    const auto first = by_row.begin() + (row == 0 ? 0 : ends[row - 1]);
    const auto last = by_row.begin() + ends[row];
    std::sort(first, last, [](Given a, Given b) { return a.column < b.column; });
    for (auto given = first; given != last; ++given) {
      if (given == first || given->column != distinct.back()) distinct.push_back(given->column);
      result.entry_of[given->number] = static_cast<std::int32_t>(distinct.size() - 1);
    }
    result.structure.offsets[row + 1] = static_cast<std::int32_t>(distinct.size());
  }
  return result;
}

Assembly assemble(Structure unsorted) {
  for (Index i = 0; i < unsorted.shape.rows; ++i) {
    const auto row = unsorted.row(i);
    if (std::adjacent_find(row.begin(), row.end(), std::greater_equal()) != row.end()) {
      return assemble(unsorted.shape, row_of_each_entry(unsorted), unsorted.columns);
    }
  }
  return {std::move(unsorted)};
}

Assembly transpose(const Structure& structure) {
  return assemble({structure.shape.cols, structure.shape.rows}, structure.columns,
                  row_of_each_entry(structure));
}

Encoding encode_csr(const Structure& structure) {
  constexpr Index piece_length = 1024;
  std::vector<backend::sparse::LongRow> long_rows;
  std::vector<backend::sparse::Piece> pieces;
  for (std::int32_t row = 0; row < structure.shape.rows; ++row) {
    if (std::ssize(structure.row(row)) <= backend::sparse::longest_whole_row) continue;
    long_rows.push_back({row, static_cast<std::int32_t>(pieces.size())});
    const std::int32_t end = structure.offsets[row + 1];
    for (std::int32_t begin = structure.offsets[row]; begin < end; begin += piece_length) {
      pieces.push_back({begin, std::min<std::int32_t>(begin + piece_length, end)});
      ++long_rows.back().pieces;
    }
  }
  Encoding result{
      .form = {.long_rows = std::ssize(long_rows), .pieces = std::ssize(pieces)},
      .words = room_for<std::int32_t>(backend::sparse::quad * (long_rows.size() + pieces.size()) +
                                      structure.offsets.size() + structure.columns.size()),
      .values = structure.entries()};
  append_records(result.words, long_rows);
  append_records(result.words, pieces);
  result.words.insert(result.words.end(), structure.offsets.begin(), structure.offsets.end());
  result.words.insert(result.words.end(), structure.columns.begin(), structure.columns.end());
  return result;
}

}  // namespace plinalg::detail
