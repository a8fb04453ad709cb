// The layouts of a batch's items, relative to its base. Each of the five numbers of a layout is the
// same for all items, or comes from an array that batches share. So a table takes constant time to
// make, and one of equal items has no array at all.
#pragma once

#include <functional>

#include "shapes/size_pool.hpp"
#include "shapes/starts.hpp"

namespace plinalg::detail {

struct Shapes {
  Sizes rows;
  Sizes cols;

  [[nodiscard]] Shapes t() const { return {cols, rows}; }
};

/// `all`, plus an entry of `each` if there is one.
struct Strides {
  std::shared_ptr<const SizeArray> each;
  Index all = 0;
};

/// What a table is made from.
struct BatchLayout {
  Index count = 0;
  Index element_bytes = 0;
  Shapes shapes;
  Strides row_stride;
  Strides col_stride;
  /// Item i begins `step` bytes times `starts[i]`, or without them times i, from the base.
  std::shared_ptr<const Starts> starts;
  Index step = 0;
  /// The sizes that `starts` is made of.
  Shapes summed;
  /// The item is the block that begins at this element of what lies there.
  Index first_row = 0;
  Index first_col = 0;

  /// At least from the base to the end of the last item.
  Index span_bytes = 0;
  bool all_column_major = false;
  bool all_row_major = false;
  /// The items lie back to back in one allocation, by columns or by rows.
  bool packed = false;
  bool packed_by_rows = false;
  /// No two elements are known to be the same.
  bool disjoint = false;
  /// At most the extent of any item.
  Index least_extent = 0;
  /// Throws unless sizes that can change are still within what they were taken from.
  std::function<void()> check;

  /// Items back to back. One of the sides must have a count. Equal shapes give equal bytes.
  static BatchLayout pack(const Shapes& shapes, DType type, Order order = Order::col_major);
  /// `count` items like `first`, `item_stride` elements apart.
  static BatchLayout stack(const Operand& first, Index count, Index item_stride);
  /// Finds what the items have in common. With `may_pack`, they lie in one allocation.
  static BatchLayout of_items(SizePool& pool, std::span<const ItemLayout> items, DType type,
                              bool may_pack);

  [[nodiscard]] BatchLayout t() const;
  /// The bounds are not checked.
  [[nodiscard]] BatchLayout block(Index row, Index col, const Shapes& sides) const;

  /// False if that is not plain without a look at the items.
  [[nodiscard]] bool has_same_items(const BatchLayout& other) const;
  /// Some are null.
  [[nodiscard]] std::array<const SizeArray*, 6> arrays() const;
};

class Table : public backend::ShapeTable, public std::enable_shared_from_this<Table> {
 public:
  /// For a batch on the GPU, the arrays are copied there by `engine`; if that is null, by the
  /// context that made them.
  Table(BatchLayout layout, Location location, Engine* engine = nullptr);

  [[nodiscard]] const BatchLayout& layout() const { return layout_; }
  /// The memory that has its arrays; null on the host, or if there are none.
  [[nodiscard]] const Memory* memory() const { return memory_; }
  /// The context that put them there; null if it is gone.
  [[nodiscard]] std::shared_ptr<Engine> engine() const { return engine_.lock(); }
  /// The bytes of a packed batch as it is now. Waits for device-only sizes.
  [[nodiscard]] Index packed_bytes() const;

  /// Before each call, if it can change.
  void update(Engine& engine) const;

 private:
  void fill_host() const;
  void fill_device(Engine& engine) const;
  [[nodiscard]] Index version() const;

  BatchLayout layout_;
  Location location_;
  const Memory* memory_ = nullptr;
  std::weak_ptr<Engine> engine_;
  mutable ForkSafeMutex host_mutex_;
  mutable std::atomic<Index> host_version_ = -1;
  mutable std::atomic<Index> checked_version_ = -1;
};

inline const Table& table_of(const Operand& batch) {
  return static_cast<const Table&>(*batch.table);
}

/// Items in a batch, or 1.
inline Index count_of(const Operand& operand) {
  return operand.table != nullptr ? operand.table->count : 1;
}

/// These are as the operand shows them, with its transposition.
Shapes shapes_of(const Operand& operand);
BatchLayout layout_of(const Operand& batch);
/// Unlike `Operand::item`, it has no need of the items' places.
Shape shape_of(const Operand& operand, Index item);

/// Whether the items lie back to back, by columns.
inline bool is_packed(const Operand& batch) {
  return batch.transposed ? table_of(batch).layout().packed_by_rows
                          : table_of(batch).layout().packed;
}

/// From the first byte of a matrix or a batch to just past its last, or further.
Index span_bytes(const Operand& operand);
/// Whether it is plain from its strides that no two elements of a matrix are the same.
bool is_nested(const Operand& matrix);

Operand batch_operand(const Table& table, void* base, DType type, Location location);
/// A batch with these layouts within the memory of `whole`.
Array view_within(const Operand& whole, BatchLayout layout, Engine* engine = nullptr);

}  // namespace plinalg::detail
