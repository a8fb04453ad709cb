// Turns a job into the pieces of A, B and C that it touches.
#pragma once

#include <cuda_device/kernel_support.cuh>

#include "product.hpp"

namespace plinalg::kernels::products {

#ifdef __CUDA_ARCH__
inline constexpr int architecture = __CUDA_ARCH__ / 10;
#else
inline constexpr int architecture = 0;
#endif
inline constexpr bool on_tensor_cores = architecture == tensor_architecture;

template <class T>
using Doubled = std::conditional_t<gpu::is_cx<T>, gpu::Cx<double>, double>;
/// What products are summed in. The FP64 tensor cores outrun the FP32 units, and a product of two
/// floats is exact in a double, so single precision gains both speed and accuracy there.
template <class T>
using Sum = std::conditional_t<on_tensor_cores, Doubled<T>, T>;

template <class To, class From>
__device__ To convert(From x) {
  using Real = gpu::RealOf<To>;
  return gpu::from_parts<To>(static_cast<Real>(gpu::real_part(x)),
                             static_cast<Real>(gpu::imaginary_part(x)));
}

/// The warp's place in its block, in a form that the compiler knows to be the same in every lane.
__device__ inline int warp_in_block() {
  return __shfl_sync(gpu::all_lanes, static_cast<int>(threadIdx.x) / gpu::warp_size, 0);
}
__device__ inline int lane_in_warp() { return static_cast<int>(threadIdx.x) % gpu::warp_size; }

/// The rows of A, or the columns of B, that meet in one tile. Both are indexed (row, k).
template <class T>
struct Panel {
  const T* data;
  Index row_stride;
  Index k_stride;
  int rows;
};

template <class T>
struct Factors {
  Panel<T> a, b;
  int depth;
};

/// The tile of C that a job finishes.
template <class T>
struct Target {
  T* data;
  Index row_stride;
  Index col_stride;
  int rows;
  int cols;
  /// `all`, unless the tile lies on the diagonal of a triangle.
  Part part;
  bool real_diagonal;
  Sum<T> alpha, beta;

  [[nodiscard]] __device__ T& operator()(int row, int col) const {
    return data[row * row_stride + col * col_stride];
  }
  [[nodiscard]] __device__ bool reads_old() const { return !(beta == Sum<T>(0)); }
  [[nodiscard]] __device__ bool holds(int row, int col) const {
    const int first = part == Part::lower ? col : 0;
    const int end = col >= cols ? 0 : part == Part::upper ? col + 1 : rows;
    return row >= first && row < end;
  }

  [[nodiscard]] __device__ T result(int row, int col, Sum<T> sum) const {
    return rounded(row, col, scaled(alpha, sum));
  }
  [[nodiscard]] __device__ T result(int row, int col, Sum<T> sum, T old) const {
    return rounded(row, col, scaled(alpha, sum) + scaled(beta, convert<Sum<T>>(old)));
  }

 private:
  /// A real factor keeps the parts apart, so that one which is not finite spoils only itself.
  __device__ static Sum<T> scaled(Sum<T> factor, Sum<T> x) {
    return gpu::imaginary_part(factor) == 0 ? gpu::real_part(factor) * x : factor * x;
  }
  [[nodiscard]] __device__ T rounded(int row, int col, Sum<T> x) const {
    return convert<T>(real_diagonal && row == col ? Sum<T>(gpu::real_part(x)) : x);
  }
};

/// A product as a kernel argument.
template <class T>
struct Task {
  Task(const Product& product, const Schedule& jobs, void* workspace)
      : a(product.a.as_table<const T>(0)),
        b(product.b.as_table<const T>(0)),
        c(product.c.as_table<T>(0)),
        alpha(product.alpha),
        beta(product.beta),
        part(product.part),
        hermitian(product.hermitian),
        schedule(jobs),
        partials(workspace) {}

  [[nodiscard]] __device__ Factors<T> factors(const Job& job, int tile_rows, int tile_cols) const {
    const Item<const T> left = a[job.item];
    const Item<const T> right = b[job.item];
    const Item<T> out = c[job.item];
    const Index row = Index{job.row} * tile_rows;
    const Index col = Index{job.col} * tile_cols;
    const Span span = span_of(job, left.cols);
    return {{&left(row, span.first), left.row_stride, left.col_stride,
             at_most(out.rows - row, tile_rows)},
            {&right(span.first, col), right.col_stride, right.row_stride,
             at_most(out.cols - col, tile_cols)},
            scalar(alpha, job.item) == T(0) ? 0 : static_cast<int>(span.length)};
  }

  [[nodiscard]] __device__ Target<T> target(const Job& job, int tile_rows, int tile_cols) const {
    const Item<T> out = c[job.item];
    const Index row = Index{job.row} * tile_rows;
    const Index col = Index{job.col} * tile_cols;
    // An empty sum adds nothing, even if alpha is not finite.
    const T factor = a[job.item].cols == 0 ? T(0) : scalar(alpha, job.item);
    return {&out(row, col),
            out.row_stride,
            out.col_stride,
            at_most(out.rows - row, tile_rows),
            at_most(out.cols - col, tile_cols),
            job.row == job.col ? part : Part::all,
            gpu::is_cx<T> && hermitian && job.row == job.col,
            convert<Sum<T>>(factor),
            convert<Sum<T>>(scalar(beta, job.item))};
  }

  /// The column-major tile in which `job` leaves the sum over its slice.
  [[nodiscard]] __device__ Sum<T>* partial(const Job& job, int tile_elements) const {
    return static_cast<Sum<T>*>(partials) + Index{job.first_partial + job.slice} * tile_elements;
  }

  BatchTable<const T> a, b;
  BatchTable<T> c;
  gpu::Scalars<T> alpha, beta;
  Part part;
  bool hermitian;
  Schedule schedule;
  void* partials;

 private:
  __device__ static int at_most(Index value, int limit) {
    return value < limit ? static_cast<int>(value) : limit;
  }
  [[nodiscard]] __device__ T scalar(const gpu::Scalars<T>& scalars, Index item) const {
    if (gpu::is_cx<T> && hermitian && scalars.memory.base != nullptr) {
      return *reinterpret_cast<const gpu::RealOf<T>*>(scalars.memory[item].data);
    }
    return scalars[item];
  }
};

/// A stored element as it enters a product.
template <class T>
__device__ Sum<T> factor_of(T stored, bool conjugated) {
  return convert<Sum<T>>(gpu::conjugate(stored, conjugated));
}

}  // namespace plinalg::kernels::products
