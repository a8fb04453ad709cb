#include "calls.hpp"

#include <cuda_device/cost.hpp>
#include <list>
#include <plinalg/detail/submit.hpp>

#include "routing/transfer_cost.hpp"

namespace plinalg::fit {
namespace {

namespace ops = backend::ops;
using backend::Operand;
using bench::ItemSides;
using bench::Swept;

/// Makes a draw's operands, which have shapes but no elements.
class Shapes {
 public:
  explicit Shapes(const bench::Draw& draw) : items_(bench::sides_of(draw)) {}

  /// Null stands for 1.
  Operand make(int ItemSides::*rows, int ItemSides::*cols, DType type) {
    auto& [layouts, table] = tables_.emplace_back();
    for (const ItemSides& item : items_) {
      const Shape shape{rows != nullptr ? item.*rows : 1, cols != nullptr ? item.*cols : 1};
      layouts.push_back({0, shape.rows, shape.cols, 1, shape.rows});
      table.max_rows = std::max(table.max_rows, shape.rows);
      table.max_cols = std::max(table.max_cols, shape.cols);
    }
    table.count = std::ssize(layouts);
    table.host = layouts.data();
    const Operand batch{.table = &table, .type = type, .kind = backend::OperandKind::memory};
    return table.count > 1 ? batch : batch.item(0);
  }

 private:
  std::vector<ItemSides> items_;
  std::list<std::pair<std::vector<ItemLayout>, backend::ShapeTable>> tables_;
};

template <class Op>
Outline outline(const Op& op, const bench::Draw& draw) {
  const detail::Request request(op);
  backend::Call call{.operation = Op::id,
                     .type = draw.type,
                     .operand_count = request.operand_count,
                     .operands = request.operands.data(),
                     .count = draw.count};
  for (Index i = 0; i < call.count; ++i) {
    Op item = ops::item_of(op, i);
    const double flops = item.flops() * (is_complex(call.type) ? 4 : 1);
    double bytes = 0;
    ops::for_each_operand(item, [&](const Operand& operand, const ops::Slot&) {
      bytes += ops::volume(operand.rows, operand.cols, size_of(operand.type));
    });
    call.flops += flops;
    call.bytes += bytes;
    if (flops + bytes > call.largest_flops + call.largest_bytes) {
      call.largest_flops = flops;
      call.largest_bytes = bytes;
    }
  }
  return {
      detail::work_of(op, call),
      detail::transfer_seconds(call, request.slots.data(), gpu::transfer_bytes_per_second, true)};
}

}  // namespace

Outline outline_of(const bench::Draw& draw) {
  Shapes shapes(draw);
  const DType type = draw.type;
  const Operand one = Operand::from_number(1, type);
  const Operand zero = Operand::from_number(0, type);
  const Operand a = shapes.make(&ItemSides::m, &ItemSides::k, type);
  const Operand c = shapes.make(&ItemSides::m, &ItemSides::n, type);
  const Operand b = draw.turned ? c.t() : c;
  const Operand square = shapes.make(&ItemSides::m, &ItemSides::m, type);
  const Operand values = shapes.make(&ItemSides::k, nullptr, type);
  const Operand pivots = shapes.make(&ItemSides::k, nullptr, DType::i32);
  const Operand status{.rows = 1, .cols = 1, .type = DType::i32, .kind = a.kind};
  const Side side = draw.turned ? Side::right : Side::left;
  const auto of = [&](const auto& op) { return outline(op, draw); };
  switch (draw.operation) {
    case Swept::syrk:
      return of(ops::Syrk{one, a, zero, square});
    case Swept::syr2k:
      return of(ops::Syr2k{one, a, a, zero, square});
    case Swept::symm:
      return of(ops::Symm{one, a, b, zero, b, side});
    case Swept::trmm:
      return of(ops::Trmm{{one, a, b, side}});
    case Swept::trsm:
      return of(ops::Trsm{{one, a, b, side}});
    case Swept::potrf:
      return of(ops::Potrf{a, status});
    case Swept::potrs:
      return of(ops::Potrs{a, b, status});
    case Swept::posv:
      return of(ops::Posv{a, b, status});
    case Swept::refined_posv:
      return of(ops::RefinedPosv{a, b, b, status, status});
    case Swept::getrf:
      return of(ops::Getrf{a, pivots, status});
    case Swept::getrs:
      return of(ops::Getrs{a, pivots, b, status});
    case Swept::gesv:
      return of(ops::Gesv{a, pivots, b, status});
    case Swept::geqrf:
      return of(ops::Geqrf{a, values, status});
    case Swept::orgqr:
      return of(ops::Orgqr{a, values});
    case Swept::ormqr:
      return of(ops::Ormqr{a, values, b});
    case Swept::syevd:
      return of(ops::Syevd{a, values, status});
    case Swept::gesvd:
      return of(ops::Gesvd{a, values, a, shapes.make(&ItemSides::k, &ItemSides::k, type), status});
    case Swept::geev:
      return of(ops::Geev{a, values, shapes.make(&ItemSides::m, &ItemSides::m, complex_of(type)),
                          status});
    default:
      return of(ops::Gemm{one, a, shapes.make(&ItemSides::k, &ItemSides::n, type), zero, c});
  }
}

}  // namespace plinalg::fit
