// Syevd of small items in one kernel. A thread keeps a whole matrix, padded with zeros, in
// registers and runs the reduction and the sweeps fully unrolled, since three launches would take
// longer than the work. The largest spill a little, and still beat a team. The vectors leave
// through shared memory, so that their writes are coalesced.
#pragma once

#include "sweeps.cuh"
#include "team.cuh"

namespace plinalg::kernels::orthogonal {

template <class T>
inline constexpr int small_eigh_side = sizeof(T) == sizeof(float) ? 14 : 12;

template <class T, int side>
struct SmallEigh {
  /// Reads the upper triangle of `source` and scales it.
  __device__ __forceinline__ Scaling<T> load(Item<T> source) {
    int word = 0;
    for_triangle(0, [&](int row, int col) {
      a[row][col] = row < source.rows ? source(col, row) : 0;
      word = max(word, leading_word(a[row][col]));
    });
    const Scaling<T> scaling(word);
    for_triangle(0, [&](int row, int col) { a[row][col] = scaling(a[row][col]); });
    return scaling;
  }

  /// Makes the band, and in `z` the product of the reflectors.
  __device__ __forceinline__ void tridiagonalize() {
    T taus[side];
#pragma unroll
    for (int k = 0; k + 2 < side; ++k) taus[k] = reduce_column(k);
    e[side - 2] = a[side - 1][side - 2];
    for_range(0, [&](int row) {
      d[row] = a[row][row];
      for_range(0, [&](int col) { z[row][col] = row == col ? 1 : 0; });
    });
#pragma unroll
    for (int k = side - 3; k >= 0; --k) {
      for_range(k + 1, [&](int col) {
        T dot = 0;
        for_range(k + 1, [&](int row) { dot = fma(a[row][k], z[row][col], dot); });
        const T weight = -taus[k] * dot;
        for_range(k + 1, [&](int row) { z[row][col] = fma(weight, a[row][k], z[row][col]); });
      });
    }
  }

  /// Returns whether the band became diagonal.
  __device__ __forceinline__ bool diagonalize() {
    T norm = fabs(d[0]);
    for_range(1, [&](int i) { norm = fmax(norm, fabs(d[i]) + fabs(e[i - 1])); });
    const T negligible = std::numeric_limits<T>::epsilon() * norm;
    int sweeps_left = sweeps_per_value * side;
#pragma unroll
    for (int last = side - 1; last > 0; --last) {
#pragma unroll 1
      while (fabs(e[last - 1]) > negligible && --sweeps_left > 0) sweep(last);
    }
    return sweeps_left > 0;
  }

  /// Calls `function(i)` from `first` to the last index.
  template <class Function>
  __device__ __forceinline__ static void for_range(int first, Function function) {
#pragma unroll
    for (int i = 0; i < side; ++i) {
      if (i >= first) function(i);
    }
  }

  T d[side];
  T z[side][side];

 private:
  template <class Function>
  __device__ __forceinline__ static void for_triangle(int first, Function function) {
    for_range(first, [&](int col) { for_range(col, [&](int row) { function(row, col); }); });
  }

  /// Replaces column k below the diagonal with its reflector, applies it, and returns its tau.
  __device__ __forceinline__ T reduce_column(int k) {
    T tail = 0;
    for_range(k + 2, [&](int i) { tail = fma(a[i][k], a[i][k], tail); });
    const Reflector<T> reflector = reflector_for(a[k + 1][k], tail);
    e[k] = reflector.beta;
    a[k + 1][k] = 1;
    for_range(k + 2, [&](int i) { a[i][k] *= reflector.scale; });

    T w[side];
    T along_v = 0;
    for_range(k + 1, [&](int i) {
      T dot = 0;
      for_range(k + 1, [&](int j) { dot = fma(j < i ? a[i][j] : a[j][i], a[j][k], dot); });
      w[i] = reflector.tau * dot;
      along_v = fma(w[i], a[i][k], along_v);
    });
    const T correction = -reflector.tau / 2 * along_v;
    for_range(k + 1, [&](int i) { w[i] = fma(correction, a[i][k], w[i]); });
    for_triangle(k + 1, [&](int row, int col) {
      a[row][col] = fma(-a[row][k], w[col], fma(-w[row], a[col][k], a[row][col]));
    });
    return reflector.tau;
  }

  /// `sweep_tridiagonal`, always from the top: an explicit shift survives a negligible coupling.
  __device__ __forceinline__ void sweep(int last) {
    const T shift = d[last] - wilkinson_offset(d[last - 1] - d[last], e[last - 1]);
    T head = d[0] - shift;
    T diagonal = head;
    Rotation<T> turn{1, 0};
#pragma unroll
    for (int i = 0; i + 1 < side; ++i) {
      if (i >= last) continue;
      const Rotation<T> before = turn;
      T length;
      turn = rotation_for(head, e[i], length);
      if (i > 0) e[i - 1] = before.s * length;
      head = fma(turn.c, d[i + 1] - shift, -turn.s * (before.c * e[i]));
      d[i] = diagonal + (d[i + 1] - turn.c * head);
      diagonal = turn.c * head;
      for_range(0, [&](int row) { turn.apply(z[row][i], z[row][i + 1]); });
    }
    d[last] = diagonal + shift;
    e[last - 1] = turn.s * head;
  }

  /// The lower triangle.
  T a[side][side];
  T e[side - 1];
};

template <class T, int side>
__global__ void __launch_bounds__(gpu::warp_size)
    small_eigh_kernel(Members members, SpectralOperands<T> operands, bool with_vectors) {
  __shared__ T vectors[gpu::warp_size][side * side + 1];
  const Team own(members, 1, blockIdx.x);
  const Item<T> source = tall_form(own, operands.a[own.item]);

  SmallEigh<T, side> eigh;
  const Scaling<T> scaling = eigh.load(source);
  eigh.tridiagonalize();
  const bool converged = eigh.diagonalize();
  std::int32_t status = converged ? backend::status::ok : backend::status::not_converged;
  if (!scaling.finite) status = backend::status::not_finite;
  if (own.has_item) operands.statuses.store(own.item, status);

  const T one = status == backend::status::ok ? 1 : gpu::not_a_number<T>();
  const Item<T> values = operands.values[own.item];
  const auto n = static_cast<int>(source.rows);
  eigh.for_range(0, [&](int i) {
    if (i >= n) return;
    int rank = 0;
    eigh.for_range(0, [&](int j) {
      rank += j < n && (j < i ? eigh.d[j] <= eigh.d[i] : eigh.d[j] < eigh.d[i]);
    });
    values(rank, 0) = eigh.d[i] * scaling.power * one;
    eigh.for_range(
        0, [&](int row) { vectors[threadIdx.x][rank * side + row] = eigh.z[row][i] * one; });
  });
  if (!with_vectors) return;
  __syncwarp();
  constexpr int lanes = side <= 8 ? 8 : 16;
  for (int part = 0; part < lanes; ++part) {
    const Team team(members, lanes, blockIdx.x * lanes + part);
    const T* const from = vectors[team.member % gpu::warp_size];
    for_each_entry(team, tall_form(team, operands.v[team.item]),
                   [&](T& entry, int row, int col) { entry = from[col * side + row]; });
  }
}

}  // namespace plinalg::kernels::orthogonal
