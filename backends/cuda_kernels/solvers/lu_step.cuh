// The serial part of blocked LU: a few columns are factored in registers, two rows to a lane, by as
// few warps as the remaining rows need. Each step finds the pivot by a reduction on the high bits
// of the magnitudes, while every lane inverts its own candidate in case that wins.
#pragma once

#include "lu.cuh"
#include "panel.cuh"

namespace plinalg::kernels::solvers {

inline constexpr int rows_per_lane = 2;

using Posts = unsigned[most_rows / warp_size];

/// The shared memory in which the lanes that factor meet.
template <class T>
struct PivotPosts {
  struct alignas(16) Pivot {
    T reciprocal;
    /// The position from which the pivot row was swapped.
    int position;
  };

  Pair<T> row[step_of<T> / 2];
  Pivot pivot;
  /// One for the usual search, and two for the exact one.
  Posts keys[3];
};

/// Where the swaps so far would have taken the rows, both ways.
struct RowMaps {
  RowIndex* row_at;
  RowIndex* position_of;

  __device__ void place(int row, int position) const {
    row_at[position] = row;
    position_of[row] = position;
  }
};

/// If several warps factor, the idle ones keep step with them: racecheck loses track of barriers
/// for part of a block.
__device__ inline void sync_warps(int warps) {
  if (warps == 1) {
    __syncwarp();
  } else {
    __syncthreads();
  }
}

/// Lane i gets warp i's `value`, or 0. `posts` is free again after the next barrier.
__device__ inline unsigned exchange(Posts& posts, unsigned value, int warps) {
  if (lane_index() == 0) posts[thread_index() / warp_size] = value;
  sync_warps(warps);
  return lane_index() < warps ? posts[lane_index()] : 0;
}

/// Whether the square of a pivot with these high bits is far from overflow and underflow.
template <class T>
__device__ bool is_moderate(unsigned high) {
  constexpr bool single = sizeof(RealOf<T>) == sizeof(float);
  constexpr unsigned one = single ? 0x3f800000 : 0x3ff00000;
  constexpr unsigned reach = single ? 60 << 23 : 500 << 20;
  return high - (one - reach) < 2 * reach;
}

/// For moderate values only, which spares the branch of a division.
__device__ inline float quick_reciprocal(float x) {
  const float estimate = __fdividef(1, x);
  return fmaf(estimate, fmaf(-x, estimate, 1), estimate);
}
__device__ inline double quick_reciprocal(double x) {
  double estimate;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
  const double error = fma(-x, estimate, 1);
  estimate = fma(estimate, fma(error, error, error), estimate);
  return fma(estimate, fma(-x, estimate, 1), estimate);
}
template <class R>
__device__ gpu::Cx<R> quick_reciprocal(gpu::Cx<R> x) {
  return conjugate(x) * quick_reciprocal(x.re * x.re + x.im * x.im);
}

/// A lane's better row in a search. A closed row has a negative position.
template <class T>
struct Candidate {
  T value;
  int position;
};

template <class T>
struct Verdict {
  T reciprocal;
  /// What the other rows' elements are to be scaled by before they meet `reciprocal`.
  RealOf<T> boost;
  /// Which of the lane's rows is the pivot row, or -1.
  int slot;
};

/// The full search, for ties and for pivots that are not moderate. `best` is the largest high bits.
template <class T>
__device__ __noinline__ Verdict<T> search_exactly(Candidate<T> first, Candidate<T> second,
                                                  unsigned best, Posts* posts, int warps) {
  const auto rank = [](const Candidate<T>& row) {
    const PivotKey key = pivot_key(row.value);
    return row.position < 0 ? -1 : static_cast<std::int64_t>(key.high) << 32 | key.low;
  };
  const bool takes_second = rank(second) > rank(first) ||
                            (rank(second) == rank(first) && second.position < first.position);
  const Candidate<T> mine = takes_second ? second : first;
  const PivotKey key = pivot_key(mine.value);
  const bool wins = wins_tie(
      mine.position >= 0 && key.high == best, key.low, mine.position, [&](int round, unsigned x) {
        return group_max<warp_size>(exchange(posts[round], group_max<warp_size>(x), warps));
      });
  RealOf<T> boost = 1;
  if (best < pivot_key(std::numeric_limits<RealOf<T>>::min()).high) {
    boost = Divisor<T>::subnormal_boost;
  } else if (gpu::is_cx<T> && best > pivot_key(Divisor<T>::huge).high) {
    boost = Divisor<T>::huge_boost;
  }
  const T pivot = mine.value == T(0) ? T(1) : mine.value * boost;
  return {T(1) / pivot, boost, wins ? (takes_second ? 1 : 0) : -1};
}

/// Finds the pivot among the rows at positions from `k`. `first` and `second` are this lane's
/// elements, which are scaled if their pivot is at either end of the range.
template <class T>
__device__ Verdict<T> search(T& first, T& second, const int (&positions)[rows_per_lane], int k,
                             Posts* posts, int warps) {
  const unsigned keys[2] = {positions[0] >= k ? pivot_key(first).high : 0,
                            positions[1] >= k ? pivot_key(second).high : 0};
  unsigned best = group_max<warp_size>(max(keys[0], keys[1]));
  Verdict<T> verdict{quick_reciprocal(keys[1] > keys[0] ? second : first)};
  const auto votes = [](bool vote) { return __popc(__ballot_sync(all_lanes, vote)); };
  bool tie = votes(keys[0] == best) + votes(keys[1] == best) > 1;
  if (warps > 1) {
    const unsigned posted = exchange(posts[2], 2 * best + (tie ? 1 : 0), warps);
    const unsigned top = group_max<warp_size>(posted);
    best = top / 2;
    tie = votes(posted / 2 == best) > 1 || top % 2 != 0;
  }
  __syncwarp();
  verdict.slot = keys[0] == best ? 0 : (keys[1] == best ? 1 : -1);
  if (tie || !is_moderate<T>(best)) {
    verdict =
        search_exactly<T>({first, positions[0] >= k ? positions[0] : -1},
                          {second, positions[1] >= k ? positions[1] : -1}, best, posts, warps);
    if (verdict.slot != 0 && positions[0] >= k) first = first * verdict.boost;
    if (verdict.slot != 1 && positions[1] >= k) second = second * verdict.boost;
  }
  return verdict;
}

/// A lane's rows of the columns that are being factored. The registers shift down as columns are
/// finished, so that the steps are a short loop: unrolled, they overflow the instruction cache.
template <class T>
class LaneRows {
 public:
  static constexpr int pairs = step_of<T> / 2;

