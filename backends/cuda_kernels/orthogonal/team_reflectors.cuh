// Householder reflectors on a team's matrix. Each function ends with a barrier.
#pragma once

#include "team.cuh"

namespace plinalg::kernels::orthogonal {

/// Replaces the first column of `a` with the vector v of the reflector that clears it.
template <class T>
__device__ Reflector<T> make_reflector(const Team& team, Local<T> a) {
  const int length = a.cols > 0 ? a.rows : 0;
  const T alpha = length > 0 ? a(0, 0) : 0;
  const T tail = team.sum(length - 1, [&](int i) { return a(i + 1, 0) * a(i + 1, 0); });
  const Reflector<T> reflector = reflector_for(alpha, tail);
  team.sync();
  team.for_each(length, [&](int i) { a(i, 0) = i == 0 ? 1 : a(i, 0) * reflector.scale; });
  team.sync();
  return reflector;
}

/// The product of column `col` of `a` with its first column.
template <class T>
__device__ T dot_with_first(Local<T> a, int col) {
  T sum = 0;
  in_fours(
      a.rows,
      [&](int i) {
        return Pair<T>{a(i, 0), a(i, col)};
      },
      [&](int, Pair<T> factors) { sum = fma(factors.first, factors.second, sum); });
  return sum;
}

/// Applies the reflector whose vector is the first column of `a` to the others, a lane to each.
template <class T>
__device__ void reflect_columns(const Team& team, Local<T> a, T tau) {
  team.for_each(a.cols - 1, [&](int other) {
    const int col = other + 1;
    const T weight = -tau * dot_with_first(a, col);
    in_fours(
        a.rows, [&](int i) { return fma(weight, a(i, 0), a(i, col)); },
        [&](int i, T entry) { a(i, col) = entry; });
  });
  team.sync();
}

/// Replaces `q`, whose first `count` columns hold reflectors from the diagonal down, with the
/// first columns of their product.
template <class T>
__device__ void multiply_out(const Team& team, Local<T> q, const T* taus, int count) {
  team.for_each(q.rows, [&](int row) {
    for (int col = count; col < q.cols; ++col) q(row, col) = row == col ? 1 : 0;
  });
  team.sync();
  for (int k = count - 1; in_any_team(k >= 0); --k) {
    const bool active = k >= 0;
    const T tau = active ? taus[k] : 0;
    const int corner = active ? k : q.cols;
    reflect_columns(team, q.from(corner, corner), tau);
    team.for_each(active ? q.rows : 0,
                  [&](int row) { q(row, k) = row < k ? 0 : (row == k ? 1 : 0) - tau * q(row, k); });
    team.sync();
  }
}

}  // namespace plinalg::kernels::orthogonal
