#pragma once

#include <plinalg/detail/array.hpp>
#include <plinalg/host_matrix.hpp>

namespace plinalg {

/// A column-major matrix that owns its memory, on the GPU or the host, and never migrates. It may
/// be destroyed with work pending, and may outlive its context. `plinalg::copy` duplicates one.
template <Storable T>
class Matrix : public detail::Viewable<Matrix<T>> {
 public:
  using value_type = T;

  Matrix() = default;
  explicit Matrix(detail::Array array) : array_(std::move(array)) {}
  Matrix(const Matrix&) = delete;
  Matrix& operator=(const Matrix&) = delete;
  Matrix(Matrix&& other) noexcept { std::swap(array_, other.array_); }
  Matrix& operator=(Matrix&& other) noexcept {
    array_ = std::exchange(other.array_, detail::empty_matrix<T>());
    return *this;
  }
  ~Matrix() = default;

  [[nodiscard]] Index rows() const { return array_.operand.rows; }
  [[nodiscard]] Index cols() const { return array_.operand.cols; }
  [[nodiscard]] Shape shape() const { return array_.operand.shape(); }
  [[nodiscard]] Location location() const { return array_.operand.location; }
  [[nodiscard]] T* data() { return static_cast<T*>(array_.operand.data); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(array_.operand.data); }

  [[nodiscard]] MatrixView<T> view() { return MatrixView<T>(array_.operand); }
  [[nodiscard]] MatrixView<const T> view() const { return MatrixView<const T>(array_.operand); }
  operator MatrixView<T>() { return view(); }
  operator MatrixView<const T>() const { return view(); }

  /// Waits for the work queued so far.
  [[nodiscard]] HostMatrix<T> to_host() const {
    auto result = HostMatrix<T>::uninitialised({rows(), cols()});
    const detail::Operand destination = result.operand();
    detail::read_back(array_, {&destination, 1});
    return result;
  }

  /// For the library's own use.
  [[nodiscard]] const detail::Operand& operand() const { return array_.operand; }

 private:
  detail::Array array_ = detail::empty_matrix<T>();
};

}  // namespace plinalg
