// Householder QR of the eight columns in a crew's panel. Four lanes of each warp hold a column in
// registers. A step hands the pivot column round through the panel, and one round of dot products
// then gives both its norm and its effect on the other columns.
#pragma once

#include "strip.cuh"

namespace plinalg::kernels::orthogonal {

template <class C>
class PanelFactorization {
  using T = typename C::Element;

 public:
  /// Takes the panel's rows from `first`, where its diagonal begins, to `end`.
  __device__ __forceinline__ PanelFactorization(int first, int end)
      : first_(first), rows_(end - first) {
    int bits = 0;
    for_tiles([&](int tile) {
      column_[tile] = C::row_of(tile) < rows_ ? in_panel(tile, C::g()) : Pair<T>{0, 0};
      bits =
          max(bits, max(exponent_bits(column_[tile].first), exponent_bits(column_[tile].second)));
    });
    // Scaling a column changes nothing but its part of R, and keeps its squares in range.
    const Pair<T> scales = power_and_inverse<T>(largest_in_column(bits));
    unscale_ = scales.first;
    for_tiles([&](int tile) {
      column_[tile].first *= scales.second;
      column_[tile].second *= scales.second;
    });
  }

  /// Leaves R and the first `count` reflectors in the panel, and returns the tau of column g.
  __device__ __forceinline__ T factor(int count) {
    Reflector<T> own{0, 0, 0};
#pragma unroll 1
    for (int k = 0; k < count; ++k) {
      const Reflector<T> reflector = step(k);
      if (C::g() == k) own = reflector;
    }
    __syncwarp();
    for_tiles([&](int tile) {
      const auto finished = [&](T entry, int row) {
        if (tile > 0 || row > C::g()) return entry * own.scale;
        return (row == C::g() && row < count ? own.beta : entry) * unscale_;
      };
      in_panel(tile, C::g()) = {finished(column_[tile].first, top_row()),
                                finished(column_[tile].second, top_row() + 1)};
    });
    return own.tau;
  }

 private:
  static constexpr int kept_tiles = 8;

  template <class Function>
  __device__ __forceinline__ void for_tiles(Function function) const {
    C::for_tiles(0, max(rows_, 1), function);
  }

  /// The first of this lane's rows, counted from the diagonal's beginning.
  __device__ static int top_row() { return C::row_of(0) + 2 * C::t(); }

  __device__ Pair<T>& in_panel(int tile, int col) const {
    return C::panel_pair(first_ + C::row_of(tile) + 2 * C::t(), col);
  }

  __device__ static int largest_in_column(int bits) {
    bits = max(bits, shuffle_xor(bits, 1));
    bits = max(bits, shuffle_xor(bits, 2));
    if constexpr (C::warps > 1) {
      auto* const exchange = reinterpret_cast<int*>(C::exchange());
      exchange[C::thread()] = bits;
      __syncthreads();
#pragma unroll
      for (int w = 0; w < C::warps; ++w) bits = max(bits, exchange[w * gpu::warp_size + C::lane()]);
      __syncthreads();
    }
    return bits;
  }

  /// Column g's entry in row k, and its product with the pivot column below that row.
  __device__ __forceinline__ Pair<T> gather(int k, T dot) const {
    dot += shuffle_xor(dot, 1);
    dot += shuffle_xor(dot, 2);
    const T entry = shuffle(k % 2 == 0 ? column_[0].first : column_[0].second, k / 2, 4);
    if constexpr (C::warps == 1) {
      return {entry, dot};
    } else {
      // Steps alternate between two places, so that one barrier each is enough.
      auto* const parts = reinterpret_cast<Pair<T>*>(C::exchange()) + k % 2 * C::threads;
      if (C::t() == 0) parts[C::warp() * panel_width + C::g()] = {entry, dot};
      __syncthreads();
      Pair<T> result = parts[C::g()];
#pragma unroll
      for (int w = 1; w < C::warps; ++w) result.second += parts[w * panel_width + C::g()].second;
      return result;
    }
  }

  /// Applies column k's reflector to the later columns. Column k itself is scaled at the end.
  __device__ __forceinline__ Reflector<T> step(int k) {
    if (C::g() == k) for_tiles([&](int tile) { in_panel(tile, k) = column_[tile]; });
    __syncwarp();
    const auto pivot_below_diagonal = [&](int tile) {
      Pair<T> pair = in_panel(tile, k);
      if (tile == 0 && top_row() <= k) pair.first = 0;
      if (tile == 0 && top_row() < k) pair.second = 0;
      return pair;
    };
    Pair<T> pivot[C::tiles];
    Pair<T> dots{0, 0};
    for_tiles([&](int tile) {
      pivot[tile] = pivot_below_diagonal(tile);
      dots.first = fma(pivot[tile].first, column_[tile].first, dots.first);
      dots.second = fma(pivot[tile].second, column_[tile].second, dots.second);
    });
    const auto [entry, dot] = gather(k, dots.first + dots.second);
    const Reflector<T> reflector = reflector_for(shuffle(entry, 4 * k), shuffle(dot, 4 * k));

    const T weight = C::g() > k ? -reflector.tau * fma(dot, reflector.scale, entry) : 0;
    const T scaled_weight = weight * reflector.scale;
    // The pivot column is read again where keeping it would take too many registers.
    if (C::tiles > kept_tiles) __syncwarp();
    for_tiles([&](int tile) {
      if (tile >= kept_tiles) pivot[tile] = pivot_below_diagonal(tile);
      column_[tile].first = fma(scaled_weight, pivot[tile].first, column_[tile].first);
      column_[tile].second = fma(scaled_weight, pivot[tile].second, column_[tile].second);
    });
    if (top_row() == k) column_[0].first += weight;
    if (top_row() + 1 == k) column_[0].second += weight;
    return reflector;
  }

  int first_;
  int rows_;
  T unscale_;
  Pair<T> column_[C::tiles];
};

}  // namespace plinalg::kernels::orthogonal
