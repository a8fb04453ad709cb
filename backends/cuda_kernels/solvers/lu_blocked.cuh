// LU with a block per item and a thread per row. A panel, which is the whole matrix if that fits,
// is eliminated in shared memory, after the steps of earlier panels have been replayed on it. No
// row is swapped: two maps track where the swaps would have taken it. Earlier panels wait in global
// memory in the input's order of rows, and one last pass sorts them.
#pragma once

#include "lu_step.cuh"
#include "substitution.cuh"

namespace plinalg::kernels::solvers {

inline constexpr int no_failure = most_rows + 1;

template <class T>
struct SharedLu {
  PivotPosts<T> posts;
  StepBlock<T> block;
  int failed_column;
};

/// The input of an LU in place, which must be finite. Another input may differ in each of these.
template <class T>
struct InPlace {
  __device__ View<T> source(View<T> factors) const { return factors; }
  /// Sees each element as it arrives, and may change it.
  __device__ void load(T& element, int /*row*/) { finite &= gpu::is_finite(element); }
  /// Sees each element of the factors.
  __device__ void store(T /*element*/) const {}
  [[nodiscard]] __device__ bool is_sound() const { return finite; }

  bool finite = true;
};

template <class T>
class BlockedLu {
 public:
  static constexpr int step = step_of<T>;

  /// The dynamic shared memory holds the panel and then the maps.
  __device__ BlockedLu(const Item<T>& a, int panel_rows, int panel_cols, SharedLu<T>& shared)
      : a_(view_of(a)),
        rows_(static_cast<int>(a.rows)),
        cols_(static_cast<int>(a.cols)),
        panel_cols_(panel_cols),
        panel_{dynamic_memory<T>(), panel_pitch(panel_cols)},
        shared_(shared) {
    maps_.row_at = reinterpret_cast<RowIndex*>(&panel_(panel_rows, 0));
    maps_.position_of = maps_.row_at + thread_count();
    maps_.place(thread_index(), thread_index());
    if (thread_index() == 0) shared.failed_column = no_failure;
  }

  /// Returns the status, which is `not_finite` unless the input is sound.
  template <class Input>
  __device__ std::int32_t factor(Input input, const View<std::int32_t>& pivots) const {
    const int panels = gpu::ceil_div(cols_, panel_cols_);
    const int unsorted = min(panels - 1, gpu::ceil_div(steps(), panel_cols_));
#pragma unroll 1
    for (int pass = 0; pass < panels + unsorted; ++pass) {
      const bool eliminates = pass < panels;
      const int first = (eliminates ? pass : panels + unsorted - 1 - pass) * panel_cols_;
      const int cols = min(panel_cols_, cols_ - first);
      load_panel((eliminates ? input.source(a_) : a_).from(0, first), rows_, cols, panel_,
                 SameRow{}, [&](T& element, int row) {
                   if (eliminates) input.load(element, row);
                 });
      if (pass + 1 < panels) prefetch(input.source(a_), first + cols);
#pragma unroll 1
      for (int k = 0; eliminates && k < min(steps(), first + cols); k += step) {
        if (k >= first) factor_columns(k, first, pivots);
        eliminate(k, first, cols);
      }
      store_panel(
          a_.from(0, first), rows_, cols, panel_,
          [&](int row) { return pass < unsorted ? row : maps_.row_at[row]; },
          [&](T element) { input.store(element); });
    }
    const bool finite = __syncthreads_and(input.is_sound()) != 0;
    return status_of(finite, shared_.failed_column == no_failure ? 0 : shared_.failed_column);
  }

  __device__ int position_of(int row) const { return maps_.position_of[row]; }

  /// After `factor`, solves for B in the panel, as many columns at a time as that holds. Gives
  /// whether this thread has seen only finite elements of X. `right_side(row, col)` reads B.
  template <class RightSide>
  __device__ bool solve_wide(const Item<T>& x, RightSide right_side) const {
    bool finite = true;
#pragma unroll 1
    for (int first = 0; first < x.cols; first += panel_cols_) {
      const int cols = min(panel_cols_, static_cast<int>(x.cols) - first);
      if (const int row = thread_index(); row < rows_) {
        T* held = &panel_(position_of(row), 0);
#pragma unroll 4
        for (int col = 0; col < cols; ++col) held[col] = right_side(row, first + col);
      }
      for_each_sweep(a_, rows_, lu_sweeps(false, false), panel_,
                     [&](View<T> lower, Sweep sweep, Panel<T> rows) {
                       sweep_wide(lower, rows_, sweep, rows, cols, shared_.block);
                     });
      store_panel(view_of(x).from(0, first), rows_, cols, panel_, SameRow{},
                  [&](T element) { finite &= gpu::is_finite(element); });
    }
    return finite;
  }

