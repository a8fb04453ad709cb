// Triangular, Cholesky and LU solves. With a few right-hand sides, an item of up to 16 rows gets a
// lane per row and a larger one a block. With more, each block takes strips of a panel's width.
#include "../tiny/tiny.hpp"
#include "solve.cuh"
#include "solvers.hpp"
#include "substitution.cuh"

namespace plinalg::kernels {
namespace solvers {
namespace {

template <class T>
struct SolveJob {
  BatchTable<T> a, b;
  BatchTable<std::int32_t> pivots;
  gpu::Scalars<std::int32_t> status;
  gpu::Scalars<T> alpha;
  Sweeps sweeps;

  /// The swaps come before the sweeps, or after them if the matrix is transposed.
  __device__ int entry(int row, int swapped) const {
    return sweeps.first.transposed ? row : swapped;
  }
  __device__ int exit(int row, int swapped) const {
    return sweeps.first.transposed ? swapped : row;
  }

  /// The row that step `row` swaps with. A pivot out of range swaps nothing.
  __device__ int partner(Index item, int row, int n) const {
    if (pivots.base == nullptr || row >= n) return row;
    const int pivot = pivots[item](row, 0);
    return pivot >= 1 && pivot <= n ? pivot - 1 : row;
  }

  /// Whether B is simply filled, and with what.
  __device__ bool fills(Index item) const { return status[item] != 0 || alpha[item] == T(0); }
  __device__ T filling(Index item) const {
    return status[item] != 0 ? gpu::not_a_number<T>() : T(0);
  }
};

__device__ int after_swap(int row, int first, int second) {
  if (row == first) return second;
  return row == second ? first : row;
}

/// Where the swaps take this thread's row.
template <class T>
__device__ int swapped_row(const SolveJob<T>& job, Index item, int n) {
  __shared__ RowIndex partners[most_rows];
  int row = thread_index();
  if (job.pivots.base == nullptr) return row;
  partners[row] = job.partner(item, row, n);
  __syncthreads();
  for (int step = 0; step < n; ++step) row = after_swap(row, step, partners[step]);
  return row;
}

template <class T, int Rows, int Lanes = lanes_for(Rows)>
__global__ void __launch_bounds__(group_kernel_threads)
    solve_in_groups(SolveJob<T> job, Members members) {
  const GroupItem<Lanes> item(members);
  const Item<T> b = item.of(job.b);
  const int n = static_cast<int>(b.rows);
  const int row = lane_index() % Lanes;
  const bool fills = job.fills(item.index);
  const View<T> a = view_of(item.of(job.a));

  // `source` is the row that the swaps bring here, and `swapped` where they take this one.
  int swapped = row;
  int source = row;
  if (job.pivots.base != nullptr) {
    const int partner = job.partner(item.index, row, n);
    for (int step = 0, back = Rows - 1; step < Rows; ++step, --back) {
      swapped = after_swap(swapped, step, shuffle(partner, step, Lanes));
      source = after_swap(source, back, shuffle(partner, back, Lanes));
    }
  }
  for (int col = 0; __any_sync(all_lanes, col < b.cols); ++col) {
    const bool present = row < n && col < b.cols;
    T value = present && !fills ? job.alpha[item.index] * b(row, col) : T(0);
    value = shuffle(value, job.entry(row, source), Lanes);
#pragma unroll 1
    for (int index = 0; index < job.sweeps.count; ++index) {
      const Sweep sweep = index == 0 ? job.sweeps.first : job.sweeps.second;
      const int mirror = sweep.backward && row < n ? n - 1 - row : row;
      const TriangleRow<T, Lanes, Rows> equation(lower_triangle(a, n, sweep), fills ? 0 : n, sweep);
      value = shuffle(equation.solve(shuffle(value, mirror, Lanes)), mirror, Lanes);
    }
    value = shuffle(value, job.exit(row, swapped), Lanes);
    if (present) b(row, col) = fills ? job.filling(item.index) : value;
  }
}

template <class T>
__global__ void __launch_bounds__(most_rows) solve_few_columns(SolveJob<T> job, Members members) {
  const Index item = members[blockIdx.x];
  const Item<T> b = job.b[item];
  const int n = static_cast<int>(b.rows);
  if (b.cols == 0 || job.fills(item)) {
    fill(b, job.filling(item));
    return;
  }
  const int swapped = swapped_row(job, item, n);
  solve_narrow(
      view_of(job.a[item]), job.sweeps, b, job.alpha[item],
      [&](int row) { return job.entry(row, swapped); },
      [&](int row) { return job.exit(row, swapped); });
}

template <class T>
__global__ void __launch_bounds__(most_rows)
    solve_many_columns(SolveJob<T> job, Members members, unsigned blocks_per_item) {
  constexpr int width = width_of<T>;
  const Index item = members[blockIdx.x / blocks_per_item];
  const Item<T> b = job.b[item];
  const int n = static_cast<int>(b.rows);
  const Index first_col = Index{blockIdx.x % blocks_per_item} * width;
  if (n == 0 || first_col >= b.cols) return;

  __shared__ StepBlock<T> block;
  __shared__ RowIndex swapped[most_rows];
  swapped[thread_index()] = swapped_row(job, item, n);
  __syncthreads();
  const Panel<T> x{dynamic_memory<T>(), panel_pitch(width)};
  const bool fills = job.fills(item);
  const T scale = job.alpha[item];
  for (Index first = first_col; first < b.cols; first += Index{blocks_per_item} * width) {
    const Item<T> strip{&b(0, first), n, min(Index{width}, b.cols - first), b.row_stride,
                        b.col_stride};
    const int cols = static_cast<int>(strip.cols);
    if (fills) {
      fill(strip, job.filling(item));
      continue;
    }
    load_panel(
        view_of(strip), n, cols, x, [&](int row) { return job.entry(row, swapped[row]); },
        [&](T& element, int /*row*/) { element = scale * element; });
    for_each_sweep(view_of(job.a[item]), n, job.sweeps, x,
                   [&](View<T> lower, Sweep sweep, Panel<T> rows) {
                     sweep_wide(lower, n, sweep, rows, cols, *keep_in_register(&block));
                   });
    store_panel(
        view_of(strip), n, cols, x, [&](int row) { return job.exit(row, swapped[row]); },
        [](T /*element*/) {});
  }
}

template <class T>
void launch_typed(const Solve& solve, SizeClass size, const Members& members, cudaStream_t stream) {
  const SolveJob<T> job{solve.a.as_table<T>(0),
                        solve.b.as_table<T>(0),
                        solve.pivots.as_table<std::int32_t>(0),
                        gpu::Scalars<std::int32_t>(solve.status),
                        gpu::Scalars<T>(solve.alpha),
                        solve.sweeps};
  const DType type = solve.a.type;
  const int threads = size.threads();
  if (size.wide) {
    const Index shares = blocks_per_item(type, members.count, solve.b.largest().cols);
    launch(solve_many_columns<T>, members.count * shares, threads,
           panel_bytes(type, size.rows, width_of<T>), stream, job, members,
           static_cast<unsigned>(shares));
    return;
  }
  const bool small = launch_if_small<16, 4, 8, 12, 16>(size, members, [&](auto rows) {
    launch_groups<lanes_for(rows())>(solve_in_groups<T, rows()>, job, members, stream);
  });
  if (small) return;
  launch(solve_few_columns<T>, members.count, threads, panel_bytes(type, size.rows, narrow_columns),
         stream, job, members);
}

void run_solve(const Solve& solve, const backend::Call& call, gpu::Device& device) {
  if (tiny::holds(solve.a, solve.b)) return tiny::run(solve, call.count, device.stream());
  launch_classes(solve.a, solve.b, call, device,
                 [&](SizeClass size, const Members& members, const gpu::Queue& queue) {
                   if (needs_panels(size, call.type, queue))
                     return panels::solve(solve, {members, call.count, queue});
                   launch_solve(solve, size, members, queue.stream);
                 });
}

}  // namespace

void launch_solve(const Solve& solve, SizeClass size, const Members& members, cudaStream_t stream) {
  gpu::with_device_element(
      solve.a.type, [&]<class T>(Type<T>) { launch_typed<T>(solve, size, members, stream); });
}

}  // namespace solvers

void run(const ops::Potrs& op, const backend::Call& call, gpu::Device& device) {
  const backend::Operand lower = op.triangle == Triangle::lower ? op.factor : op.factor.h();
  solvers::run_solve({.a = lower,
                      .b = op.b,
                      .status = op.status,
                      .sweeps = solvers::cholesky_sweeps(lower.conjugated)},
                     call, device);
}

void run(const ops::Getrs& op, const backend::Call& call, gpu::Device& device) {
  const bool conjugated = op.factor.conjugated != (op.apply == Apply::adjoint);
  solvers::run_solve({.a = op.factor,
                      .b = op.b,
                      .pivots = op.pivots,
                      .status = op.status,
                      .sweeps = solvers::lu_sweeps(op.apply != Apply::plain, conjugated)},
                     call, device);
}

void run(const ops::Trsm& op, const backend::Call& call, gpu::Device& device) {
  const bool right = op.side == Side::right;
  const solvers::Sweep sweep{.transposed = right,
                             .backward = (op.triangle == Triangle::upper) != right,
                             .unit = op.diagonal == Diagonal::unit,
                             .conjugated = op.a.conjugated};
  solvers::run_solve(
      {.a = op.a, .b = right ? op.b.t() : op.b, .alpha = op.alpha, .sweeps = {.first = sweep}},
      call, device);
}

}  // namespace plinalg::kernels
