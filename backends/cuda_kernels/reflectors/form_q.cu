// Forms Q in place, with a block per item. From the last panel to the first, its warps reflect the
// strips to the panel's right, and then one of them turns the panel's own columns into Q's.
#include "../block_sums.cuh"
#include "panel.cuh"

namespace plinalg::kernels::reflectors {
namespace {

constexpr int most_form_threads = 384;

template <class T>
__global__ void __launch_bounds__(most_form_threads)
    form_q(Members members, BatchTable<T> matrices, BatchTable<const T> all_taus) {
  constexpr int width = width_of<T>;
  __shared__ Triangle<T> triangle;
  const Item<T> a = matrices[members[blockIdx.x]];
  const Item<const T> taus = all_taus[members[blockIdx.x]];
  const auto count = static_cast<int>(taus.rows);
  const int warp = solvers::warp_index();
  // Columns within a panel are made from nothing, from the panel's first row on.
  const int covered = gpu::round_up(count, width);
  for (int col = warp; col < a.cols; col += solvers::warp_count()) {
    const Index end = col < covered ? col / width * width : a.rows;
    for (int row = solvers::lane_index(); row < end; row += warp_size)
      a(row, col) = row == col ? 1 : 0;
  }
#pragma unroll 1
  for (int first = covered - width; first >= 0; first -= width) {
    if (warp == 0) Panel<T>(a, first, count).make_triangle(taus.data, triangle);
      // The panel's own strips come last, from the right, since each needs the reflectors to its
      // left.
#pragma unroll 1
    for (int turn = width / strip_width; turn >= 0; --turn) {
      __syncthreads();
      const bool is_own = turn < width / strip_width;
      if (is_own && warp != 0) continue;
      const int end = is_own ? first + (turn + 1) * strip_width : static_cast<int>(a.cols);
#pragma unroll 1
      for (int left = first + (turn + warp) * strip_width; left < min(Index{end}, a.cols);
           left += solvers::warp_count() * strip_width) {
        Panel<T>(a, first, min(count, end)).apply(triangle, a, left, false, false, is_own);
      }
    }
  }
}

}  // namespace

void launch(const ops::Orgqr& op, const Members& members, const gpu::Queue& queue) {
  const Index strips = gpu::ceil_div(std::min(members.extent, op.a.largest().cols), strip_width);
  const Index threads = std::clamp<Index>((strips - 1) * warp_size, warp_size, most_form_threads);
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    kernels::launch(form_q<T>, members.count, threads, 0, queue.stream, members,
                    op.a.as_table<T>(0), op.tau.as_table<const T>(0));
  });
}

}  // namespace plinalg::kernels::reflectors
