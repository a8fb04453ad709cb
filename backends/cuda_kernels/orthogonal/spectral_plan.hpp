// How much shared memory and how many lanes an item of Syevd or Gesvd gets.
#pragma once

#include <cuda_kernels/buckets.hpp>

namespace plinalg::kernels::orthogonal {

enum class Problem { eigen, singular_values, singular_vectors };

/// Where the arrays of one item begin in its share of shared memory, in elements.
struct Footprint {
  /// For an item with `rows` >= `cols`, which has a square of left vectors if it is `full`.
  constexpr Footprint(Problem problem, int rows, int cols, bool full = false)
      : left_cols(full ? rows : cols),
        left_ld(rows | 1),
        right_ld(cols | 1),
        right_turns(problem == Problem::eigen ? 0 : 4 * cols),
        diagonal(right_turns + 4 * cols),
        off_diagonal(diagonal + cols + 1),
        left(off_diagonal + cols + 1),
        right(left + left_ld * (problem == Problem::eigen ? cols + 1 : left_cols)),
        end(right + (problem == Problem::singular_vectors ? right_ld * cols : 0)) {}

  int left_cols;
  /// Odd, so that lanes meet no bank conflict whether they take a row or a column each.
  int left_ld, right_ld;
  /// Two sweeps' rotations, of two elements each.
  int left_turns = 0, right_turns;
  /// Each has a spare element, as a sweep reads one step ahead.
  int diagonal, off_diagonal;
  /// The matrix, which becomes the left vectors, and the right vectors.
  int left, right;
  int end;
};

inline constexpr int fewest_lanes = 4;

/// What every item of a size class is given.
struct Share {
  int lanes = 0;
  int elements = 0;

  /// A block is at least a warp.
  [[nodiscard]] constexpr int teams_per_block() const { return lanes < 32 ? 32 / lanes : 1; }
};

Share share_of(Problem problem, int size_class);

/// The smallest class that holds an item, which must be no larger than `largest_side` allows.
Placement place_spectral(Problem problem, Shape shape, bool full = false);

/// The largest side whose items fit a block's shared memory.
Index largest_side(Problem problem, Index element_bytes, Index shared_bytes);

}  // namespace plinalg::kernels::orthogonal