 private:
  __device__ int steps() const { return min(rows_, cols_); }

  /// Has the panel from column `first` brought to L2, a line of 128 bytes per thread at a time.
  __device__ void prefetch(View<T> a, int first) const {
    constexpr int line = 128 / sizeof(T);
    const int cols = min(panel_cols_, cols_ - first);
    const bool by_rows = a.lies_by_rows();
    const View<T> lines = by_rows ? a.from(0, first).t() : a.from(0, first);
    if (thread_index() >= (by_rows ? rows_ : cols)) return;
    for (int i = 0; i < (by_rows ? cols : rows_); i += line)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(lines.from(i, thread_index()).address));
  }

  /// Takes the steps from `k`, in the panel that starts at column `first`. Ends with a barrier.
  __device__ void factor_columns(int k, int first, const View<std::int32_t>& pivots) const {
    if (rows_ - k > rows_per_lane * warp_size || warp_index() == 0) {
      const int count = min(step, steps() - k);
      LaneRows<T> rows(panel_.from(0, k - first), rows_, k, maps_, shared_.posts);
      rows.factor(count);
      rows.finish(count, maps_, [&](int position, int partner, T pivot) {
        pivots(position, 0) = partner + 1;
        if (pivot == T(0)) atomicMin(&shared_.failed_column, position + 1);
      });
    }
    __syncthreads();
  }

  /// Applies the steps from `k` to those of the panel's columns that lie beyond them. If there are
  /// fewer than `step`, the rest work on the panel's spare rows. Ends with a barrier.
  __device__ void eliminate(int k, int first, int cols) const {
    const int begin = max(0, k - first + step);
    if (begin >= cols) return;
    const int count = min(step, steps() - k);
    const auto solved_row = [&](int i) { return maps_.row_at[k + i]; };
    Multipliers<T, step> multipliers(thread_index() - lane_index(), [&](int row) {
      return (row < rows_) & (position_of(row) >= k + step);
    });
    if (k < first) {
      multipliers.load(a_.from(0, k), false);
      shared_.block.load(count, [&](int row, int col) { return a_(solved_row(row), k + col); });
    } else {
      const Panel<T> lower = panel_.from(0, k - first);
      multipliers.load(lower);
      shared_.block.load(count, [&](int row, int col) { return lower(solved_row(row), col); });
    }
    __syncthreads();
    const Panel<T> rest = panel_.from(0, begin);
    shared_.block.solve(step, rest, cols - begin, solved_row,
                        [](int /*row*/, T value) { return value; });
    __syncthreads();
    multipliers.template eliminate<step>(rest, cols - begin, solved_row);
    __syncthreads();
  }

  View<T> a_;
  int rows_;
  int cols_;
  int panel_cols_;
  Panel<T> panel_;
  RowMaps maps_;
  SharedLu<T>& shared_;
};

/// The block factors A and solves for B, which may have no columns. Gives the status. `items`
/// finds `input()`, `a()`, `b()` and `pivots()` when they are needed, so that they take no
/// registers until then. Unless A has failed, `then(lu)` comes last.
template <class T, class Items, class Then>
__device__ __forceinline__ std::int32_t factor_and_solve(Items items, int panel_rows,
                                                         int panel_cols, Then then) {
  __shared__ SharedLu<T> shared;
  const BlockedLu<T> lu(items.a(), panel_rows, panel_cols, *keep_in_register(&shared));
  const std::int32_t status = lu.factor(items.input(), view_of(items.pivots()));
  const Item<T> b = items.b();
  if (b.cols == 0) return status;
  if (status != 0) {
    fill(b, gpu::not_a_number<T>());
  } else {
    solve_narrow(
        view_of(items.a()), lu_sweeps(false, false), b, T(1),
        [&](int row) { return lu.position_of(row); }, SameRow{});
    then(lu);
  }
  return status;
}

}  // namespace plinalg::kernels::solvers
