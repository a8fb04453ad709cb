// Writes a block's tile to C by way of shared memory. A store that covers only part of a 32-byte
// sector is dear, and stores straight from the fragments would leave many such. Here each warp
// stores runs that start on a sector, and a tile that is contiguous in C goes out as a single run.
#pragma once

#include "memory_access.cuh"
#include "warp_sums.cuh"

namespace plinalg::kernels::products {

/// Keeps the columns of a fragment in different banks.
constexpr int column_pitch(const TileShape& shape) { return shape.rows + 2; }

template <class T, TileShape shape>
class TileWriter {
 public:
  /// `room` holds a tile, and is no longer in use.
  __device__ TileWriter(const Target<T>& target, Sum<T>* room)
      : target_(target),
        room_(room),
        contiguous_(target.row_stride == 1 && target.col_stride == target.rows &&
                    target.part == Part::all && target.partial == nullptr) {}

  __device__ __forceinline__ void write(WarpSums<T, shape>& tile) const {
    const int pitch = contiguous_ ? target_.rows : column_pitch(shape);
    tile.for_each([&](int row, int col, Sum<T> sum) {
      if (row < target_.rows) room_[row + col * pitch] = sum;
    });
    __syncthreads();
    if (target_.partial != nullptr) {
      write_partial();
    } else if (contiguous_) {
      write_contiguous();
    } else {
      write_columns();
    }
  }

 private:
  static constexpr int threads = shape.warps() * gpu::warp_size;

  /// One element on its way out.
  struct Move {
    bool wanted;
    int from;
    T* to;
    bool row_is_col;
  };

  /// How many elements into its sector `element` lies.
  __device__ static int misalignment(const T* element) {
    return static_cast<int>(reinterpret_cast<std::uintptr_t>(element) % 32 / sizeof(T));
  }

  /// All the loads come first: behind a store that might alias it, each would wait on its own.
  template <int count>
  __device__ __forceinline__ void finish(const Move (&moves)[count]) const {
    Sum<T> values[count];
#pragma unroll
    for (int n = 0; n < count; ++n) {
      values[n] = target_.scaled(moves[n].wanted ? room_[moves[n].from] : Sum<T>(0));
    }
    if (target_.reads_old()) {
#pragma unroll
      for (int n = 0; n < count; ++n) {
        values[n] += target_.kept(load_if(moves[n].wanted, moves[n].to));
      }
    }
#pragma unroll
    for (int n = 0; n < count; ++n) {
      store_if(moves[n].wanted, moves[n].to, target_.rounded(values[n], moves[n].row_is_col));
    }
  }

  __device__ void write_contiguous() const {
    constexpr int batch = 4;
    const int elements = target_.rows * target_.cols;
#pragma unroll 1
    for (int first = static_cast<int>(threadIdx.x) - misalignment(target_.data); first < elements;
         first += batch * threads) {
      Move moves[batch];
#pragma unroll
      for (int n = 0; n < batch; ++n) {
        const int element = first + n * threads;
        moves[n] = {element >= 0 && element < elements, element, target_.data + element, false};
      }
      finish(moves);
    }
  }

  __device__ void write_columns() const {
    constexpr int batch = 2;
    constexpr int runs = shape.rows / gpu::warp_size + 1;
    const Index run_stride = gpu::warp_size * target_.row_stride;
#pragma unroll 1
    for (int first = warp_in_block() * batch; first < target_.cols;
         first += batch * shape.warps()) {
      Move moves[batch * runs];
#pragma unroll
      for (int n = 0; n < batch * runs; ++n) {
        const int col = first + n / runs;
        const int top = lane_in_warp() - misalignment(&target_(0, col));
        const int row = top + n % runs * gpu::warp_size;
        moves[n] = {target_.holds(row, col), row + col * column_pitch(shape),
                    n % runs == 0 ? &target_(top, col) : moves[n - 1].to + run_stride, row == col};
      }
      finish(moves);
    }
  }

  __device__ void write_partial() const {
#pragma unroll 4
    for (unsigned element = threadIdx.x; element < target_.cols * shape.rows; element += threads) {
      const int row = static_cast<int>(element % shape.rows);
      const int col = static_cast<int>(element / shape.rows);
      if (row < target_.rows) target_.partial[element] = room_[row + col * column_pitch(shape)];
    }
  }

  Target<T> target_;
  Sum<T>* room_;
  bool contiguous_;
};

}  // namespace plinalg::kernels::products
