// Block elimination on a panel: some columns, with all their rows, in shared memory. A step solves
// a few rows with a triangular block, a thread per column, and then each warp updates 32 of the
// other rows on the tensor cores.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "fragments.cuh"
#include "solver_plan.hpp"

namespace plinalg::kernels::solvers {

template <class T>
inline constexpr int width_of = panel_width(gpu::is_cx<T>);
template <class T>
inline constexpr int step_of = step_width(gpu::is_cx<T>);

using RowIndex = std::uint16_t;

__device__ inline int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ inline int thread_count() { return static_cast<int>(blockDim.x); }
/// For the whole warp to call. The shuffle shows the compiler that branches on it do not diverge.
__device__ inline int warp_index() { return shuffle(thread_index() / warp_size, 0); }
__device__ inline int warp_count() { return thread_count() / warp_size; }

/// Keeps an address in shared memory in a register. Otherwise the compiler derives it anew at most
/// uses, from a slow special register. For the whole warp to call.
template <class T>
__device__ T* keep_in_register(T* shared) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  return static_cast<T*>(__cvta_shared_to_generic(shuffle(address, 0)));
}

template <class T>
__device__ T* dynamic_memory() {
  extern __shared__ Pair<double> dynamic_pairs[];
  return reinterpret_cast<T*>(keep_in_register(dynamic_pairs));
}

template <class T>
struct Panel {
  T* data;
  int pitch;

  __device__ T& operator()(int row, int col) const { return data[row * pitch + col]; }
  __device__ Pair<T>& pair(int row, int col) const {
    return reinterpret_cast<Pair<T>&>((*this)(row, col));
  }
  __device__ Panel from(int row, int col) const { return {&(*this)(row, col), pitch}; }
  /// The first `n` rows, from the last up.
  __device__ Panel reversed(int n) const { return {&(*this)(n - 1, 0), -pitch}; }
};

struct SameRow {
  __device__ int operator()(int row) const { return row; }
};

/// The block, with a thread per row, calls `visit(stored, held, row)` for each element of `a` and
/// its place in the panel, whose row is `row_of(row)`. Neighbouring lanes take neighbouring
/// addresses.
template <class T, class RowOf, class Visit>
__device__ void for_each_element(View<T> a, int rows, int cols, Panel<T> panel, RowOf row_of,
                                 Visit visit) {
  if (a.lies_by_rows()) {
#pragma unroll 1
    for (int col = lane_index(); col < cols; col += warp_size) {
#pragma unroll 2
      for (int row = thread_index() / warp_size; row < rows; row += warp_count()) {
        visit(a(row, col), panel(row_of(row), col), row);
      }
    }
  } else if (thread_index() < rows) {
    View<T> stored = a.from(thread_index(), 0);
    T* held = &panel(row_of(thread_index()), 0);
#pragma unroll 8
    for (int col = 0; col < cols; ++col, stored = stored.from(0, 1))
      visit(*stored, held[col], thread_index());
  }
}

/// The same, for a `visit` that reads the panel. A thread that walks along its row reads a pair at
/// a time, since single elements would meet in the banks. Pairs go back if `visit` `Writes`.
template <bool Writes, class T, class RowOf, class Visit>
__device__ void for_each_in_pairs(View<T> a, int rows, int cols, Panel<T> panel, RowOf row_of,
                                  Visit visit) {
  if (a.lies_by_rows()) return for_each_element(a, rows, cols, panel, row_of, visit);
  if (thread_index() >= rows) return;
  View<T> stored = a.from(thread_index(), 0);
  Pair<T>* held = &panel.pair(row_of(thread_index()), 0);
#pragma unroll 4
  for (int i = 0; i < cols / 2; ++i, stored = stored.from(0, 2)) {
    Pair<T> pair = held[i];
    visit(*stored, pair.even, thread_index());
    visit(stored(0, 1), pair.odd, thread_index());
    if (Writes) held[i] = pair;
  }
  if (cols % 2 != 0) visit(*stored, held[cols / 2].even, thread_index());
}

/// Copies `a` into the panel and calls `inspect(element, row)` on each copy. Ends with a barrier.
template <class T, class RowOf, class Inspect>
__device__ void load_panel(View<T> a, int rows, int cols, Panel<T> panel, RowOf row_of,
                           Inspect inspect) {
  for_each_element(a, rows, cols, panel, row_of, [](T& stored, T& held, int /*row*/) {
    __pipeline_memcpy_async(&held, &stored, sizeof(T));
  });
  __pipeline_commit();
  __pipeline_wait_prior(0);
  for_each_in_pairs<true>(a, rows, cols, panel, row_of,
                          [&](T& /*stored*/, T& held, int row) { inspect(held, row); });
  __syncthreads();
}

/// The other way round, with `inspect(element)`. Ends with a barrier.
template <class T, class RowOf, class Inspect>
__device__ void store_panel(View<T> a, int rows, int cols, Panel<T> panel, RowOf row_of,
                            Inspect inspect) {
  for_each_in_pairs<false>(a, rows, cols, panel, row_of,
                           [&](T& stored, T& held, int /*row*/) { inspect(stored = held); });
  __syncthreads();
}

/// The triangular block of one step, in shared memory.
template <class T>
struct StepBlock {
  static constexpr int size = step_of<T>;
  Pair<T> rows[size][size / 2];

  /// The block sets the part below the diagonal of `count` rows to `element(row, col)`.
  template <class Element>
  __device__ void load(int count, Element element) {
#pragma unroll 1
    for (int index = thread_index(); index < size * size / 2; index += thread_count()) {
      const int row = index % size;
      const int col = index / size * 2;
      if (row >= count || col >= row) continue;
      rows[row][col / 2] = {element(row, col), col + 1 < row ? element(row, col + 1) : T(0)};
    }
  }

