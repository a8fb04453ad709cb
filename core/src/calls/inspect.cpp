#include "calls/inspect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <plinalg/backend/ops/every.hpp>

#include "shapes/table.hpp"

namespace plinalg::detail {
namespace {

template <class Op>
[[noreturn]] void throw_for(const Request& request, Op& item, const ops::Mismatch& mismatch,
                            std::optional<Index> number) {
  const char* first = "";
  const char* second = "";
  std::size_t index = 0;
  ops::for_each_operand(item, [&](const Operand& operand, const ops::Slot&) {
    if (&operand == mismatch.first) first = operand_name(request, index);
    if (&operand == mismatch.second) second = operand_name(request, index);
    ++index;
  });
  throw_mismatch(request.caller.name, number, mismatch, first, second);
}

template <class Op>
ops::Mismatch mismatch_of(const Request& request, Op& op) {
  ops::Mismatch mismatch;
  if (request.extra_rule != nullptr) {
    mismatch = reinterpret_cast<ShapeRule<Op>>(request.extra_rule)(op);
  }
  mismatch = mismatch | op.mismatch();
  ops::for_each_operand(op, [&](const Operand& operand, const ops::Slot& slot) {
    if (!slot.scalar || !operand.present()) return;
    mismatch =
        mismatch | ops::require(operand.sides() == backend::Sides{1, 1},
                                "it must be 1x1, or for a batch a vector with an entry per item",
                                operand);
  });
  return mismatch;
}

/// The operation with each batch replaced by a matrix of the shape that `shape_of` gives it.
template <class Op, class ShapeOf>
Op with_shapes(Op op, ShapeOf shape_of) {
  ops::for_each_operand(op, [&](Operand& operand, const ops::Slot&) {
    if (operand.table == nullptr) return;
    const Shape shape = shape_of(operand);
    operand.rows = shape.rows;
    operand.cols = shape.cols;
    operand.table = nullptr;
  });
  return op;
}

template <class Op>
void check_shapes(const Request& request, Op whole, std::optional<Index> length) {
  if (!mismatch_of(request, whole)) return;
  for (Index i = 0; i < length.value_or(1); ++i) {
    Op item = with_shapes(whole, [i](const Operand& batch) { return shape_of(batch, i); });
    const ops::Mismatch mismatch = mismatch_of(request, item);
    if (mismatch) throw_for(request, item, mismatch, length ? std::optional(i) : std::nullopt);
  }
}

/// The items that stand for a batch in an estimate of its work, each with its weight. Any item that
/// has the most rows or columns of an operand stands for itself.
std::vector<std::pair<Index, double>> sample_items(const Request& request, Index count) {
  std::vector<Index> largest;
  bool on_host = false;
  for (const Operand& operand : std::span(request.operands.data(), request.operand_count)) {
    if (operand.table == nullptr) continue;
    on_host = on_host || operand.location == Location::host;
    for (const Sizes& sizes : {shapes_of(operand).rows, shapes_of(operand).cols}) {
      if (sizes.each()) largest.push_back(sizes.each()->largest_item());
    }
  }
  std::ranges::sort(largest);
  largest.erase(std::ranges::unique(largest).begin(), largest.end());
  // Data on the host cost time per item anyway, and the choice between CPU and GPU hangs on this.
  const Index wanted = std::min<Index>(count, on_host ? 2048 : 32);
  std::vector<std::pair<Index, double>> samples;
  for (Index k = 0; k < wanted; ++k) {
    // Within its stretch each takes another place, or sizes that repeat could all be missed.
    const Index item = k * count / wanted + k % (count / wanted);
    if (!std::ranges::binary_search(largest, item)) samples.emplace_back(item, 0);
  }
  for (auto& [item, weight] : samples) {
    weight = static_cast<double>(count - std::ssize(largest)) / static_cast<double>(samples.size());
  }
  for (const Index item : largest) samples.emplace_back(item, 1);
  return samples;
}

void check_outputs_are_per_item(const Request& request, Index count) {
  for (std::size_t i = 0; i < request.operand_count; ++i) {
    const Operand& operand = request.operands[i];
    const bool shared = operand.table == nullptr && operand.item_stride == 0 && !operand.empty();
    if (count > 1 && in_memory(operand) && shared && request.slots[i].role != ops::Role::read) {
      throw ArgumentError(fmt::format(
          "{}: {} is one {}x{} matrix, which all {} items would write; it must be a batch{}",
          request.caller.name, operand_name(request, i), operand.rows, operand.cols, count,
          request.slots[i].scalar ? ", or a vector with an entry per item" : ""));
    }
  }
}

Workload inspect(const Request& request, std::optional<Index> length, bool validating) {
  const Operand& lead = request.operands[first_matrix(request)];
  Workload workload{.count = length.value_or(1), .type = lead.type};
  workload.extent = std::max(lead.largest().rows, lead.largest().cols);
  workload.least_extent =
      lead.table != nullptr ? table_of(lead).layout().least_extent : workload.extent;
  ops::with_operation(ops::Every{}, request.operation, [&]<class Op>(Type<Op>) {
    const auto add = [&](Op item, double weight) {
      const double flops = item.flops() * (is_complex(workload.type) ? 4 : 1);
      double bytes = 0;
      ops::for_each_operand(item, [&](const Operand& operand, const ops::Slot&) {
        bytes += ops::volume(operand.rows, operand.cols, size_of(operand.type));
      });
      workload.flops += weight * flops;
      workload.bytes += weight * bytes;
      if (flops + bytes > workload.largest_flops + workload.largest_bytes) {
        workload.largest_flops = flops;
        workload.largest_bytes = bytes;
      }
    };
    const Op whole = ops::decode<Op>(as_call(request, workload));
    if (validating) check_shapes(request, whole, length);
    if (!length) return add(whole, 1);
    const std::span operands(request.operands.data(), request.operand_count);
    if (std::ranges::all_of(operands, &Operand::is_even) ||
        std::ranges::any_of(operands, &Operand::can_change)) {
      return add(with_shapes(whole, std::mem_fn(&Operand::largest)), static_cast<double>(*length));
    }
    for (const auto& [item, weight] : sample_items(request, *length)) {
      add(with_shapes(whole, [i = item](const Operand& batch) { return shape_of(batch, i); }),
          weight);
    }
  });
  return workload;
}

}  // namespace

const char* operand_name(const Request& request, std::size_t index) {
  const char* name = request.caller.operands[index];
  return name != nullptr ? name : request.slots[index].name;
}

std::size_t first_matrix(const Request& request) {
  std::size_t index = 0;
  while (request.slots[index].scalar) ++index;
  return index;
}

std::optional<Index> batch_length(const Request& request) {
  std::optional<Index> length;
  std::size_t witness = 0;
  for (std::size_t i = 0; i < request.operand_count; ++i) {
    const backend::ShapeTable* table = request.operands[i].table;
    if (table == nullptr) continue;
    if (length && *length != table->count) {
      throw ArgumentError(fmt::format(
          "{}: {} has {} items but {} has {}; batches must be equally long", request.caller.name,
          operand_name(request, witness), *length, operand_name(request, i), table->count));
    }
    length = table->count;
    witness = i;
  }
  return length;
}

Request with_scalars_per_item(Request request, Index count) {
  for (std::size_t i = 0; i < request.operand_count && count > 1; ++i) {
    Operand& operand = request.operands[i];
    if (!request.slots[i].scalar || operand.table != nullptr) continue;
    if (operand.shape() == Shape{1, count}) operand = operand.t();
    if (operand.shape() != Shape{count, 1}) continue;
    operand.item_stride = operand.row_stride;
    operand.rows = 1;
  }
  return request;
}

backend::Call as_call(const Request& request, const Workload& workload) {
  return {.operation = request.operation,
          .type = workload.type,
          .extent = workload.extent,
          .operand_count = request.operand_count,
          .option_count = request.option_count,
          .operands = request.operands.data(),
          .options = request.options.data(),
          .count = workload.count,
          .flops = workload.flops,
          .bytes = workload.bytes,
          .largest_flops = workload.largest_flops,
          .largest_bytes = workload.largest_bytes};
}

Workload validate(const Request& request, std::optional<Index> length) {
  if (!length) return inspect(request, length, true);
  const Request per_item = with_scalars_per_item(request, *length);
  check_outputs_are_per_item(per_item, *length);
  return inspect(per_item, length, true);
}

Workload measure(const Request& request, std::optional<Index> length) {
  return inspect(request, length, false);
}

void throw_mismatch(const char* operation, std::optional<Index> item, const ops::Mismatch& mismatch,
                    const char* first_name, const char* second_name) {
  const auto describe = [](const char* name, const Operand& operand) {
    return fmt::format("{} is {}x{}", name, operand.rows, operand.cols);
  };
  throw ArgumentError(fmt::format(
      "{}: {}{}{}; {}", operation, item ? fmt::format("item {}: ", *item) : "",
      describe(first_name, *mismatch.first),
      mismatch.second != nullptr ? " but " + describe(second_name, *mismatch.second) : "",
      mismatch.rule));
}

}  // namespace plinalg::detail
