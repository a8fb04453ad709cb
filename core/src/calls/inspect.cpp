#include "calls/inspect.hpp"

#include <fmt/core.h>

#include <limits>
#include <plinalg/backend/ops/sparse.hpp>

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
void check_item(const Request& request, Op& item, std::optional<Index> number) {
  ops::Mismatch mismatch;
  if (request.extra_rule != nullptr) {
    mismatch = reinterpret_cast<ShapeRule<Op>>(request.extra_rule)(item);
  }
  mismatch = mismatch | item.mismatch();
  ops::for_each_operand(item, [&](const Operand& operand, const ops::Slot& slot) {
    if (!slot.scalar || !operand.present()) return;
    mismatch =
        mismatch | ops::require(operand.shape() == Shape{1, 1},
                                "it must be 1x1, or for a batch a vector with an entry per item",
                                operand);
  });
  if (mismatch) throw_for(request, item, mismatch, number);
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
  Workload workload{.count = length.value_or(1),
                    .type = lead.type,
                    .least_extent = std::numeric_limits<Index>::max()};
  ops::with_operation(ops::Every{}, request.operation, [&]<class Op>(Type<Op>) {
    const auto add = [&](Op& item, Shape shape, std::optional<Index> number) {
      if (validating) check_item(request, item, number);
      const double flops = item.flops() * (is_complex(workload.type) ? 4 : 1);
      double bytes = 0;
      ops::for_each_operand(item, [&](const Operand& operand, const ops::Slot&) {
        bytes += ops::volume(operand.rows, operand.cols, size_of(operand.type));
      });
      workload.flops += flops;
      workload.bytes += bytes;
      if (flops + bytes > workload.largest_flops + workload.largest_bytes) {
        workload.largest_flops = flops;
        workload.largest_bytes = bytes;
      }
      workload.extent = std::max({workload.extent, shape.rows, shape.cols});
      workload.least_extent = std::min(workload.least_extent, std::max(shape.rows, shape.cols));
    };
    Op whole = ops::decode<Op>(as_call(request, workload));
    if (!length) return add(whole, lead.shape(), std::nullopt);
    for (Index i = 0; i < *length; ++i) {
      Op item = ops::item_of(whole, i);
      add(item, lead.item(i).shape(), i);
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
