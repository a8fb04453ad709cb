#include "../warp_product.cuh"
#include "steps.cuh"

namespace plinalg::kernels::panels {
namespace {

constexpr int block_threads = 128;

template <class T>
struct Views {
  explicit Views(const Matrices& given)
      : table(given.operand.as_table<T>(0)),
        reverses_rows(given.reverses_rows),
        reverses_cols(given.reverses_cols) {}

  __device__ Item<T> operator[](Index item) const {
    const Item<T> a = table[item];
    return {&a(reverses_rows ? a.rows - 1 : 0, reverses_cols ? a.cols - 1 : 0), a.rows, a.cols,
            reverses_rows ? -a.row_stride : a.row_stride,
            reverses_cols ? -a.col_stride : a.col_stride};
  }

  BatchTable<T> table;
  bool reverses_rows, reverses_cols;
};

/// Each item has `each` blocks.
struct Grid {
  __device__ Index item() const { return members[blockIdx.x / each]; }
  __device__ int block() const { return static_cast<int>(blockIdx.x % each); }
  /// Among the item's threads.
  __device__ Index thread() const { return Index{block()} * block_threads + threadIdx.x; }

  template <class... Parameters, class... Arguments>
  static void launch(void (*kernel)(Grid, Parameters...), Index each, const Group& group,
                     const Arguments&... arguments) {
    kernels::launch(kernel, group.members.count * std::max<Index>(each, 0), block_threads, 0,
                    group.stream, Grid{group.members, static_cast<unsigned>(each)}, arguments...);
  }

  Members members;
  unsigned each;
};

template <class T>
struct Update {
  /// A block has two by two of these.
  static constexpr int tile_rows = 32;
  static constexpr int tile_cols = gpu::is_cx<T> ? 16 : 32;

