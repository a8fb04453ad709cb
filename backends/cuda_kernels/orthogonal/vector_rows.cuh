// Two ways for a team to hold a matrix of vectors, a row to a lane. Each starts from the `count`
// reflectors in the columns of `z` from `border` on, takes a sweep's rotations of neighbouring
// columns at a time, and ends in `z`.
#pragma once

#include "band.cuh"
#include "team_reflectors.cuh"

namespace plinalg::kernels::orthogonal {

/// Works in place, on any shape. Its speed is that of shared memory.
template <class T>
struct SharedRows {
  __device__ void form(const Team& team, const T* taus, int count, int border) const {
    team.for_each(min(border, z.rows), [&](int) { z(0, 0) = 1; });
    multiply_out(team, z.from(border, border), taus, count);
  }

  __device__ void rotate(const Team& team, Sweep sweep, const Rotation<T>* turns) const {
    struct Step {
      Rotation<T> turn;
      T next;
    };
    team.for_each(sweep.last > 0 ? z.rows : 0, [&](int row) {
      const Local<T> part = z.from(row, sweep.first);
      T carried = part(0, 0);
      in_fours(
          sweep.rotations(),
          [&](int i) {
            return Step{turns[i], part(0, i + 1)};
          },
          [&](int i, const Step& step) {
            part(0, i) = fma(step.turn.c, carried, step.turn.s * step.next);
            carried = fma(-step.turn.s, carried, step.turn.c * step.next);
          });
      part(0, sweep.rotations()) = carried;
    });
  }

  __device__ void finish(const Team&) const {}

  Local<T> z;
};

/// Keeps rows of up to `length` entries in registers, and reads nothing but broadcasts. The code is
/// unrolled over a whole row, and skips the groups of entries that a transform does not meet.
template <class T, int length>
struct RegisterRows {
  static constexpr int group = row_group(length);

  __device__ __forceinline__ void form(const Team& team, const T* taus, int count, int border) {
#pragma unroll
    for (int i = 0; i < length; ++i) row[i] = i == team.lane ? 1 : 0;
#pragma unroll 1
    for (int k = border; k < count + border; ++k) {
      const T* const v = &z(0, k);
      T dots[4] = {};
      for_groups(k, z.rows, [&](int i) { dots[i % 4] = fma(row[i], v[i], dots[i % 4]); });
      const T weight = -taus[k - border] * ((dots[0] + dots[1]) + (dots[2] + dots[3]));
      for_groups(k, z.rows, [&](int i) { row[i] = fma(weight, v[i], row[i]); });
    }
    team.sync();
  }

  __device__ __forceinline__ void rotate(const Team&, Sweep sweep, const Rotation<T>* turns) {
    const Rotation<T>* const by_column = turns - sweep.first;
    for_each_group(sweep.first, sweep.last, [&](int base) {
      // Short rows share a warp, whose teams would part ways here.
      if (length > 16 && base >= sweep.first && base + group <= sweep.last) {
        rotate_group(base, [&](int i) { return by_column[i]; });
      } else {
        rotate_group(base, [&](int i) {
          return i >= sweep.first && i < sweep.last ? by_column[i] : Rotation<T>{1, 0};
        });
      }
    });
  }

  template <class Turn>
  __device__ __forceinline__ void rotate_group(int base, Turn turn_of) {
#pragma unroll
    for (int i = base; i < base + group; ++i) {
      if (i + 1 == length) break;
      turn_of(i).apply(row[i], row[i + 1]);
    }
  }

  __device__ __forceinline__ void finish(const Team& team) {
    for_groups(0, team.lane < z.rows ? z.cols : 0, [&](int i) { z(team.lane, i) = row[i]; });
  }

  /// Calls `function(base)` with the start of each group that meets `first` to `end`.
  template <class Function>
  __device__ __forceinline__ static void for_each_group(int first, int end, Function function) {
#pragma unroll
    for (int base = 0; base < length; base += group) {
      if (base >= end) break;
      if (base + group > first) function(base);
    }
  }

  /// Calls `function(i)` for each i of those groups.
  template <class Function>
  __device__ __forceinline__ static void for_groups(int first, int end, Function function) {
    for_each_group(first, end, [&](int base) {
#pragma unroll
      for (int i = 0; i < group; ++i) function(base + i);
    });
  }

  /// Has room for whole groups of rows and columns, and zeros around the reflectors.
  Local<T> z;
  T row[length];
};

}  // namespace plinalg::kernels::orthogonal
