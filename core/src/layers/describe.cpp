#include "layers/describe.hpp"

#include <fmt/core.h>

#include <plinalg/backend/ops/every.hpp>

namespace plinalg::detail {
namespace {

template <class Op>
Settings settings_in(const Op& op) {
  Settings settings{Op::name};
  if constexpr (requires { op.side; }) settings.side = op.side;
  if constexpr (requires { op.triangle; }) settings.triangle = op.triangle;
  if constexpr (std::derived_from<Op, ops::Triangular>) settings.diagonal = op.diagonal;
  if constexpr (requires { op.apply; }) settings.apply = op.apply;
  if constexpr (requires { op.adjoint; })
    settings.apply = op.adjoint ? Apply::adjoint : Apply::plain;
  if constexpr (requires { op.vectors == Vectors::none; }) settings.vectors = op.vectors;
  if constexpr (requires { op.part == ops::Part::all; }) settings.part = op.part;
  if constexpr (requires { op.beta; })
    settings.is_rank_update = settings.triangle && !settings.side;
  if constexpr (requires { op.form; }) settings.sparse_shape = Shape{op.y.rows, op.x.rows};
  return settings;
}

std::string shape_of(const Operand& operand) {
  const auto [rows, cols] = operand.largest();
  if (operand.table == nullptr) return fmt::format("{}x{}", rows, cols);
  return fmt::format("{} items up to {}x{}", operand.table->count, rows, cols);
}

}  // namespace

Settings settings_of(const Request& request) {
  Settings settings;
  ops::with_operation(ops::Every{}, request.operation, [&]<class Op>(Type<Op>) {
    settings = settings_in(ops::decode<Op>(as_call(request, {})));
  });
  return settings;
}

std::string title_of(const Request& request) {
  const std::string_view operation = settings_of(request).operation;
  if (operation == request.caller.name) return request.caller.name;
  return fmt::format("{} ({})", request.caller.name, operation);
}

std::string shapes_of(const Request& request) {
  std::string text = name_of(request.operands[first_matrix(request)].type);
  const char* separator = " ";
  const auto add = [&](const std::string& words) {
    (text += std::exchange(separator, ", ")) += words;
  };
  // A sparse matrix's two arrays would say less than its shape.
  const Settings settings = settings_of(request);
  const std::optional<Shape>& sparse = settings.sparse_shape;
  if (sparse) {
    const Index values = request.operands[first_matrix(request)].rows;
    add(fmt::format("A {}x{} with {} values", sparse->rows, sparse->cols, values));
  }
  for (std::size_t i = first_matrix(request) + (sparse ? 2 : 0); i < request.operand_count; ++i) {
    if (request.slots[i].scalar || !in_memory(request.operands[i])) continue;
    add(fmt::format("{} {}", operand_name(request, i), shape_of(request.operands[i])));
  }
  if (settings.side) add(*settings.side == Side::left ? "left" : "right");
  if (settings.triangle) add(*settings.triangle == Triangle::lower ? "lower" : "upper");
  if (settings.diagonal == Diagonal::unit) add("unit diagonal");
  if (settings.apply == Apply::transpose) add("transposed");
  if (settings.apply == Apply::adjoint) add("adjoint");
  if (settings.vectors == Vectors::none) add("no vectors");
  return text;
}

std::string item_prefix(const Request& request, Index item) {
  return batch_length(request) ? fmt::format("item {}: ", item) : "";
}

}  // namespace plinalg::detail