  Views<T> c, x, y;
  Range rows, cols, terms;
  bool only_lower;
  /// The warps, and the blocks, that lie above each other.
  int warps_down, blocks_down;
};

template <class T>
__global__ void __launch_bounds__(block_threads, 3)
    update_tiles(Grid grid, const __grid_constant__ Update<T> job) {
  using Sum = solvers::Accumulator<T>;
  const int warp = solvers::warp_index();
  const int warps_across = block_threads / warp_size / job.warps_down;
  const int top =
      job.rows.first +
      (grid.block() % job.blocks_down * job.warps_down + warp % job.warps_down) * job.tile_rows;
  const int left =
      job.cols.first +
      (grid.block() / job.blocks_down * warps_across + warp / job.warps_down) * job.tile_cols;
  const Item<T> c = job.c[grid.item()];
  const Item<T> x = job.x[grid.item()];
  const Item<T> y = job.y[grid.item()];
  const auto rows = static_cast<int>(min(c.rows, Index{job.rows.end})) - top;
  const auto cols = static_cast<int>(min(c.cols, Index{job.cols.end})) - left;
  if (rows <= 0 || cols <= 0 || (job.only_lower && left >= top + job.tile_rows)) return;
  const auto counts = [&](int row, int col) { return !job.only_lower || left + col <= top + row; };
  WarpProduct<Sum, job.tile_rows, job.tile_cols> product(rows, cols);
  product.for_each([&](Sum& sum, int row, int col) {
    if (counts(row, col)) sum = gpu::convert<Sum>(c(top + row, left + col));
  });
  product.add(
      job.terms.first, static_cast<int>(min(min(x.cols, y.rows), Index{job.terms.end})),
      [&](int row, int k) {
        return conjugate(gpu::convert<Sum>(x(top + row, k)), job.x.table.conjugated);
      },
      [&](int col, int k) {
        return -conjugate(gpu::convert<Sum>(y(k, left + col)), job.y.table.conjugated);
      });
  product.for_each([&](Sum sum, int row, int col) {
    if (counts(row, col)) c(top + row, left + col) = gpu::convert<T>(sum);
  });
}

/// A thread per column.
template <class T>
__global__ void __launch_bounds__(block_threads)
    solve_columns(Grid grid, Views<T> triangles, bool unit, Views<T> sides, int first,
                  Index first_col) {
  __shared__ T lower[width][width];
  __shared__ solvers::Divisor<T> diagonal[width];
  const Item<T> l = triangles[grid.item()];
  const Item<T> x = sides[grid.item()];
  const auto count = static_cast<int>(min(min(l.rows, l.cols) - first, Index{width}));
  if (count <= 0 || first_col + Index{grid.block()} * block_threads >= x.cols) return;
  for (int at = solvers::thread_index(); at < width * width; at += block_threads) {
    const int row = at % width;
    const int col = at / width;
    const bool is_read = row < count && (col < row || (col == row && !unit));
    lower[col][row] = is_read ? conjugate(l(first + row, first + col), triangles.table.conjugated)
                              : T(row == col ? 1 : 0);
    if (row == col) diagonal[row] = solvers::Divisor<T>(lower[col][row]);
  }
  __syncthreads();
  const Index col = first_col + grid.thread();
  if (col >= x.cols) return;
  T entries[width];
#pragma unroll
  for (int i = 0; i < width; ++i) entries[i] = i < count ? x(first + i, col) : T(0);
#pragma unroll
  for (int j = 0; j < width; ++j) {
    entries[j] = diagonal[j].divide(entries[j]);
#pragma unroll
    for (int i = j + 1; i < width; ++i)
      entries[i] = solvers::minus_product(entries[i], lower[j][i], entries[j]);
    if (j < count) x(first + j, col) = entries[j];
  }
}

constexpr int column_threads = 512;

/// A block per column, which it keeps in shared memory. The first warp solves each diagonal block
/// with a lane per row, and then all threads take it from the rows below.
template <class T>
__global__ void __launch_bounds__(column_threads)
    solve_whole_columns(Grid grid, Views<T> triangles, bool unit, Views<T> sides) {
  T* const entries = solvers::dynamic_memory<T>();
  const Item<T> l = triangles[grid.item()];
  const Item<T> x = sides[grid.item()];
  if (grid.block() >= x.cols) return;
  const auto n = static_cast<int>(x.rows);
  const int own = solvers::thread_index();
  for (int row = own; row < n; row += column_threads) entries[row] = x(row, grid.block());
  constexpr int in_flight = gpu::is_cx<T> ? width / 2 : width;
  const auto read = [&](T(&factors)[in_flight], int row, int left) {
#pragma unroll
    for (int j = 0; j < in_flight; ++j) {
      factors[j] = row < n && left + j < row
                       ? conjugate(l(row, left + j), triangles.table.conjugated)
                       : T(0);
    }
  };
  T factors[in_flight];
#pragma unroll 1
  for (int first = 0; first < n; first += in_flight) {
    __syncthreads();
    if (const int row = first + own; own < warp_size) {
      read(factors, own < in_flight ? row : n, first);
      const bool counts = own < in_flight && row < n;
      const solvers::Divisor<T> diagonal(
          counts && !unit ? conjugate(l(row, row), triangles.table.conjugated) : T(1));
      T entry = counts ? entries[row] : T(0);
#pragma unroll
      for (int j = 0; j < in_flight; ++j) {
        const T known = shuffle(diagonal.divide(entry), j);
        if (own > j) entry = solvers::minus_product(entry, factors[j], known);
      }
      if (counts) x(row, grid.block()) = entries[row] = diagonal.divide(entry);
    }
    __syncthreads();
#pragma unroll 1
    for (int row = first + in_flight + own; row < n; row += column_threads) {
      read(factors, row, first);
      T entry = entries[row];
#pragma unroll
      for (int j = 0; j < in_flight; ++j)
        entry = solvers::minus_product(entry, factors[j], entries[first + j]);
      entries[row] = entry;
    }
  }
}

/// A thread per column. A pivot out of range swaps nothing.
template <class T>
__global__ void __launch_bounds__(block_threads)
    swap_in_columns(Grid grid, BatchTable<T> matrices, BatchTable<const std::int32_t> all_pivots,
                    Range swaps, bool backwards, Range spared) {
  const Item<T> a = matrices[grid.item()];
  const Item<const std::int32_t> pivots = all_pivots[grid.item()];
  const Index col = grid.thread();
  if (col >= a.cols || (col >= spared.first && col < spared.end)) return;
  const auto end = static_cast<int>(min(pivots.rows, Index{swaps.end}));
  for (int step = swaps.first; step < end; ++step) {
    const int row = backwards ? end - 1 - (step - swaps.first) : step;
    const int other = pivots(row, 0) - 1;
    if (other != row && other >= 0 && other < a.rows)
      a(row, col) = std::exchange(a(other, col), T(a(row, col)));
  }
}

constexpr int permuted_columns = 32;

/// The same for many swaps, which would each wait for memory. One thread takes them on the rows'
/// numbers, and the block then moves each row of its columns once.
template <class T>
__global__ void __launch_bounds__(column_threads)
    permute_columns(Grid grid, BatchTable<T> matrices, BatchTable<const std::int32_t> all_pivots,
                    Range swaps, bool backwards, Range spared) {
  __shared__ std::int16_t sources[solvers::most_side];
  __shared__ std::int16_t partners[solvers::most_side];
  const Item<T> a = matrices[grid.item()];
  const Item<const std::int32_t> pivots = all_pivots[grid.item()];
  const Index left = Index{grid.block()} * permuted_columns;
  if (left >= a.cols) return;
  const auto rows = static_cast<int>(a.rows);
  const auto end = static_cast<int>(min(pivots.rows, Index{swaps.end}));
  const int own = solvers::thread_index();
  for (int row = own; row < rows; row += column_threads) {
    const int other = row < end ? pivots(row, 0) - 1 : row;
    sources[row] = static_cast<std::int16_t>(row);
    partners[row] = static_cast<std::int16_t>(other >= 0 && other < rows ? other : row);
  }
  __syncthreads();
#pragma unroll 4
  for (int step = swaps.first; own == 0 && step < end; ++step) {
    const int row = backwards ? end - 1 - (step - swaps.first) : step;
    // NOLINTNEXTLINE(readability-redundant-casting): it copies, since the two may be one element
    sources[row] = std::exchange(sources[partners[row]], std::int16_t{sources[row]});
  }
  __syncthreads();
  constexpr int rows_each = solvers::most_side / column_threads;
  constexpr int together = 4;
  for (Index first = left; first < min(left + permuted_columns, a.cols); first += together) {
    T held[rows_each][together];
    const auto for_each_moved = [&](auto visit) {
#pragma unroll
      for (int i = 0; i < rows_each * together; ++i) {
        const int row = own + i / together * column_threads;
        const Index col = first + i % together;
        if (row < rows && sources[row] != row && col < a.cols &&
            (col < spared.first || col >= spared.end)) {
          visit(held[i / together][i % together], row, col);
        }
      }
    };
    for_each_moved([&](T& element, int row, Index col) { element = a(sources[row], col); });
    __syncthreads();
    for_each_moved([&](T& element, int row, Index col) { a(row, col) = element; });
  }
}

struct Clear {
  __device__ void operator()(Index member) const {
    statuses.store(members[member], backend::status::ok);
  }

