// Where an item of the larger eigenproblems and SVDs keeps its parts, and how it is shared out.
#pragma once

#include <plinalg/types.hpp>

namespace plinalg::kernels::divide {

inline constexpr int most_side = 1024;
/// The columns that a warp of the reduction takes at a time.
inline constexpr int group_width = 4;
inline constexpr int most_reduction_warps = 16;

/// The merges of divide and conquer. At depth d, `size` indices are cut into 2^d parts.
struct Tree {
  [[nodiscard]] PLINALG_HOST_DEVICE constexpr int depths() const {
    int count = 1;
    while (1 << count < size) ++count;
    return count;
  }
  [[nodiscard]] PLINALG_HOST_DEVICE constexpr int start(int depth, int part) const {
    return part * size >> depth;
  }
  [[nodiscard]] PLINALG_HOST_DEVICE constexpr int part_of(int depth, int index) const {
    return (((index + 1) << depth) - 1) / size;
  }
  /// No part is longer. A block-diagonal matrix is stored by rows of this length.
  [[nodiscard]] PLINALG_HOST_DEVICE constexpr int width(int depth) const {
    return ((size - 1) >> depth) + 1;
  }
  /// The elements of such matrices for all lesser depths.
  [[nodiscard]] PLINALG_HOST_DEVICE constexpr int elements_above(int depth) const {
    int widths = 0;
    for (int d = 0; d < depth; ++d) widths += width(d);
    return size * widths;
  }

  int size;
};

/// What the items of a bucket have in common. An SVD is of the tall form, A or its transpose.
struct Problem {
  DType type;
  bool is_hermitian;
  int rows, cols;
  /// The matrices of vectors that are wanted.
  int sets;

  /// A bidiagonal matrix gets a column of zeros.
  [[nodiscard]] constexpr Tree tree() const { return {is_hermitian ? cols : cols + 1}; }
};

/// Where the parts of an item's slot begin, in bytes. Its header comes first.
struct SlotLayout {
  /// `blocks` share the reduction of each item.
  SlotLayout(const Problem& problem, int blocks);

  static constexpr Index header_bytes = 256;
  /// A's leading dimension.
  int ld;
  Index matrix, taus, band, places;
  /// Two of what passes from one launch of the reduction to the next, of `state_elements` each.
  Index states, state_elements;
  /// For each set, the merges' matrices and two of their products, of `set_elements` in all.
  Index sets, set_elements;
  Index end;
};

/// The dynamic shared memory of the reduction, and that of the merges.
Index reduction_bytes(const Problem& problem, int warps);
Index merge_bytes(const Problem& problem);

int reduction_warps(const Problem& problem, Index shared_bytes);
/// How many blocks share the first steps of each of `count` reductions, with a launch per step.
int reduction_blocks(const Problem& problem, Index count, int multiprocessors);
/// How many steps those are. For the rest, one block is quicker than a launch.
int shared_steps(const Problem& problem);

/// The last side of the size class that holds this one.
int class_side(Index side);
/// The largest side whose blocks fit in `shared_bytes`.
Index largest_side(DType type, Index shared_bytes);

}  // namespace plinalg::kernels::divide
