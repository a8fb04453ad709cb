// Copies a panel into shared memory, 16 along k at a time and element by element. That is as fast
// as wider copies, needs no alignment, and lets every panel land in the same layout. The copy goes
// in squares of 16x16, in which neighbouring lanes follow whichever stride of the panel is shorter.
#pragma once

#include "memory_access.cuh"
#include "task.cuh"

namespace plinalg::kernels::products {

inline constexpr int step_depth = 16;
/// Element (row, k) of a step is at row * step_pitch + k. An odd pitch puts a run of rows, like a
/// run along k, in different banks.
inline constexpr int step_pitch = step_depth + 1;

template <class T, int rows, int threads>
class PanelCopier {
  static constexpr int squares = rows / step_depth;
  /// The lines of a square that the block copies at once, and its turns at each square.
  static constexpr int lines = threads / step_depth;
  static constexpr int turns = step_depth / lines;

 public:
  /// A thread's copies per step.
  static constexpr int copies = squares * turns;

  __device__ explicit PanelCopier(const Panel<T>& panel) {
    const bool along_rows = panel.row_stride <= panel.k_stride;
    const int place = static_cast<int>(threadIdx.x) % step_depth;
    const int line = static_cast<int>(threadIdx.x) / step_depth;
    const int row = along_rows ? place : line;
    k_ = along_rows ? line : place;
    turn_rows_ = along_rows ? 0 : lines;
    turn_k_ = lines - turn_rows_;
    rows_left_ = panel.rows - row;
    offset_ = row * step_pitch + k_;
    next_ = panel.data + row * panel.row_stride + k_ * panel.k_stride;
    square_stride_ = step_depth * panel.row_stride;
    turn_stride_ = lines * max(panel.row_stride, panel.k_stride);
    step_stride_ = step_depth * panel.k_stride;
  }

  /// Starts copy `n` of a step. They must come in order. Past the end of k the step is zero; rows
  /// past the panel's stay as they were, since they reach only sums that are not stored.
  __device__ __forceinline__ void copy(int n, T* step, int depth_left) {
    const int turn = n / squares;
    const int row = n % squares * step_depth;
    from_ = settled(row == 0 ? next_ + turn * turn_stride_ : from_ + square_stride_);
    const int rows_left = depth_left > 0 ? rows_left_ - turn * turn_rows_ : 0;
    T* to = step + offset_ + turn * (turn_rows_ * step_pitch + turn_k_);
    start_copy(row < rows_left, to + row * step_pitch, from_, k_ + turn * turn_k_ < depth_left);
    if (n == copies - 1) next_ += step_stride_;
  }

 private:
  const T* next_;
  const T* from_ = nullptr;
  Index square_stride_;
  Index turn_stride_;
  Index step_stride_;
  int offset_;
  int k_;
  int rows_left_;
  /// How far a thread moves from one turn to the next.
  int turn_rows_;
  int turn_k_;
};

}  // namespace plinalg::kernels::products
