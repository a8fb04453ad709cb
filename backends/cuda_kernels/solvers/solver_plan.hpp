// The size classes of the solvers, and what a block of each class needs.
#pragma once

#include <cuda_kernels/buckets.hpp>

namespace plinalg::kernels::solvers {

/// The blocked kernels give each row a thread.
inline constexpr int most_rows = 512;
/// Up to this many right-hand sides are solved by the kernel that factors.
inline constexpr int narrow_columns = 8;

/// The columns that the blocked kernels keep on chip at a time.
constexpr int panel_width(bool complex) { return complex ? 16 : 32; }

/// Items of up to `rows` rows. `wide` ones have more than `narrow_columns` right-hand sides.
struct SizeClass {
  int rows = 0;
  bool wide = false;

  [[nodiscard]] int code() const { return 2 * rows + (wide ? 1 : 0); }
  static SizeClass from_code(int code) { return {code / 2, code % 2 != 0}; }
};

/// Sorts the items of one call into size classes.
class Classifier {
 public:
  /// `largest` is the largest side of any of the call's `count` matrices.
  Classifier(Index count, Index largest, int multiprocessors);

  [[nodiscard]] Placement operator()(Shape matrix, Index right_hand_sides) const;

 private:
  Index least_rows_ = 0;
};

/// The bytes of dynamic shared memory for a panel of `rows` rows, a diagonal block and
/// `row_maps` permutations.
std::size_t panel_bytes(DType type, int rows, int row_maps);
/// The same for a solve with at most `narrow_columns` right-hand sides.
std::size_t narrow_bytes(DType type, int rows);
/// LU tracks the input's rows, those of each panel, and the latest swaps both ways.
int lu_row_maps(DType type, int rows);

/// The largest matrix whose blocks fit in `shared_bytes`.
Index largest_extent(DType type, int shared_bytes);

/// How many blocks share the right-hand sides of each of `members` items.
Index blocks_per_item(DType type, Index members, Index most_columns);

}  // namespace plinalg::kernels::solvers
