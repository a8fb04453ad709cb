// What a SparseMatrix is, whatever its element type.
#pragma once

#include <plinalg/sparse.hpp>

#include "fork_safety.hpp"
#include "memory/memory.hpp"
#include "sparse/structure.hpp"

namespace plinalg::detail {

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
  };

  /// `given` is a contiguous column on the host, with the values that the assembly was made from.
  Sparse(Context& context, Assembly assembly, const Operand& given, SparseFormat format);

  [[nodiscard]] Shape shape() const { return own_.shape; }
  [[nodiscard]] DType type() const { return own_.values.operand.type; }
  [[nodiscard]] Location location() const { return own_.values.operand.location; }
  [[nodiscard]] const SparseInfo& info() const { return info_; }

  /// Builds the transpose at first need.
  const Stored& stored(bool transposed);
  /// The reciprocals of the diagonal. Throws `NumericalError` for a zero there.
  Array inverse_diagonal(const char* operation);
  void set_values(const Operand& given);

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
                             Location location) const;
  [[nodiscard]] Array upload(const void* data, Index count, DType type, Location location) const;

  std::shared_ptr<Memory> memory_;
  SparseFormat wanted_;
  Index given_;
  Indices entry_of_;
  Stored own_;
  SparseInfo info_;
  /// Contexts on several threads may share a matrix on the host.
  ForkSafeMutex making_;
  std::optional<Stored> transpose_;
  Array inverse_diagonal_;
};

/// Throws if the matrix has been moved from.
Sparse& matrix_of(const SparseOperand& a, const char* operation);

}  // namespace plinalg::detail
