// Products of a few rows and columns. A thread takes one element of C, so that neighbouring threads
// write neighbouring elements, and the factors come through the cache. Up to side 4, finding an
// element takes longer than computing it, so a thread takes a whole item.
#include <cuda_kernels/tiny/registers.cuh>

#include "task.cuh"

namespace plinalg::kernels::products {
namespace {

constexpr int most_threads = 256;

template <class T>
struct TinyProduct {
  /// An empty sum adds nothing, even if alpha is not finite.
  __device__ T alpha_of(Index item, Index depth) const {
    return depth == 0 ? T(0) : scalars.alpha(item);
  }

  __device__ Target<T> target_of(Index item, T alpha) const {
    const Item<T> own = c[item];
    return {own.data,
            own.row_stride,
            own.col_stride,
            static_cast<int>(own.rows),
            static_cast<int>(own.cols),
            part,
            scalars.hermitian,
            convert<Sum<T>>(alpha),
            convert<Sum<T>>(scalars.beta(item))};
  }

  /// For a thread per item.
  __device__ void operator()(Index item) const {
    const tiny::Square<T> left(a[item], a.conjugated);
    const tiny::Square<T> right(b[item], b.conjugated);
    const T alpha = alpha_of(item, left.cols);
    const int depth = alpha == T(0) ? 0 : left.cols;
    const Target<T> target = target_of(item, alpha);
    tiny::each(0, target.cols, [&](int col) {
      tiny::each(target.first_row(col), target.end_row(col), [&](int row) {
        Sum<T> sum = 0;
        tiny::each(0, depth, [&](int k) {
          sum += convert<Sum<T>>(left(row, k)) * convert<Sum<T>>(right(k, col));
        });
        target.finish(row, col, sum);
      });
    });
  }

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
  const T alpha = product.alpha_of(item, a.cols);
  const Target<T> target = product.target_of(item, alpha);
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
    const TinyProduct<T> job{product.a.as_table<const T>(count), product.b.as_table<const T>(count),
                             product.c.as_table<T>(count), ProductScalars<T>(product),
                             product.part};
    if (count >= gpu::warp_size && std::max({rows, cols, product.a.largest().cols}) <= tiny::side) {
      return launch_per_item(count, stream, job);
    }
    launch(multiply_elements<T>, gpu::ceil_div(count, items), dim3(rows, cols, items), 0, stream,
           job);
  });
}

}  // namespace plinalg::kernels::products
