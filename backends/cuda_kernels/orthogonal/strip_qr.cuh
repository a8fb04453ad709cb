// Householder QR of a strip in its registers. The rows above its diagonal leave first and the
// others move up, so that every strip runs the same code. A step hands the pivot column round
// through shared memory, and one round of dot products then gives both its norm and its effect on
// the rest.
#pragma once

#include "block_group.cuh"

namespace plinalg::kernels::orthogonal {

template <class C>
class StripQr {
  using T = typename C::Element;

 public:
  /// Takes the first columns of `part`, each scaled by a power of two. That changes nothing but its
  /// part of R, and keeps its squares in range.
  __device__ __forceinline__ explicit StripQr(Item<T> part) : part_(part) {
    strip.load(part);
    int bits[2] = {};
    strip.for_each(
        [&](T entry, int, int half) { bits[half] = max(bits[half], exponent_bits(entry)); });
    largest_in_columns(bits);
    finite = is_finite_exponent<T>(max(bits[0], bits[1]));
    const Pair<T> scales[2] = {column_scale_and_inverse<T>(bits[0]),
                               column_scale_and_inverse<T>(bits[1])};
    strip.for_each([&](T& entry, int, int half) { entry *= scales[half].second; });
    unscale_[0] = scales[0].first;
    unscale_[1] = scales[1].first;
  }

  /// Makes `count` reflectors, if that is positive, from row `diagonal` on, and writes the strip.
  __device__ __forceinline__ void finish(int diagonal, int count, T* taus) {
    const auto rows = static_cast<int>(part_.rows);
    int top = C::top();
#pragma unroll 1
    for (; top < min(diagonal, rows); top += C::slab_step) retire_slab(top);
    if (count <= 0) return;
    has_diagonal_ = C::warps == 1 || top == diagonal;
    C::sync();
    factor(rows - diagonal, count);

    Reflector<T> reflectors[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int col = C::g() + half * half_width;
      reflectors[half] = reflector_for(pivots_[half].first, pivots_[half].second);
      if (has_diagonal_ && C::t() == 0 && col < count) taus[col] = reflectors[half].tau;
    }
    strip.for_each_in(part_, top, [&](T entry, T& element, int row, int half) {
      const int col = C::g() + half * half_width;
      const bool in_r = has_diagonal_ && row < strip_width && row <= col;
      if (in_r && row == col) entry = reflectors[half].beta;
      element = entry * (in_r ? unscale_[half] : reflectors[half].scale);
    });
  }

  Strip<C> strip;
  /// Whether this lane's two columns are.
  bool finite;

 private:
  static constexpr int length_step = C::warps == 1 ? 2 : 4;

  /// Where the warps leave values for each other, past the memory that each has for itself.
  template <class Value>
  __device__ static Value* exchange() {
    return reinterpret_cast<Value*>(shared_memory<T>() + C::rows * strip_width);
  }

  __device__ __forceinline__ static void largest_in_columns(int (&bits)[2]) {
#pragma unroll
    for (int& own : bits) {
      own = max(own, shuffle_xor(own, 1));
      own = max(own, shuffle_xor(own, 2));
    }
    C::sync();
    if constexpr (C::warps > 1) {
      exchange<Pair<int>>()[C::thread()] = {bits[0], bits[1]};
      __syncthreads();
#pragma unroll
      for (int w = 0; w < C::warps; ++w) {
        const Pair<int> other = exchange<Pair<int>>()[w * gpu::warp_size + C::lane()];
        bits[0] = max(bits[0], other.first);
        bits[1] = max(bits[1], other.second);
      }
    }
  }

