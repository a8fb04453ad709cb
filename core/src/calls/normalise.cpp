// A row-major matrix is the transpose of a column-major one, so most calls on row-major data can be
// restated as calls that BLAS takes as they are. What cannot be restated is repacked later.
#include "calls/inspect.hpp"

namespace plinalg::detail {
namespace {

bool only_row_major(const Operand& operand) {
  if (operand.table == nullptr && operand.row_stride == 1 && operand.col_stride >= operand.rows) {
    return false;
  }
  return !operand.is_plain() && operand.t().is_plain();
}

void transpose(auto&... operands) { ((operands = operands.t()), ...); }

/// Looks at a stored triangle from the other side.
void mirror(Operand& operand, Triangle& triangle) {
  transpose(operand);
  triangle = opposite(triangle);
}

void restate(ops::Copy& op) {
  if (!only_row_major(op.b)) return;
  transpose(op.a, op.b);
  if (op.part != ops::Part::all) {
    op.part = op.part == ops::Part::lower ? ops::Part::upper : ops::Part::lower;
  }
}

void restate(ops::Fill& op) {
  if (only_row_major(op.a)) transpose(op.a);
}

template <class Op>
requires std::same_as<Op, ops::Add> || std::same_as<Op, ops::Multiply>
void restate(Op& op) {
  if (only_row_major(op.c)) transpose(op.a, op.b, op.c);
}

void restate(ops::Gemm& op) {
  if (!only_row_major(op.c)) return;
  transpose(op.a, op.b, op.c);
  std::swap(op.a, op.b);
}

void restate(ops::Symm& op) {
  if (only_row_major(op.c)) {
    mirror(op.a, op.triangle);
    transpose(op.b, op.c);
    op.side = opposite(op.side);
  }
  if (!op.hermitian && only_row_major(op.a)) mirror(op.a, op.triangle);
}

// The transpose of a Hermitian matrix is its conjugate.
void restate(ops::Syrk& op) {
  if (!only_row_major(op.c)) return;
  mirror(op.c, op.triangle);
  if (op.hermitian) op.a = op.a.conj();
}

void restate(ops::Syr2k& op) {
  if (!only_row_major(op.c)) return;
  mirror(op.c, op.triangle);
  if (op.hermitian) op.a = std::exchange(op.b, op.a.conj()).conj();
}

template <std::derived_from<ops::Triangular> Op>
void restate(Op& op) {
  if (!only_row_major(op.b)) return;
  mirror(op.a, op.triangle);
  transpose(op.b);
  op.side = opposite(op.side);
}

void restate(ops::Potrf& op) {
  if (only_row_major(op.a)) mirror(op.a, op.triangle);
}

void restate(ops::Potrs& op) {
  if (!is_complex(op.factor.type) && only_row_major(op.factor)) mirror(op.factor, op.triangle);
}

template <class Op>
requires std::same_as<Op, ops::Posv> || std::same_as<Op, ops::RefinedPosv>
void restate(Op& op) {
  if (!is_complex(op.a.type) && only_row_major(op.a)) mirror(op.a, op.triangle);
}

}  // namespace

void normalise(Request& request) {
  const auto* const first = request.operands.data();
  if (std::none_of(first, first + request.operand_count, only_row_major)) return;
  ops::with_operation(ops::All{}, request.operation, [&]<class Op>(Type<Op>) {
    if constexpr (requires(Op & op) { restate(op); }) {
      Op op = ops::decode<Op>(as_call(request, {}));
      restate(op);
      request.assign(op);
    }
  });
}

}  // namespace plinalg::detail
