// Applies 16 reflectors at a time to a strip, as C^T -= (V^T C)^T T V^T. The strip's registers
// serve unchanged as the right factor of the first product and as the accumulator of the last. V
// lies in shared memory, where each warp keeps the rows of its own slabs.
#pragma once

#include <cuda_kernels/products/memory_access.cuh>

#include "block_group.cuh"
#include "columns.cuh"

namespace plinalg::kernels::orthogonal {

/// The reflectors from `first` on, a multiple of 16, that Geqrf left in a matrix.
template <class C>
class BlockReflector {
  using T = typename C::Element;

 public:
  /// Brings V on chip. The matrix has `count` reflectors in all.
  __device__ __forceinline__ BlockReflector(Columns<T> factor, int first, int count)
      : first_(first), rows_(factor.rows), width_(min(count - first, strip_width)) {
    const int odd = C::lane() % 2;
    const int own = C::lane() / 2;
    // Rows t and t + 4 of a tile become neighbours, as they are in a strip's registers.
    const int place = own / 8 * 8 + own % 4 * 2 + own / 4 % 2;
    __syncwarp();
#pragma unroll 1
    for (int top = own_top(); top < rows_; top += C::slab_step) {
      const int diagonal = top + own - first;
      const int stored = top + own < rows_ ? min(width_, diagonal) : 0;
      const T* source = &factor(top + own, first + odd);
#pragma unroll
      for (int pair = 0; pair < half_width; ++pair, source += 2 * factor.ld) {
        products::start_copy(true, &pair_at(top, place, pair).first + odd, source,
                             2 * pair + odd < stored);
      }
    }
    products::await_copies();
    if (own_top() == first && own % 2 == odd) (&pair_at(first, place, own / 2).first)[odd] = 1;
    __syncwarp();
  }

  /// Computes -T and keeps it for whenever these reflectors are on chip again.
  __device__ __forceinline__ void make_triangle(const T* taus) const {
    const int row = C::lane();
    const T own_tau = row < width_ ? taus[first_ + row] : 0;
    T sums[2][4] = {};
#pragma unroll 1
    for (int top = own_top(); top < rows_; top += C::slab_step) {
#pragma unroll
      for (int tile = 0; tile < 2; ++tile) {
        T v[4];
        read_left_factor(v, top + tile * half_width);
        multiply_deep_tile(sums[0], v, {v[0], v[2]});
        multiply_deep_tile(sums[1], v, {v[1], v[3]});
      }
    }
    publish(sums);
    if (C::warp() == 0) {
      T entries[strip_width];
#pragma unroll
      for (int col = 0; col < strip_width; ++col) {
        T sum = row == col ? 1 : 0;
#pragma unroll
        for (int k = 0; k < col; k += 2) {
          const Pair<T> gram = pair_at(C::rows, col, k / 2);
          sum = fma(entries[k], gram.first, sum);
          if (k + 1 < col) sum = fma(entries[k + 1], gram.second, sum);
        }
        entries[col] = -shuffle(own_tau, col) * sum;
        if (row <= col) triangle(row, col) = entries[col];
      }
    }
    __syncwarp();
  }

  /// Multiplies the strip by the reflectors' product, or by its transpose.
  __device__ __forceinline__ void apply(Strip<C>& strip, bool adjoint) const {
    const int g = C::g();
    const int t = C::t();
    T sums[2][4] = {};
    C::for_tiles(first_, rows_, [&](int tile) {
      T v[4];
      read_left_factor(v, C::top() + C::tile_offset(tile));
      multiply_deep_tile(sums[0], v, {strip.tiles[tile][0], strip.tiles[tile][1]});
      multiply_deep_tile(sums[1], v, {strip.tiles[tile][2], strip.tiles[tile][3]});
    });
    publish(sums);

    // This lane gets the weights of reflectors 4 t to 4 t + 3, for its two columns.
    T weights[2][4] = {};
#pragma unroll
    for (int top = 0; top < strip_width; top += half_width) {
      T dots[4];
      read_left_factor(dots, C::rows + top);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int col = g / 2 * 4 + 2 * half + g % 2;
        const auto factor = [&](int row) {
          const int low = adjoint ? row : col;
          const int high = adjoint ? col : row;
          return low <= high ? triangle(low, high) : 0;
        };
        multiply_deep_tile(weights[half], dots, {factor(top + 2 * t), factor(top + 2 * t + 1)});
      }
    }
    // Adding zero makes copies in a left factor's order once. The compiler would for every tile.
    const T left[2][4] = {
        {weights[0][0] + 0, weights[0][2] + 0, weights[0][1] + 0, weights[0][3] + 0},
        {weights[1][0] + 0, weights[1][2] + 0, weights[1][1] + 0, weights[1][3] + 0}};
    C::for_tiles(first_, rows_, [&](int tile) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Pair<T> v = pair_at(C::top() + C::tile_offset(tile), g, 2 * t + half);
        multiply_deep_tile(strip.tiles[tile], left[half], {v.first, v.second});
      }
    });
  }

 private:
  /// Where this warp's first slab of V begins.
  __device__ int own_top() const { return first_ + ((C::top() - first_) & (C::slab_step - 1)); }

  /// Shared memory is rows of 8 pairs: V, then 16 rows per warp for `publish`. `top` is a multiple
  /// of 8. The swizzle keeps both products' reads free of bank conflicts.
  __device__ static Pair<T>& pair_at(int top, int row, int pair) {
    return (shared_memory<Pair<T>>() + (row * half_width + (pair ^ (row & 7))))[top * half_width];
  }

  /// The triangles follow, packed by columns.
  __device__ T& triangle(int row, int col) const {
    T* const triangles = shared_memory<T>() + (C::rows + C::slab_step) * strip_width;
    return triangles[first_ / strip_width * triangle_elements + col * (col + 1) / 2 + row];
  }

  /// The transpose of the 8 rows from `top` on, with its even rows ahead of its odd ones.
  __device__ static void read_left_factor(T (&left)[4], int top) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const Pair<T> pair = pair_at(top, 2 * C::t() + i, C::g());
      left[2 * i] = pair.first;
      left[2 * i + 1] = pair.second;
    }
  }

  /// Leaves V^T X in the 16 rows after V, from each warp's `sums` for two halves of X. A pair holds
  /// an entry of each half.
  __device__ __forceinline__ static void publish(const T (&sums)[2][4]) {
    C::sync();
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      pair_at(C::rows + C::top(), 2 * C::g() + i / 2, 2 * C::t() + i % 2) = {sums[0][i],
                                                                             sums[1][i]};
    }
    C::sync();
    if constexpr (C::warps > 1) {
      constexpr int elements = strip_width * strip_width;
      T* const parts = shared_memory<T>() + C::rows * strip_width + C::thread();
#pragma unroll
      for (int i = 0; i < elements; i += C::threads) {
#pragma unroll
        for (int w = 1; w < C::warps; ++w) parts[i] += parts[w * elements + i];
      }
      __syncthreads();
    }
  }

  int first_;
  int rows_;
  int width_;
};

}  // namespace plinalg::kernels::orthogonal
