// What an item of Syevd or Gesvd gets: lanes, shared memory, and a record in the workspace.
#pragma once

#include <plinalg/types.hpp>

namespace plinalg::kernels::orthogonal {

/// Where the arrays of one item begin in its share of shared memory, in elements.
struct Footprint {
  /// For a band of `size` values, from a matrix of `rows` x `cols`.
  constexpr Footprint(int size, int rows, int cols)
      : ld(rows | 1), band(4 * size), matrix(band + band_elements(size)), end(matrix + ld * cols) {}

  /// Two diagonals. The second has a spare element, as a sweep reads one step ahead.
  static constexpr int band_elements(int size) { return 2 * size; }

  /// Odd, so that lanes meet no bank conflict whether they take a row or a column each.
  int ld;
  /// The elements ahead of the band hold two sweeps' rotations.
  int band, matrix, end;
};

inline constexpr int fewest_lanes = 2;
inline constexpr int most_lanes = 64;

/// How many entries of a row in registers are worked on or skipped together.
constexpr int row_group(int row_length) { return row_length <= 16 ? 4 : 8; }

/// What every item of a size class is given.
struct TeamLayout {
  /// The most values of an item.
  int side = 0;
  int lanes = 0;
  int elements = 0;
  /// The registers for a lane's row of vectors; 0 if they stay in shared memory.
  int row_length = 0;

  /// A block is at least a warp.
  [[nodiscard]] constexpr int teams_per_block() const { return lanes < 32 ? 32 / lanes : 1; }
};

TeamLayout share_of(int size_class);

/// What each of `count` bands of up to `side` values is given while it is diagonalized.
TeamLayout chase_share(int side, Index count, Index multiprocessors);

/// The smallest class that holds an item, which must be no larger than `most_on_chip` allows.
/// A `full` item has square matrices of vectors.
int spectral_class_of(Shape shape, bool full = false);

/// Beyond this side, divide and conquer is faster. Complex items always go there.
Index most_on_chip(DType type);

/// What passes from kernel to kernel for one item: where its parts begin, in elements.
struct RecordLayout {
  /// `sets` is the number of matrices of vectors that are wanted.
  constexpr RecordLayout(int side, int sets)
      : vector_sets(sets),
        log_capacity((side < 32 ? 6 : 5) * side * side / 4 + 6 * side),
        taus(band + Footprint::band_elements(side)),
        logs(taus + 2 * side),
        end(logs + sets * 2 * log_capacity) {}

  /// The iteration's state lies ahead of the band.
  static constexpr int band = 8;
  int vector_sets;
  /// In rotations. A random matrix needs about 1.2 side^2 + 3 side, and a small one strays further
  /// from that.
  int log_capacity;
  int taus, logs, end;
};

}  // namespace plinalg::kernels::orthogonal
