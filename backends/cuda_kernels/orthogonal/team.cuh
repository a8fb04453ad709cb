// A team is the threads that work on one matrix in shared memory: a part of a block of one warp, or
// a whole block of several. The teams of a warp pass every barrier and shuffle together; one that
// has nothing left to do comes along with empty ranges.
#pragma once

#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/products/memory_access.cuh>
#include <cuda_kernels/tile.cuh>

#include "spectral_plan.hpp"
#include "transforms.cuh"

namespace plinalg::kernels::orthogonal {

/// Whether `holds` in any team of the warp.
__device__ inline bool in_any_team(bool holds) { return __any_sync(gpu::all_lanes, holds) != 0; }

struct Team {
  /// The teams of `block` take the members that follow those of the blocks before it.
  __device__ Team(const Members& members, int lanes, unsigned block)
      : size(lanes),
        width(min(lanes, gpu::warp_size)),
        index(threadIdx.x / lanes),
        lane(threadIdx.x % lanes),
        member(Index{block} * (gpu::warp_size / width) + index),
        has_item(member < members.count),
        item(members[has_item ? member : 0]) {}

  [[nodiscard]] __device__ bool spans_warps() const { return size > gpu::warp_size; }
  [[nodiscard]] __device__ bool leads() const { return lane == 0; }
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

  int size;
  /// The team's lanes in one warp.
  int width;
  int index;
  int lane;
  Index member;
  bool has_item;
  Index item;
};

template <class T>
__device__ T* team_memory(const Team& team, TeamLayout share) {
  return products::dynamic_shared_memory<T>() + team.index * share.elements;
}

template <class T>
__device__ Item<T> transposed(Item<T> a) {
  return {a.data, a.cols, a.rows, a.col_stride, a.row_stride};
}

/// An item's A, transposed if it is wide, or nothing for a team without an item.
template <class T>
__device__ Item<T> tall_form(const Team& team, Item<T> a) {
  if (!team.has_item) a.rows = a.cols = 0;
  return a.rows < a.cols ? transposed(a) : a;
}

/// Calls `function(entry, row, col)` all over `a`, with the lanes along its smaller stride.
template <class T, class Function>
__device__ void for_each_entry(const Team& team, Item<T> a, Function function) {
  const bool by_rows = a.cols > 1 && a.col_stride < a.row_stride;
  if (by_rows) a = transposed(a);
  const auto cols = static_cast<int>(a.cols);
  team.for_each(static_cast<int>(a.rows), [&](int i) {
    T* entry = &a(i, 0);
    __builtin_assume(__isGlobal(entry));
#pragma unroll 4
    for (int j = 0; j < cols; ++j, entry += a.col_stride) {
      function(*entry, by_rows ? j : i, by_rows ? i : j);
    }
  });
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

/// Divides an item's entries by a power of two that leaves the largest at about 1, or makes them
/// zeros if one is not finite.
template <class T>
struct Scaling {
  /// From the entries' largest `leading_word`.
  __device__ explicit Scaling(int word) {
    const T largest = from_leading_word<T>(max(word, 1));
    finite = isfinite(largest);
    const int exponent = finite ? ilogb(largest) : 0;
    power = scalbn(T{1}, exponent);
    inverse = {scalbn(T{1}, -exponent / 2), scalbn(T{1}, exponent / 2 - exponent)};
  }

  __device__ T operator()(T entry) const {
    return finite ? entry * inverse.first * inverse.second : 0;
  }

  bool finite;
  T power;
  /// In two factors, since the inverse of a subnormal number overflows.
  Pair<T> inverse;
};

/// Copies `source` to `a` with its largest entry scaled to about 1. A `symmetric` matrix is
/// completed from its upper triangle.
template <class T>
__device__ Scaling<T> load_scaled(const Team& team, Item<T> source, Local<T> a, bool symmetric) {
  for_each_entry(team, source, [&](const T& entry, int row, int col) {
    products::start_copy(!symmetric || row <= col, &a(row, col), &entry, true);
  });
  products::await_copies();
  team.sync();

  if (symmetric) a = a.t();
  const auto cols_of = [&](int row) { return symmetric ? row + 1 : a.cols; };
  const auto largest_in_row = [&](int row) {
    int word = 0;
#pragma unroll 4
    for (int col = 0; col < cols_of(row); ++col) word = max(word, leading_word(a(row, col)));
    return word;
  };
  const int word = team.reduce(a.rows, largest_in_row, [](int x, int y) { return max(x, y); });
  team.sync();
  const Scaling<T> scaling(word);
  team.for_each(a.rows, [&](int row) {
    in_fours(
        cols_of(row), [&](int col) { return scaling(a(row, col)); },
        [&](int col, T entry) {
          a(row, col) = entry;
          if (symmetric) a(col, row) = entry;
        });
  });
  team.sync();
  return scaling;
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
