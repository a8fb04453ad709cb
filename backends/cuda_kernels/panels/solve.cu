// Substitution by blocks of rows, each of which is solved and then taken from the rows below it.
#include "steps.cuh"

namespace plinalg::kernels::panels {
namespace {

constexpr int scaling_threads = 256;

/// Multiplies B by alpha. At the end it fills the B of an item that has failed, or whose alpha is
/// 0.
template <class T>
__global__ void __launch_bounds__(scaling_threads)
    scale_or_fill(Members members, unsigned blocks_each, BatchTable<T> sides,
                  gpu::Scalars<T> alphas, gpu::Scalars<std::int32_t> statuses, bool is_end) {
  const Index item = members[blockIdx.x / blocks_each];
  const T alpha = alphas[item];
  const bool has_failed = statuses[item] != backend::status::ok;
  if (is_end ? !has_failed && alpha != T(0) : alpha == T(1)) return;
  const Item<T> b = sides[item];
  for (Index col = blockIdx.x % blocks_each; col < b.cols; col += blocks_each) {
    for (Index row = threadIdx.x; row < b.rows; row += scaling_threads) {
      b(row, col) = !is_end ? alpha * b(row, col) : has_failed ? gpu::not_a_number<T>() : T(0);
    }
  }
}

void run_sweep(const solvers::Solve& solve, solvers::Sweep sweep, const Group& group) {
  Operand a = sweep.transposed ? solve.a.t() : solve.a;
  a.conjugated = sweep.conjugated;
  const Matrices l{a, sweep.backward, sweep.backward};
  const Matrices x{solve.b, sweep.backward};
  const Range cols{0, static_cast<int>(solve.b.largest().cols)};
  if (cols.end <= 2) return solve_few_columns(l, sweep.unit, x, group);
  // A few columns are not worth the launches that would save passes over them.
  const int outer = cols.end > width ? outer_width : width;
  for (int start = 0; start < group.side; start += outer) {
    const int end = std::min(start + outer, group.side);
    for (int k = start; k < end; k += width) {
      solve_block(l, sweep.unit, x, k, 0, cols.end, group);
      subtract_product(x, l, x, {k + width, end}, cols, {k, k + width}, false, group);
    }
    subtract_product(x, l, x, {end, group.side}, cols, {start, end}, false, group);
  }
}

}  // namespace

void solve(const solvers::Solve& solve, const Group& group) {
  const Index cols = solve.b.largest().cols;
  if (cols == 0) return;
  const auto pass = [&](bool is_end) {
    gpu::with_device_element(solve.b.type, [&]<class T>(Type<T>) {
      const Index blocks_each = std::min<Index>(cols, 64);
      launch(scale_or_fill<T>, group.members.count * blocks_each, scaling_threads, 0, group.stream,
             group.members, static_cast<unsigned>(blocks_each), solve.b.as_table<T>(0),
             gpu::Scalars<T>(solve.alpha), gpu::Scalars<std::int32_t>(solve.status), is_end);
    });
  };
  // The swaps come before the sweeps, or after them if the matrix is transposed.
  const auto swap_if = [&](bool is_after) {
    if (!solve.pivots.present() || is_after != solve.sweeps.first.transposed) return;
    swap_rows(solve.b, solve.pivots, {0, group.side}, is_after, {}, cols, group);
  };
  if (!solve.alpha.is_number(1)) pass(false);
  swap_if(false);
  run_sweep(solve, solve.sweeps.first, group);
  if (solve.sweeps.count > 1) run_sweep(solve, solve.sweeps.second, group);
  swap_if(true);
  pass(true);
}

}  // namespace plinalg::kernels::panels
