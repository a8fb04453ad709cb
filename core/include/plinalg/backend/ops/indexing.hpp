// Operations that go by indices. Those are i32 or i64, and count from 0. One that is out of range
// touches no memory, and it is for `CheckIndices` to report it.
#pragma once

#include <plinalg/backend/ops/declaration.hpp>

namespace plinalg::backend::ops {

/// An absent list passes.
inline Mismatch require_list(const Operand& indices) {
  return require(!indices.present() || indices.width() == 1, "it must be one column", indices);
}

/// The i64 `code` is 0 if every index is below the integer `limit` and not negative. Otherwise it
/// stands for the first that is not, by columns.
struct CheckIndices {
  static constexpr std::uint32_t id = 31;
  static constexpr const char* name = "check_indices";
  static constexpr Family family = Family::reduction;
  static constexpr bool takes_integers = true;
  Operand indices, limit, code;

  /// Never 0.
  PLINALG_HOST_DEVICE static constexpr Index code_of(Index index) {
    return index == 0 ? zero : index;
  }
  static constexpr Index index_of(Index code) { return code == zero ? 0 : code; }

  void fields(auto& v) {
    v(indices, in("the indices", layout::any));
    v(limit, scalar_in("the limit"));
    v(code, scalar_out("the code"));
  }
  static Mismatch mismatch() { return {}; }
  double flops() const { return volume(indices.rows, indices.cols); }

 private:
  static constexpr Index zero = std::numeric_limits<Index>::min();
};

/// result(i, j) = table(rows[i], cols[j]), or without `cols` table(rows[i], j). An index that is
/// out of range gives NaN.
struct Gather {
  static constexpr std::uint32_t id = 16;
  static constexpr const char* name = "gather";
  static constexpr Family family = Family::elementwise;
  Operand table, rows, cols, result;

  void fields(auto& v) {
    v(table, in("the table", layout::any));
    v(rows, in("the list of rows", layout::any));
    v(cols, in("the list of columns", layout::any));
    v(result, out("the result", layout::any));
  }
  Mismatch mismatch() const {
    return require_list(rows) | require_list(cols) |
           require(result.height() == rows.height(), "they must have as many rows", rows, result) |
           (cols.present() ? require(result.width() == cols.height(),
                                     "the latter must have a column per index", cols, result)
                           : require(result.width() == table.width(),
                                     "they must have as many columns", table, result));
  }
  double flops() const { return volume(rows.rows, cols.present() ? cols.rows : table.cols); }
};

/// The i64 place of each element (rows[i], cols[j]) of a `height` x `width` matrix, or -1 if it has
/// none. It is row + col * height, or in a CSR pattern, given by its i32 `offsets` and ascending
/// `columns`, the number of the entry. Absent `cols` stand for one 0.
struct Locate {
  static constexpr std::uint32_t id = 17;
  static constexpr const char* name = "locate";
  static constexpr Family family = Family::elementwise;
  static constexpr bool takes_integers = true;
  Operand rows, cols, offsets, columns, places;
  Index height = 0;
  Index width = 0;

  struct Rule {
    PLINALG_HOST_DEVICE Index operator()(Index row, Index col) const {
      if (row < 0 || row >= height || col < 0 || col >= width) return -1;
      if (offsets == nullptr) return row + col * height;
      Index first = offsets[row];
      for (Index end = offsets[row + 1]; first < end;) {
        const Index middle = (first + end) / 2;
        if (columns[middle] == col) return middle;
        columns[middle] < col ? first = middle + 1 : end = middle;
      }
      return -1;
    }

    const std::int32_t* offsets;
    const std::int32_t* columns;
    Index height, width;
  };

  void fields(auto& v) {
    v(rows, in("the list of rows", layout::any));
    v(cols, in("the list of columns", layout::any));
    v(offsets, in("the offsets"));
    v(columns, in("the columns"));
    v(places, out("the places", layout::any));
    v(height);
    v(width);
  }
  Mismatch mismatch() const {
    return require_list(rows) | require_list(cols) |
           require(places.sides() == Sides{rows.height(), cols.present() ? cols.height() : 1},
                   "there must be a place for each element", rows, places);
  }
  double flops() const { return volume(rows.rows, cols.present() ? cols.rows : 1); }
  [[nodiscard]] Rule rule() const {
    return {static_cast<const std::int32_t*>(offsets.data),
            static_cast<const std::int32_t*>(columns.data), height, width};
  }
};

/// Adds row i of `values` to row places[i] of the table, or with `by_elements` the single column's
/// entry i to the element at that place of `Locate`'s. The places are i64. The order of each sum
/// depends on them alone. It takes no batches.
struct AddRows {
  static constexpr std::uint32_t id = 18;
  static constexpr const char* name = "add_rows";
  static constexpr Family family = Family::elementwise;
  Operand values, places, table;
  bool by_elements = false;

