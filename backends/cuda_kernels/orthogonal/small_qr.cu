// Householder QR of small real matrices. A lane holds two whole columns in registers, so
// dot products need no shuffles, and a warp factors up to 8 matrices at once, which share the
// cost of each step's scalar arithmetic. A copy in shared memory makes global accesses coalesced,
// hands round the pivot column and collects finished rows. The live rows move up in their registers
// as others finish, which lets steps share their code.
#include "small_qr.cuh"

#include <cuda_kernels/products/memory_access.cuh>
#include <cuda_kernels/tile.cuh>

#include "columns.cuh"
#include "qr_plan.hpp"
#include "transforms.cuh"

namespace plinalg::kernels::orthogonal {
namespace {

template <class T, int side>
class SmallQr {
 public:
  static constexpr int lanes = side / 2;
  static constexpr int matrices = gpu::warp_size / lanes;
  /// The steps that are made on one length of column.
  static constexpr int phase = 4;
  /// Has room for a phase's zeros below the last row, and avoids bank conflicts.
  static constexpr int ld = side + 2;
  static constexpr int elements = side * ld + 2 * side + 2;

  __device__ explicit SmallQr(Columns<T> a)
      : a_(a),
        lane_(threadIdx.x % lanes),
        memory_(products::dynamic_shared_memory<T>() + threadIdx.x / lanes * elements) {
    // Matrices are padded to one size, which takes the last of the `side` places for columns.
    int size = max(a.rows, a.cols);
#pragma unroll
    for (int step = lanes; step < gpu::warp_size; step *= 2) {
      size = max(size, __shfl_xor_sync(gpu::all_lanes, size, step));
    }
    size_ = gpu::ceil_div(size, phase) * phase;
  }

  /// Returns whether the matrix is finite.
  __device__ __forceinline__ bool load() {
    if (a_.rows < side || a_.cols < side) {
      for (int i = 2 * lane_; i < size_ * ld; i += 2 * lanes) pair_at(i, 0) = {0, 0};
    }
    __syncwarp();
    for_each_entry([&](bool inside, int row, int col, const T* address) {
      products::start_copy(inside, &at(row, col), address, true);
    });
    products::await_copies();
    __syncwarp();
    const int bits = max(take_column(0), take_column(1));
    const unsigned failed =
        __ballot_sync(gpu::all_lanes, size_ > 0 && !is_finite_exponent<T>(bits));
    __syncwarp();
    return (failed >> (threadIdx.x - lane_) & (gpu::all_lanes >> (gpu::warp_size - lanes))) == 0;
  }

  /// Makes the steps that remain when `length` rows do.
  template <int length = side>
  __device__ __forceinline__ void factor() {
    if (length <= size_) {
#pragma unroll 1
      for (int top = size_ - length; top < size_ - length + phase; top += 2) {
        step<length, 0>(top);
        step<length, 1>(top);
      }
    }
    if constexpr (length > phase) factor<length - phase>();
  }

  __device__ __forceinline__ void store(T* taus) {
    __syncwarp();
#pragma unroll
    for (int which = 0; which < 2; ++which) {
      const int col = column(which);
      if (col < 0) continue;
      const Reflector<T> reflector = reflector_for(at(col, col), note(col).first);
      at(col, col) = reflector.beta;
      note(col).first = reflector.scale;
      if (col < min(a_.rows, a_.cols)) taus[col] = reflector.tau;
    }
    __syncwarp();
    for_each_entry([&](bool inside, int row, int col, T* address) {
      const Pair<T> scales = note(col);
      products::store_if(inside, address,
                         at(row, col) * (row > col ? scales.first : scales.second));
    });
  }

 private:
  __device__ T& at(int row, int col) const { return memory_[col * ld + row]; }
  __device__ Pair<T>& pair_at(int row, int col) const {
    return reinterpret_cast<Pair<T>&>(at(row, col));
  }
  /// A column's sum of squares below the diagonal, later its reflector's scale; and R's scale.
  __device__ Pair<T>& note(int col) const { return pair_at(2 * col, side); }
  /// The lane's first or second column; negative if it has none.
  __device__ int column(int which) const { return which * lanes + lane_ - (side - size_); }

  template <class Function>
  __device__ __forceinline__ void for_each_entry(Function function) const {
    T* address = &a_(lane_, 0);
#pragma unroll 8
    for (int col = 0; col < a_.cols; ++col, address += a_.ld) {
      function(lane_ < a_.rows, lane_, col, address);
      function(lane_ + lanes < a_.rows, lane_ + lanes, col, address + lanes);
    }
  }

  /// Brings a column into registers, scaled, and returns its largest `exponent_bits`.
  __device__ __forceinline__ int take_column(int which) {
    const int col = column(which);
    int bits = 0;
#pragma unroll
    for (int row = 0; row < side; row += 2) {
      const Pair<T> pair = pair_at(row, max(col, 0));
      live_[which][row] = pair.first;
      live_[which][row + 1] = pair.second;
      bits = max(bits, max(exponent_bits(pair.first), exponent_bits(pair.second)));
    }
    const Pair<T> scales = column_scale_and_inverse<T>(bits);
    if (col >= 0) note(col).second = scales.first;
#pragma unroll
    for (T& entry : live_[which]) entry *= scales.second;
    return bits;
  }

