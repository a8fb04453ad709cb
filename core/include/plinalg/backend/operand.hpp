// One argument of an operation, as it crosses the plugin boundary.
#pragma once

#include <algorithm>
#include <plinalg/backend/length.hpp>
#include <plinalg/batch_table.hpp>
#include <plinalg/error.hpp>
#include <utility>

namespace plinalg::backend {

/// The layouts of a batch's items. It is owned by the core.
struct ShapeTable {
  Index count = 0;
  Sides sides;
  /// Of the strides that lead to an element.
  Index most_stride = 0;
  bool all_column_major = true;
  bool all_row_major = true;
  /// The items have one shape and are evenly spaced, so the layouts have no arrays.
  bool is_uniform = false;
  /// Only the device knows the sizes, and a replay may change them. A backend that reads them on
  /// the host must offer to wait.
  bool is_device_only = false;
  /// Set for operands in device memory.
  ItemLayouts device;
  mutable ItemLayouts host;
  /// Unless null, it fills in `host`. It returns null, or why it could not.
  const char* (*prepare_host)(const ShapeTable*) noexcept = nullptr;
  /// Whether the sides stay as they are. The host can then read them here, with nothing prepared.
  bool is_fixed = true;
  PerItemIndex fixed_rows, fixed_cols;

  [[nodiscard]] const ItemLayouts& on_host() const {
    const char* cause = prepare_host != nullptr ? prepare_host(this) : nullptr;
    if (cause != nullptr) throw ArgumentError(cause);
    return host;
  }
};

/// A set of ways in which a matrix may lie in memory.
using Layouts = std::uint32_t;
namespace layout {
inline constexpr Layouts plain = 1;       ///< column-major, not conjugated: BLAS's 'N'
inline constexpr Layouts transposed = 2;  ///< row-major, not conjugated: 'T'
inline constexpr Layouts adjoint = 4;     ///< row-major, conjugated or real: 'C'
inline constexpr Layouts strided = 8;     ///< every matrix is this
inline constexpr Layouts blas = plain | transposed | adjoint;
inline constexpr Layouts any = blas | strided;
}  // namespace layout

constexpr bool is_column_major(Index rows, Index cols, Index row_stride, Index col_stride) {
  return rows == 0 || ((rows == 1 || row_stride == 1) && (cols <= 1 || col_stride >= rows));
}

enum class OperandKind : std::int32_t {
  absent = 0,  ///< an optional operand that was left out
  number = 1,  ///< a 1x1 value held in `number`
  memory = 2,
};

/// A matrix, a batch of matrices or a number. It owns nothing.
struct Operand {
  /// The first element, or the base of `table`'s offsets.
  void* data = nullptr;
  /// Without a table, the layout of every item. Strides count elements and are never negative.
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 1;
  Index col_stride = 1;
  /// Without a table, elements from one item to the next; 0 when one matrix stands for all.
  Index item_stride = 0;
  const ShapeTable* table = nullptr;
  /// The core's record of who keeps the elements alive; opaque to plugins.
  void* owner = nullptr;
  double number[2] = {0, 0};
  DType type = DType::f64;
  OperandKind kind = OperandKind::absent;
  Location location = Location::host;
  /// Applies to the items of `table` alone; a single matrix swaps its sizes and strides instead.
  bool transposed = false;
  /// Never set on real or written operands.
  bool conjugated = false;
  std::uint16_t reserved = 0;

  static Operand from_number(std::complex<double> value, DType type) {
    return {.rows = 1,
            .cols = 1,
            .number = {value.real(), value.imag()},
            .type = type,
            .kind = OperandKind::number};
  }

  [[nodiscard]] bool present() const { return kind != OperandKind::absent; }
  [[nodiscard]] bool is_number() const { return kind == OperandKind::number; }
  [[nodiscard]] bool is_number(double value) const {
    return is_number() && number[0] == value && number[1] == 0;
  }
  [[nodiscard]] Shape shape() const { return {rows, cols}; }
  [[nodiscard]] bool empty() const { return rows == 0 || cols == 0; }
  [[nodiscard]] Index elements() const { return rows * cols; }