  void fields(auto& v) {
    v(values, in("the values", layout::any));
    v(places, in("the places"));
    v(table, sometimes_out("the table", layout::any));
    v(by_elements);
  }
  Mismatch mismatch() const {
    return require(places.sides() == Sides{values.height(), 1}, "each row needs a place", values,
                   places) |
           require(values.width() == (by_elements ? 1 : table.width()),
                   "they must have as many columns", values, table);
  }
  double flops() const { return volume(values.rows, values.cols); }
  [[nodiscard]] Index end_of_places() const { return by_elements ? table.elements() : table.rows; }
};

/// Sorts terms by their target, and keeps the order within each. The i32 `order` lists the terms,
/// and row t of the i64 `runs` has where target t's begin in it, and how many they are. The sides
/// of terms and of targets are i32 columns or numbers. A term whose target does not exist, or has
/// another shape, belongs to no run and gets `CheckIndices`' code for its target. It takes no
/// batches.
struct GroupTerms {
  static constexpr std::uint32_t id = 19;
  static constexpr const char* name = "group_terms";
  static constexpr Family family = Family::elementwise;
  static constexpr bool takes_integers = true;
  Operand targets, term_rows, term_cols, target_rows, target_cols, order, codes, runs;

  struct Rule {
    /// The target, or their number if it will not do.
    PLINALG_HOST_DEVICE Index operator()(Index term, Index target) const {
      const bool fits = target >= 0 && target < count && term_rows[term] == target_rows[target] &&
                        term_cols[term] == target_cols[target];
      return fits ? target : count;
    }

    PerItemIndex term_rows, term_cols, target_rows, target_cols;
    Index count;
  };

  void fields(auto& v) {
    v(targets, in("the targets", layout::any));
    v(term_rows, in("the terms' rows"));
    v(term_cols, in("the terms' columns"));
    v(target_rows, in("the targets' rows"));
    v(target_cols, in("the targets' columns"));
    v(order, out("the order"));
    v(codes, out("the codes"));
    v(runs, out("the runs"));
  }
  Mismatch mismatch() const {
    return require(targets.sides() == order.sides(), "they must agree", targets, order) |
           require(targets.sides() == codes.sides(), "they must agree", targets, codes);
  }
  double flops() const { return volume(targets.rows, 20); }
  [[nodiscard]] Rule rule() const {
    return {entries_of(term_rows), entries_of(term_cols), entries_of(target_rows),
            entries_of(target_cols), runs.rows};
  }
};

/// C = beta C plus `length` terms of C's shape: those that `order` lists from `first` on, or
/// without it those with these numbers. Term i lies by columns in the one column `terms`, from
/// `step` times starts[i], or without the i64 `starts` times i. With beta = 0, C is not read. The
/// order of each sum depends on the shapes and the lists alone.
struct SumTerms {
  static constexpr std::uint32_t id = 33;
  static constexpr const char* name = "sum_terms";
  static constexpr Family family = Family::reduction;
  Operand beta, terms, starts, order, first, length, c;
  Index step = 0;
  /// Of all items together.
  Index term_count = 0;

  struct Rule {
    [[nodiscard]] PLINALG_HOST_DEVICE Index start_of(Index place) const {
      const Index term = order != nullptr ? order[place] : place;
      return step * (starts != nullptr ? starts[term] : term);
    }

    const Index* starts;
    const std::int32_t* order;
    Index step;
  };

  void fields(auto& v) {
    v(beta, scalar_in("beta"));
    v(terms, in("the terms"));
    v(starts, in("the starts"));
    v(order, in("the order"));
    v(first, scalar_in("the first term"));
    v(length, scalar_in("the number of terms"));
    v(c, beta.is_number(0) ? out("C", layout::any) : sometimes_out("C", layout::any));
    v(step);
    v(term_count);
  }
  Mismatch mismatch() const { return require_list(terms); }
  double flops() const { return volume(c.rows, c.cols); }
  [[nodiscard]] Rule rule() const {
    return {static_cast<const Index*>(starts.data), static_cast<const std::int32_t*>(order.data),
            step};
  }
};

using Indexing = List<CheckIndices, Gather, Locate, AddRows, GroupTerms, SumTerms>;

}  // namespace plinalg::backend::ops
