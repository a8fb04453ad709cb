#pragma once

#include <plinalg/matrix.hpp>

namespace plinalg {

/// Matrices of any sizes, taken as one operand, in memory that it shares as a `MatrixView` does.
/// `Context::batch` makes one from views.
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

  /// Every item transposed, conjugate-transposed or conjugated.
  [[nodiscard]] BatchView t() const { return {array_.table, operand().t()}; }
  [[nodiscard]] BatchView<const T> h() const { return {array_.table, operand().h()}; }
  [[nodiscard]] BatchView<const T> conj() const { return {array_.table, operand().conj()}; }

  /// For the program's own code, running where the batch lives. Valid as long as the batch.
  [[nodiscard]] BatchTable<T> table() const { return operand().template as_table<T>(size()); }

  [[nodiscard]] BatchView view() const { return *this; }
  /// For the library's own use.
  [[nodiscard]] const detail::Operand& operand() const { return array_.operand; }

 private:
  template <class Other>
  requires Storable<std::remove_const_t<Other>>
  friend class BatchView;

  detail::Array array_;
};

/// Column-major matrices of any sizes in one allocation, with a table of their shapes beside them.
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
  [[nodiscard]] BatchView<T> t() { return view().t(); }
  [[nodiscard]] BatchView<const T> t() const { return view().t(); }
  [[nodiscard]] BatchView<const T> h() const { return view().h(); }
  [[nodiscard]] BatchView<const T> conj() const { return view().conj(); }
  [[nodiscard]] BatchTable<T> table() { return view().table(); }
  [[nodiscard]] BatchTable<const T> table() const { return view().table(); }

  /// Waits for the work queued so far, and downloads every item in one transfer.
  [[nodiscard]] std::vector<HostMatrix<T>> to_host() const {
    std::vector<HostMatrix<T>> result;
    std::vector<detail::Operand> destinations;
    result.reserve(size());
    destinations.reserve(size());
    for (const Shape shape : shapes()) {
      destinations.push_back(result.emplace_back(shape.rows, shape.cols).operand());
    }
    detail::read_back(array_, destinations);
    return result;
  }

  /// For the library's own use.
  [[nodiscard]] const detail::Operand& operand() const { return array_.operand; }

 private:
  detail::Array array_ = detail::empty_batch(dtype_of<T>);
};

}  // namespace plinalg
