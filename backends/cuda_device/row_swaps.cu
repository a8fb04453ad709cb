// LAPACK's row swaps depend on each other. In a batch a thread takes a column through all of them.
// For one long sequence that chain of loads would take milliseconds, so there a thread per row
// traces where its row comes from, and the rows are then gathered from a copy.
#include "sweep.cuh"

namespace plinalg::gpu {
namespace {

using Pivots = BatchTable<const std::int32_t>;

template <class T>
__global__ void swap_in_turn(Spread spread, BatchTable<T> matrices, Pivots all_pivots,
                             bool reverse) {
  const WarpPlace share = spread.share();
  if (share.item >= spread.count) return;
  const Item<T> a = matrices[share.item];
  const Item<const std::int32_t> pivots = all_pivots[share.item];
  for (Index col = share.thread(); col < a.cols; col += share.threads()) {
    for (Index step = 0; step < pivots.rows; ++step) {
      const Index row = reverse ? pivots.rows - 1 - step : step;
      const Index other = Index{pivots(row, 0)} - 1;
      if (other < 0 || other >= a.rows || other == row) continue;
      const T displaced = a(row, col);
      a(row, col) = a(other, col);
      a(other, col) = displaced;
    }
  }
}

__global__ void trace_origins(const std::int32_t* __restrict__ pivots, int swaps, int rows,
                              bool reverse, std::int32_t* origins) {
  const Index row = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  auto origin = static_cast<std::int32_t>(row);
#pragma unroll 8
  for (int step = 0; step < swaps; ++step) {
    const int first = reverse ? step : swaps - 1 - step;
    const int second = pivots[first] >= 1 && pivots[first] <= rows ? pivots[first] - 1 : first;
    origin = origin == first ? second : origin == second ? first : origin;
  }
  origins[row] = origin;
}

template <class T>
struct SwappedRows {
  Item<const T> copy;
  const std::int32_t* origins;

  __device__ auto of(Index /*item*/) const {
    return [this](Index row, Index col) { return copy(origins[row], col); };
  }
};

template <class T>
void gather_rows(const ops::Laswp& op, const Queue& queue) {
  auto* origins = queue.workspace<std::int32_t>(op.a.rows, Device::glue_slot);
  trace_origins<<<ceil_div(op.a.rows, sweep_threads), sweep_threads, 0, queue.stream>>>(
      static_cast<const std::int32_t*>(op.pivots.data), op.pivots.rows, op.a.rows, op.reverse,
      origins);
  check_launch("launching the row swaps");
  constexpr Index most_copied = Index{1} << 22U;
  const Index width = std::max<Index>(1, most_copied / op.a.rows);
  for (Index left = 0; left < op.a.cols; left += width) {
    const Operand panel = op.a.block(0, left, op.a.rows, std::min(width, op.a.cols - left));
    const Operand copy = scratch_matrices(queue, Device::glue_slot + 1, panel.type, panel.shape());
    run(ops::Copy{panel, copy}, 1, queue);
    assign<T>(panel, 1, queue, SwappedRows<T>{copy.as<const T>(), origins});
  }
}

}  // namespace

void run(const ops::Laswp& op, Index count, const Queue& queue) {
  if (most_elements(op.a) == 0) return;
  with_device_element(op.a.type, [&]<class T>(Type<T>) {
    // Tracing costs rows times swaps.
    constexpr Index least_traced_swaps = 32;
    constexpr Index most_traced_rows = Index{1} << 20U;
    if (op.a.table == nullptr && op.pivots.table == nullptr && count == 1 &&
        op.pivots.rows >= least_traced_swaps && op.a.rows <= most_traced_rows) {
      return gather_rows<T>(op, queue);
    }
    const Spread spread(count, 4 * op.a.largest().cols, 4096);
    swap_in_turn<<<spread.blocks(), sweep_threads, 0, queue.stream>>>(
        spread, op.a.as_table<T>(count), op.pivots.as_table<const std::int32_t>(count), op.reverse);
    check_launch("launching the row swaps");
  });
}

}  // namespace plinalg::gpu
