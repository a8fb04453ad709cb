// LU in registers, with a lane per row. The pivot row is broadcast through shared memory, and each
// lane stores its row where the swaps have taken it.
#pragma once

#include "lu.cuh"

namespace plinalg::kernels::solvers {

/// The lane of a group that wins a tie, as a bit. Rare, so it is kept out of the unrolled steps.
template <int N>
__device__ __noinline__ unsigned break_tie(bool tied, unsigned low, int position) {
  return group_ballot<N>(wins_tie(
      tied, low, position, [](int /*round*/, unsigned value) { return group_max<N>(value); }));
}

/// The N columns of A are followed by `Extra` more, which elimination passes over too.
template <class T, int N, int Extra = 0>
class LuRow {
 public:
  static constexpr int lanes = lanes_for(N);
  static constexpr int width = N + Extra;
  static constexpr int packs = (width + Pack<T>::size - 1) / Pack<T>::size;
  /// A group's room for two rows. The extra pack staggers the groups over the banks.
  using Posts = Pack<T>[2 * packs + 1];

  template <class Stored>
  __device__ explicit LuRow(const Item<Stored>& a)
      : rows_(static_cast<int>(a.rows)), cols_(static_cast<int>(a.cols)) {
    const int length = lane() < rows_ ? cols_ : 0;
    View<Stored> stored = view_of(a).from(lane(), 0);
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

  /// Returns the first column whose pivot is zero, or 0.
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
          pack.values[k] = row_[min(i * Pack<T>::size + k, width - 1)];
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
      for (int col = j + 1; col < width; ++col) {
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

 protected:
  /// The bit of the lane that holds the pivot, or 0 if no row is `open`.
  __device__ unsigned search(bool open, PivotKey key) const {
    const bool tied = group_max<lanes>(open ? key.high : 0) == key.high && open;
    const unsigned best = group_ballot<lanes>(tied);
    const bool several = (best & (best - 1)) != 0;
    return __any_sync(all_lanes, several) ? break_tie<lanes>(tied, key.low, position_) : best;
  }

  __device__ int lane_at(int position) const {
    return __ffs(group_ballot<lanes>(position_ == position)) - 1;
  }
  __device__ T from_position(T value, int position) const {
    return shuffle(value, lane_at(position), lanes);
  }

  int rows_;
  int cols_;
  int position_ = lane();
  /// The position that this row had when it became a pivot row.
  int partner_ = 0;
  T pivot_ = 1;
  T row_[width];
};

/// As many as leave a thread the registers for its row.
constexpr int resident_lu_blocks(int row_bytes) {
  return row_bytes <= 128   ? 7
         : row_bytes <= 192 ? 5
         : row_bytes <= 256 ? 4
         : row_bytes <= 416 ? 3
                            : 2;
}

}  // namespace plinalg::kernels::solvers
