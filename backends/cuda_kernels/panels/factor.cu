// Right-looking Cholesky and LU. The serial part of a panel gets a warp or a block per item.
#include <cuda_kernels/solvers/lu.cuh>

#include "steps.cuh"

namespace plinalg::kernels::panels {
namespace {

using gpu::RealOf;
using solvers::minus_product;

/// The first failure stays.
__device__ void fail_at(const gpu::Scalars<std::int32_t>& statuses, Index item, int col) {
  if (statuses[item] == backend::status::ok) statuses.store(item, col + 1);
}

constexpr int diagonal_warps = 8;

/// A lane per row, and every eighth column to a warp. The logarithms add up from panel to panel.
template <class T>
__global__ void __launch_bounds__(diagonal_warps* warp_size)
    factor_diagonal(Members members, BatchTable<T> matrices, int first,
                    gpu::Scalars<std::int32_t> statuses, gpu::Scalars<RealOf<T>> logdets) {
  __shared__ T columns[width][width];
  __shared__ RealOf<T> pivots[width];
  const Index item = members[blockIdx.x];
  const Item<T> a = matrices[item];
  const auto count = static_cast<int>(min(a.rows - first, Index{width}));
  const int row = solvers::lane_index();
  const int warp = solvers::warp_index();
  constexpr int slots = width / diagonal_warps;
  const auto col_of = [&](int slot) { return slot * diagonal_warps + warp; };
  T elements[slots];
#pragma unroll
  for (int slot = 0; slot < slots; ++slot) {
    elements[slot] =
        row < count && col_of(slot) <= row ? a(first + row, first + col_of(slot)) : T(0);
  }
#pragma unroll
  for (int slot = 0; slot < slots; ++slot) {
#pragma unroll 1
    for (int j = slot * diagonal_warps; j < min(count, (slot + 1) * diagonal_warps); ++j) {
      if (col_of(slot) == j) {
        const RealOf<T> pivot = shuffle(gpu::real_part(elements[slot]), j);
        const RealOf<T> inverse = solvers::inverse_root(pivot);
        if (row == j) pivots[j] = pivot;
        const T element =
            row == j ? T(solvers::root_from_inverse(pivot, inverse)) : elements[slot] * inverse;
        columns[j][row] = element;
        if (row >= j && row < count) a(first + row, first + j) = element;
      }
      __syncthreads();
#pragma unroll
      for (int later = slot; later < slots; ++later) {
        if (col_of(later) <= j) continue;
        elements[later] =
            minus_product(elements[later], columns[j][row], conjugate(columns[j][col_of(later)]));
      }
    }
  }
  if (warp != 0) return;
  const unsigned failures = __ballot_sync(gpu::all_lanes, row < count && !(pivots[row] > 0));
  const double logs = group_sum(row < count ? log(double{pivots[row]}) : 0);
  if (row != 0) return;
  if (failures != 0) fail_at(statuses, item, first + __ffs(failures) - 1);
  const double sum = logs + (first > 0 ? logdets[item] : 0);
  logdets.store(item, statuses[item] == backend::status::ok ? static_cast<RealOf<T>>(sum)
                                                            : gpu::not_a_number<RealOf<T>>());
}

constexpr int panel_threads = 1024;

/// The first of the largest, with NaN on top.
struct Candidate {
  template <class T>
  __device__ void consider(T element, int at) {
    const solvers::PivotKey key = solvers::pivot_key(element);
    merge({std::uint64_t{key.high} << 32U | key.low, at});
  }
  __device__ void merge(Candidate other) {
    if (other.size > size || (other.size == size && other.row < row)) *this = other;
  }
  __device__ void merge_lanes() {
#pragma unroll
    for (int step = 1; step < warp_size; step *= 2)
      merge({shuffle_xor(size, step), shuffle_xor(row, step)});
  }

