#include "calls.hpp"

#include <cuda_device/cost.hpp>
#include <cuda_device/host_link.hpp>
#include <cuda_kernels/terms_plan.hpp>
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
    backend::ShapeTable& table = tables_.emplace_back();
    table.count = std::ssize(items_);
    const auto describe = [&](int ItemSides::*side, backend::Length& length) {
      std::vector<std::int32_t>& sizes = sizes_.emplace_back();
      for (const ItemSides& item : items_) sizes.push_back(side != nullptr ? item.*side : 1);
      length = backend::Length::of_array(sizes_.size(), 0, std::ranges::max(sizes));
      return PerItemIndex{sizes.data()};
    };
    table.host.rows = describe(rows, table.sides.rows);
    table.host.cols = describe(cols, table.sides.cols);
    const Operand batch{.table = &table, .type = type, .kind = backend::OperandKind::memory};
    return table.count > 1 ? batch : batch.item(0);
  }

 private:
  std::vector<ItemSides> items_;
  std::list<std::vector<std::int32_t>> sizes_;
  std::list<backend::ShapeTable> tables_;
};

bool fits_kernels(const detail::Work& work) {
  const Index extent = std::max(work.lead.rows, work.lead.cols);
  switch (work.family) {
    case ops::Family::product:
      return true;
    case ops::Family::qr:
      return !is_complex(work.type) && (extent <= 512 || extent >= gpu::least_tall_rows);
    case ops::Family::spectral:
      return !is_complex(work.type) && extent <= 128;
    default:
      return extent <= 512;
  }
}

template <class Op>
RoutedCall routed(const Op& op) {
  const detail::Request request(op);
  const std::span operands(request.operands.data(), request.operand_count);
  backend::Call call{
      .operation = Op::id, .operand_count = request.operand_count, .operands = operands.data()};
  call.type = operands.front().type;
  for (const Operand& operand : operands) {
    if (operand.table != nullptr) call.count = operand.table->count;
  }
  for (Index i = 0; i < call.count; ++i) {
    const double flops = ops::item_of(op, i).flops() * (is_complex(call.type) ? 4 : 1);
    double bytes = 0;
    for (const Operand& operand : operands)
      bytes += ops::volume(operand.item(i).elements(), size_of(operand.type));
    call.flops += flops;
    call.bytes += bytes;
    if (flops + bytes <= call.largest_flops + call.largest_bytes) continue;
    call.largest_flops = flops;
    call.largest_bytes = bytes;
  }
  const detail::Work work = detail::work_of(op, call);
  return {
      work,
      detail::transfer_seconds(call, request.slots.data(), gpu::transfer_bytes_per_second, true),
      kernels::HasKernel<Op> && fits_kernels(work)};
}

}  // namespace

RoutedCall call_of(const bench::Draw& draw) {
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
  switch (draw.operation) {
    case Swept::syrk:
      return routed(ops::Syrk{one, a, zero, square});
    case Swept::syr2k:
      return routed(ops::Syr2k{one, a, a, zero, square});
    case Swept::symm:
      return routed(ops::Symm{one, a, b, zero, b, side});
    case Swept::trmm:
      return routed(ops::Trmm{{one, a, b, side}});
    case Swept::trsm:
      return routed(ops::Trsm{{one, a, b, side}});
    case Swept::potrf:
      return routed(ops::Potrf{a, status});
    case Swept::potrs:
      return routed(ops::Potrs{a, b, status});
    case Swept::posv:
      return routed(ops::Posv{a, b, status});
    case Swept::refined_posv:
      return routed(ops::RefinedPosv{a, b, b, status, status});
    case Swept::getrf:
      return routed(ops::Getrf{a, pivots, status});
    case Swept::getrs:
      return routed(ops::Getrs{a, pivots, b, status});
    case Swept::gesv:
      return routed(ops::Gesv{a, pivots, b, status});
    case Swept::geqrf:
      return routed(ops::Geqrf{a, values, status});
    case Swept::orgqr:
      return routed(ops::Orgqr{a, values});
    case Swept::ormqr:
      return routed(ops::Ormqr{a, values, b});
    case Swept::syevd:
      return routed(ops::Syevd{a, values, status});
    case Swept::gesvd:
      return routed(
          ops::Gesvd{a, values, a, shapes.make(&ItemSides::k, &ItemSides::k, type), status});
    case Swept::geev:
      return routed(ops::Geev{a, values,
                              shapes.make(&ItemSides::m, &ItemSides::m, complex_of(type)), status});
    default:
      return routed(ops::Gemm{one, a, shapes.make(&ItemSides::k, &ItemSides::n, type), zero, c});
  }
}

}  // namespace plinalg::fit
