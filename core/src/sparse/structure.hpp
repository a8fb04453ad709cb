// Where a sparse matrix has entries, on the host and apart from their values.
#pragma once

#include <plinalg/backend/sparse_layout.hpp>
#include <plinalg/detail/sparse_size.hpp>
#include <plinalg/host_matrix.hpp>
#include <span>

namespace plinalg::detail {

using Indices = std::vector<std::int32_t>;

/// CSR, with each row's columns ascending and distinct.
struct Structure {
  Shape shape;
  Indices offsets;
  Indices columns;

  [[nodiscard]] Index entries() const { return std::ssize(columns); }
  [[nodiscard]] std::span<const std::int32_t> row(Index i) const {
    return {columns.data() + offsets[i], columns.data() + offsets[i + 1]};
  }
  /// Element (i, j) of the matrix that has these values, one per entry.
  template <class T>
  [[nodiscard]] T element(const T* values, Index i, Index j) const {
    const auto stored = row(i);
    const auto at = std::lower_bound(stored.begin(), stored.end(), j);
    return at != stored.end() && *at == j ? values[offsets[i] + (at - stored.begin())] : T{};
  }
  [[nodiscard]] Index csr_bytes(DType type) const {
    return 4 * (shape.rows + 1) + (4 + size_of(type)) * entries();
  }
};

/// A structure, and how it came from a list of values.
struct Assembly {
  Structure structure;
  /// The entry that each value goes to, or -1 for none. Empty if value i is entry i.
  Indices entry_of;
};

/// From coordinates within the shape. Those whose row is -1 are left out.
Assembly assemble(Shape shape, const Indices& rows, const Indices& columns);
/// From CSR whose columns may be in any order, and repeat.
Assembly assemble(Structure unsorted);
Assembly transpose(const Structure& structure);

/// A structure in one of the formats.
struct Encoding {
  backend::ops::SparseForm form;
  Indices words;
  /// Entries and padding.
  Index values = 0;

  [[nodiscard]] Index bytes(DType type) const {
    return 4 * std::ssize(words) + values * size_of(type);
  }
};

Encoding encode_csr(const Structure& structure);
/// At most 1.5 times CSR's size, but for the few slices that even a tiny matrix needs.
Encoding encode_ell(const Structure& structure, DType type);

template <class Record>
void append_records(Indices& words, const std::vector<Record>& records) {
  const std::size_t before = words.size();
  words.resize(before + backend::sparse::quad * records.size());
  if (!records.empty())
    std::memcpy(&words[before], records.data(), std::span(records).size_bytes());
}

}  // namespace plinalg::detail
