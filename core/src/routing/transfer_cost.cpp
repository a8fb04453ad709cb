// The link's rate is the plugin's, or measured. The other figures are those of an H100's host.
#include "routing/transfer_cost.hpp"

#include <cmath>
#include <span>

namespace plinalg::detail {
namespace {

using backend::Operand;

/// As if every item were the largest.
double most_bytes(const Operand& operand, Index count) {
  const Shape shape = operand.largest();
  return backend::ops::volume(shape.rows, shape.cols, size_of(operand.type)) *
         static_cast<double>(operand.table != nullptr ? count : 1);
}

double copy_seconds(double bytes, double bytes_per_second) {
  // Until a copy is large enough for many threads, it reaches a quarter of the rate.
  constexpr double slow_bytes = 6e5;
  const double equivalent = bytes + 3 * std::min(bytes, slow_bytes);
  return 6e-6 + (bytes_per_second > 0 ? equivalent / bytes_per_second : 0);
}

/// One thread does it, column by column.
double packing_seconds(double bytes, double items, double columns) {
  return 2e-8 * items + 2e-9 * columns + bytes / 1.2e10;
}

}  // namespace

double transfer_seconds(const backend::Call& call, const backend::ops::Slot* slots,
                        double bytes_per_second, bool scattered) {
  const std::span operands(call.operands, call.operand_count);
  const auto items = static_cast<double>(call.count);
  double bound = 0;
  for (const Operand& operand : operands) {
    // The call's bytes count a shared operand for each item.
    bound += most_bytes(operand, 1) * items;
  }
  const double fill = bound > 0 ? std::min(1.0, call.bytes / bound) : 1;
  double seconds = 0;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = operands[i];
    if (operand.kind != backend::OperandKind::memory) continue;
    const bool is_batch = operand.table != nullptr;
    const double bytes = most_bytes(operand, call.count) * (is_batch ? fill : 1);
    double one_way = copy_seconds(bytes, bytes_per_second);
    if (is_batch && scattered) {
      const double columns = static_cast<double>(operand.largest().cols) * std::sqrt(fill);
      one_way += packing_seconds(bytes, items, items * columns);
    }
    const bool both_ways = slots != nullptr && slots[i].role == backend::ops::Role::both;
    seconds += both_ways ? 2 * one_way : one_way;
  }
  return seconds;
}

}  // namespace plinalg::detail