  std::uint64_t size;
  int row;
};

/// A thread per row. Each step's pass over the panel also searches the next column.
template <class T>
__global__ void __launch_bounds__(panel_threads)
    factor_panel(Members members, BatchTable<T> matrices, BatchTable<std::int32_t> all_pivots,
                 int first, gpu::Scalars<std::int32_t> statuses) {
  __shared__ Candidate posts[panel_threads / warp_size];
  __shared__ T pivot_row[width];
  const Index item = members[blockIdx.x];
  const Item<T> a = matrices[item];
  const auto rows = static_cast<int>(a.rows);
  const auto end = static_cast<int>(min(a.cols, Index{first + width}));
  if (first >= min(rows, end)) return;
  const int own = solvers::thread_index();
  constexpr Candidate none{0, solvers::most_side};
  Candidate best = none;
  for (int row = first + own; row < rows; row += solvers::thread_count())
    best.consider(a(row, first), row);
#pragma unroll 1
  for (int j = first; j < min(rows, end); ++j) {
    best.merge_lanes();
    if (solvers::lane_index() == 0) posts[own / warp_size] = best;
    __syncthreads();
    if (own < warp_size) {
      best = own < solvers::warp_count() ? posts[own] : none;
      best.merge_lanes();
      if (first + own < end)
        a(j, first + own) = pivot_row[own] =
            std::exchange(a(best.row, first + own), T(a(j, first + own)));
      if (own == 0) all_pivots[item](j, 0) = best.row + 1;
    }
    __syncthreads();
    if (own == 0 && pivot_row[j - first] == T(0)) fail_at(statuses, item, j);
    const solvers::Divisor<T> pivot = solvers::pivot_divisor(pivot_row[j - first]);
    best = none;
    for (int row = first + own; row < rows; row += solvers::thread_count()) {
      if (row <= j) continue;
      const T multiplier = a(row, j) = pivot.divide(a(row, j));
      constexpr int in_flight = gpu::is_cx<T> ? 4 : 8;
#pragma unroll 1
      for (int left = j + 1; left < end; left += in_flight) {
        T elements[in_flight];
#pragma unroll
        for (int i = 0; i < in_flight; ++i) {
          const int col = min(left + i, end - 1);
          elements[i] = minus_product(a(row, col), multiplier, pivot_row[col - first]);
        }
        if (left == j + 1) best.consider(elements[0], row);
#pragma unroll
        for (int i = 0; i < in_flight; ++i) {
          if (left + i < end) a(row, left + i) = elements[i];
        }
      }
    }
  }
}

int last_block_side(DType type, const Group& group) {
  const gpu::Properties& gpu = group.queue.device.properties();
  const auto most = static_cast<int>(solvers::largest_extent(type, gpu.shared_bytes));
  // A complex block takes so long that a few items are better spread for longer.
  const bool are_few = group.count <= gpu.multiprocessors / 4;
  return is_complex(type) && are_few ? std::min(most, 256) : most;
}

/// The part of each item that one block factors, and what that block reports.
class LastBlock {
 public:
  LastBlock(const solvers::Solve& whole, int side, const Group& group)
      : size{last_block_side(whole.a.type, group)},
        solve{.a = whole.a,
              .pivots = whole.pivots,
              .status = per_item(DType::i32, 0, group),
              .first = leading_columns(side, size.rows)},
        logdet(per_item(real_of(whole.a.type), 1, group)) {}

  solvers::SizeClass size;
  solvers::Solve solve;
  Operand logdet;

