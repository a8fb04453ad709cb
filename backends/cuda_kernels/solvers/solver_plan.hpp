// The size classes of the solvers, and what a block of each class needs.
#pragma once

#include <plinalg/types.hpp>

namespace plinalg::kernels::solvers {

/// The blocked kernels give each row a thread.
inline constexpr int most_rows = 512;
/// Larger items, up to this side, are worked on in panels by many blocks.
inline constexpr int most_side = 2048;
/// Up to this many right-hand sides are solved by the kernel that factors.
inline constexpr int narrow_columns = 8;

/// The columns that a warp keeps in registers at a time, in Cholesky and the solves.
constexpr int panel_width(bool complex) { return complex ? 16 : 32; }
/// The rows that one step of block elimination solves.
constexpr int step_width(bool complex) { return complex ? 8 : 16; }
/// An odd number of pairs, so that rows start in different banks.
constexpr int panel_pitch(int cols) { return cols + 2; }

/// Items of up to `rows` rows. `wide` ones have more than `narrow_columns` right-hand sides.
struct SizeClass {
  int rows = 0;
  bool wide = false;

  /// Whole warps with a thread per row.
  [[nodiscard]] int threads() const { return (rows + 31) / 32 * 32; }
  [[nodiscard]] int code() const { return 2 * rows + (wide ? 1 : 0); }
  static SizeClass from_code(int code) { return {code / 2, code % 2 != 0}; }
};

/// Sorts the items of one call into size classes.
class Classifier {
 public:
  /// `largest` is the largest side of any of the call's `count` matrices.
  Classifier(Index count, Index largest, int multiprocessors);

  [[nodiscard]] SizeClass operator()(Shape matrix, Index right_hand_sides) const;

 private:
  Index least_rows_ = 0;
};

/// The bytes of dynamic shared memory for a panel, for LU with that panel, and for Cholesky.
std::size_t panel_bytes(DType type, int rows, int cols);
std::size_t lu_bytes(DType type, int rows, int cols);
std::size_t cholesky_bytes(DType type, int rows);

/// The warps that factor one of `count` matrices of up to `rows` rows.
int cholesky_warps(int rows, Index count, int multiprocessors);
/// The columns that LU keeps on chip. A block that is `alone` on its multiprocessor takes all of
/// `shared_bytes`; otherwise several share them, to hide each other's serial steps.
int lu_panel_columns(DType type, int rows, bool alone, int shared_bytes);

/// The largest matrix whose blocks fit in `shared_bytes`.
Index largest_extent(DType type, int shared_bytes);

/// Whether so few complex items gain from Cholesky in panels, though a block could hold each.
constexpr bool spreads_cholesky(DType type, Index extent, Index count) {
  return is_complex(type) && extent > 384 && count >= 8 && count <= 16;
}

/// How many blocks share the right-hand sides of each of `members` items.
Index blocks_per_item(DType type, Index members, Index most_columns);

}  // namespace plinalg::kernels::solvers