  __device__ __forceinline__ void retire_slab(int top) {
    strip.template for_each_in<1>(
        part_, top, [&](T entry, T& element, int, int half) { element = entry * unscale_[half]; });
#pragma unroll
    for (int tile = 0; tile < 2 * C::slabs; ++tile) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        strip.tiles[tile][i] = tile + 2 < 2 * C::slabs ? strip.tiles[tile + 2][i] : 0;
      }
    }
  }

  /// Runs the shortest of a few unrolled lengths that holds `rows`.
  template <int slabs = length_step>
  __device__ __forceinline__ void factor(int rows, int count) {
    if constexpr (slabs < C::slabs) {
      if (rows > slabs * C::slab_step) return factor<slabs + length_step>(rows, count);
    }
#pragma unroll 1
    for (int k = 0; k < min(count, half_width); ++k) step<2 * slabs, 0>(k);
#pragma unroll 1
    for (int k = 0; k < count - half_width; ++k) step<2 * slabs, 1>(k);
  }

  /// Completes, for this lane's columns from `first_half` on, each one's entry in the pivot's row
  /// and its product with the pivot column below that row.
  template <int first_half>
  __device__ __forceinline__ void gather(Pair<T> (&products)[2], int k) const {
    // Steps alternate between two places, so that one barrier each is enough.
    Pair<T>* const parts = exchange<Pair<T>>() + k % 2 * C::slab_step + C::g();
#pragma unroll
    for (int half = first_half; half < 2; ++half) {
      auto& [entry, dot] = products[half];
      dot += shuffle_xor(dot, 1);
      dot += shuffle_xor(dot, 2);
      entry = shuffle(has_diagonal_ ? entry : 0, k, 4);
      if (C::warps > 1 && C::t() == 0) parts[C::top() + half * half_width] = products[half];
    }
    if constexpr (C::warps > 1) {
      __syncthreads();
#pragma unroll
      for (int half = first_half; half < 2; ++half) {
        products[half] = parts[half * half_width];
#pragma unroll
        for (int w = 1; w < C::warps; ++w) {
          const Pair<T> other = parts[w * strip_width + half * half_width];
          products[half].first += other.first;
          products[half].second += other.second;
        }
      }
    }
  }

  /// Reflects the later columns by column k of a half, which is itself scaled at the end.
  template <int tiles, int first_half>
  __device__ __forceinline__ void step(int k) {
    // The first tile is finished in the second half, unless another warp has the diagonal.
    constexpr int first_tile = C::warps == 1 ? first_half : 0;
    auto& own = strip.tiles;
    Pair<T>* const handed =
        shared_memory<Pair<T>>() + C::top() * half_width + k % 2 * 4 * tiles + C::t();
    if (C::g() == k) {
#pragma unroll
      for (int tile = first_tile; tile < tiles; ++tile) {
        handed[4 * tile] = {own[tile][2 * first_half], own[tile][2 * first_half + 1]};
      }
    }
    __syncwarp();
    Pair<T> pivot[tiles];
#pragma unroll
    for (int tile = first_tile; tile < tiles; ++tile) pivot[tile] = handed[4 * tile];
    const int diagonal = has_diagonal_ ? k - C::t() : -1;
    if (has_diagonal_ && first_tile < first_half) pivot[0] = {0, 0};
    if (diagonal >= 0) pivot[first_half].first = 0;
    if (diagonal >= 4) pivot[first_half].second = 0;

    Pair<T> products[2];
#pragma unroll
    for (int half = first_half; half < 2; ++half) {
      Pair<T> sums{0, 0};
#pragma unroll
      for (int tile = first_tile; tile < tiles; ++tile) {
        sums.first = fma(pivot[tile].first, own[tile][2 * half], sums.first);
        sums.second = fma(pivot[tile].second, own[tile][2 * half + 1], sums.second);
      }
      const T entry = k < 4 ? own[first_half][2 * half] : own[first_half][2 * half + 1];
      products[half] = {entry, sums.first + sums.second};
    }
    gather<first_half>(products, k);
    if (C::g() == k) pivots_[first_half] = products[first_half];
    const Reflection<T> reflection(shuffle(products[first_half].first, 4 * k),
                                   shuffle(products[first_half].second, 4 * k));
    if (diagonal == 0) pivot[first_half].first = reflection.head;
    if (diagonal == 4) pivot[first_half].second = reflection.head;

#pragma unroll
    for (int half = first_half; half < 2; ++half) {
      const bool is_later = half > first_half || C::g() > k;
      const T weight = reflection.weight(products[half].first, products[half].second, is_later);
#pragma unroll
      for (int tile = first_tile; tile < tiles; ++tile) {
        own[tile][2 * half] = fma(weight, pivot[tile].first, own[tile][2 * half]);
        own[tile][2 * half + 1] = fma(weight, pivot[tile].second, own[tile][2 * half + 1]);
      }
    }
  }

  Item<T> part_;
  T unscale_[2];
  /// Whether this warp's first slab holds the strip's diagonal.
  bool has_diagonal_;
  /// Each column's diagonal entry and sum of squares below it, when it was the pivot.
  Pair<T> pivots_[2] = {};
};

}  // namespace plinalg::kernels::orthogonal
