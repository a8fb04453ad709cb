#pragma once

#include <plinalg/matrix.hpp>

namespace plinalg {
namespace detail {

/// A host matrix for each item of a batch, whose elements `fill` must write.
template <class T, class Fill>
std::vector<HostMatrix<T>> host_items(const Operand& batch, Fill fill) {
  std::vector<HostMatrix<T>> result;
  std::vector<Operand> destinations;
  result.reserve(batch.table->count);
  destinations.reserve(batch.table->count);
  for (Index i = 0; i < batch.table->count; ++i) {
    result.push_back(HostMatrix<T>::uninitialised(batch.item(i).shape()));
    destinations.push_back(result.back().operand());
  }
  fill(destinations);
  return result;
}

}  // namespace detail

/// Matrices of any sizes, taken as one operand, in memory that it shares as a `MatrixView` does.
/// `stack`, `packed`, a matrix's `split_rows` and `Context::batch` make one.
template <class T>
requires Storable<std::remove_const_t<T>>
class BatchView {
 public:
  using value_type = std::remove_const_t<T>;

  BatchView() : array_(detail::empty_batch(dtype_of<value_type>)) {}
  BatchView(std::shared_ptr<const detail::Table> table, const detail::Operand& operand)
      : array_{.table = std::move(table),
               .operand = operand,
               .viewed = detail::share_owner(operand)} {}
  explicit BatchView(const detail::Array& array) : BatchView(array.table, array.operand) {}
  template <class Mutable>
  requires std::same_as<const Mutable, T> BatchView(const BatchView<Mutable>& other)
      : array_(other.array_) {}
  // With no move, a view never loses its items.
  BatchView(const BatchView&) = default;
  BatchView& operator=(const BatchView&) = default;
  ~BatchView() = default;

  [[nodiscard]] Index size() const { return operand().table->count; }
  [[nodiscard]] Location location() const { return operand().location; }
  [[nodiscard]] MatrixView<T> operator[](Index i) const {
    return MatrixView<T>(detail::checked_item(operand(), i));
  }
  [[nodiscard]] std::vector<Shape> shapes() const {
    std::vector<Shape> result(size());
    for (Index i = 0; i < size(); ++i) result[i] = operand().item(i).shape();
    return result;
  }

  [[nodiscard]] Sizes rows() const { return detail::rows_of(operand()); }
  [[nodiscard]] Sizes cols() const { return detail::rows_of(operand().t()); }

  /// A block of every item.
  [[nodiscard]] BatchView block(Index row, Index col, const Sizes& rows, const Sizes& cols) const {
    return BatchView(detail::block(operand(), row, col, rows, cols));
  }
  /// All elements as one column, in the order of their memory. The items must lie back to back.
  [[nodiscard]] MatrixView<T> flat() const { return MatrixView<T>(detail::flat(operand())); }
  /// Every item transposed, conjugate-transposed or conjugated.
  [[nodiscard]] BatchView t() const { return {array_.table, operand().t()}; }
  [[nodiscard]] BatchView<const T> h() const { return {array_.table, operand().h()}; }
  [[nodiscard]] BatchView<const T> conj() const { return {array_.table, operand().conj()}; }

  /// For the program's own code, running where the batch lives. Valid as long as the batch.
  [[nodiscard]] BatchTable<T> table() const {
    detail::update_layouts(operand());
    return operand().template as_table<T>(size());
  }

  [[nodiscard]] BatchView view() const { return *this; }
  /// For the library's own use.
  [[nodiscard]] const detail::Operand& operand() const { return array_.operand; }

 private:
  template <class Other>
  requires Storable<std::remove_const_t<Other>>
  friend class BatchView;

  detail::Array array_;
};

template <class T>
requires Storable<std::remove_const_t<T>> BatchView<T> MatrixView<T>::split_rows(const Sizes& rows)
const { return BatchView<T>(detail::split_rows(operand_, rows)); }

/// Column-major matrices of any sizes, back to back in one allocation.
template <Storable T>
class Batch {
 public:
  using value_type = T;

  Batch() = default;
  explicit Batch(detail::Array array) : array_(std::move(array)) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  Batch(Batch&& other) noexcept { std::swap(array_, other.array_); }
  Batch& operator=(Batch&& other) noexcept {
    array_ = std::exchange(other.array_, detail::empty_batch(dtype_of<T>));
    return *this;
  }
  ~Batch() = default;

  [[nodiscard]] BatchView<T> view() { return {array_.table, array_.operand}; }
  [[nodiscard]] BatchView<const T> view() const { return {array_.table, array_.operand}; }
  operator BatchView<T>() { return view(); }
  operator BatchView<const T>() const { return view(); }

  [[nodiscard]] Index size() const { return array_.operand.table->count; }
  [[nodiscard]] Location location() const { return array_.operand.location; }
  [[nodiscard]] std::vector<Shape> shapes() const { return view().shapes(); }
  [[nodiscard]] MatrixView<T> operator[](Index i) { return view()[i]; }
  [[nodiscard]] MatrixView<const T> operator[](Index i) const { return view()[i]; }
  [[nodiscard]] Sizes rows() const { return view().rows(); }
  [[nodiscard]] Sizes cols() const { return view().cols(); }
  [[nodiscard]] BatchView<T> block(Index row, Index col, const Sizes& rows, const Sizes& cols) {
    return view().block(row, col, rows, cols);
  }
  [[nodiscard]] BatchView<const T> block(Index row, Index col, const Sizes& rows,
                                         const Sizes& cols) const {
    return view().block(row, col, rows, cols);
  }
  [[nodiscard]] MatrixView<T> flat() { return view().flat(); }
  [[nodiscard]] MatrixView<const T> flat() const { return view().flat(); }
  [[nodiscard]] BatchView<T> t() { return view().t(); }
  [[nodiscard]] BatchView<const T> t() const { return view().t(); }
  [[nodiscard]] BatchView<const T> h() const { return view().h(); }
  [[nodiscard]] BatchView<const T> conj() const { return view().conj(); }
  [[nodiscard]] BatchTable<T> table() { return view().table(); }
  [[nodiscard]] BatchTable<const T> table() const { return view().table(); }

  /// Waits for the work queued so far, and downloads every item in one transfer.
  [[nodiscard]] std::vector<HostMatrix<T>> to_host() const {
    return detail::host_items<T>(operand(), [&](std::span<const detail::Operand> items) {
      detail::read_back(array_, items);
    });
  }

  /// For the library's own use.
  [[nodiscard]] const detail::Operand& operand() const { return array_.operand; }

 private:
  detail::Array array_ = detail::empty_batch(dtype_of<T>);
};

}  // namespace plinalg
