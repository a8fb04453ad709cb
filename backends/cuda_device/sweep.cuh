// The two kernels behind the glue: one assigns to every element, the other reduces every item.
// Each item gets the same number of warps, or of lanes if it is small, which stride over its
// elements in storage order. Many small items so fill the GPU as one large one does, and a
// reduction's order never changes.
#pragma once

#include <cstring>

#include "glue.hpp"
#include "kernel_support.cuh"

namespace plinalg::gpu {

inline constexpr int sweep_threads = 256;

/// One warp's place among those of its item.
struct WarpPlace {
  Index item;
  unsigned warp;
  unsigned warps;
  unsigned lane;
  /// Fewer than a warp has, if several items share it.
  unsigned lanes;

  /// Among all the threads of the item.
  __device__ unsigned thread() const { return warp * lanes + lane; }
  __device__ unsigned threads() const { return warps * lanes; }
};

struct Spread {
  /// `elements` is the size of the largest item.
  Spread(Index items, Index elements, Index most_warps) : count(items) {
    constexpr Index warps_to_fill_gpu = 16384;
    constexpr Index most_warps_in_all = Index{1} << 20U;
    const Index brisk = std::min(ceil_div(elements, 128), warps_to_fill_gpu / count);
    const Index wanted = std::max(brisk, ceil_div(elements, 4096));
    warps = std::max<Index>(1, std::min({wanted, most_warps, most_warps_in_all / count}));
    constexpr Index elements_per_lane = 4;
    while (count >= warp_size && lanes > 1 && lanes / 2 * elements_per_lane >= elements) lanes /= 2;
  }

  [[nodiscard]] unsigned blocks() const {
    return ceil_div(count * warps, Index{sweep_threads / lanes});
  }
  /// Its item may be past the last.
  __device__ WarpPlace share() const {
    const Index warp = (Index{blockIdx.x} * sweep_threads + threadIdx.x) >> (__ffs(lanes) - 1);
    const Index item = warps == 1 ? warp : static_cast<unsigned>(warp) / warps;
    return {item, static_cast<unsigned>(warp - item * warps), warps, threadIdx.x & (lanes - 1),
            lanes};
  }

  Index count;
  unsigned warps;
  unsigned lanes = warp_size;
};

inline Index most_elements(const Operand& a) { return a.largest().rows * a.largest().cols; }

/// Whether walking down the columns would waste most of each memory sector.
inline bool lies_by_rows(const Operand& a) {
  const Operand stored = a.conjugated ? a.conj() : a;
  return !stored.is_plain() && stored.t().is_plain();
}

/// The elements that a sweep visits.
struct Region {
  Index rows;
  Index cols;
  ops::Part part = ops::Part::all;
  /// A warp covers 8x4 elements, not 32x1, which suits both sides of a transposition.
  bool tiled = false;
};

/// Calls `use(load(row, col), row, col)` for this thread's elements, with several loads in flight.
template <class Load, class Use>
__device__ void sweep(const WarpPlace& share, const Region& region, Load load, Use use) {
  if (region.rows == 0) return;
  const bool tiled = region.tiled && share.lanes == warp_size;
  const int height = tiled ? 8 : 1;
  const int width = tiled ? 4 : 1;
  const unsigned first = tiled ? share.warp : share.thread();
  const unsigned step = tiled ? share.warps : share.threads();
  const Index tiles = tiled ? ceil_div(region.rows, 8) : region.rows;
  const auto divisor = static_cast<unsigned>(tiles > step ? step + 1 : tiles);
  Index row = first % divisor * height + (tiled ? share.lane % 8 : 0);
  Index col = first / divisor * width + (tiled ? share.lane / 8 : 0);
  const unsigned row_step = step % divisor * height;
  const unsigned col_step = step / divisor * width;
  while (col < region.cols) {
    constexpr int in_flight = 4;
    decltype(load(row, col)) values[in_flight] = {};
    Index rows[in_flight];
    Index cols[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      const bool inside = row < region.rows && col < region.cols && contains(region.part, row, col);
      if (inside) values[i] = load(row, col);
      rows[i] = inside ? row : -1;
      cols[i] = col;
      row += row_step;
      col += col_step;
      if (row >= tiles * height) {
        row -= tiles * height;
        col += width;
      }
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      if (rows[i] >= 0) use(values[i], rows[i], cols[i]);
    }
  }
}

/// An input as the operations define it: a number stands for every element, a side of 1 is
/// repeated, and conjugation is applied.
template <class T>
struct Source : Scalars<T> {
  using Scalars<T>::Scalars;