  /// The step on column `top + odd`, with the `length` rows from `top` on in registers.
  template <int length, int odd>
  __device__ __forceinline__ void step(int top) {
    constexpr int first_live = length > lanes ? 0 : 1;
    const int k = top + odd;
    const bool owns_pivot = column(first_live) == k;
    if (owns_pivot) {
#pragma unroll
      for (int i = 0; i < length; i += 2) {
        pair_at(top + i, k) = {live_[first_live][i], live_[first_live][i + 1]};
      }
    }
    __syncwarp();
    T pivot[length];
#pragma unroll
    for (int i = 0; i < length; i += 2) {
      const Pair<T> pair = pair_at(top + i, k);
      pivot[i] = pair.first;
      pivot[i + 1] = pair.second;
    }
    T dots[2];
#pragma unroll
    for (int which = first_live; which < 2; ++which) {
      T sums[2] = {0, 0};
#pragma unroll
      for (int i = odd + 1; i < length; ++i)
        sums[i % 2] = fma(pivot[i], live_[which][i], sums[i % 2]);
      dots[which] = sums[0] + sums[1];
    }
    const T tail = shuffle(dots[first_live], k + side - size_, lanes);
    if (owns_pivot) note(k).first = dots[first_live];
    const Reflection<T> reflection(pivot[odd], tail);
#pragma unroll
    for (int which = first_live; which < 2; ++which) {
      update<length, odd>(which, top, pivot, reflection, dots[which]);
    }
  }

  /// Reflects one column. After an odd step its two finished rows leave and the others move up.
  template <int length, int odd>
  __device__ __forceinline__ void update(int which, int top, const T (&pivot)[length],
                                         const Reflection<T>& reflection, T dot) {
    T(&live)[side] = live_[which];
    const T weight = reflection.weight(live[odd], dot);
    live[odd] = fma(weight, reflection.head, live[odd]);
    if (odd == 1 && column(which) > top + 1) pair_at(top, column(which)) = {live[0], live[1]};
#pragma unroll
    for (int i = odd + 1; i < length; ++i) live[i - 2 * odd] = fma(weight, pivot[i], live[i]);
    if (odd == 1) live[length - 2] = live[length - 1] = 0;
  }

  Columns<T> a_;
  int lane_;
  T* memory_;
  int size_;
  T live_[2][side];
};

/// Asks the L2 cache for a matrix, with the `lanes` of its part of a warp.
template <class T>
__device__ void prefetch(Columns<T> a, int lanes) {
  constexpr int line = 128 / sizeof(T);
  for (int col = threadIdx.x % lanes; col < a.cols; col += lanes) {
    for (int row = 0; row < a.rows; row += line) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(&a(row, col)));
    }
  }
}

template <class T, int side>
__global__ void __launch_bounds__(gpu::warp_size, side >= 32 ? 8 : 16)
    small_qr_kernel(Members members, BatchTable<T> matrices, BatchTable<T> taus,
                    gpu::Scalars<std::int32_t> statuses, Index ahead) {
  using Qr = SmallQr<T, side>;
  const Index member = Index{blockIdx.x} * Qr::matrices + threadIdx.x / Qr::lanes;
  const bool has_item = member < members.count;
  const Index item = members[has_item ? member : 0];
  Columns<T> a(matrices[item]);
  if (!has_item) a.rows = a.cols = 0;
  T* const own_taus = taus[item].data;

  Qr qr(a);
  const bool finite = qr.load();
  if (has_item && threadIdx.x % Qr::lanes == 0) {
    statuses.store(item, finite ? backend::status::ok : backend::status::not_finite);
  }
  // So few warps of the large classes are resident that they cannot hide each other's loads.
  if (side >= 32 && member + ahead < members.count) {
    prefetch(Columns<T>(matrices[members[member + ahead]]), Qr::lanes);
  }
  qr.factor();
  qr.store(own_taus);
}

template <class T, int size_class = 0>
void launch_class(const ops::Geqrf& op, Index count, int wanted, const Members& members,
                  const gpu::Queue& queue) {
  constexpr int side = small_qr_side(size_class);
  using Qr = SmallQr<T, side>;
  if (wanted == size_class) {
    // About half of the matrices that are worked on at once.
    const Index ahead = Index{8} * queue.device.properties().multiprocessors;
    launch(small_qr_kernel<T, side>, gpu::ceil_div(members.count, Qr::matrices), gpu::warp_size,
           sizeof(T) * Qr::matrices * Qr::elements, queue.stream, members, op.a.as_table<T>(count),
           op.tau.as_table<T>(count), gpu::Scalars<std::int32_t>(op.status), ahead);
  } else if constexpr (side < most_small_qr_side(sizeof(T))) {
    launch_class<T, size_class + 1>(op, count, wanted, members, queue);
  }
}

}  // namespace

void launch_small_qr(const ops::Geqrf& op, const backend::Call& call, int size_class,
                     const Members& members, const gpu::Queue& queue) {
  with_real(call.type,
            [&]<class T>(Type<T>) { launch_class<T>(op, call.count, size_class, members, queue); });
}

}  // namespace plinalg::kernels::orthogonal
