// Products of a few rows and columns. A thread takes one element of C, so that neighbouring threads
// write neighbouring elements, and the factors come through the cache.
#include <cuda_kernels/launch.cuh>

#include "task.cuh"

namespace plinalg::kernels::products {
namespace {

constexpr int most_threads = 256;

template <class T>
struct TinyProduct {
  BatchTable<const T> a, b;
  BatchTable<T> c;
  ProductScalars<T> scalars;
  Part part;
};

template <class T>
__global__ void __launch_bounds__(most_threads)
    multiply_elements(const __grid_constant__ TinyProduct<T> product) {
  const Index item = Index{blockIdx.x} * blockDim.z + threadIdx.z;
  if (item >= product.c.count) return;
  const auto row = static_cast<int>(threadIdx.x);
  const auto col = static_cast<int>(threadIdx.y);
  const Item<const T> a = product.a[item];
  const Item<const T> b = product.b[item];
  const Item<T> c = product.c[item];
  // An empty sum adds nothing, even if alpha is not finite.
  const T alpha = a.cols == 0 ? T(0) : product.scalars.alpha(item);
  const Target<T> target{c.data,
                         c.row_stride,
                         c.col_stride,
                         static_cast<int>(c.rows),
                         static_cast<int>(c.cols),
                         product.part,
                         product.scalars.hermitian,
                         convert<Sum<T>>(alpha),
                         convert<Sum<T>>(product.scalars.beta(item))};
  if (!target.holds(row, col)) return;
  const int depth = alpha == T(0) ? 0 : static_cast<int>(a.cols);
  Sum<T> sum = 0;
#pragma unroll
  for (int k = 0; k < most_tiny_side; ++k) {
    if (k >= depth) continue;
    sum += factor_of(a(row, k), product.a.conjugated) * factor_of(b(k, col), product.b.conjugated);
  }
  target.finish(row, col, sum);
}

}  // namespace

void multiply_tiny(const Product& product, Index count, cudaStream_t stream) {
  const auto [rows, cols] = product.c.largest();
  if (rows * cols == 0) return;
  // A block is at most 64 threads deep.
  const Index items = std::min<Index>(64, most_threads / (rows * cols));
  gpu::with_device_element(product.c.type, [&]<class T>(Type<T>) {
    launch(multiply_elements<T>, gpu::ceil_div(count, items), dim3(rows, cols, items), 0, stream,
           TinyProduct<T>{product.a.as_table<const T>(count), product.b.as_table<const T>(count),
                          product.c.as_table<T>(count), ProductScalars<T>(product), product.part});
  });
}

}  // namespace plinalg::kernels::products
