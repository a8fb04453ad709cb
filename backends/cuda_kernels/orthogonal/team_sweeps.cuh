// What the implicit QR iterations on a tridiagonal and on a bidiagonal matrix have in common.
// A sweep is a chain of dependent rotations, so the team's leader makes it alone and notes them
// down; then every lane applies them to its own rows of the vectors. In a team of several warps
// the leader's warp has no rows, and makes the next sweep meanwhile.
#pragma once

#include "team.cuh"

namespace plinalg::kernels::orthogonal {

/// A diagonal d and its neighbour e, where e[i] couples i with i + 1.
template <class T>
struct Band {
  T* d;
  T* e;
  int size;
};

/// The indices `first` to `last` of a band, coupled by entries of which none is negligible.
struct Unreduced {
  int first, last;
};

/// Gives every warp of the team the leader's `block`, and ends with a barrier.
__device__ inline Unreduced announce(const Team& team, Unreduced block, int parity) {
  __shared__ Unreduced announced[2];
  if (team.spans_warps() && team.leads()) announced[parity] = block;
  team.sync();
  return team.spans_warps() ? announced[parity] : block;
}

/// Sweeps the last unreduced block until the band is diagonal, and returns false if it does not
/// become so. The leading warp calls `chase(block, negligible, parity)`, then all call
/// `apply(block, parity)`; `parity` picks one of two lists of rotations. A team that has finished
/// gets an empty block.
template <class T, class Chase, class Apply>
__device__ bool diagonalize(const Team& team, Band<T> band, Chase chase, Apply apply) {
  const T norm = team.largest(band.size, [&](int i) {
    return fabs(band.d[i]) + (i + 1 < band.size ? fabs(band.e[i]) : 0);
  });
  team.sync();
  const T negligible = std::numeric_limits<T>::epsilon() * norm;
  const auto splits = [&](int i) { return fabs(band.e[i]) <= negligible; };

  // LAPACK's allowance; about two sweeps per value are usual.
  const int most_sweeps = 30 * band.size;
  constexpr int given_up = -1;
  Unreduced block{0, max(band.size - 1, 0)};
  for (int sweep = 0;; ++sweep) {
    if (team.in_leading_warp()) {
      const int last = team.find_last(block.last, [&](int i) { return !splits(i); }) + 1;
      const bool failed = sweep >= most_sweeps && (last > 0 || block.last == given_up);
      block.last = failed ? given_up : last;
      block.first = team.find_last(block.last, splits) + 1;
      __syncwarp();
      chase(block, negligible, sweep % 2);
    }
    block = announce(team, block, sweep % 2);
    if (!in_any_team(block.last > 0)) return block.last != given_up;
    apply(block, sweep % 2);
  }
}

/// How far the eigenvalue of [a b; b c] that is nearer to c lies below c, from a - c and b.
template <class T>
__device__ T wilkinson_offset(T difference, T b) {
  const T half = difference / 2;
  const T square = fma(half, half, b * b);
  return b * b * reciprocal(half + copysign(square * reciprocal_root(square), half));
}

/// Applies `turns[i]` to columns i and i + 1 of `z`, for each i of a block in turn.
template <class T>
__device__ void rotate_columns(const Team& team, Local<T> z, const Rotation<T>* turns,
                               Unreduced block) {
  struct Step {
    Rotation<T> turn;
    T next;
  };
  const int steps = block.last - block.first;
  team.for_each(steps > 0 ? z.rows : 0, [&](int row) {
    const Local<T> part = z.from(row, block.first);
    T carried = part(0, 0);
    in_fours(
        steps,
        [&](int i) {
          return Step{turns[block.first + i], part(0, i + 1)};
        },
        [&](int i, const Step& step) {
          part(0, i) = fma(step.turn.c, carried, step.turn.s * step.next);
          carried = fma(-step.turn.s, carried, step.turn.c * step.next);
        });
    part(0, steps) = carried;
  });
}

__device__ inline std::int32_t status_of(Scaling scaling, bool converged) {
  if (!scaling.finite) return backend::status::not_finite;
  return converged ? backend::status::ok : backend::status::not_converged;
}

/// `target(row, col) = entry(row, col)`, or NaN for a failed item. Lanes follow the smaller stride.
template <class T, class Entry>
__device__ void store_result(const Team& team, Item<T> target, std::int32_t status, Entry entry) {
  const bool by_rows = target.cols > 1 && target.col_stride < target.row_stride;
  const auto across = static_cast<int>(by_rows ? target.cols : target.rows);
  const auto along = static_cast<int>(by_rows ? target.rows : target.cols);
  team.for_each(across, [&](int i) {
    for (int j = 0; j < along; ++j) {
      const int row = by_rows ? j : i;
      const int col = by_rows ? i : j;
      target(row, col) = status == backend::status::ok ? entry(row, col) : gpu::not_a_number<T>();
    }
  });
}

}  // namespace plinalg::kernels::orthogonal