  /// The rows and the columns of every item.
  [[nodiscard]] Length height() const {
    return table == nullptr ? Length(rows) : transposed ? table->sides.cols : table->sides.rows;
  }
  [[nodiscard]] Length width() const {
    return table == nullptr ? Length(cols) : transposed ? table->sides.rows : table->sides.cols;
  }
  [[nodiscard]] Sides sides() const { return {height(), width()}; }
  /// No item has more rows or more columns.
  [[nodiscard]] Shape largest() const {
    return table == nullptr ? shape() : Shape{height().most, width().most};
  }
  /// Whether all items have one shape.
  [[nodiscard]] bool is_even() const {
    return table == nullptr || (table->sides.rows.is_constant() && table->sides.cols.is_constant());
  }
  [[nodiscard]] bool is_uniform() const { return table == nullptr || table->is_uniform; }
  [[nodiscard]] bool is_device_only() const { return table != nullptr && table->is_device_only; }
  [[nodiscard]] bool can_change() const { return table != nullptr && !table->is_fixed; }

  [[nodiscard]] Operand t() const {
    Operand result = *this;
    std::swap(result.rows, result.cols);
    std::swap(result.row_stride, result.col_stride);
    result.transposed = table != nullptr && !transposed;
    return result;
  }

  [[nodiscard]] Operand conj() const {
    Operand result = *this;
    if (is_number()) {
      result.number[1] = -number[1];
    } else {
      result.conjugated = is_complex(type) && !conjugated;
    }
    return result;
  }

  [[nodiscard]] Operand h() const { return t().conj(); }

  /// Item `i` of a batch, as a single matrix.
  [[nodiscard]] Operand item(Index i) const {
    if (table == nullptr) {
      Operand result = advanced(i * item_stride * size_of(type));
      result.item_stride = 0;
      return result;
    }
    const ItemLayout entry = table->on_host()[i];
    Operand result = advanced(entry.rows == 0 || entry.cols == 0 ? 0 : entry.offset);
    result.rows = entry.rows;
    result.cols = entry.cols;
    result.row_stride = entry.row_stride;
    result.col_stride = entry.col_stride;
    result.table = nullptr;
    result.transposed = false;
    return transposed ? result.t() : result;
  }

  /// Part of a single matrix. The bounds are not checked.
  [[nodiscard]] Operand block(Index row, Index col, Index height, Index width) const {
    const Index first = height == 0 || width == 0 ? 0 : row * row_stride + col * col_stride;
    Operand result = advanced(first * size_of(type));
    result.rows = height;
    result.cols = width;
    return result;
  }

  /// The diagonal of a single matrix, as a column.
  [[nodiscard]] Operand diagonal() const {
    Operand result = block(0, 0, std::min(rows, cols), 1);
    result.row_stride = row_stride + col_stride;
    return result;
  }

  /// The layouts that describe every item.
  [[nodiscard]] Layouts layouts() const {
    bool by_columns = is_column_major(rows, cols, row_stride, col_stride);
    bool by_rows = is_column_major(cols, rows, col_stride, row_stride);
    if (table != nullptr) {
      by_columns = transposed ? table->all_row_major : table->all_column_major;
      by_rows = transposed ? table->all_column_major : table->all_row_major;
    }
    Layouts result = layout::strided;
    if (by_columns && !conjugated) result |= layout::plain;
    if (by_rows && !conjugated) result |= layout::transposed;
    if (by_rows && (conjugated || !is_complex(type))) result |= layout::adjoint;
    return result;
  }

  [[nodiscard]] bool is_plain() const { return (layouts() & layout::plain) != 0; }

  /// BLAS's leading dimension of a single column-major matrix.
  [[nodiscard]] Index ld() const {
    return std::max({Index{1}, rows, cols > 1 ? col_stride : Index{1}});
  }

  /// The stored elements of a single matrix.
  template <class T>
  [[nodiscard]] Item<T> as() const {
    return {static_cast<T*>(data), rows, cols, row_stride, col_stride};
  }

  /// The descriptor of `count` items, for code that runs where the operand lives.
  template <class T>
  [[nodiscard]] BatchTable<T> as_table(Index count) const {
    const ItemLayouts layouts = table == nullptr
                                    ? ItemLayouts::alike(item_stride * size_of(type),
                                                         {0, rows, cols, row_stride, col_stride})
                                : location == Location::device ? table->device
                                                               : table->on_host();
    return {static_cast<T*>(data), layouts, count, transposed, conjugated};
  }

 private:
  [[nodiscard]] Operand advanced(Index bytes) const {
    Operand result = *this;
    if (data != nullptr) result.data = static_cast<char*>(data) + bytes;
    return result;
  }
};

}  // namespace plinalg::backend
