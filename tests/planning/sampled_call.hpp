// Calls that have shapes but no elements, as a plugin is offered them.
#pragma once

#include <plinalg/detail/submit.hpp>
#include <plinalg/detail/work.hpp>

namespace plinalg::test {

inline backend::Operand matrix(Index rows, Index cols) {
  return {.rows = rows, .cols = cols, .col_stride = rows, .kind = backend::OperandKind::memory};
}

/// `op` is the largest of `count` items, whose mean size is `fill` of its own.
struct SampledCall {
  template <class Op>
  SampledCall(Op op, DType type, Index count = 1, double fill = 1) : request(op) {
    namespace ops = backend::ops;
    const auto items = static_cast<double>(count);
    const Shape lead = ops::lead_shape(op);
    call = {.operation = Op::id,
            .type = type,
            .extent = std::max(lead.rows, lead.cols),
            .operand_count = request.operand_count,
            .option_count = request.option_count,
            .operands = request.operands.data(),
            .options = request.options.data(),
            .count = count,
            .flops = items * std::pow(fill, 1.5) * op.flops() * (is_complex(type) ? 4 : 1)};
    ops::for_each_operand(op, [&](backend::Operand& operand, const ops::Slot&) {
      operand.type = type;
      call.bytes += items * fill * ops::volume(operand.rows, operand.cols, size_of(type));
    });
    request.assign(op);
    work = detail::work_of(op, call);
  }
  SampledCall(const SampledCall&) = delete;
  SampledCall& operator=(const SampledCall&) = delete;
  ~SampledCall() = default;

  detail::Request request;
  backend::Call call;
  detail::Work work;
};

}  // namespace plinalg::test
