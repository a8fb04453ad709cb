// LU of up to 24 rows and columns in registers, with a lane per row. The pivot row is broadcast
// through shared memory, and each lane stores its row where the swaps have taken it.
#include "lu.cuh"

namespace plinalg::kernels::solvers {
namespace {

/// The lane of a group that wins a tie, as a bit. Rare, so it is kept out of the unrolled steps.
template <int N>
__device__ __noinline__ unsigned break_tie(bool tied, unsigned low, int position) {
  return group_ballot<N>(wins_tie(
      tied, low, position, [](int /*round*/, unsigned value) { return group_max<N>(value); }));
}

template <class T, int N>
class LuRow {
 public:
  static constexpr int lanes = lanes_for(N);

  __device__ explicit LuRow(const Item<T>& a)
      : rows_(static_cast<int>(a.rows)), cols_(static_cast<int>(a.cols)) {
    const int length = lane() < rows_ ? cols_ : 0;
    View<T> stored = view_of(a).from(lane(), 0);
#pragma unroll
    for (int col = 0; col < N; ++col, stored = stored.from(0, 1)) {
      row_[col] = col < length ? *stored : T(0);
    }
  }

  __device__ bool is_finite() const {
    bool finite = true;
#pragma unroll
    for (int col = 0; col < N; ++col) finite &= gpu::is_finite(row_[col]);
    return group_ballot<lanes>(!finite) == 0;
  }

  static constexpr int packs = (N + Pack<T>::size - 1) / Pack<T>::size;

  /// Returns the first column whose pivot is zero, or 0. `posts` has room for two rows.
  __device__ int factor(Pack<T>* posts) {
    int failed_column = 0;
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const bool open = position_ >= j && lane() < rows_ && j < cols_;
      const unsigned winner = search(open, pivot_key(row_[j]));
      const int source = __ffs(winner) - 1;
      const int source_position = shuffle(position_, source, lanes);
      Pack<T>* const post = posts + j % 2 * packs;
#pragma unroll
      for (int i = j / Pack<T>::size; i < packs; ++i) {
        Pack<T> pack;
#pragma unroll
        for (int k = 0; k < Pack<T>::size; ++k)
          pack.values[k] = row_[min(i * Pack<T>::size + k, N - 1)];
        if (lane() == source) post[i] = pack;
      }
      __syncwarp();
      const T* const posted = post->values;
      const T pivot = packed_element(posted, j);
      if (winner != 0) {
        if (pivot == T(0) && failed_column == 0) failed_column = j + 1;
        if (position_ == j) position_ = source_position;
        if (lane() == source) {
          position_ = j;
          partner_ = source_position;
          pivot_ = pivot;
        }
      }
      const bool below = open && lane() != source;
      const T multiplier = pivot_divisor(pivot).divide(row_[j]);
      if (below) row_[j] = multiplier;
#pragma unroll
      for (int col = j + 1; col < N; ++col) {
        const T above = packed_element(posted, col);
        if (below) row_[col] = minus_product(row_[col], multiplier, above);
      }
    }
    return failed_column;
  }

  __device__ void store(const Item<T>& a, const Item<std::int32_t>& pivots) const {
    const int length = lane() < rows_ ? cols_ : 0;
    View<T> stored = view_of(a).from(position_, 0);
#pragma unroll
    for (int col = 0; col < N; ++col, stored = stored.from(0, 1)) {
      if (col < length) *stored = row_[col];
    }
    if (position_ < length) pivots(position_, 0) = partner_ + 1;
  }

  __device__ void solve(const Item<T>& b, bool failed) const {
    const Divisor<T> divisor(pivot_);
    for (int col = 0; __any_sync(all_lanes, col < b.cols); ++col) {
      const bool present = lane() < rows_ && col < b.cols;
      T x = present ? b(lane(), col) : T(0);
#pragma unroll
      for (int j = 0; j < N - 1; ++j) {
        const T known = from_position(x, j);
        if (position_ > j) x = minus_product(x, row_[j], known);
      }
#pragma unroll
      for (int j = N - 1; j > 0; --j) {
        const T known = from_position(divisor.divide(x), j);
        if (position_ < j && j < rows_) x = minus_product(x, row_[j], known);
      }
      __syncwarp();
      if (present) b(position_, col) = failed ? gpu::not_a_number<T>() : divisor.divide(x);
    }
  }

  __device__ static int lane() { return lane_index() % lanes; }

 private:
  /// The bit of the lane that holds the pivot, or 0 if no row is `open`.
  __device__ unsigned search(bool open, PivotKey key) const {
    const bool tied = group_max<lanes>(open ? key.high : 0) == key.high && open;
    const unsigned best = group_ballot<lanes>(tied);
    const bool several = (best & (best - 1)) != 0;
    return __any_sync(all_lanes, several) ? break_tie<lanes>(tied, key.low, position_) : best;
  }

  __device__ T from_position(T value, int position) const {
    return shuffle(value, __ffs(group_ballot<lanes>(position_ == position)) - 1, lanes);
  }

  int rows_;
  int cols_;
  int position_ = lane();
  /// The position that this row had when it became a pivot row.
  int partner_ = 0;
  T pivot_ = 1;
  T row_[N];
};

/// As many as leave a thread the registers for its row.
constexpr int resident_blocks(int row_bytes) {
  return row_bytes <= 128 ? 7 : row_bytes <= 192 ? 5 : row_bytes <= 256 ? 4 : 3;
}

template <class T, int N>
__global__ void __launch_bounds__(group_kernel_threads, resident_blocks(sizeof(T) * N))
    lu_in_groups(LuJob<T> job, Members members) {
  constexpr int lanes = lanes_for(N);
  // The extra pack staggers the groups over the banks.
  __shared__ Pack<T> posts[group_kernel_threads / lanes][2 * LuRow<T, N>::packs + 1];
  const GroupItem<lanes> item(members);
  const Item<T> a = item.of(job.a);
  LuRow<T, N> row(a);
  const bool finite = row.is_finite();
  const std::int32_t status = status_of(finite, row.factor(posts[threadIdx.x / lanes]));
  __syncwarp();
  row.store(a, job.pivots[item.index]);
  if (item.present && row.lane() == 0) job.status.store(item.index, status);
  if (job.b.base != nullptr) row.solve(item.of(job.b), status != 0);
}

}  // namespace

bool launch_small_lu(const Solve& solve, SizeClass size, const Members& members,
                     cudaStream_t stream) {
  return gpu::with_device_element(solve.a.type, [&]<class T>(Type<T>) {
    const LuJob<T> job(solve, !size.wide);
    return launch_if_small<24, 4, 8, 10, 12, 16, 18, 20, 24>(size, members, [&](auto rows) {
      launch_groups<lanes_for(rows())>(lu_in_groups<T, rows()>, job, members, stream);
    });
  });
}

}  // namespace plinalg::kernels::solvers