  /// Takes the rows at positions from `k` to `rows` of the first columns of `panel`.
  __device__ LaneRows(Panel<T> panel, int rows, int k, const RowMaps& maps, PivotPosts<T>& posts)
      : posts_(posts),
        k_(k),
        warps_(gpu::ceil_div(rows - k, rows_per_lane * warp_size)),
        idle_(warp_index() >= warps_) {
#pragma unroll
    for (int slot = 0; slot < rows_per_lane; ++slot) {
      const int position = k + rows_per_lane * thread_index() - lane_index() + slot * warp_size;
      positions_[slot] = position < rows ? position : -1;
      rows_[slot] = position < rows ? maps.row_at[position] : 0;
      held_[slot] = &panel.pair(rows_[slot], 0);
#pragma unroll
      for (int i = 0; i < pairs; ++i)
        lines_[slot][i] = position < rows ? held_[slot][i] : Pair<T>{};
    }
  }

  /// Takes `count` steps and writes the rows back.
  __device__ void factor(int count) {
    int pair = 0;
    if (run<pairs>(pair, pairs / 2, count)) run<pairs / 2>(pair, pairs, count);
#pragma unroll
    for (int slot = 0; slot < rows_per_lane; ++slot) {
#pragma unroll
      for (int i = 0; i < pairs; ++i) {
        if (positions_[slot] >= 0 && pair + i < pairs) held_[slot][pair + i] = lines_[slot][i];
      }
    }
  }

  /// Records the rows' positions, and calls `report(step, partner, pivot)` for the pivot rows.
  template <class Report>
  __device__ void finish(int count, const RowMaps& maps, Report report) const {
#pragma unroll
    for (int slot = 0; slot < rows_per_lane; ++slot) {
      const int position = positions_[slot];
      if (position < 0) continue;
      maps.place(rows_[slot], position);
      if (position >= k_ + count) continue;
      report(position, partners_[slot], reinterpret_cast<T*>(held_[slot])[position - k_]);
    }
  }

 private:
  /// Advances `pair` to `end`, with `Live` pairs in use. Returns false if the steps end first.
  template <int Live>
  __device__ bool run(int& pair, int end, int count) {
#pragma unroll 1
    for (; pair < end; ++pair) {
      if (2 * pair >= count) return false;
      step<Live, 0>(pair);
      if (2 * pair + 1 >= count) return false;
      step<Live, 1>(pair);
    }
    return true;
  }

  /// The odd step of a pair also stores it and shifts the rest down.
  template <int Live, int Odd>
  __device__ void step(int pair) {
    const int k = k_ + 2 * pair + Odd;
    const Verdict<T> verdict =
        search(lines_[0][0][Odd], lines_[1][0][Odd], positions_, k, posts_.keys, warps_);
#pragma unroll
    for (int slot = 0; slot < rows_per_lane; ++slot) {
      if (verdict.slot != slot) continue;
      posts_.pivot = {verdict.reciprocal, positions_[slot]};
      partners_[slot] = positions_[slot];
#pragma unroll
      for (int i = Odd; i < Live; ++i) posts_.row[i] = lines_[slot][i];
    }
    sync_warps(warps_);
    if (idle_) return;

    const auto pivot = posts_.pivot;
    T multipliers[rows_per_lane];
#pragma unroll
    for (int slot = 0; slot < rows_per_lane; ++slot) {
      if (positions_[slot] == k) positions_[slot] = pivot.position;
      if (verdict.slot == slot) positions_[slot] = k;
      Pair<T>& front = lines_[slot][0];
      const bool below = positions_[slot] > k;
      multipliers[slot] = below ? front[Odd] * pivot.reciprocal : T(0);
      if (below) front[Odd] = multipliers[slot];
      if constexpr (Odd == 0) {
        front.odd = minus_product(front.odd, multipliers[slot], posts_.row[0].odd);
      } else if (positions_[slot] >= 0) {
        held_[slot][pair] = front;
      }
    }
#pragma unroll
    for (int i = 1; i < Live; ++i) {
      const Pair<T> above = posts_.row[i];
#pragma unroll
      for (int slot = 0; slot < rows_per_lane; ++slot) {
        const Pair<T> own = lines_[slot][i];
        lines_[slot][i - Odd] = {minus_product(own.even, multipliers[slot], above.even),
                                 minus_product(own.odd, multipliers[slot], above.odd)};
      }
    }
  }

  PivotPosts<T>& posts_;
  int k_;
  int warps_;
  bool idle_;
  int rows_[rows_per_lane];
  /// -1 for a row that does not exist.
  int positions_[rows_per_lane];
  int partners_[rows_per_lane] = {};
  Pair<T>* held_[rows_per_lane];
  Pair<T> lines_[rows_per_lane][pairs];
};

}  // namespace plinalg::kernels::solvers
