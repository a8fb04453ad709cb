#include "sparse/block_jacobi.hpp"

#include <fmt/core.h>

namespace plinalg::detail {
namespace {

Sizes block_sides(const Driver& work, const Sizes& given, Index rows) {
  if (given.count()) return work.segments_of(given, rows, "Jacobi blocks", "rows");
  const Index side = given.max();
  if (side < 1) {
    throw ArgumentError(
        fmt::format("{}: jacobi_blocks is {}; it must be at least 1", work.name(), side));
  }
  return work.context().engine().arrays().sizes().of(
      rows > 0 ? (rows - 1) / side + 1 : 0,
      [&](Index i) { return std::min(side, rows - i * side); });
}

/// On the host.
Array diagonal_blocks(const Driver& work, const Sparse& a, const Sizes& sides) {
  const Sparse::Contents own = a.contents(work.name());
  const Driver on_host(work.context(), work.name(), Location::host, Lifetime::result);
  Array blocks = on_host.make(a.type(), {sides, sides}, sides.count());
  with_element(a.type(), [&]<class T>(Type<T>) {
    const auto* values = reinterpret_cast<const T*>(own.values.data());
    for (Index i = 0, first = 0; i < count_of(blocks); first += sides[i++]) {
      const Item<T> block = blocks.operand.item(i).as<T>();
      std::fill_n(block.data, block.rows * block.cols, T{});
      for (Index row = first; row < first + block.rows; ++row) {
        for (Index at = own.structure.offsets[row]; at < own.structure.offsets[row + 1]; ++at) {
          const Index col = own.structure.columns[at] - first;
          if (col >= 0 && col < block.cols) block(row - first, col) = values[at];
        }
      }
    }
  });
  return blocks;
}

}  // namespace

Application block_jacobi(const Driver& work, const SparseOperand& a, const Sizes& given) {
  const Sizes sides = block_sides(work, given, a.shape.rows);
  const Array blocks = diagonal_blocks(work, *a.matrix, sides);
  const Operand stored = a.transposed ? blocks.operand.t() : blocks.operand;
  Status status;
  const Array found = inverse(work.context(), work.placed(a.conjugated ? stored.conj() : stored),
                              NearSingular::fail, &status);
  const std::vector<ItemStatus> outcomes = status.read();
  if (const auto bad = std::ranges::find_if_not(outcomes, &ItemStatus::ok); bad != outcomes.end()) {
    throw NumericalError(
        fmt::format(
            "{}: diagonal block {} of A is {}, so it cannot precondition; choose other blocks",
            work.name(), bad - outcomes.begin(),
            bad->failure == Failure::singular ? "singular" : "not finite"),
        *bad);
  }
  const Array inverses = found.operand.location == work.location() ? found : work.copy_of(found);
  // A solver passes the same vectors step after step, and new views take as long as the product.
  return [&work, sides, inverses, views = std::array<Array, 2>()](const Operand& r,
                                                                  const Operand& z) mutable {
    const auto split = [&](const Operand& vector, Array& known) -> const Array& {
      if (!known.table || known.operand.data != vector.data) known = split_rows(vector, sides);
      return known;
    };
    work.run(ops::Gemm{number_like(r, 1), inverses, split(r, views[0]), number_like(r, 0),
                       split(z, views[1])});
  };
}

}  // namespace plinalg::detail
