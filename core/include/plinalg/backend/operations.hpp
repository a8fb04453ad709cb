// The list of operations, and their passage from a `Call` back to a struct.
#pragma once

#include <optional>
#include <plinalg/backend/ops/elementwise.hpp>
#include <plinalg/backend/ops/factorizations.hpp>
#include <plinalg/backend/ops/functions.hpp>
#include <plinalg/backend/ops/hermitian.hpp>
#include <plinalg/backend/ops/indexing.hpp>
#include <plinalg/backend/ops/products.hpp>
#include <plinalg/backend/ops/reductions.hpp>
#include <plinalg/backend/ops/spectra.hpp>
#include <plinalg/backend/ops/spectral.hpp>

namespace plinalg::backend::ops {

/// The dense operations, which the `cpu` and `cuda` backends have in full.
using All = decltype(Products{} + Elementwise{} + Reductions{} + HermitianChecks{} +
                     Factorizations{} + Spectral{} + Spectra{} + Functions{} + Indexing{});

namespace detail {

struct Decoder {
  const Call& call;
  std::size_t operands = 0;
  std::size_t options = 0;

  [[gnu::always_inline]] void operator()(Operand& operand, const Slot& /*slot*/) {
    if (operands < call.operand_count) operand = call.operands[operands++];
  }
  template <class Option>
  void operator()(Option& option) {
    option = static_cast<Option>(options < call.option_count ? call.options[options++] : 0);
  }
};

template <class Function>
struct OperandVisitor {
  Function& function;
  void operator()(Operand& operand, const Slot& slot) { function(operand, slot); }
  void operator()(auto& /*option*/) {}
};

}  // namespace detail

template <class Op>
Op decode(const Call& call) {
  Op op;
  detail::Decoder decoder{call};
  op.fields(decoder);
  return op;
}

/// Calls `function(operand, slot)` for each operand of `op`, in order.
template <class Op, class Function>
void for_each_operand(Op& op, Function function) {
  detail::OperandVisitor<Function> visitor{function};
  op.fields(visitor);
}

/// The most rows and columns of any item of the first operand that is no scalar.
template <class Op>
Shape lead_shape(Op& op) {
  std::optional<Shape> lead;
  for_each_operand(op, [&](const Operand& operand, const Slot& slot) {
    if (!lead && !slot.scalar) lead = operand.largest();
  });
  return lead.value_or(Shape{});
}

/// The operation on item `i` of a batch alone.
template <class Op>
Op item_of(Op op, Index i) {
  for_each_operand(op, [i](Operand& operand, const Slot&) { operand = operand.item(i); });
  return op;
}

/// Calls `function(Type<Op>{})` for the operation numbered `id`. False if there is none.
template <class... Operations, class Function>
bool with_operation(List<Operations...> /*list*/, std::uint32_t id, Function&& function) {
  return ((id == Operations::id && (function(Type<Operations>{}), true)) || ...);
}

}  // namespace plinalg::backend::ops