  /// Forward substitution on `count` rows of `cols` columns, a thread per column. Row i is
  /// `panel`'s `row_of(i)`, and `finish(i, value)` divides by its diagonal element.
  template <class RowOf, class Finish>
  __device__ void solve(int count, Panel<T> panel, int cols, RowOf row_of, Finish finish) const {
    if (const int col = thread_index(); col < cols) {
      T* held[size];
      T x[size];
#pragma unroll
      for (int i = 0; i < size; ++i) {
        held[i] = &panel(row_of(i), col);
        x[i] = i < count ? *held[i] : T(0);
      }
#pragma unroll
      for (int j = 0; j < size; j += 2) {
        x[j] = finish(j, x[j]);
        x[j + 1] = finish(j + 1, minus_product(x[j + 1], rows[j + 1][j / 2].even, x[j]));
#pragma unroll
        for (int i = j + 2; i < size; ++i) {
          const Pair<T> factors = rows[i][j / 2];
          x[i] = minus_product(minus_product(x[i], factors.even, x[j]), factors.odd, x[j + 1]);
        }
      }
#pragma unroll
      for (int i = 0; i < size; ++i) {
        if (i < count) *held[i] = x[i];
      }
    }
  }
};

/// The multipliers of 32 rows for `Depth` solved rows, in a warp's registers. They are loaded
/// apart from their use, so that the wait for memory overlaps the solve.
template <class T, int Depth>
class Multipliers {
 public:
  /// Takes the rows from `top` for which `wanted(row)` holds.
  template <class Wanted>
  __device__ Multipliers(int top, Wanted wanted)
      // Neighbouring fragment rows lie four apart, where the panel's banks do not meet.
      : first_row_(top + fragment_row() / 2 + fragment_row() % 2 * 4) {
#pragma unroll
    for (int part = 0; part < parts; ++part) wanted_[part] = wanted(row(part));
  }

  __device__ void load(View<T> a, bool conjugated) {
    a = a.from(first_row_, fragment_col());
#pragma unroll
    for (int part = 0; part < parts; ++part, a = a.from(8, 0)) {
      View<T> even = a;
#pragma unroll
      for (int k = 0; k < Depth / 8; ++k, even = even.from(0, 8)) {
        const T& odd = even(0, 1);
        pairs_[part][k] =
            Pair<T>{wanted_[part] ? *even : T(0), wanted_[part] ? odd : T(0)}.conjugated(
                conjugated);
      }
    }
  }

  __device__ void load(Panel<T> a) {
#pragma unroll
    for (int part = 0; part < parts; ++part) {
      const Panel<T> own = a.from(row(part), fragment_col());
#pragma unroll
      for (int k = 0; k < Depth / 8; ++k) {
        pairs_[part][k] = wanted_[part] ? own.pair(0, 8 * k) : Pair<T>{};
      }
    }
  }

  /// Subtracts their product with the solved rows, `panel`'s `row_of(i)`, from the same rows of
  /// `panel`. `cols` is rounded up to a multiple of `Cols`.
  template <int Cols, class RowOf>
  __device__ void eliminate(Panel<T> panel, int cols, RowOf row_of) const {
    if (!__any_sync(all_lanes, wanted_[0] || wanted_[1] || wanted_[2] || wanted_[3])) return;
    const T* solved[Depth / 8][2];
#pragma unroll
    for (int i = 0; i < Depth / 4; ++i) {
      solved[i / 2][i % 2] = &panel(row_of(i / 2 * 8 + fragment_col() + i % 2), fragment_row());
    }
#pragma unroll 1
    for (int first = 0; first < cols; first += Cols) {
      Tile<Sum> sums[Cols / 8][parts / 2] = {};
      for_each_pair(panel, first, sums,
                    [](Pair<Sum>& sum, Pair<T>& stored) { sum = stored.template as<Sum>(); });
#pragma unroll
      for (int k = 0; k < Depth / 8; ++k) {
#pragma unroll
        for (int tile = 0; tile < Cols / 8; ++tile) {
          const Pair<T> known{solved[k][0][first + 8 * tile], solved[k][1][first + 8 * tile]};
#pragma unroll
          for (int half = 0; half < parts / 2; ++half) {
            const Tile<Sum> factors{pairs_[2 * half][k].template as<Sum>(),
                                    pairs_[2 * half + 1][k].template as<Sum>()};
            sums[tile][half] = plus_product(sums[tile][half], factors, -known.template as<Sum>());
          }
        }
      }
      for_each_pair(panel, first, sums,
                    [](Pair<Sum>& sum, Pair<T>& stored) { stored = sum.template as<T>(); });
    }
  }

 private:
  using Sum = Accumulator<T>;
  static constexpr int parts = warp_size / 8;

  __device__ int row(int part) const { return first_row_ + 8 * part; }

  template <int Tiles, class Visit>
  __device__ void for_each_pair(Panel<T> panel, int first, Tile<Sum> (&sums)[Tiles][parts / 2],
                                Visit visit) const {
#pragma unroll
    for (int part = 0; part < parts; ++part) {
#pragma unroll
      for (int tile = 0; tile < Tiles; ++tile) {
        Tile<Sum>& sum = sums[tile][part / 2];
        if (!wanted_[part]) continue;
        visit(part % 2 == 0 ? sum.top : sum.bottom,
              panel.pair(row(part), first + 8 * tile + fragment_col()));
      }
    }
  }

  int first_row_;
  bool wanted_[parts];
  Pair<T> pairs_[parts][Depth / 8];
};

}  // namespace plinalg::kernels::solvers
