// Left-looking Cholesky with a block per item, so that the matrix is written once. The panel holds
// the next columns of A, and above them the adjoint of the rows of L that update them. After the
// update a thread takes each row: the first warp factors the diagonal block and posts its columns,
// and the others follow one stage behind.
#include "cholesky.cuh"
#include "solvers.hpp"
#include "substitution.cuh"

namespace plinalg::kernels {
namespace solvers {
namespace {

/// Loads the panel that starts at column `first`. Returns whether this thread saw only finite
/// input.
template <class T>
__device__ bool load_panel(View<T> a, int n, int first, const PanelMemory<T>& memory) {
  constexpr int width = width_of<T>;
  bool finite = true;
  for_each_tile<width>(0, n, [&](int top) {
    const bool factored = top < first;
    const View<T> tile = factored ? a.t().from(top, first) : a.from(top, first);
    const TileShape shape{n - top, n - first, top == first ? 0 : -width};
    bool tile_finite = true;
    load_tile(tile, shape, [&](int row, int col, T value) {
      if (top == first && row == col) value = gpu::real_part(value);
      tile_finite &= gpu::is_finite(value);
      memory(top + row, col) = conjugate(value, factored);
    });
    finite &= factored || tile_finite;
  });
  return finite;
}

/// Factors the updated panel of `rows` rows from row `first`. Returns the pivot of this thread's
/// row, or 1 if that is below the diagonal block.
template <class T>
__device__ RealOf<T> factor_panel(int first, int rows, const PanelMemory<T>& memory) {
  using Real = RealOf<T>;
  constexpr int width = width_of<T>;
  __shared__ Real inverses[width];
  const int warps = gpu::ceil_div(rows, warp_size);
  if (warp_index() >= warps) return 1;
  const int row = thread_index();
  const bool leads = warp_index() == 0;
  const int steps = min(width, rows);
  T* stored = &memory(first + min(row, rows - 1), 0);
  T line[width];
#pragma unroll
  for (int col = 0; col < width; ++col) line[col] = row < rows ? stored[col] : T(0);

  const auto step = [&](auto live, int j, Real inverse) {
    const T element = line[0] * inverse;
    if (row < rows) stored[j] = element;
    eliminate_and_shift<live()>(line, element * inverse, memory.diagonal_column(j));
  };
  in_stages<width>(steps, [&](auto live, int begin, int end) {
    if (leads) {
#pragma unroll 2
      for (int j = begin; j < end; ++j) {
        if (row < width) memory.diagonal_element(row, j) = conjugate(line[0]);
        __syncwarp();
        const Real inverse = inverse_root(gpu::real_part(*memory.diagonal_column(j)));
        if (row == 0) inverses[j] = inverse;
        step(live, j, inverse);
      }
    }
    sync_warps(warps);
    if (!leads) {
#pragma unroll 2
      for (int j = begin; j < end; ++j) step(live, j, inverses[j]);
    }
  });
  if (row >= steps) return 1;
  const Real pivot = gpu::real_part(*memory.diagonal_column(row));
  stored[row] = root_from_inverse(pivot, inverses[row]);
  return pivot;
}

template <class T>
__global__ void __launch_bounds__(most_rows) cholesky_blocked(CholeskyJob<T> job, Members members) {
  constexpr int width = width_of<T>;
  const Index item = members[blockIdx.x];
  const View<T> a = view_of(job.a[item]);
  const int n = static_cast<int>(job.a[item].rows);
  const PanelMemory<T> memory(blockDim.x);

  bool finite = true;
  // These two are the first warp's.
  int failed_column = 0;
  RealOf<T> logs = 0;
  for (int first = 0; first < n; first += width) {
    finite &= load_panel(a, n, first, memory);
    __syncthreads();
    if (first > 0) {
      for_each_tile<product_rows>(first, n, [&](int top) {
        subtract_product<width>(a.from(top, 0), false, n - top, first, memory.panel, pitch_of<T>,
                                [&](int row) { return &memory(top + row, 0); });
      });
      __syncthreads();
    }
    const RealOf<T> pivot = factor_panel(first, n - first, memory);
    __syncthreads();
    for_each_tile<width>(first, n, [&](int top) {
      store_tile(a.from(top, first), {n - top, n - first, top == first ? 0 : -width},
                 [&](int row, int col) { return memory(top + row, col); });
    });
    if (warp_index() == 0) {
      const unsigned failures = __ballot_sync(all_lanes, !(pivot > 0));
      if (failures != 0 && failed_column == 0) failed_column = first + __ffs(failures);
      if (job.wants_logdet()) logs += log(pivot);
    }
    __syncthreads();
  }
  const std::int32_t status = status_of(__syncthreads_and(finite) != 0, failed_column);
  logs = group_sum<warp_size>(logs);
  if (thread_index() == 0) job.report(item, status, logs);

  const Item<T> b = job.b[item];
  if (b.cols == 0) return;
  if (__syncthreads_or(status) != 0) {
    fill(b, gpu::not_a_number<T>());
  } else {
    solve_narrow(a, cholesky_sweeps(job.a.conjugated), b, T(1), thread_index(), thread_index(),
                 memory.panel);
  }
}

void launch_blocked(const Solve& solve, const Operand& logdet, SizeClass size,
                    const Members& members, cudaStream_t stream) {
  const int threads = std::max(size.rows, warp_size);
  gpu::with_device_element(solve.a.type, [&]<class T>(Type<T>) {
    launch(cholesky_blocked<T>, members.count, threads, panel_bytes(solve.a.type, threads, 0),
           stream, CholeskyJob<T>(solve, !size.wide, logdet), members);
  });
}

}  // namespace
}  // namespace solvers

void run(const ops::Posv& op, const backend::Call& call, gpu::Device& device) {
  using namespace solvers;
  // The lower factor of A's transpose is the transpose of A's upper factor.
  const Operand lower = op.triangle == Triangle::lower ? op.a : op.a.h();
  const Solve solve{
      .a = lower, .b = op.b, .status = op.status, .sweeps = cholesky_sweeps(lower.conjugated)};
  launch_classes(op.a, op.b, call, device,
                 [&](SizeClass size, const Members& members, cudaStream_t stream) {
                   if (!launch_small_cholesky(solve, op.logdet, size, members, stream)) {
                     launch_blocked(solve, op.logdet, size, members, stream);
                   }
                   if (size.wide) launch_solve(solve, size, members, stream);
                 });
}

}  // namespace plinalg::kernels