  Members members;
  gpu::Scalars<std::int32_t> statuses;
};

/// A warp per column.
template <class T>
__global__ void __launch_bounds__(block_threads)
    check_columns(Grid grid, BatchTable<const T> matrices, bool only_lower,
                  gpu::Scalars<std::int32_t> statuses) {
  const Item<const T> a = matrices[grid.item()];
  const Index col = grid.thread() / warp_size;
  bool finite = true;
#pragma unroll 4
  for (Index row = (only_lower ? col : 0) + solvers::lane_index(); col < a.cols && row < a.rows;
       row += warp_size) {
    const T element = a(row, col);
    finite &= gpu::is_finite(only_lower && row == col ? T(gpu::real_part(element)) : element);
  }
  if (!finite) statuses.store(grid.item(), backend::status::not_finite);
}

}  // namespace

void subtract_product(const Matrices& c, const Matrices& x, const Matrices& y, Range rows,
                      Range cols, Range terms, bool only_lower, const Group& group) {
  if (terms.length() == 0) return;
  gpu::with_device_element(c.operand.type, [&]<class T>(Type<T>) {
    using Job = Update<T>;
    const int down = gpu::ceil_div(rows.length(), Job::tile_rows);
    const int across = gpu::ceil_div(cols.length(), Job::tile_cols);
    const int warps_down = across == 1 ? 4 : down == 1 ? 1 : 2;
    const int blocks_down = gpu::ceil_div(down, warps_down);
    Grid::launch(update_tiles<T>, Index{blocks_down} * gpu::ceil_div(across, 4 / warps_down), group,
                 Job{Views<T>(c), Views<T>(x), Views<T>(y), rows, cols, terms, only_lower,
                     warps_down, blocks_down});
  });
}

void solve_block(const Matrices& l, bool unit, const Matrices& x, int first, Index first_col,
                 Index end_col, const Group& group) {
  gpu::with_device_element(x.operand.type, [&]<class T>(Type<T>) {
    Grid::launch(solve_columns<T>, gpu::ceil_div(end_col - first_col, block_threads), group,
                 Views<T>(l), unit, Views<T>(x), first, first_col);
  });
}

void solve_few_columns(const Matrices& l, bool unit, const Matrices& x, const Group& group) {
  const Index cols = x.operand.largest().cols;
  gpu::with_device_element(x.operand.type, [&]<class T>(Type<T>) {
    launch(solve_whole_columns<T>, group.members.count * cols, column_threads,
           sizeof(T) * group.side, group.stream, Grid{group.members, static_cast<unsigned>(cols)},
           Views<T>(l), unit, Views<T>(x));
  });
}

void swap_rows(const Operand& a, const Operand& pivots, Range swaps, bool backwards, Range spared,
               Index most_cols, const Group& group) {
  gpu::with_device_element(a.type, [&]<class T>(Type<T>) {
    if (swaps.length() > width) {
      const Index each = gpu::ceil_div(most_cols, permuted_columns);
      return launch(permute_columns<T>, group.members.count * each, column_threads, 0, group.stream,
                    Grid{group.members, static_cast<unsigned>(each)}, a.as_table<T>(0),
                    pivots.as_table<const std::int32_t>(0), swaps, backwards, spared);
    }
    Grid::launch(swap_in_columns<T>, gpu::ceil_div(most_cols, block_threads), group,
                 a.as_table<T>(0), pivots.as_table<const std::int32_t>(0), swaps, backwards,
                 spared);
  });
}

void check_input(const Operand& a, bool only_lower, const Operand& status, const Group& group) {
  const gpu::Scalars<std::int32_t> statuses(status);
  launch_per_item(group.members.count, group.stream, Clear{group.members, statuses});
  gpu::with_device_element(a.type, [&]<class T>(Type<T>) {
    Grid::launch(check_columns<T>, gpu::ceil_div(group.side * warp_size, block_threads), group,
                 a.as_table<const T>(0), only_lower, statuses);
  });
}

}  // namespace plinalg::kernels::panels
