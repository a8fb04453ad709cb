// Left-looking LU with a block per item. Each panel is loaded with the swaps so far applied,
// updated by the earlier panels, and factored with a thread per row. Earlier panels are not swapped
// as the work goes on: a map per panel says where each of its rows now belongs, and one last pass
// moves them there.
#include "lu.cuh"
#include "solvers.hpp"
#include "substitution.cuh"

namespace plinalg::kernels {
namespace solvers {
namespace {

/// The row maps that `lu_row_maps` counts, each with an entry per thread.
struct RowMaps {
  RowIndex* memory;

  /// Where the latest panel's swaps took each row, and the inverse of that.
  __device__ RowIndex* destinations() const { return memory; }
  __device__ RowIndex* sources() const { return memory + blockDim.x; }
  /// The present position of each row of the input, and of a stored panel.
  __device__ RowIndex* of_input() const { return of_panel(-1); }
  __device__ RowIndex* of_panel(int panel) const { return memory + (panel + 3) * blockDim.x; }
};

/// Whether this thread, of the first `warps` warps, holds the pivot. Includes a barrier.
__device__ bool holds_pivot(bool open, PivotKey key, int position, int warps) {
  __shared__ unsigned posts[3][most_rows / warp_size];
  const auto exchange = [&](int round, unsigned value) {
    if (lane_index() == 0) posts[round][warp_index()] = value;
    sync_warps(warps);
    return lane_index() < warps ? posts[round][lane_index()] : 0;
  };
  const auto several = [](bool vote) { return __popc(__ballot_sync(all_lanes, vote)) > 1; };

  const unsigned high = open ? key.high : 0;
  unsigned best = group_max<warp_size>(high);
  bool tie = several(high == best);
  if (warps > 1) {
    const unsigned posted = exchange(2, 2 * best + (tie ? 1 : 0));
    const unsigned top = group_max<warp_size>(posted);
    best = top / 2;
    tie = several(posted / 2 == best) || top % 2 != 0;
  } else {
    __syncwarp();
  }
  if (!tie) return high == best;
  return wins_tie(open && high == best, key.low, position, [&](int round, unsigned value) {
    return group_max<warp_size>(exchange(round, group_max<warp_size>(value)));
  });
}

/// What the thread that holds the pivot tells the others.
template <class T>
struct PivotPost {
  Pack<T> row[width_of<T> / Pack<T>::size];
  Divisor<T> divisor;
  int position;
};

/// Factors `steps` columns of the updated panel, of `rows` rows from row `first`. Rows stay where
/// they are in shared memory. Lowers `failed_column` to that of a zero pivot in this thread's row.
template <class T>
__device__ void factor_panel(int first, int rows, int steps, const PanelMemory<T>& memory,
                             const Item<std::int32_t>& pivots, int& failed_column) {
  constexpr int width = width_of<T>;
  __shared__ PivotPost<T> post;
  const int warps = gpu::ceil_div(rows, warp_size);
  if (warp_index() >= warps) return;
  const int row = thread_index();
  const bool present = row < rows;
  T* stored = &memory(first + min(row, rows - 1), 0);
  T line[width];
#pragma unroll
  for (int col = 0; col < width; ++col) line[col] = present ? stored[col] : T(0);

  int position = row;
  int partner = 0;
  bool open = present;
  in_stages<width>(steps, [&](auto live, int begin, int end) {
#pragma unroll 1
    for (int j = begin; j < end; ++j) {
      const Divisor<T> divisor = pivot_divisor(line[0]);
      const bool chosen = holds_pivot(open, pivot_key(line[0]), position, warps);
      if (chosen) {
#pragma unroll
        for (int col = 0; col < live(); ++col) {
          post.row[col / Pack<T>::size].values[col % Pack<T>::size] = line[col];
        }
        post.divisor = divisor;
        post.position = partner = position;
        open = false;
      }
      sync_warps(warps);
      if (position == j) position = post.position;
      if (chosen) position = j;
      const T multiplier = open ? post.divisor.divide(line[0]) : T(0);
      if (present) stored[j] = open ? multiplier : line[0];
      eliminate_and_shift<live()>(line, multiplier, post.row->values);
    }
  });
  if (!present) return;
  const RowMaps maps{memory.maps};
  maps.destinations()[first + row] = first + position;
  maps.sources()[first + position] = first + row;
  if (position >= steps) return;
  pivots(first + position, 0) = first + partner + 1;
  if (stored[position] == T(0)) atomicMin(&failed_column, first + position + 1);
}

/// Loads the rows from `begin` to `end` into the panel, each where `positions` says. Returns
/// whether this thread saw only finite values.
template <class T>
__device__ bool load_panel(View<T> columns, int begin, int end, int cols, const RowIndex* positions,
                           const PanelMemory<T>& memory) {
  bool finite = true;
  for_each_tile<width_of<T>>(begin, end, [&](int top) {
    load_tile(columns.from(top, 0), {end - top, cols}, [&](int row, int col, T value) {
      finite &= gpu::is_finite(value);
      memory(positions[top + row], col) = value;
    });
  });
  __syncthreads();
  return finite;
}

template <class T, class Source>
__device__ void store_panel(View<T> columns, int begin, int end, int cols, Source source,
                            const PanelMemory<T>& memory) {
  for_each_tile<width_of<T>>(begin, end, [&](int top) {
    store_tile(columns.from(top, 0), {end - top, cols},
               [&](int row, int col) { return memory(source(top + row), col); });
  });
  __syncthreads();
}

/// Applies the first `steps` steps of elimination to the panel.
template <class T>
__device__ void update_panel(View<T> a, int rows, int steps, const PanelMemory<T>& memory) {
  constexpr int width = width_of<T>;
  for (int k = 0; k < steps; k += width) {
    const Strip<T> known{&memory(k, 0), pitch_of<T>, width};
    if (warp_index() == 0) {
      solve_wide_block(a.from(k, k), min(width, steps - k), Sweep{.unit = true}, known, memory);
    }
    __syncthreads();
    const RowIndex* positions = RowMaps{memory.maps}.of_panel(k / width);
    for_each_tile<product_rows>(k + width, rows, [&](int top) {
      subtract_product<width>(a.from(top, k), false, rows - top, width, known.data, known.pitch,
                              [&](int row) { return &memory(positions[top + row], 0); });
    });
    __syncthreads();
  }
}

/// Factors `a` and returns whether this thread saw only finite input.
template <class T>
__device__ bool factor(const Item<T>& item, const Item<std::int32_t>& pivots,
                       const PanelMemory<T>& memory, int& failed_column) {
  constexpr int width = width_of<T>;
  const View<T> a = view_of(item);
  const int rows = static_cast<int>(item.rows);
  const int steps = static_cast<int>(min(item.rows, item.cols));
  const RowMaps maps{memory.maps};
  const int row = thread_index();
  bool finite = true;
  // A panel ends with the last step, so it is either factored or only updated.
  for (int first = 0, cols = 0; first < item.cols; first += cols) {
    cols = min(width, (first < steps ? steps : static_cast<int>(item.cols)) - first);
    maps.destinations()[row] = maps.sources()[row] = row;
    finite &= load_panel(a.from(0, first), 0, rows, cols, maps.of_input(), memory);
    update_panel(a, rows, min(first, steps), memory);
    if (first < steps) {
      factor_panel(first, rows - first, cols, memory, pivots, failed_column);
      __syncthreads();
      for (int panel = -1; panel < first / width; ++panel) {
        maps.of_panel(panel)[row] = maps.destinations()[maps.of_panel(panel)[row]];
      }
      maps.of_panel(first / width)[row] = row;
    }
    store_panel(
        a.from(0, first), 0, rows, cols, [&](int i) { return maps.sources()[i]; }, memory);
  }
  for (int k = 0; k + width < steps; k += width) {
    load_panel(a.from(0, k), k + width, rows, width, maps.of_panel(k / width), memory);
    store_panel(
        a.from(0, k), k + width, rows, width, [](int i) { return i; }, memory);
  }
  return finite;
}

template <class T>
__global__ void __launch_bounds__(most_rows) lu_blocked(LuJob<T> job, Members members) {
  constexpr int no_failure = most_rows + 1;
  __shared__ int failed_column;
  const Index item = members[blockIdx.x];
  const Item<T> a = job.a[item];
  const PanelMemory<T> memory(blockDim.x);
  const RowMaps maps{memory.maps};
  const int row = thread_index();
  if (row == 0) failed_column = no_failure;
  maps.of_input()[row] = row;
  __syncthreads();

  const bool finite = __syncthreads_and(factor(a, job.pivots[item], memory, failed_column)) != 0;
  const std::int32_t status = status_of(finite, failed_column == no_failure ? 0 : failed_column);
  if (row == 0) job.status.store(item, status);

  const Item<T> b = job.b[item];
  if (b.cols == 0) return;
  if (status != 0) {
    fill(b, gpu::not_a_number<T>());
  } else {
    solve_narrow(view_of(a), lu_sweeps(false, false), b, T(1), maps.of_input()[row], row,
                 memory.panel);
  }
}

void launch_blocked(const Solve& solve, SizeClass size, const Members& members,
                    cudaStream_t stream) {
  const DType type = solve.a.type;
  const int threads = std::max(size.rows, warp_size);
  gpu::with_device_element(type, [&]<class T>(Type<T>) {
    launch(lu_blocked<T>, members.count, threads,
           panel_bytes(type, threads, lu_row_maps(type, threads)), stream,
           LuJob<T>(solve, !size.wide), members);
  });
}

}  // namespace
}  // namespace solvers

void run(const ops::Gesv& op, const backend::Call& call, gpu::Device& device) {
  using namespace solvers;
  const Solve solve{.a = op.a,
                    .b = op.b,
                    .pivots = op.pivots,
                    .status = op.status,
                    .sweeps = lu_sweeps(false, false)};
  launch_classes(op.a, op.b, call, device,
                 [&](SizeClass size, const Members& members, cudaStream_t stream) {
                   if (!launch_small_lu(solve, size, members, stream)) {
                     launch_blocked(solve, size, members, stream);
                   }
                   if (size.wide) launch_solve(solve, size, members, stream);
                 });
}

}  // namespace plinalg::kernels
