// A batch of either precision, read and written in double. Kernels that keep an item on chip are
// then compiled for real and complex numbers alone.
#pragma once

#include <cuda_device/kernel_support.cuh>

namespace plinalg::kernels {

/// `Wide` is double or its complex counterpart.
template <class Wide>
class WideTable {
 public:
  using Narrow = std::conditional_t<gpu::is_cx<Wide>, gpu::Cx<float>, float>;

  class Matrix {
   public:
    __device__ Wide operator()(int row, int col) const {
      const Wide element =
          is_single ? gpu::convert<Wide>(at<Narrow>(row, col)) : at<Wide>(row, col);
      return gpu::conjugate(element, conjugated);
    }
    __device__ void store(int row, int col, Wide value) const {
      if (is_single) {
        at<Narrow>(row, col) = gpu::convert<Narrow>(value);
      } else {
        at<Wide>(row, col) = value;
      }
    }
    /// Whether the value is finite once it is stored.
    __device__ bool holds(Wide value) const {
      return is_single ? gpu::is_finite(gpu::convert<Narrow>(value)) : gpu::is_finite(value);
    }
    __device__ int rows() const { return static_cast<int>(item.rows); }

    Item<char> item;
    bool is_single, conjugated;

   private:
    template <class T>
    __device__ T& at(int row, int col) const {
      return reinterpret_cast<T*>(item.data)[row * item.row_stride + col * item.col_stride];
    }
  };

  explicit WideTable(const backend::Operand& operand)
      : table_(operand.as_table<char>(0)), is_single_(is_single(operand.type)) {}

  __device__ Matrix operator[](Index item) const {
    return {table_[item], is_single_, table_.conjugated};
  }

 private:
  BatchTable<char> table_;
  bool is_single_;
};

/// Calls `function(Type<Wide>{})` for a type's `Wide`.
template <class Function>
void with_wide(DType type, Function function) {
  is_complex(type) ? function(Type<gpu::Cx<double>>{}) : function(Type<double>{});
}

}  // namespace plinalg::kernels
