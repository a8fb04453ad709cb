// A large item is factored in steps until the rest fits one block's kernel, which is far quicker.
#pragma once

#include <cuda_device/rounding.hpp>
#include <plinalg/batch_table.hpp>

namespace plinalg::kernels {

/// The columns, in whole panels, after which no more than `most` are left of `side`.
constexpr int leading_columns(Index side, Index most) {
  constexpr Index panel = 32;
  return static_cast<int>(gpu::round_up(std::max<Index>(side - most, 0), panel));
}

/// Every item without its first rows and columns. A smaller item gets negative sides.
template <class T>
BatchTable<T> trailing(BatchTable<T> table, Index rows, Index cols) {
  if (table.transposed) std::swap(rows, cols);
  table.layouts.rows.all -= rows;
  table.layouts.cols.all -= cols;
  table.layouts.row_shift += rows * Index{sizeof(T)};
  table.layouts.col_shift += cols * Index{sizeof(T)};
  return table;
}

}  // namespace plinalg::kernels
