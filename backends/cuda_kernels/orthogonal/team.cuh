// A team is the threads that work on one matrix in shared memory: a part of a block of one warp, or
// a whole block of several. The teams of a warp pass every barrier and shuffle together; one that
// has nothing left to do comes along with empty ranges.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/tile.cuh>

#include "spectral_plan.hpp"
#include "transforms.cuh"

namespace plinalg::kernels::orthogonal {

/// Whether `holds` in any team of the warp.
__device__ inline bool in_any_team(bool holds) { return __any_sync(gpu::all_lanes, holds) != 0; }

struct Team {
  __device__ Team(const Members& members, int lanes)
      : size(lanes), width(min(lanes, gpu::warp_size)), index(threadIdx.x / lanes) {
    // Blocks begin at different warps, which spreads their leaders over the warp schedulers.
    const unsigned turn = (blockIdx.x * 0x9e3779b1U >> 20U) * gpu::warp_size;
    lane = static_cast<int>((threadIdx.x + turn) % lanes);
    const Index member = Index{blockIdx.x} * (gpu::warp_size / width) + index;
    has_item = member < members.count;
    item = members[has_item ? member : 0];
  }

  [[nodiscard]] __device__ bool spans_warps() const { return size > gpu::warp_size; }
  /// The leader is in the last warp, which has the fewest rows.
  [[nodiscard]] __device__ bool leads() const { return lane == size - width; }
  [[nodiscard]] __device__ bool in_leading_warp() const { return lane >= size - width; }
  __device__ void sync() const { spans_warps() ? __syncthreads() : __syncwarp(); }

  /// Shares the indices below `count` among the lanes.
  template <class Function>
  __device__ void for_each(int count, Function function) const {
#pragma unroll 1
    for (int i = lane; i < count; i += size) function(i);
  }

  /// Combines zero and the terms below `count`. Each warp does it all, and so needs no barrier.
  template <class Term, class Combine>
  __device__ auto reduce(int count, Term term, Combine combine) const {
    decltype(term(0)) value = 0;
#pragma unroll 1
    for (int i = lane & (width - 1); i < count; i += width) value = combine(value, term(i));
#pragma unroll
    for (int step = 1; step < gpu::warp_size; step *= 2) {
      if (step < fewest_lanes || step < width) value = combine(value, shuffle_xor(value, step));
    }
    return value;
  }
  template <class Term>
  __device__ auto sum(int count, Term term) const {
    return reduce(count, term, [](auto x, auto y) { return x + y; });
  }
  template <class Term>
  __device__ auto largest(int count, Term term) const {
    return reduce(count, term, [](auto x, auto y) { return fmax(x, y); });
  }

  /// The last index below `count` at which `holds`, or -1. One warp may call it alone.
  template <class Predicate>
  __device__ int find_last(int count, Predicate holds) const {
    int found = -1;
    int end = count;
    do {
      const int i = end - width + (lane & (width - 1));
      const unsigned votes = __ballot_sync(gpu::all_lanes, i >= 0 && holds(i));
      const int misses = __clz(votes << (gpu::warp_size - (index + 1) * width));
      if (misses < width) found = end - 1 - misses;
      end = misses < width ? 0 : end - width;
    } while (in_any_team(end > 0));
    return found;
  }

  int size;
  /// The team's lanes in one warp.
  int width;
  int index;
  int lane;
  bool has_item;
  Index item;
};

/// Queues `kernel(members, share, arguments...)` with a team for each member.
template <class T, class Kernel, class... Arguments>
void launch_teams(Kernel kernel, Share share, const Members& members, const gpu::Queue& queue,
                  const Arguments&... arguments) {
  const int teams = share.teams_per_block();
  launch(kernel, gpu::ceil_div(members.count, teams), teams * share.lanes,
         sizeof(T) * teams * share.elements, queue.stream, members, share, arguments...);
}

/// A matrix in shared memory. It may be empty, with sizes of zero or less.
template <class T>
struct Local {
  T* data;
  int rows, cols, row_stride, col_stride;

  __device__ T& operator()(int row, int col) const {
    return data[row * row_stride + col * col_stride];
  }
  /// The part from (row, col) on.
  [[nodiscard]] __device__ Local from(int row, int col) const {
    return {data + row * row_stride + col * col_stride, rows - row, cols - col, row_stride,
            col_stride};
  }
  [[nodiscard]] __device__ Local t() const { return {data, cols, rows, col_stride, row_stride}; }
};

/// `store(i, load(i))` for each i below `count`. Loads go four at a time ahead of their stores,
/// which the compiler cannot arrange, as it must assume that they overlap.
template <class Load, class Store>
__device__ void in_fours(int count, Load load, Store store) {
  int i = 0;
#pragma unroll 1
  for (; i + 4 <= count; i += 4) {
    const decltype(load(0)) loaded[4] = {load(i), load(i + 1), load(i + 2), load(i + 3)};
#pragma unroll
    for (int j = 0; j < 4; ++j) store(i + j, loaded[j]);
  }
  if (i + 2 <= count) {
    const decltype(load(0)) loaded[2] = {load(i), load(i + 1)};
    store(i, loaded[0]);
    store(i + 1, loaded[1]);
    i += 2;
  }
  if (i < count) store(i, load(i));
}

/// How an item was brought on chip: divided by 2^`exponent`, unless it is not finite.
struct Scaling {
  int exponent;
  bool finite;
};

/// Copies `source` to `a` with its largest entry scaled into [1, 2). A `symmetric` matrix is
/// completed from its lower triangle.
template <class T>
__device__ Scaling load_scaled(const Team& team, Item<T> source, Local<T> a, bool symmetric) {
  const auto cols_of = [&](int row) { return symmetric ? row + 1 : a.cols; };
  team.for_each(a.rows, [&](int row) {
    for (int col = 0; col < cols_of(row); ++col) {
      __pipeline_memcpy_async(&a(row, col), &source(row, col), sizeof(T));
    }
  });
  __pipeline_commit();
  __pipeline_wait_prior(0);
  team.sync();

  const T largest = team.largest(a.rows, [&](int row) {
    T in_row = 0;
#pragma unroll 4
    for (int col = 0; col < cols_of(row); ++col) {
      const T entry = a(row, col);
      in_row = isnan(entry) ? std::numeric_limits<T>::infinity() : fmax(in_row, fabs(entry));
    }
    return in_row;
  });
  team.sync();
  const bool finite = isfinite(largest);
  const int exponent = finite && largest > 0 ? ilogb(largest) : 0;
  // In two halves, since the inverse of a subnormal number overflows.
  const T first_half = scalbn(T{1}, -exponent / 2);
  const T second_half = scalbn(T{1}, exponent / 2 - exponent);
  team.for_each(a.rows, [&](int row) {
    in_fours(
        cols_of(row), [&](int col) { return finite ? a(row, col) * first_half * second_half : 0; },
        [&](int col, T entry) {
          a(row, col) = entry;
          if (symmetric) a(col, row) = entry;
        });
  });
  team.sync();
  return {exponent, finite};
}

/// `order[k]` becomes the index of the k-th smallest `key`.
template <class Key>
__device__ void sort_indices(const Team& team, int count, int* order, Key key) {
  // Every entry is a valid index even if NaN spoils the ranks.
  team.for_each(count, [&](int i) { order[i] = i; });
  team.sync();
  team.for_each(count, [&](int i) {
    const auto mine = key(i);
    int rank = 0;
    for (int j = 0; j < count; ++j) rank += j < i ? key(j) <= mine : key(j) < mine;
    order[rank] = i;
  });
  team.sync();
}

}  // namespace plinalg::kernels::orthogonal
