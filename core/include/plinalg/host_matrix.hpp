#pragma once

#include <initializer_list>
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

}  // namespace detail

/// A column-major matrix in ordinary memory, with element access. It needs no context.
template <Storable T>
class HostMatrix : public detail::Viewable<HostMatrix<T>> {
 public:
  using value_type = T;

  HostMatrix() = default;
  HostMatrix(Index rows, Index cols, T value = T{})
      : shape_{rows, cols},
        elements_(detail::room_for<T>(detail::host_elements(shape_, dtype_of<T>))) {
    elements_.resize(static_cast<std::size_t>(rows * cols), value);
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

  HostMatrix(const HostMatrix&) = default;
  HostMatrix& operator=(const HostMatrix&) = default;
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
  [[nodiscard]] T* data() { return elements_.data(); }
  [[nodiscard]] const T* data() const { return elements_.data(); }

  /// The bounds are not checked.
  T& operator()(Index row, Index col) { return data()[row + col * shape_.rows]; }
  const T& operator()(Index row, Index col) const { return data()[row + col * shape_.rows]; }

  [[nodiscard]] MatrixView<T> view() { return col_major(data(), rows(), cols()); }
  [[nodiscard]] MatrixView<const T> view() const { return col_major(data(), rows(), cols()); }
  operator MatrixView<T>() { return view(); }
  operator MatrixView<const T>() const { return view(); }

  friend bool operator==(const HostMatrix& first, const HostMatrix& second) {
    return first.shape_ == second.shape_ && first.elements_ == second.elements_;
  }

 private:
  Shape shape_;
  std::vector<T> elements_;
};

}  // namespace plinalg
