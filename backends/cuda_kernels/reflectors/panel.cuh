// A panel of reflectors as I - V T V^H, which a warp applies to a strip of 16 columns. It works on
// the transposes, so each of the three products leaves its result where the next one needs it.
#pragma once

#include "../warp_product.cuh"
#include "reflectors.hpp"

namespace plinalg::kernels::reflectors {

using gpu::conjugate;
using gpu::warp_size;

inline constexpr int strip_width = 16;
template <class T>
inline constexpr int width_of = panel_width(gpu::is_cx<T>);

/// T, by rows.
template <class T>
using Triangle = gpu::Doubled<T>[width_of<T>][width_of<T>];

/// Turns the upper triangle of V^H V into T, with a lane per row.
template <class Wide, int Width>
__device__ __noinline__ void finish_triangle(Wide (&triangle)[Width][Width], Wide own_tau,
                                             int count) {
  const int row = solvers::lane_index();
  Wide entries[Width] = {};
  __syncwarp();
#pragma unroll
  for (int col = 0; col < Width; ++col) {
    if (col >= count) break;
    Wide sum = row == col ? 1 : 0;
#pragma unroll
    for (int k = 0; k < col; ++k) sum = solvers::minus_product(sum, entries[k], triangle[k][col]);
    entries[col] = sum * shuffle(own_tau, col);
  }
  __syncwarp();
#pragma unroll
  for (int col = 0; col < Width; ++col) {
    if (row < Width) triangle[row][col] = entries[col];
  }
}

/// Every function is for a whole warp to call.
template <class T>
class Panel {
 public:
  using Sum = solvers::Accumulator<T>;
  static constexpr int width = width_of<T>;

  /// The reflectors of V from `first` on, as far as they fit and lie before `end`.
  template <class Stored>
  __device__ Panel(const Item<Stored>& v, int first, int end)
      : v_{&v(first, first), v.rows - first, min(end - first, width), v.row_stride, v.col_stride},
        first_(first) {}

  __device__ __forceinline__ void make_triangle(const T* taus, Triangle<T>& triangle) const {
#pragma unroll 1
    for (int left = 0; left < count(); left += strip_width) {
      Weights gram(min(strip_width, count() - left), count());
      gram.add(
          0, rows(), [&](int col, int row) { return element(row, left + col); },
          [&](int col, int row) { return conjugate(element(row, col)); });
      gram.for_each(
          [&](Sum sum, int col, int row) { triangle[row][left + col] = gpu::convert<Wide>(sum); });
    }
    const int lane = solvers::lane_index();
    finish_triangle(triangle, gpu::convert<Wide>(lane < count() ? taus[first_ + lane] : T(0)),
                    count());
  }

  /// Multiplies C's strip from column `left` by the panel, or by its adjoint. With `is_identity`
  /// the strip counts as that of the identity, and may be V's own.
  __device__ __forceinline__ void apply(const Triangle<T>& triangle, const Item<T>& c, Index left,
                                        bool adjoint, bool conjugated,
                                        bool is_identity = false) const {
    const Item<T> strip{&c(first_, left), v_.rows, min(c.cols - left, Index{strip_width}),
                        c.row_stride, c.col_stride};
    const auto cols = static_cast<int>(strip.cols);
    // A reflection passes through twice a column's length, which may overflow.
    constexpr gpu::RealOf<Sum> margin = sizeof(Sum) == sizeof(T) ? 8 : 1;
    const auto given = [&](int col, int row) {
      if (is_identity) return Sum(first_ + row == left + col ? 1 / margin : 0);
      return conjugate(gpu::convert<Sum>(strip(row, col)), conjugated) * (1 / margin);
    };
    Weights dots(cols, count());
    dots.add(0, is_identity ? min(rows(), width) : rows(), given,
             [&](int col, int row) { return conjugate(element(row, col)); });

    Weights weights(cols, count());
    const int g = solvers::fragment_row();
    const int t = solvers::fragment_col();
#pragma unroll
    for (int i = 0; i < width / 8; ++i) {
#pragma unroll
      for (int k = 0; k < width / 8; ++k) {
        if (8 * max(i, k) >= count() || (adjoint ? k > i : k < i)) continue;
        const auto factor = [&](int col) {
          const int row = 8 * i + g;
          return -gpu::convert<Sum>(adjoint ? conjugate(triangle[col][row]) : triangle[row][col]);
        };
        weights.tiles[0][i] = plus_product(weights.tiles[0][i], dots.tiles[0][k],
                                           {factor(8 * k + t), factor(8 * k + t + 1)});
      }
    }

    // Loads go ahead of stores, which the compiler cannot arrange, as they may overlap.
    constexpr int height = 16;
#pragma unroll 1
    for (int top = 0; top < rows(); top += height) {
      WarpProduct<Sum, strip_width, height> sums(cols, rows() - top);
      sums.for_each([&](Sum& sum, int col, int row) { sum = given(col, top + row); });
#pragma unroll
      for (int k = 0; k < width / 8; ++k) {
#pragma unroll
        for (int i = 0; i < height / 8; ++i) {
          const int row = top + 8 * i + g;
          const auto factor = [&](int col) {
            return row < rows() && col < count() ? element(row, col) : Sum(0);
          };
          sums.tiles[0][i] = plus_product(sums.tiles[0][i], weights.tiles[0][k],
                                          {factor(8 * k + t), factor(8 * k + t + 1)});
        }
      }
      __syncwarp();
      sums.for_each([&](Sum sum, int col, int row) {
        strip(top + row, col) = gpu::convert<T>(conjugate(sum * margin, conjugated));
      });
    }
    __syncwarp();
  }

 private:
  using Wide = gpu::Doubled<T>;
  /// A row for each column of a strip, and a column for each reflector.
  using Weights = WarpProduct<Sum, strip_width, width>;

  __device__ int rows() const { return static_cast<int>(v_.rows); }
  __device__ int count() const { return static_cast<int>(v_.cols); }
  __device__ Sum element(int row, int col) const {
    return row > col ? gpu::convert<Sum>(v_(row, col)) : Sum(row == col ? 1 : 0);
  }

  Item<const T> v_;
  int first_;
};

/// For a block that has a whole item.
inline constexpr int most_threads = 512;
inline int threads_for(Index rows) {
  return static_cast<int>(
      std::clamp<Index>(gpu::round_up<Index>(rows / 2, warp_size), warp_size, most_threads));
}

}  // namespace plinalg::kernels::reflectors
