// Makes one element of a call's results slightly wrong, whatever the operation.
#pragma once

#include <plinalg/backend/ops/every.hpp>

namespace plinalg::planted {

/// The last item of the last output that is not a status, unless there is no other. A status that
/// is only amended is spared too, since a false failure would hide the wrong result.
inline backend::Operand last_output(const backend::Call& call) {
  namespace ops = backend::ops;
  backend::Operand victim;
  ops::with_operation(ops::Every{}, call.operation, [&]<class Op>(Type<Op>) {
    Op op = ops::decode<Op>(call);
    ops::for_each_operand(op, [&](const backend::Operand& operand, const ops::Slot& slot) {
      const bool spared =
          operand.type == DType::i32 && (victim.present() || slot.role == ops::Role::both);
      if (slot.role != ops::Role::read && operand.present() && !spared) victim = operand;
    });
  });
  return victim.item(call.count - 1);
}

/// The last diagonal element lies in either triangle. Null if there is none.
inline void* last_on_diagonal(const backend::Operand& matrix) {
  const Index last = std::min(matrix.rows, matrix.cols) - 1;
  return last < 0 ? nullptr : matrix.block(last, last, 1, 1).data;
}

inline void nudge(const backend::Call& call, float in_single, double in_double) {
  const backend::Operand output = last_output(call);
  void* element = last_on_diagonal(output);
  if (element == nullptr) return;
  if (output.type == DType::i32 || output.type == DType::i64) {
    ++*static_cast<std::int32_t*>(element);
  } else if (is_single(output.type)) {
    *static_cast<float*>(element) += in_single;
  } else {
    *static_cast<double*>(element) += in_double;
  }
}

}  // namespace plinalg::planted
