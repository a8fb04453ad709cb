// The reduction of A z = lambda B z errs by epsilon times the largest eigenvalue. If B has a tiny
// one, that may swamp all the others, however well B can be scaled.
#pragma once

#include "drivers/driver.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {

/// A and B, as the Hermitian matrices in one of their triangles.
class Pencil {
 public:
  /// `like` has an item per problem.
  Pencil(const Driver& work, const Operand& a, const Operand& b, Triangle triangle,
         const Operand& like);

  /// Whether any item's eigenvalues reach so far that some may have lost their digits. Waits.
  [[nodiscard]] bool may_lose_digits(const Operand& values) const;
  /// Fails the items that have an eigenpair with a large backward error.
  void fail_inaccurate(Decomposition& result) const;

 private:
  const Driver& work_;
  AllowNonFinite failed_items_hold_anything_;
  Array a_;
  Array b_;
  Array a_norms_;
  Array b_norms_;
};

}  // namespace plinalg::detail
