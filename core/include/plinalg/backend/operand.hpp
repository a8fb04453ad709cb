// One argument of an operation, as it crosses the plugin boundary.
#pragma once

#include <algorithm>
#include <plinalg/batch_table.hpp>
#include <utility>

namespace plinalg::backend {

/// The layouts of a ragged batch. Immutable, and owned by the core.
struct ShapeTable {
  /// Never reused within a process.
  std::uint64_t id = 0;
  Index count = 0;
  const ItemLayout* host = nullptr;
  /// Set for operands in device memory.
  const ItemLayout* device = nullptr;
  Index max_rows = 0;
  Index max_cols = 0;
  bool all_column_major = true;
  bool all_row_major = true;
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

  /// The most rows and the most columns of any item.
  [[nodiscard]] Shape largest() const {
    if (table == nullptr) return shape();
    return transposed ? Shape{table->max_cols, table->max_rows}
                      : Shape{table->max_rows, table->max_cols};
  }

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
    const ItemLayout& entry = table->host[i];
    Operand result = advanced(entry.offset);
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
    const ItemLayout* entries = nullptr;
    if (table != nullptr) entries = location == Location::device ? table->device : table->host;
    const ItemLayout uniform{item_stride * size_of(type), rows, cols, row_stride, col_stride};
    return {static_cast<T*>(data), entries, uniform, count, transposed, conjugated};
  }

 private:
  [[nodiscard]] Operand advanced(Index bytes) const {
    Operand result = *this;
    if (data != nullptr) result.data = static_cast<char*>(data) + bytes;
    return result;
  }
};

}  // namespace plinalg::backend
