// The shape table of a batch. Offsets are relative, so batches of the same shapes can share one,
// and with it every plan that was made for it.
#pragma once

#include <vector>

#include "memory/memory.hpp"

namespace plinalg::detail {

class Table : public backend::ShapeTable, public std::enable_shared_from_this<Table> {
 public:
  Table(std::vector<ItemLayout> layouts, DType type);

  /// Column-major items, one after another. Equal shapes and types give equal bytes.
  static std::shared_ptr<Table> pack(std::span<const Shape> shapes, DType type);

  [[nodiscard]] Index table_bytes() const { return count * static_cast<Index>(sizeof(ItemLayout)); }
  /// Gives the table a device copy in an allocation of its own.
  void make_resident(Memory& memory);

  Index element_bytes;
  /// From the base to the end of the last item.
  Index span_bytes = 0;
  bool packed = false;
  /// Whether some item has no rows, or no columns.
  bool any_without_rows = false;
  bool any_without_cols = false;
  /// No two items are known to share an element.
  bool disjoint = false;
  /// Holds the device copy.
  std::shared_ptr<Storage> resident;
  /// The device copy is the head of one batch's allocation, which other batches must not pin.
  bool embedded = false;

 private:
  std::vector<ItemLayout> layouts_;
};

inline const Table& table_of(const Operand& batch) {
  return static_cast<const Table&>(*batch.table);
}

/// Items in a batch, or 1.
inline Index count_of(const Operand& operand) {
  return operand.table != nullptr ? operand.table->count : 1;
}

/// From the first byte of a matrix or a batch to just past its last.
Index span_bytes(const Operand& operand);

Operand batch_operand(const Table& table, void* base, DType type, Location location);

}  // namespace plinalg::detail
