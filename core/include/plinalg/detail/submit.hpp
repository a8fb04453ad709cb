// The one way from a public function into the core.
#pragma once

#include <array>
#include <plinalg/backend/operations.hpp>
#include <plinalg/context.hpp>

namespace plinalg::detail {

namespace ops = backend::ops;

inline constexpr std::size_t max_operands = 9;
inline constexpr std::size_t max_options = 4;

/// How the function that the user called names itself and the operation's operands in messages.
/// Null keeps the operation's own name.
struct Caller {
  const char* name = nullptr;
  std::array<const char*, max_operands> operands{};
};

template <class Op>
using ShapeRule = ops::Mismatch (*)(const Op&);

/// An operation as a list of operands, which is all that staging, routing and recording see.
struct Request {
  template <class Op>
  explicit Request(Op op, const Caller& named = {}, ShapeRule<Op> rule = nullptr)
      : operation(Op::id), caller(named), extra_rule(reinterpret_cast<void (*)()>(rule)) {
    if (caller.name == nullptr) caller.name = Op::name;
    assign(op);
  }

  template <class Op>
  void assign(Op& op) {
    operand_count = option_count = 0;
    op.fields(*this);
  }
  void operator()(const Operand& operand, const ops::Slot& slot) {
    slots[operand_count] = slot;
    operands[operand_count++] = operand;
  }
  void operator()(auto option) { options[option_count++] = static_cast<Index>(option); }

  std::uint32_t operation;
  Caller caller;
  /// A `ShapeRule` by which the caller is stricter than the operation; or null.
  void (*extra_rule)();
  /// It is a step of a value function, whose shapes may not come again.
  bool returns_value = false;
  /// The caller waits for its results at once, so no GPU gains by running ahead of the host.
  bool is_awaited = false;
  std::uint32_t operand_count = 0;
  std::uint32_t option_count = 0;
  std::array<Operand, max_operands> operands;
  std::array<ops::Slot, max_operands> slots;
  std::array<Index, max_options> options{};
};

/// Validates, routes and runs the request.
PLINALG_API void submit(Context& context, Request& request);
/// Throws what `submit` would for the request's shapes and overlap, and runs nothing. A function of
/// several steps calls it for the later ones, so that it refuses before it has written.
PLINALG_API void preflight(Context& context, const Request& request);

template <class Op>
void run(Context& context, const Op& op, const Caller& caller = {},
         std::type_identity_t<ShapeRule<Op>> rule = nullptr) {
  Request request(op, caller, rule);
  submit(context, request);
}

/// The diagonal of each item, as a column.
PLINALG_API Array diagonal_of(Context& context, const Operand& a);

/// A vector may be given as a row, and a batch of vectors as rows throughout.
PLINALG_API Operand as_column(const Operand& x);

inline Operand number_like(const Operand& other, double value) {
  return Operand::from_number(value, other.type);
}

}  // namespace plinalg::detail
