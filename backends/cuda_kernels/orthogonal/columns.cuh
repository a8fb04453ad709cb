#pragma once

#include <cuda_device/kernel_support.cuh>

namespace plinalg::kernels::orthogonal {

/// A column-major matrix whose sides fit an int.
template <class T>
struct Columns {
  __device__ explicit Columns(const Item<T>& item)
      : data(item.data),
        ld(item.col_stride),
        rows(static_cast<int>(item.rows)),
        cols(static_cast<int>(item.cols)) {}

  __device__ T& operator()(int row, int col) const { return (data + col * ld)[row]; }

  T* data;
  Index ld;
  int rows, cols;
};

}  // namespace plinalg::kernels::orthogonal
