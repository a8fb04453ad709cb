// What the eigenvalue and singular value operations have in common.
#pragma once

#include "elements.hpp"

namespace plinalg::cpu {

/// Runs `solve` on a finite A, writes the status, and fills a failed item's `outputs` with NaN.
template <class Solve>
void decompose(const Operand& a, ops::Part part, const Operand& codes,
               std::initializer_list<Operand> outputs, Solve solve) {
  namespace status = backend::status;
  std::int32_t code = all_finite(a, part) ? status::ok : status::not_finite;
  if (code == status::ok && !a.empty() && with_element(a.type, solve) != 0) {
    code = status::not_converged;
  }
  store<std::int32_t>(codes, code);
  if (code == status::ok) return;
  for (const Operand& output : outputs) fill_with_nan(output);
}

}  // namespace plinalg::cpu
