// The untyped owner behind Matrix, Batch and Status. The core works on these alone, so that it is
// compiled once and not once per element type.
#pragma once

#include <memory>
#include <plinalg/view.hpp>
#include <span>

namespace plinalg::detail {

class Storage;
class Table;

struct Array {
  /// Empty for a view.
  std::shared_ptr<Storage> storage;
  /// Empty for a single matrix.
  std::shared_ptr<const Table> table;
  Operand operand;
  /// For a view that must keep its elements alive: what `operand.owner` points to.
  std::shared_ptr<const Owner> viewed;

  operator const Operand&() const { return operand; }
};

template <class T>
Array empty_matrix() {
  return {.operand = MatrixView<T>().operand()};
}
PLINALG_API Array empty_batch(DType type);

// The views of batch.hpp and stack.hpp, whatever the element type.
PLINALG_API Operand checked_item(const Operand& batch, Index i);
PLINALG_API Array stack(const void* data, DType type, Index count, Shape shape,
                        std::array<Index, 3> strides, Location location);
PLINALG_API Array packed(const void* data, DType type, const Sizes& rows, const Sizes& cols,
                         Order order, Location location);
PLINALG_API Array split_rows(const Operand& matrix, const Sizes& rows);
PLINALG_API Array block(const Operand& batch, Index row, Index col, const Sizes& rows,
                        const Sizes& cols);
PLINALG_API Operand flat(const Operand& batch);
/// Brings a batch's layouts up to date with sizes that a replay has changed.
PLINALG_API void update_layouts(const Operand& batch);
PLINALG_API Sizes rows_of(const Operand& batch);

/// Copies a whole owned array to the host in one transfer, into a column-major matrix per item.
PLINALG_API void read_back(const Array& array, std::span<const Operand> items);

}  // namespace plinalg::detail
