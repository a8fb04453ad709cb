#pragma once

#include <plinalg/detail/owner.hpp>
#include <plinalg/error.hpp>
#include <plinalg/sizes.hpp>

namespace plinalg {
namespace detail {

using backend::Operand;

/// These throw `ArgumentError` for sizes, strides or bounds that cannot be right.
PLINALG_API Operand borrow(const void* data, DType type, Shape shape, Index row_stride,
                           Index col_stride, Location location);
PLINALG_API Operand checked_block(const Operand& matrix, Index row, Index col, Shape shape);

}  // namespace detail

template <class T>
requires Storable<std::remove_const_t<T>>
class BatchView;

/// A matrix in memory that it shares. A view of one of plinalg's matrices keeps those elements
/// alive; memory that the program has lent is the program's to keep. `MatrixView<const T>` is
/// read-only.
template <class T>
requires Storable<std::remove_const_t<T>>
class MatrixView {
 public:
  using value_type = std::remove_const_t<T>;

  MatrixView() : operand_{.type = dtype_of<value_type>, .kind = backend::OperandKind::memory} {}
  explicit MatrixView(const detail::Operand& operand)
      : operand_(operand), owner_(detail::share_owner(operand)) {}
  template <class Mutable>
  requires std::same_as<const Mutable, T> MatrixView(const MatrixView<Mutable>& other)
      : MatrixView(other.operand()) {}
  // With no move, a view never loses its elements.
  MatrixView(const MatrixView&) = default;
  MatrixView& operator=(const MatrixView&) = default;
  ~MatrixView() = default;

  [[nodiscard]] Index rows() const { return operand_.rows; }
  [[nodiscard]] Index cols() const { return operand_.cols; }
  [[nodiscard]] Shape shape() const { return operand_.shape(); }
  /// Elements from one row to the next, and from one column to the next.
  [[nodiscard]] Index row_stride() const { return operand_.row_stride; }
  [[nodiscard]] Index col_stride() const { return operand_.col_stride; }
  /// Whether the view stands for the conjugates of the elements at `data()`.
  [[nodiscard]] bool conjugated() const { return operand_.conjugated; }
  [[nodiscard]] Location location() const { return operand_.location; }
  [[nodiscard]] T* data() const { return static_cast<T*>(operand_.data); }

  [[nodiscard]] MatrixView block(Index row, Index col, Index rows, Index cols) const {
    return MatrixView(detail::checked_block(operand_, row, col, {rows, cols}));
  }
  [[nodiscard]] MatrixView row(Index i) const { return block(i, 0, 1, cols()); }
  [[nodiscard]] MatrixView col(Index j) const { return block(0, j, rows(), 1); }
  /// The diagonal, as a column.
  [[nodiscard]] MatrixView diagonal() const { return MatrixView(operand_.diagonal()); }
  /// A batch of consecutive ranges of rows. Their numbers must add up to the matrix's rows; with a
  /// bound, to no more than that.
  [[nodiscard]] BatchView<T> split_rows(const Sizes& rows) const;
  [[nodiscard]] MatrixView t() const { return MatrixView(operand_.t()); }
  /// The conjugate transpose and the conjugate, which can only be read.
  [[nodiscard]] MatrixView<const T> h() const { return MatrixView<const T>(operand_.h()); }
  [[nodiscard]] MatrixView<const T> conj() const { return MatrixView<const T>(operand_.conj()); }

  [[nodiscard]] MatrixView view() const { return *this; }
  /// For the library's own use.
  [[nodiscard]] const detail::Operand& operand() const { return operand_; }

 private:
  detail::Operand operand_;
  std::shared_ptr<const detail::Owner> owner_;
};

/// Borrows memory in which element (i, j) is `data[i * row_stride + j * col_stride]`.
template <class T>
MatrixView<T> strided(T* data, Index rows, Index cols, Index row_stride, Index col_stride,
                      Location location = Location::host) {
  return MatrixView<T>(detail::borrow(data, dtype_of<std::remove_const_t<T>>, {rows, cols},
                                      row_stride, col_stride, location));
}

template <class T>
MatrixView<T> row_major(T* data, Index rows, Index cols, Location location = Location::host) {
  return strided(data, rows, cols, cols, 1, location);
}

template <class T>
MatrixView<T> col_major(T* data, Index rows, Index cols, Location location = Location::host) {
  return strided(data, rows, cols, 1, rows, location);
}

namespace detail {

/// Gives a class that has `view()` the view's own ways of being looked at.
template <class Derived>
class Viewable {
 public:
  [[nodiscard]] auto block(Index row, Index col, Index rows, Index cols) {
    return whole().block(row, col, rows, cols);
  }
  [[nodiscard]] auto block(Index row, Index col, Index rows, Index cols) const {
    return whole().block(row, col, rows, cols);
  }
  [[nodiscard]] auto row(Index i) { return whole().row(i); }
  [[nodiscard]] auto row(Index i) const { return whole().row(i); }
  [[nodiscard]] auto col(Index j) { return whole().col(j); }
  [[nodiscard]] auto col(Index j) const { return whole().col(j); }
  [[nodiscard]] auto diagonal() { return whole().diagonal(); }
  [[nodiscard]] auto diagonal() const { return whole().diagonal(); }
  [[nodiscard]] auto split_rows(const Sizes& rows) { return whole().split_rows(rows); }
  [[nodiscard]] auto split_rows(const Sizes& rows) const { return whole().split_rows(rows); }
  [[nodiscard]] auto t() { return whole().t(); }
  [[nodiscard]] auto t() const { return whole().t(); }
  [[nodiscard]] auto h() const { return whole().h(); }
  [[nodiscard]] auto conj() const { return whole().conj(); }

 private:
  auto whole() { return static_cast<Derived&>(*this).view(); }
  [[nodiscard]] auto whole() const { return static_cast<const Derived&>(*this).view(); }
};

}  // namespace detail
}  // namespace plinalg
