#pragma once

#include <initializer_list>
#include <memory>
#include <plinalg/view.hpp>
#include <vector>

namespace plinalg {
namespace detail {

/// rows * cols. Throws for negative sizes, and for a matrix larger than the machine's memory.
PLINALG_API std::size_t host_elements(Shape shape, DType type);

/// Faulting in small pages takes longer than filling them.
PLINALG_API void prefer_huge_pages(void* data, std::size_t bytes);

/// An empty vector with room for `count`.
template <class T>
std::vector<T> room_for(std::size_t count) {
  std::vector<T> result;
  result.reserve(count);
  prefer_huge_pages(result.data(), count * sizeof(T));
  return result;
}

/// Uninitialised, which a vector cannot be.
template <class T>
struct HostElements : Owner {
  explicit HostElements(std::size_t count)
      : values(count > 0 ? static_cast<T*>(::operator new(count * sizeof(T))) : nullptr) {
    prefer_huge_pages(values, count * sizeof(T));
  }
  HostElements(const HostElements&) = delete;
  HostElements& operator=(const HostElements&) = delete;
  ~HostElements() { ::operator delete(values); }

  T* values;
};

}  // namespace detail

/// A column-major matrix in ordinary memory, with element access. It needs no context. A copy has
/// its own elements, and an assignment leaves the old ones to the views that still show them.
template <Storable T>
class HostMatrix : public detail::Viewable<HostMatrix<T>> {
 public:
  using value_type = T;

  HostMatrix() = default;
  HostMatrix(Index rows, Index cols, T value = T{}) {
    allocate({rows, cols});
    std::uninitialized_fill_n(data(), size(), value);
  }

  /// From its rows: `HostMatrix<double> a{{1, 2}, {3, 4}}`.
  HostMatrix(std::initializer_list<std::initializer_list<T>> rows)
      : HostMatrix(std::ssize(rows), rows.size() == 0 ? 0 : std::ssize(*rows.begin())) {
    for (Index i = 0; i < shape_.rows; ++i) {
      const std::initializer_list<T>& row = rows.begin()[i];
      if (std::ssize(row) != shape_.cols) {
        throw ArgumentError("HostMatrix: row " + std::to_string(i) + " has " +
                            std::to_string(row.size()) + " elements but row 0 has " +
                            std::to_string(shape_.cols));
      }
      for (Index j = 0; j < shape_.cols; ++j) (*this)(i, j) = row.begin()[j];
    }
  }

  HostMatrix(const HostMatrix& other) {
    allocate(other.shape_);
    std::uninitialized_copy_n(other.data(), size(), data());
  }
  HostMatrix& operator=(const HostMatrix& other) {
    if (this == &other) return *this;
    if (shape_ != other.shape_ || elements_.use_count() != 1) return *this = HostMatrix(other);
    std::copy_n(other.data(), size(), data());
    return *this;
  }
  HostMatrix(HostMatrix&& other) noexcept { *this = std::move(other); }
  HostMatrix& operator=(HostMatrix&& other) noexcept {
    shape_ = std::exchange(other.shape_, {});
    elements_ = std::exchange(other.elements_, {});
    return *this;
  }
  ~HostMatrix() = default;

  [[nodiscard]] Index rows() const { return shape_.rows; }
  [[nodiscard]] Index cols() const { return shape_.cols; }
  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] T* data() { return elements_ ? elements_->values : nullptr; }
  [[nodiscard]] const T* data() const { return elements_ ? elements_->values : nullptr; }

  /// The bounds are not checked.
  T& operator()(Index row, Index col) { return elements_->values[row + col * shape_.rows]; }
  const T& operator()(Index row, Index col) const {
    return elements_->values[row + col * shape_.rows];
  }

  [[nodiscard]] MatrixView<T> view() { return MatrixView<T>(operand()); }
  [[nodiscard]] MatrixView<const T> view() const { return MatrixView<const T>(operand()); }
  operator MatrixView<T>() { return view(); }
  operator MatrixView<const T>() const { return view(); }

  friend bool operator==(const HostMatrix& first, const HostMatrix& second) {
    return first.shape_ == second.shape_ &&
           std::equal(first.data(), first.data() + first.size(), second.data());
  }

  /// For the library's own use: a download's threads are then the first to touch its pages.
  static HostMatrix uninitialised(Shape shape) {
    HostMatrix result;
    result.allocate(shape);
    return result;
  }
  /// For the library's own use.
  [[nodiscard]] detail::Operand operand() const {
    return {.data = const_cast<T*>(data()),
            .rows = shape_.rows,
            .cols = shape_.cols,
            .col_stride = shape_.rows,
            .owner = static_cast<detail::Owner*>(elements_.get()),
            .type = dtype_of<T>,
            .kind = backend::OperandKind::memory};
  }

 private:
  [[nodiscard]] Index size() const { return shape_.rows * shape_.cols; }

  void allocate(Shape shape) {
    elements_ =
        std::make_shared<detail::HostElements<T>>(detail::host_elements(shape, dtype_of<T>));
    shape_ = shape;
  }

  Shape shape_;
  std::shared_ptr<detail::HostElements<T>> elements_;
};

}  // namespace plinalg
