// Copies a panel into shared memory, one step of k at a time. A step keeps the order that the
// panel has in global memory, as padded lines that run either along the rows or along k.
// Of w warps, each takes every w-th line. So whatever the leading dimension, all of a warp's lines
// are aligned alike, and the warps whose lines start on 16 bytes copy 16 bytes per lane.
#pragma once

#include "task.cuh"

namespace plinalg::kernels::products {

/// Starts a copy of `width` elements, of which all but the first `present` become zero.
template <int width, class T>
__device__ __forceinline__ void start_copy(T* to, const T* from, int present) {
#if __CUDA_ARCH__ >= 800
  constexpr int bytes = width * sizeof(T);
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  const int present_bytes = present * static_cast<int>(sizeof(T));
  if constexpr (bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from),
                 "r"(present_bytes));
  } else {
    asm volatile(
        "{ .reg .pred absent; setp.eq.s32 absent, %3, 0;"
        "  cp.async.ca.shared.global [%0], [%1], %2, absent; }" ::"r"(address),
        "l"(from), "n"(bytes), "r"(present));
  }
#else
  static_assert(width == 1);
  *to = present != 0 ? *from : T(0);
#endif
}

/// Closes a group of this thread's copies.
__device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits for all of this thread's groups but the latest `pending`.
template <int pending>
__device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
#endif
}

// The padding of a line spreads each fragment over all the banks.
template <class T>
constexpr int padded_rows(int rows) {
  return rows + 32 / static_cast<int>(sizeof(T));
}
constexpr int padded_depth(int depth) { return depth + 4; }

/// The room that one step of a panel needs, whichever way its lines run.
template <class T>
constexpr int step_elements(int rows, int depth) {
  return std::max(depth * padded_rows<T>(rows), rows * padded_depth(depth));
}

/// How one step of a panel lies in shared memory.
template <class T, int rows, int depth>
struct StepLayout {
  static constexpr int row_line_pitch = padded_rows<T>(rows);
  static constexpr int k_line_pitch = padded_depth(depth);
  static constexpr int elements = step_elements<T>(rows, depth);

  __device__ explicit StepLayout(const Panel<T>& panel) : along_rows(panel.row_stride == 1) {}

  [[nodiscard]] __device__ int offset(int row, int k) const {
    return row * (along_rows ? 1 : k_line_pitch) + k * (along_rows ? row_line_pitch : 1);
  }

  bool along_rows;
};

template <class T, int rows, int depth, int warps>
class PanelCopier {
 public:
  using Layout = StepLayout<T, rows, depth>;

  __device__ PanelCopier(const Panel<T>& panel, int warp)
      : layout(panel), step_(depth * panel.k_stride) {
    const Index line_stride = layout.along_rows ? panel.k_stride : panel.row_stride;
    const auto first_line = reinterpret_cast<std::uintptr_t>(panel.data + warp * line_stride);
    wide_ = widest > 1 && first_line % 16 == 0 && (layout.along_rows || panel.k_stride == 1);
    const int width = wide_ ? widest : 1;
    const int lanes = layout.along_rows ? (wide_ ? lanes_for(rows, widest) : lanes_for(rows, 1))
                                        : (wide_ ? lanes_for(depth, widest) : lanes_for(depth, 1));
    const int shift = __ffs(lanes) - 1;
    const int line = warp + warps * (lane_in_warp() >> shift);
    const int place = (lane_in_warp() & (lanes - 1)) * width;
    const int row = layout.along_rows ? place : line;
    first_k_ = layout.along_rows ? line : place;
    rows_left_ = panel.rows - row;
    offset_ = layout.offset(row, first_k_);
    next_ = panel.data + row * panel.row_stride + first_k_ * panel.k_stride;
    pass_ = (warps * gpu::warp_size >> shift) * line_stride;
  }

  /// Starts to copy the next step. Past the end of k it is zero; rows past the panel's are left as
  /// they were, since they reach only sums that are not stored.
  __device__ __forceinline__ void copy(T* stage, int depth_left) {
    if (widest > 1 && wide_) {
      copy_lines<widest>(stage + offset_, depth_left - first_k_);
    } else {
      copy_lines<1>(stage + offset_, depth_left - first_k_);
    }
    next_ += step_;
  }

  Layout layout;

 private:
  static constexpr int widest = architecture >= 80 ? 16 / static_cast<int>(sizeof(T)) : 1;
  static_assert(warps % widest == 0 && depth <= gpu::warp_size);

  /// The lanes that share a line of `length` elements.
  __host__ __device__ static constexpr int lanes_for(int length, int width) {
    return length / width < gpu::warp_size ? length / width : gpu::warp_size;
  }
  template <int width>
  __device__ static int present(int left) {
    return max(0, min(left, width));
  }

  template <int width>
  __device__ __forceinline__ void copy_lines(T* to, int k_left) const {
    if (layout.along_rows) {
      copy_row_lines<width>(to, k_left);
    } else {
      copy_k_lines<width>(to, k_left);
    }
  }

  template <int width>
  __device__ __forceinline__ void copy_row_lines(T* to, int k_left) const {
    constexpr int lanes = lanes_for(rows, width);
    constexpr int lines = warps * gpu::warp_size / lanes;
    static_assert(depth % lines == 0);
    const T* from = next_;
#pragma unroll
    for (int k = 0; k < depth; k += lines, from += pass_) {
#pragma unroll
      for (int row = 0; row < rows; row += lanes * width) {
        if (row >= rows_left_) continue;
        start_copy<width>(to + k * Layout::row_line_pitch + row, from + row,
                          k < k_left ? min(rows_left_ - row, width) : 0);
      }
    }
  }

  template <int width>
  __device__ __forceinline__ void copy_k_lines(T* to, int k_left) const {
    constexpr int lines = warps * gpu::warp_size / lanes_for(depth, width);
    static_assert(rows % lines == 0);
    const T* from = next_;
#pragma unroll
    for (int row = 0; row < rows; row += lines, from += pass_) {
      if (row >= rows_left_) continue;
      start_copy<width>(to + row * Layout::k_line_pitch, from, present<width>(k_left));
    }
  }

  const T* next_;
  /// From a step to the next, and from one of a lane's lines to its next.
  Index step_;
  Index pass_;
  int offset_;
  int first_k_;
  int rows_left_;
  bool wide_;
};

}  // namespace plinalg::kernels::products
