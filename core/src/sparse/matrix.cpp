// The ways of making a SparseMatrix. Each checks its indices and lists its entries.
#include <fmt/core.h>

#include <plinalg/detail/drivers.hpp>

#include "sparse/sparse.hpp"

namespace plinalg {
namespace {

using detail::Indices;
using detail::Sparse;

template <class T>
detail::Operand column_of(std::span<const T> values) {
  return col_major(values.data(), std::ssize(values), 1).operand();
}

bool within(Shape shape, Index row, Index col) {
  return row >= 0 && row < shape.rows && col >= 0 && col < shape.cols;
}

[[noreturn]] void refuse_entry(const char* operation, const std::string& entry, Index row,
                               Index col, Shape shape) {
  throw ArgumentError(
      fmt::format("{}: {} is at ({}, {}), outside the {}x{} matrix; indices count from 0",
                  operation, entry, row, col, shape.rows, shape.cols));
}

/// Entries in the order given.
template <class T>
class Entries {
 public:
  Entries(const char* operation, Shape shape, Index expected)
      : operation_(operation), shape_(shape) {
    detail::check_sparse_size(operation, shape, expected);
    rows_.reserve(expected);
    columns_.reserve(expected);
    values_.reserve(expected);
  }

  /// Row -1 is padding.
  void add(Index row, Index col, T value) {
    rows_.push_back(static_cast<std::int32_t>(row));
    columns_.push_back(static_cast<std::int32_t>(col));
    values_.push_back(value);
  }

  std::shared_ptr<Sparse> finish(Context& context, SparseFormat format) const {
    detail::check_sparse_size(operation_, shape_, std::ssize(values_));
    return std::make_shared<Sparse>(context, detail::assemble(shape_, rows_, columns_),
                                    column_of<T>(values_), format);
  }

 private:
  const char* operation_;
  Shape shape_;
  Indices rows_, columns_;
  std::vector<T> values_;
};

template <class I>
std::shared_ptr<Sparse> from_arrays(Context& context, Shape shape, std::span<const I> offsets,
                                    std::span<const I> columns, const detail::Operand& values,
                                    SparseFormat format) {
  detail::check_sparse_size("from_csr", shape, values.rows);
  if (std::ssize(offsets) != shape.rows + 1 || std::ssize(columns) != values.rows) {
    throw ArgumentError(fmt::format(
        "from_csr: there are {} offsets, {} columns and {} values; {} rows need {} offsets, and "
        "each value needs a column",
        offsets.size(), columns.size(), values.rows, shape.rows, shape.rows + 1));
  }
  if (offsets.front() != 0 || offsets.back() != values.rows) {
    throw ArgumentError(fmt::format(
        "from_csr: the offsets run from {} to {}; they must run from 0 to {}, the number of values",
        offsets.front(), offsets.back(), values.rows));
  }
  if (const auto fall = std::is_sorted_until(offsets.begin(), offsets.end());
      fall != offsets.end()) {
    throw ArgumentError(
        fmt::format("from_csr: offset {} is {}, but the one before is {}; they must not fall",
                    fall - offsets.begin(), fall[0], fall[-1]));
  }
  for (Index row = 0; row < shape.rows; ++row) {
    for (Index i = offsets[row]; i < offsets[row + 1]; ++i) {
      if (within(shape, row, columns[i])) continue;
      refuse_entry("from_csr", fmt::format("entry {}", i), row, columns[i], shape);
    }
  }
  detail::Structure given{
      shape, {offsets.begin(), offsets.end()}, detail::room_for<std::int32_t>(columns.size())};
  given.columns.assign(columns.begin(), columns.end());
  return std::make_shared<Sparse>(context, detail::assemble(std::move(given)), values, format);
}

template <class T>
void add_tile(Context& context, Shape shape, const EllTile<T>& tile, Index number,
              Entries<T>& entries) {
  const Shape size = tile.values.shape();
  if (tile.columns.shape() != size) {
    throw ArgumentError(
        fmt::format("from_tiles: tile {} has {}x{} columns but {}x{} values; they must agree",
                    number, tile.columns.rows(), tile.columns.cols(), size.rows, size.cols));
  }
  if (tile.row < 0 || tile.col < 0 || tile.row > shape.rows || tile.col > shape.cols) {
    refuse_entry("from_tiles", fmt::format("tile {}", number), tile.row, tile.col, shape);
  }
  const HostMatrix<std::int32_t> columns = context.download(tile.columns);
  const HostMatrix<T> values = context.download(tile.values);
  const bool by_rows = tile.values.col_stride() < tile.values.row_stride();
  for (Index cell = 0; cell < size.rows * size.cols; ++cell) {
    const Index i = by_rows ? cell / size.cols : cell % size.rows;
    const Index k = by_rows ? cell % size.cols : cell / size.rows;
    const Index row = tile.row + i;
    const Index col = tile.col + columns(i, k);
    if (columns(i, k) < -1) {
      throw ArgumentError(
          fmt::format("from_tiles: cell ({}, {}) of tile {} has column {}; only -1 marks padding",
                      i, k, number, columns(i, k)));
    }
    const bool padding = columns(i, k) == -1;
    if (!padding && !within(shape, row, col)) {
      refuse_entry("from_tiles", fmt::format("cell ({}, {}) of tile {}", i, k, number), row, col,
                   shape);
    }
    entries.add(padding ? -1 : row, col, values(i, k));
  }
}

}  // namespace

template <Element T>
SparseMatrix<T>::SparseMatrix(const std::shared_ptr<Sparse>& matrix)
    : SparseView<T>({matrix, matrix->shape()}) {}

template <Element T>
SparseMatrix<T> SparseMatrix<T>::from_triplets(Context& context, Shape shape,
                                               std::span<const Triplet<T>> triplets,
                                               SparseFormat format) {
  Entries<T> entries("from_triplets", shape, std::ssize(triplets));
  for (const Triplet<T>& entry : triplets) {
    if (!within(shape, entry.row, entry.col)) {
      refuse_entry("from_triplets", fmt::format("entry {}", &entry - triplets.data()), entry.row,
                   entry.col, shape);
    }
    entries.add(entry.row, entry.col, entry.value);
  }
  return SparseMatrix(entries.finish(context, format));
}

template <Element T>
SparseMatrix<T> SparseMatrix<T>::from_coo(Context& context, const CooArrays<T>& coo,
                                          SparseFormat format) {
  detail::check_sparse_size("from_coo", coo.shape, std::ssize(coo.values));
  if (coo.rows.size() != coo.values.size() || coo.columns.size() != coo.values.size()) {
    throw ArgumentError(fmt::format(
        "from_coo: there are {} rows, {} columns and {} values; each entry needs one of each",
        coo.rows.size(), coo.columns.size(), coo.values.size()));
  }
  for (std::size_t i = 0; i < coo.values.size(); ++i) {
    if (within(coo.shape, coo.rows[i], coo.columns[i])) continue;
    refuse_entry("from_coo", fmt::format("entry {}", i), coo.rows[i], coo.columns[i], coo.shape);
  }
  return SparseMatrix(std::make_shared<Sparse>(context,
                                               detail::assemble(coo.shape, coo.rows, coo.columns),
                                               column_of<T>(coo.values), format));
}

template <Element T>
SparseMatrix<T> SparseMatrix<T>::from_csr(Context& context, Shape shape,
                                          std::span<const std::int32_t> offsets,
                                          std::span<const std::int32_t> columns,
                                          std::span<const T> values, SparseFormat format) {
  return SparseMatrix(from_arrays(context, shape, offsets, columns, column_of(values), format));
}

template <Element T>
SparseMatrix<T> SparseMatrix<T>::from_csr(Context& context, Shape shape,
                                          std::span<const Index> offsets,
                                          std::span<const Index> columns, std::span<const T> values,
                                          SparseFormat format) {
  return SparseMatrix(from_arrays(context, shape, offsets, columns, column_of(values), format));
}

template <Element T>
SparseMatrix<T> SparseMatrix<T>::from_dense(Context& context, MatrixView<const T> dense,
                                            SparseFormat format) {
  Entries<T> entries("from_dense", dense.shape(), 0);
  const HostMatrix<T> a = context.download(dense);
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) {
      if (a(i, j) != T{}) entries.add(i, j, a(i, j));
    }
  }
  return SparseMatrix(entries.finish(context, format));
}

