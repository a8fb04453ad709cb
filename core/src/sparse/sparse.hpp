// What a SparseMatrix is, whatever its element type.
#pragma once

#include <plinalg/detail/fork_safety.hpp>
#include <plinalg/sparse.hpp>

#include "memory/memory.hpp"
#include "sparse/structure.hpp"

namespace plinalg::detail {

class Driver;

class Sparse {
 public:
  /// One orientation of the matrix, as `ops::Spmm` takes it.
  struct Stored {
    Shape shape;
    backend::ops::SparseForm form;
    Array pattern;
    Array values;
    /// The entry here that each of the matrix's own entries is; empty for the matrix itself.
    Indices entry_of;
    /// Where each of the matrix's own entries lies among `values`. Made when they are replaced.
    std::vector<Index> positions;
    /// The other way round, in resident i32, with the number of entries for padding.
    Array entry_at;
    Index products = 0;
  };

  /// `given` is a contiguous column on the host, with the values that the assembly was made from.
  Sparse(Context& context, Assembly assembly, const Operand& given, SparseFormat format);

  [[nodiscard]] Shape shape() const { return own_.shape; }
  [[nodiscard]] DType type() const { return own_.values.operand.type; }
  [[nodiscard]] Location location() const { return own_.values.operand.location; }
  [[nodiscard]] const SparseInfo& info() const { return info_; }

  /// Builds the transpose at first need.
  const Stored& stored(bool transposed);
  /// The same, for one more product, which may be the one after which ELL is worth making.
  const Stored& for_product(bool transposed);
  /// The reciprocals of the diagonal. Throws `NumericalError` for a zero there.
  Array inverse_diagonal(const char* operation);
  void set_values(const Operand& given);
  void set_values(Context& context, const Operand& given);
  void scatter_add(Context& context, const Operand& items, const Operand& rows,
                   const Operand& cols);

  /// A copy on the host, with a value per entry.
  struct Contents {
    Structure structure;
    std::vector<std::byte> values;
  };
  [[nodiscard]] Contents contents(const char* operation) const;

 private:
  /// A matrix on the host is no part of its context, since any context may read it.
  [[nodiscard]] Turn take_turn() const;
  [[nodiscard]] Stored store(const Structure& structure, const std::byte* values, DType type,
                             Location location, SparseFormat format) const;
  [[nodiscard]] Contents contents_of(const Stored& stored) const;
  void convert(Stored& stored);
  void expect_values(Index count) const;
  /// Every form that a product or a recording may read.
  void for_each_stored(const std::function<void(Stored&)>& visit);
  static const std::vector<Index>& positions_in(Stored& stored);
  /// A column with a place for each entry, and one more for padding.
  Array zero_entries(const Driver& work);
  void store_entries(const Driver& work, const Operand& entries, bool adds);
  [[nodiscard]] Array upload(const void* data, Index count, DType type, Location location) const;

  std::shared_ptr<Memory> memory_;
  /// `automatic` only where ELL is faster.
  SparseFormat wanted_;
  Index given_;
  Indices entry_of_;
  Stored own_;
  SparseInfo info_;
  /// Contexts on several threads may share a matrix on the host.
  ForkSafeMutex making_;
  std::optional<Stored> transpose_;
  /// Forms that were converted while a recording had them.
  std::vector<Stored> former_;
  Array inverse_diagonal_;
  /// Made for resident updates: `entry_of_` in i64, and the pattern as CSR.
  Array places_, offsets_, columns_;
};

/// Throws if the matrix has been moved from.
Sparse& matrix_of(const SparseOperand& a, const char* operation);

}  // namespace plinalg::detail