 private:
  static Operand per_item(DType type, int slot, const Group& group) {
    return {.data = group.queue.workspace<char>(group.count * size_of(type), slot),
            .rows = 1,
            .cols = 1,
            .item_stride = 1,
            .type = type,
            .kind = backend::OperandKind::memory,
            .location = Location::device};
  }
};

/// The first failed pivot from column `first` on, counted from 1 there; or 0.
template <class T>
__device__ std::int32_t failed_pivot(const Item<T>& factor, int first, bool is_cholesky) {
  for (int j = first; j < min(factor.rows, factor.cols); ++j) {
    const T pivot = factor(j, j);
    if (is_cholesky ? !(gpu::real_part(pivot) > 0) : pivot == T(0)) return j - first + 1;
  }
  return 0;
}

/// A warp per item adds what its last block has found to what the panels have.
template <class T, class R = RealOf<T>>
__global__ void __launch_bounds__(warp_size)
    merge_last_block(Members members, BatchTable<T> factors, int first,
                     gpu::Scalars<std::int32_t> last_statuses, gpu::Scalars<R> last_logdets,
                     BatchTable<std::int32_t> all_pivots, gpu::Scalars<std::int32_t> statuses,
                     gpu::Scalars<R> logdets) {
  const Index item = members[blockIdx.x];
  const Item<std::int32_t> pivots = all_pivots[item];
  for (Index row = first + threadIdx.x; row < pivots.rows; row += warp_size)
    pivots(row, 0) += first;
  if (threadIdx.x != 0) return;
  const bool is_cholesky = all_pivots.base == nullptr;
  std::int32_t code = last_statuses[item];
  // An overflow in the panels hides the block's column. LAPACK goes on, and reports the pivots.
  if (code < 0) code = max(failed_pivot(factors[item], first, is_cholesky), is_cholesky ? 1 : 0);
  if (code > 0) fail_at(statuses, item, first + code - 1);
  const R sum = last_logdets[item] + (first > 0 ? logdets[item] : 0);
  logdets.store(item, statuses[item] == backend::status::ok ? sum : gpu::not_a_number<R>());
}

void merge(const LastBlock& last, const solvers::Solve& solve, const Operand& logdet,
           const Group& group) {
  gpu::with_device_element(solve.a.type, [&]<class T>(Type<T>) {
    using R = RealOf<T>;
    launch(merge_last_block<T>, group.members.count, warp_size, 0, group.stream, group.members,
           solve.a.as_table<T>(0), last.solve.first, gpu::Scalars<std::int32_t>(last.solve.status),
           gpu::Scalars<R>(last.logdet), solve.pivots.as_table<std::int32_t>(0),
           gpu::Scalars<std::int32_t>(solve.status), gpu::Scalars<R>(logdet));
  });
}

}  // namespace

void factor_cholesky(const solvers::Solve& solve, const Operand& logdet, const Group& group) {
  // The factor of the conjugate is the conjugate of the factor.
  Matrices a{solve.a};
  a.operand.conjugated = false;
  const Matrices adjoint = a.t().conj();
  const auto n = static_cast<int>(std::min<Index>(group.side, solve.a.largest().rows));
  const LastBlock last(solve, n, group);
  const int leading = last.solve.first;
  check_input(a.operand, true, solve.status, group);
  for (int start = 0; start < leading; start += outer_width) {
    const int end = std::min(start + outer_width, leading);
    for (int k = start; k < end; k += width) {
      subtract_product(a, a, adjoint, {k, n}, {k, k + width}, {start, k}, true, group);
      gpu::with_device_element(a.operand.type, [&]<class T>(Type<T>) {
        launch(factor_diagonal<T>, group.members.count, diagonal_warps * warp_size, 0, group.stream,
               group.members, a.operand.as_table<T>(0), k, gpu::Scalars<std::int32_t>(solve.status),
               gpu::Scalars<RealOf<T>>(logdet));
      });
      solve_block(a.conj(), false, a.t(), k, k + width, n, group);
    }
    subtract_product(a, a, adjoint, {end, n}, {end, n}, {start, end}, true, group);
  }
  solvers::launch_blocked_cholesky(last.solve, last.logdet, last.size, group.members, group.count,
                                   group.queue);
  merge(last, solve, logdet, group);
  panels::solve(solve, group);
}

void factor_lu(const solvers::Solve& solve, const Group& group) {
  const Matrices a{solve.a};
  const auto m = static_cast<int>(std::min<Index>(group.side, solve.a.largest().rows));
  const auto n = static_cast<int>(std::min<Index>(group.side, solve.a.largest().cols));
  check_input(a.operand, false, solve.status, group);
  const LastBlock last(solve, std::max(m, n), group);
  const int leading = last.solve.first;
  // Within the outer block, a panel and its rows of U get their updates only when their turn comes.
  for (int start = 0; start < std::min({leading, m, n}); start += outer_width) {
    const int end = std::min(start + outer_width, leading);
    for (int k = start; k < std::min({end, m, n}); k += width) {
      const Range panel{k, k + width};
      subtract_product(a, a, a, {k, m}, panel, {start, k}, false, group);
      gpu::with_device_element(a.operand.type, [&]<class T>(Type<T>) {
        launch(factor_panel<T>, group.members.count,
               std::min(panel_threads, gpu::round_up(m - k, warp_size)), 0, group.stream,
               group.members, a.operand.as_table<T>(0), solve.pivots.as_table<std::int32_t>(0), k,
               gpu::Scalars<std::int32_t>(solve.status));
      });
      swap_rows(a.operand, solve.pivots, panel, false, panel, n, group);
      subtract_product(a, a, a, panel, {panel.end, n}, {start, k}, false, group);
      solve_block(a, true, a, k, panel.end, n, group);
    }
    subtract_product(a, a, a, {end, m}, {end, n}, {start, end}, false, group);
  }
  if (leading < std::min(m, n)) {
    solvers::launch_blocked_lu(last.solve, last.size, group.members, group.count, group.queue);
    merge(last, solve, {}, group);
    swap_rows(a.operand, solve.pivots, {leading, std::min(m, n)}, false, {leading, n}, leading,
              group);
  }
  panels::solve(solve, group);
}

}  // namespace plinalg::kernels::panels
