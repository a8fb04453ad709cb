// Starts an item with a block: copies A to its slot with its largest element near 1, or as zeros if
// one is not finite, and says where its results go.
#include "../reflectors/reflector.cuh"
#include "slots.cuh"

namespace plinalg::kernels::divide {
namespace {

template <class T>
struct Job {
  BatchTable<T> a, u, v;
  BatchTable<RealOf<T>> values;
  reflectors::Application<T>* applications;
};

template <class T>
__device__ Item<T> transposed(const Item<T>& a) {
  return {a.data, a.cols, a.rows, a.col_stride, a.row_stride};
}

/// A warp takes eight rows and four columns at a time, which uses whole sectors however they lie.
template <class Load, class Use>
__device__ void for_each_element(int rows, int cols, bool only_lower, Load load, Use use) {
  constexpr int in_flight = 4;
#pragma unroll 1
  for (int col = static_cast<int>(threadIdx.x) / 8; col < cols;
       col += solvers::thread_count() / 8) {
    const int first = only_lower ? col : 0;
#pragma unroll 1
    for (int top = first / 8 * 8 + lane_index() % 8; top < rows; top += 8 * in_flight) {
      decltype(load(0, 0)) elements[in_flight] = {};
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if (top + 8 * i >= first && top + 8 * i < rows) elements[i] = load(top + 8 * i, col);
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if (top + 8 * i >= first && top + 8 * i < rows) use(elements[i], top + 8 * i, col);
      }
    }
  }
}

constexpr int most_loading_threads = 512;

template <class T>
__global__ void __launch_bounds__(most_loading_threads)
    load_items(const __grid_constant__ Job<T> job, Members members,
               const __grid_constant__ Slots slots) {
  __shared__ unsigned largest_of_warps[most_loading_threads / warp_size];
  const Index item = members[blockIdx.x];
  const Slot slot = slots[blockIdx.x];
  const bool is_hermitian = slots.problem.is_hermitian;
  const bool is_wide = job.a[item].rows < job.a[item].cols;
  const Item<T> a = is_wide ? transposed(job.a[item]) : job.a[item];
  const auto m = static_cast<int>(a.rows);
  const auto n = static_cast<int>(a.cols);
  const auto read = [&](int row, int col) {
    const T element = conjugate(a(row, col), job.a.conjugated);
    return is_hermitian && row == col ? T(gpu::real_part(element)) : element;
  };

  unsigned bits = 0;
  for_each_element(m, n, is_hermitian, read,
                   [&](T element, int, int) { bits = max(bits, size_bits(element)); });
  bits = solvers::group_max<warp_size>(bits);
  if (lane_index() == 0) largest_of_warps[threadIdx.x / warp_size] = bits;
  __syncthreads();
  for (int warp = 0; warp < solvers::warp_count(); ++warp) bits = max(bits, largest_of_warps[warp]);
  const bool finite = ExponentsOf<T>::is_finite(bits);
  const int exponent = reflectors::exponent_of<T>(bits);
  const reflectors::PowerOfTwo<RealOf<T>> scaled(-exponent);
  const Item<T> copy{slot.matrix<T>(), m, n, 1, slots.at.ld};
  for_each_element(m, n, is_hermitian, read, [&](T element, int row, int col) {
    copy(row, col) = finite ? scaled(element) : T(0);
  });
  // Eigenvectors take A's place.
  __syncthreads();

  Header& header = slot.header();
  for (int set = 0; set < slots.problem.sets; ++set) {
    const Item<T> target = (set == left_set) != is_wide ? job.u[item] : job.v[item];
    // The merges write the real parts of the leading square.
    const bool is_covered = !gpu::is_cx<T> && target.rows == n;
    for_each_element(
        static_cast<int>(target.rows), is_covered ? 0 : static_cast<int>(target.cols), false,
        [&](int row, int col) { return finite ? T(row == col ? 1 : 0) : gpu::not_a_number<T>(); },
        [&](T element, int row, int col) { target(row, col) = element; });
    if (threadIdx.x != 0) continue;
    header.vectors[set] = Output::of(target);
    // The right reflectors leave the first row of their target alone. An SVD's lie in A's rows.
    const int border = set == right_set && n > 0 ? 1 : 0;
    const Item<T> v = set == right_set && !is_hermitian ? transposed(copy) : copy;
    job.applications[blockIdx.x * slots.problem.sets + set] = {
        {&v(border, 0), v.rows - border, n - border, v.row_stride, v.col_stride},
        slot.taus<T>(static_cast<Set>(set), n),
        {&target(border, 0), target.rows - border, target.cols, target.row_stride,
         target.col_stride}};
  }
  if (threadIdx.x != 0) return;
  header.rows = m;
  header.cols = n;
  header.exponent = exponent;
  header.status = finite ? backend::status::ok : backend::status::not_finite;
  header.values = Output::of(job.values[item]);
}

}  // namespace

void load(const Operands& operands, const Members& members, const Slots& slots, void* applications,
          cudaStream_t stream) {
  gpu::with_device_element(slots.problem.type, [&]<class T>(Type<T>) {
    const Job<T> job{operands.a.as_table<T>(0), operands.u.as_table<T>(0),
                     operands.v.as_table<T>(0), operands.values.as_table<RealOf<T>>(0),
                     static_cast<reflectors::Application<T>*>(applications)};
    const int threads =
        std::min(most_loading_threads, gpu::round_up(2 * slots.problem.rows + 1, warp_size));
    launch(load_items<T>, members.count, threads, 0, stream, job, members, slots);
  });
}

}  // namespace plinalg::kernels::divide
