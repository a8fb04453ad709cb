// The pattern of a sparse matrix: one array of 32-bit words, aligned to 16 bytes.
//
//   CSR   long rows | pieces | an offset per row, and the end | a column per entry
//   ELL   long rows | slices | each slice's indices
//
// ELL's rows and columns count blocks. A slice has 32 lanes and `width` slots, and a lane holds a
// block or padding in each slot. docs/sparse.md has a picture.
#pragma once

#include <array>
#include <cstring>
#include <numeric>
#include <plinalg/backend/ops/sparse.hpp>
#include <vector>

namespace plinalg::backend::sparse {

inline constexpr int lanes = 32;
/// Each of the three records below is a quad of words, and a slice's indices start at one.
inline constexpr Index quad = 4;

/// Any row of CSR with more entries is listed as a long row.
inline constexpr Index longest_whole_row = 256;

/// A row whose pieces are summed apart and then added in order.
struct LongRow {
  std::int32_t row, first_piece, pieces, unused;
};

/// Some of the entries of a long row of CSR.
struct Piece {
  std::int32_t begin, end, unused[2];
};

enum class Coding : std::uint8_t {
  /// The lanes are consecutive rows. Each slot has two words: column minus row, and a bit per lane
  /// that has a block there.
  diagonals = 0,
  /// First come the rows, with -1 for none, rounded up to a quad. Then, unless the width is 0, each
  /// lane's starting column, and its steps from column to column, with 0 for padding. A step has
  /// this many bytes, and a word holds consecutive steps of one lane, the first in its low bits.
  steps8 = 1,
  steps16 = 2,
  steps32 = 4,
};

struct Slice {
  /// The slots of all earlier slices.
  std::uint32_t first_slot;
  /// Where its indices start, counted from the first slice's.
  std::uint32_t first_quad;
  /// For diagonals, the first row. Otherwise its number as a long row's piece, or -1.
  std::int32_t target;
  std::uint16_t width;
  Coding coding;
  /// A power of two. A row's blocks are dealt to its lanes in turn.
  std::uint8_t lanes_per_row;

  [[nodiscard]] PLINALG_HOST_DEVICE bool is_piece() const {
    return coding != Coding::diagonals && target >= 0;
  }
  [[nodiscard]] PLINALG_HOST_DEVICE int row_words() const {
    return lanes_per_row > lanes / quad ? quad : lanes / lanes_per_row;
  }
};

/// Where element (i, j) of a block lies among the values. Slots count from the first slice's.
PLINALG_HOST_DEVICE constexpr Index value_position(Index block, Index slot, int lane, Index i = 0,
                                                   Index j = 0) {
  return ((slot * block + i) * block + j) * lanes + lane;
}

/// Finds the parts of a pattern. Its functions read them, and so need it in host memory.
struct Pattern {
  Pattern(const void* words, Index row_count, const ops::SparseForm& how)
      : form(how),
        rows(row_count),
        long_rows(static_cast<const std::int32_t*>(words)),
        table(long_rows + quad * form.long_rows),
        body(table + quad * (form.block == 0 ? form.pieces : form.slices)) {}
  explicit Pattern(const ops::Spmm& op) : Pattern(op.pattern.data, op.y.rows, op.form) {}

  ops::SparseForm form;
  Index rows;
  const std::int32_t* long_rows;
  /// The pieces or the slices.
  const std::int32_t* table;
  /// CSR's offsets, or the slices' indices.
  const std::int32_t* body;

  [[nodiscard]] PLINALG_HOST_DEVICE const std::int32_t* csr_columns() const {
    return body + rows + 1;
  }

  [[nodiscard]] LongRow long_row(Index i) const { return record<LongRow>(long_rows, i); }
  [[nodiscard]] Slice slice(Index i) const { return record<Slice>(table, i); }

  /// -1 if the lane has none.
  [[nodiscard]] Index row_of(const Slice& slice, int lane) const {
    if (slice.coding == Coding::diagonals) return slice.target + lane;
    return body[quad * slice.first_quad + lane / slice.lanes_per_row];
  }

  /// Calls `visit(lane, column, slot)` for each block, those of a row by ascending column.
  template <class Visit>
  void for_each_block(const Slice& slice, Visit visit) const {
    const auto* words = reinterpret_cast<const std::uint32_t*>(body) + quad * slice.first_quad;
    if (slice.coding == Coding::diagonals) {
      for (Index k = 0; k < slice.width; ++k) {
        const Index column = Index{slice.target} + static_cast<std::int32_t>(words[2 * k]);
        for (int lane = 0; lane < lanes; ++lane) {
          if ((words[2 * k + 1] >> lane & 1U) != 0)
            visit(lane, column + lane, slice.first_slot + k);
        }
      }
      return;
    }
    if (slice.width == 0) return;
    std::array<std::uint32_t, lanes> columns;
    std::copy_n(words + slice.row_words(), lanes, columns.begin());
    const Index bits = 8 * static_cast<Index>(slice.coding);
    for (Index k = 0; k < slice.width; ++k) {
      const std::uint32_t* steps = words + slice.row_words() + lanes * (1 + k * bits / 32);
      for (int lane = 0; lane < lanes; ++lane) {
        const std::uint32_t step = steps[lane] >> (k * bits % 32) & ~0U >> (32 - bits);
        if (step != 0) visit(lane, Index{columns[lane] += step}, slice.first_slot + k);
      }
    }
  }

  /// Calls `visit(row, column, position)` for each entry, those of a row by ascending column.
  template <class Visit>
  void for_each_entry(Visit visit) const {
    const Index side = form.block;
    for (Index row = 0; side == 0 && row < rows; ++row) {
      for (Index at = body[row]; at < body[row + 1]; ++at) visit(row, Index{csr_columns()[at]}, at);
    }
    for (Index s = 0; s < form.slices; ++s) {
      const Slice current = slice(s);
      std::array<Index, lanes> first_rows;
      for (int lane = 0; lane < lanes; ++lane) first_rows[lane] = row_of(current, lane) * side;
      for_each_block(current, [&](int lane, Index column, Index slot) {
        for (Index i = 0; i < side; ++i) {
          for (Index j = 0; j < side; ++j) {
            visit(first_rows[lane] + i, column * side + j, value_position(side, slot, lane, i, j));
          }
        }
      });
    }
  }

 private:
  template <class Record>
  static Record record(const std::int32_t* records, Index i) {
    static_assert(sizeof(Record) == quad * sizeof(std::int32_t));
    Record result;
    std::memcpy(&result, records + quad * i, sizeof result);
    return result;
  }
};

/// The pattern of either format as CSR, with each entry's position among the stored values.
struct Unpacked {
  explicit Unpacked(const Pattern& pattern) : offsets(pattern.rows + 1) {
    pattern.for_each_entry([&](Index row, Index, Index) { ++offsets[row + 1]; });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    columns.resize(offsets.back());
    positions.resize(offsets.back());
    std::vector<std::int32_t> next = offsets;
    pattern.for_each_entry([&](Index row, Index column, Index position) {
      columns[next[row]] = static_cast<std::int32_t>(column);
      positions[next[row]++] = position;
    });
  }

  std::vector<std::int32_t> offsets;
  std::vector<std::int32_t> columns;
  std::vector<Index> positions;
};

}  // namespace plinalg::backend::sparse