  __device__ auto of(Index item) const {
    Item<T> a = this->memory[item];
    if (a.rows == 1) a.row_stride = 0;
    if (a.cols == 1) a.col_stride = 0;
    return [a, this](Index row, Index col) {
      if (this->memory.base == nullptr) return this->number;
      return conjugate(a(row, col), this->memory.conjugated);
    };
  }
};

template <class Formula, class Value>
__device__ auto finished(const Formula& formula, Value value) {
  if constexpr (requires { &Formula::finish; }) {
    return formula.finish(value);
  } else {
    return value;
  }
}

template <class T, class Formula>
__global__ void __launch_bounds__(sweep_threads)
    assign_kernel(Spread spread, BatchTable<T> outputs, ops::Part part, bool tiled,
                  const __grid_constant__ Formula formula) {
  const WarpPlace share = spread.share();
  if (share.item >= spread.count) return;
  if constexpr (requires { formula.skips(share.item); }) {
    if (formula.skips(share.item)) return;
  }
  const Item<T> output = outputs[share.item];
  sweep(share, {output.rows, output.cols, part, tiled}, formula.of(share.item),
        [&](auto value, Index row, Index col) { output(row, col) = finished(formula, value); });
}

/// Sets `part` of each item of `output` to `formula.of(item)(row, col)`, unless the formula
/// `skips(item)`. A formula with a long way to go from what it loads has that in `finish(value)`,
/// so that the loads still go together.
template <class T, class Formula>
void assign(const Operand& output, Index count, const Queue& queue, const Formula& formula,
            ops::Part part = ops::Part::all, bool tiled = false) {
  if (most_elements(output) == 0) return;
  const Spread spread(count, most_elements(output), Index{1} << 15U);
  assign_kernel<<<spread.blocks(), sweep_threads, 0, queue.stream>>>(
      spread, output.as_table<T>(count), part, tiled || lies_by_rows(output), formula);
  check_launch("launching an element-wise kernel");
}

/// Leaves the merged totals of each group of `lanes` neighbours in the first of them.
template <class Total>
__device__ Total merge_lanes(Total total, unsigned lanes) {
  const unsigned group = all_lanes >> (warp_size - lanes) << (threadIdx.x % warp_size & -lanes);
  for (unsigned distance = lanes / 2; distance > 0; distance /= 2) {
    int words[sizeof(Total) / sizeof(int)];
    memcpy(words, &total, sizeof total);
    for (int& word : words) word = __shfl_down_sync(group, word, distance, lanes);
    Total other;
    memcpy(&other, words, sizeof other);
    total.merge(other);
  }
  return total;
}

template <class Reduction, class Total>
__global__ void __launch_bounds__(sweep_threads)
    reduce_kernel(Spread spread, Total* partials, const __grid_constant__ Reduction reduction) {
  const WarpPlace share = spread.share();
  if (share.item >= spread.count) return;
  const Total total = merge_lanes(reduction.gather(share), share.lanes);
  if (share.lane != 0) return;
  if (share.warps == 1) return reduction.finish(share.item, total);
  partials[share.item * share.warps + share.warp] = total;
}

template <class Reduction, class Total>
__global__ void __launch_bounds__(sweep_threads)
    finish_kernel(Spread spread, const Total* partials, unsigned per_item, Reduction reduction) {
  const WarpPlace share = spread.share();
  if (share.item >= spread.count) return;
  Total total;
#pragma unroll 8
  for (unsigned i = share.lane; i < per_item; i += share.lanes) {
    total.merge(partials[share.item * per_item + i]);
  }
  total = merge_lanes(total, share.lanes);
  if (share.lane == 0) reduction.finish(share.item, total);
}

/// `reduction.gather(share)` gives a thread's total, which starts neutral and can `merge` another.
/// `reduction.finish(item, total)` receives each item's.
template <class Reduction>
void reduce(Index elements, Index count, const Queue& queue, const Reduction& reduction) {
  using Total = typename Reduction::Total;
  if (count == 0) return;
  const Spread spread(count, elements / 4, 4096);
  Total* partials = nullptr;
  if (spread.warps > 1) partials = queue.workspace<Total>(count * spread.warps, Device::glue_slot);
  reduce_kernel<<<spread.blocks(), sweep_threads, 0, queue.stream>>>(spread, partials, reduction);
  if (spread.warps > 1) {
    const Spread last(count, 4 * Index{spread.warps}, 1);
    finish_kernel<<<last.blocks(), sweep_threads, 0, queue.stream>>>(last, partials, spread.warps,
                                                                     reduction);
  }
  check_launch("launching a reduction");
}

/// The largest of some sizes, or NaN if one is.
struct Largest {
  double value = 0;

  __device__ void merge(Largest other) {
    if (other.value > value || isnan(other.value)) value = other.value;
  }
  template <class T>
  __device__ void add_parts(T x) {
    merge({fabs(real_part(x))});
    if constexpr (is_cx<T>) merge({fabs(imaginary_part(x))});
  }
};

}  // namespace plinalg::gpu
