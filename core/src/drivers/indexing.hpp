// What gathers, scatters and sums across items share, for dense and sparse tables.
#pragma once

#include "drivers/driver.hpp"

namespace plinalg::detail {

/// Notes an item whose entry in the i64 column `codes` is not 0. On the host that throws now.
void note_bad_values(const Driver& work, const Operand& codes, BadValue kind);

/// All the memory of an array whose elements lie back to back, as one column. For sizes that can
/// change, it reaches as far as their bounds.
Operand whole_span(const Operand& packed);

/// The items by columns and back to back, where the work is: they themselves, or a copy.
Array packed_items(const Driver& work, const Operand& items, std::optional<Index> count);

/// Where a sparse matrix has entries, as `ops::Locate` takes it. Absent for a dense one.
struct EntryPattern {
  Operand offsets, columns;
};

/// Checks the indices against a matrix of this shape, and adds the items to `table`: to that
/// matrix, or with a pattern to the column of its entries.
void scatter_into(const Driver& work, const Operand& items, const Operand& rows,
                  const Operand& cols, Shape shape, const EntryPattern& pattern,
                  const Operand& table);

}  // namespace plinalg::detail
