// Forms Q in place, with a block per item. From the last panel to the first, its warps reflect the
// strips to the panel's right, and then one of them turns the panel's own columns into Q's.
// A few large items would leave the GPU idle. Their reflectors are set aside and multiply the
// identity, whose strips are independent.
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

constexpr int aside_warps = 8;

/// A warp per column moves A to its `slot` elements of `copies`, and leaves the identity.
template <class T>
__global__ void __launch_bounds__(aside_warps* warp_size)
    set_reflectors_aside(Members members, BatchTable<T> matrices, BatchTable<const T> all_taus,
                         T* copies, Index slot, Application<T>* list) {
  const Index member = blockIdx.x % members.count;
  const Index col = blockIdx.x / members.count * aside_warps + threadIdx.x / warp_size;
  const Item<T> a = matrices[members[member]];
  const Item<const T> taus = all_taus[members[member]];
  const Item<T> copy{copies + member * slot, a.rows, a.cols, 1, a.rows};
  if (col == 0 && threadIdx.x == 0)
    list[member] = {{copy.data, a.rows, taus.rows, 1, a.rows}, taus.data, a};
  for (Index row = solvers::lane_index(); col < a.cols && row < a.rows; row += warp_size)
    copy(row, col) = std::exchange(a(row, col), T(row == col ? 1 : 0));
}

/// No member is larger than `most`.
template <class T>
void multiply_identity(const ops::Orgqr& op, const Members& members, Shape most,
                       const gpu::Queue& queue) {
  const Index slot = gpu::round_up<Index>(most.rows * most.cols, 4);
  const Index triangles = triangle_bytes(op.a.type, most.cols);
  const Index bytes_each = triangles + sizeof(T) * slot + sizeof(Application<T>);
  char* memory = queue.workspace<char>(members.count * bytes_each, 0);
  auto* copies = reinterpret_cast<T*>(memory + members.count * triangles);
  auto* list = reinterpret_cast<Application<T>*>(copies + members.count * slot);
  kernels::launch(set_reflectors_aside<T>, members.count * gpu::ceil_div(most.cols, aside_warps),
                  aside_warps * warp_size, 0, queue.stream, members, op.a.as_table<T>(0),
                  op.tau.as_table<const T>(0), copies, slot, list);
  const Applications applications{.list = list,
                                  .count = members.count,
                                  .most_reflectors = most.cols,
                                  .most_cols = most.cols,
                                  .forms_q = true};
  apply(op.a.type, applications, memory, queue.stream);
}

}  // namespace

void launch(const ops::Orgqr& op, const Members& members, const gpu::Queue& queue) {
  const Shape most{std::min(members.extent, op.a.largest().rows),
                   std::min(members.extent, op.a.largest().cols)};
  constexpr Index least_cols = 65;
  constexpr double most_bytes = 0x1p28;
  if (most.cols >= least_cols && members.count <= queue.device.properties().multiprocessors &&
      ops::volume(most.rows, most.cols, members.count * size_of(op.a.type)) <= most_bytes) {
    return gpu::with_device_element(
        op.a.type, [&]<class T>(Type<T>) { multiply_identity<T>(op, members, most, queue); });
  }
  const Index strips = gpu::ceil_div(most.cols, strip_width);
  const Index threads = std::clamp<Index>((strips - 1) * warp_size, warp_size, most_form_threads);
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    kernels::launch(form_q<T>, members.count, threads, 0, queue.stream, members,
                    op.a.as_table<T>(0), op.tau.as_table<const T>(0));
  });
}

}  // namespace plinalg::kernels::reflectors