template <Element T>
SparseMatrix<T> SparseMatrix<T>::from_tiles(Context& context, Shape shape,
                                            std::span<const EllTile<T>> tiles,
                                            SparseFormat format) {
  Entries<T> entries("from_tiles", shape, 0);
  for (Index i = 0; i < std::ssize(tiles); ++i) add_tile(context, shape, tiles[i], i, entries);
  return SparseMatrix(entries.finish(context, format));
}

template <Element T>
SparseInfo SparseMatrix<T>::info() const {
  return matrix_of(this->operand(), "info").info();
}

template <Element T>
Location SparseMatrix<T>::location() const {
  return matrix_of(this->operand(), "location").location();
}

template <Element T>
void SparseMatrix<T>::set_values(std::span<const T> values) {
  matrix_of(this->operand(), "set_values").set_values(column_of(values));
}

template <Element T>
void SparseMatrix<T>::set_values(Context& context, MatrixView<const T> values) {
  matrix_of(this->operand(), "set_values").set_values(context, values.operand());
}

template <Element T>
CsrArrays<T> SparseMatrix<T>::to_csr() const {
  const auto [structure, bytes] = matrix_of(this->operand(), "to_csr").contents("to_csr");
  const auto* values = reinterpret_cast<const T*>(bytes.data());
  return {{structure.offsets.begin(), structure.offsets.end()},
          {structure.columns.begin(), structure.columns.end()},
          {values, values + structure.entries()}};
}

template <Element T>
CooArrays<T> SparseMatrix<T>::to_coo() const {
  CsrArrays<T> csr = to_csr();
  CooArrays<T> coo{
      this->shape(), {}, {csr.columns.begin(), csr.columns.end()}, std::move(csr.values)};
  coo.rows.reserve(coo.values.size());
  for (std::int32_t row = 0; row < coo.shape.rows; ++row)
    coo.rows.resize(csr.offsets[row + 1], row);
  return coo;
}

template class SparseMatrix<float>;
template class SparseMatrix<double>;
template class SparseMatrix<std::complex<float>>;
template class SparseMatrix<std::complex<double>>;

}  // namespace plinalg
