// Changes a sparse matrix's values where they lie. The new ones are brought into the order of its
// entries, from which each stored form gathers its own.
#include "drivers/indexing.hpp"
#include "sparse/sparse.hpp"

namespace plinalg::detail {

// A recording would miss the forms that are stored after it.
Array Sparse::zero_entries(const Driver& work) {
  Engine& engine = work.context().engine();
  engine.arrays().memory().refuse_while_recording(work.name());
  engine.check_reachable(work.name(), "the sparse matrix", own_.values);
  return work.filled(0, type(), same_shape, {.rows = info_.entries + 1, .cols = 1});
}

void Sparse::store_entries(const Driver& work, const Operand& entries, bool adds) {
  for_each_stored([&](Stored& stored) {
    const Operand& values = stored.values;
    if (!stored.entry_at.storage) {
      Indices entry_at(values.rows, static_cast<std::int32_t>(info_.entries));
      const std::vector<Index>& positions = positions_in(stored);
      for (std::int32_t i = 0; i < info_.entries; ++i) entry_at[positions[i]] = i;
      stored.entry_at = upload(entry_at.data(), values.rows, DType::i32, location());
    }
    const Array gathered = adds ? work.make(type(), same_shape, values) : stored.values;
    work.run(ops::Gather{entries, stored.entry_at, {}, gathered});
    const Operand one = number_like(values, 1);
    if (adds) work.run(ops::Add{one, gathered, one, values, values});
  });
  inverse_diagonal_ = {};
}

void Sparse::set_values(Context& context, const Operand& given) {
  const Operand column = as_column(given);
  if (column.cols > 1)
    throw_mismatch("set_values", {}, {"it must be a vector", &given}, "the source", "");
  expect_values(column.elements());
  const Driver work(context, "set_values", location(), Lifetime::temporary);
  const Array entries = zero_entries(work);
  if (entry_of_.empty()) {
    work.run(ops::Copy{column.block(0, 0, given_, 1), entries.operand.block(0, 0, given_, 1)});
  } else {
    if (!places_.storage) {
      const std::vector<Index> places(entry_of_.begin(), entry_of_.end());
      places_ = upload(places.data(), given_, DType::i64, location());
    }
    work.run(ops::AddRows{column, places_, entries});
  }
  store_entries(work, entries, false);
}

void Sparse::scatter_add(Context& context, const Operand& items, const Operand& rows,
                         const Operand& cols) {
  const Driver work(context, "scatter_add", location(), Lifetime::temporary);
  const Array entries = zero_entries(work);
  if (!offsets_.storage) {
    const Structure structure = contents(work.name()).structure;
    columns_ = upload(structure.columns.data(), structure.entries(), DType::i32, location());
    offsets_ = upload(structure.offsets.data(), shape().rows + 1, DType::i32, location());
  }
  scatter_into(work, items, rows, cols, shape(), {offsets_, columns_}, entries);
  store_entries(work, entries, true);
}

void scatter_add(Context& context, const Operand& items, const Operand& rows, const Operand& cols,
                 const SparseOperand& a) {
  matrix_of(a, "scatter_add").scatter_add(context, items, rows, cols);
}

}  // namespace plinalg::detail
